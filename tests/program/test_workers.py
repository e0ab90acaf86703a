"""Workers are forks of one process that has imported PyTorch, and share nothing else."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import (
    QUICK,
    Report,
    command,
    environment,
    fxbench,
    is_running,
    report,
    thorough,
    wait_until,
)

LEAKY = """
import os, signal, time, torch

def note(word):
    with open(os.environ["LOG"], "a") as file:
        print(word, os.getpid(), os.getppid(), torch.get_default_dtype(), file=file)

def first():
    note("first")
    torch.set_default_dtype(torch.float64)
    return torch.sin, (torch.ones(2),)

def second():
    note("second")
    assert "PYTORCH_NVML_BASED_CUDA_CHECK" not in os.environ and "FXBENCH_WORKER" not in os.environ
    return torch.cos, (torch.ones(2),)

def kills_the_server(module, _inputs):
    os.kill(os.getppid(), signal.SIGKILL)
    os.abort()

def waits(module, _inputs):
    note("waits")
    time.sleep(3600)
"""


def leaky(folder):
    (folder / "leaky.py").write_text(LEAKY)
    return folder / "leaky.py", folder / "log"


def test_one_import_serves_all_and_no_setting_passes_between_workers(tmp_path):
    file, log = leaky(tmp_path)
    specs = f"eager,{file}:kills_the_server,again=eager"
    done = report(
        tmp_path / "out", f"{file}:first", f"{file}:second", "--specs", specs, *QUICK, LOG=log
    )
    lines = [line.split() for line in log.read_text().splitlines()]
    first, second = (
        next(line for line in lines if line[0] == name) for name in ("first", "second")
    )
    assert first[1] != second[1] and first[2] == second[2]
    assert first[3] == second[3] == "torch.float32"
    assert [row["status"] for row in done.rows()] == ["ok", "failed", "ok"] * 2


@thorough
def test_a_second_writer_is_refused_and_a_killed_one_blocks_nobody(tmp_path):
    file, log = leaky(tmp_path)
    out, target = tmp_path / "out", f"{file}:second"
    first = command("report", target, "-o", out, "--specs", f"{file}:waits", *QUICK)
    with subprocess.Popen(first, env=environment(LOG=log)) as run:
        wait_until(lambda: log.exists() and "waits" in log.read_text())
        before = Report(out).json
        for verb in ("report", "capture"):
            second = command(verb, target, "-o", out, "--overwrite")
            refused = subprocess.run(second, capture_output=True, text=True)
            assert refused.returncode == 2
            assert f"another fxbench is writing to {out}" in refused.stderr
        assert Report(out).json == before
        run.send_signal(signal.SIGKILL)
    _, worker, server, _ = log.read_text().splitlines()[-1].split()
    wait_until(lambda: not is_running(worker) and not is_running(server))
    assert report(out, target, "--specs", "eager", "--overwrite", *QUICK, LOG=log).rows(status="ok")
    assert not [name for name in os.listdir(out) if name.startswith(".")]


@pytest.mark.skipif(sys.base_prefix != "/usr", reason="only a system's Python has its archive")
def test_workers_link_the_interpreter_as_python_does(tmp_path):
    """Debian's shared library is slower than the interpreter inside its `python3`."""
    is_shared = "/libpython" in Path("/proc/self/maps").read_text()
    (tmp_path / "maps.py").write_text(
        "import torch\n"
        "def build():\n"
        f"    assert ('/libpython' in open('/proc/self/maps').read()) == {is_shared}\n"
        "    return torch.sin, (torch.ones(2),)\n"
    )
    done = report(tmp_path / "out", "maps.py:build", "--specs", "eager", *QUICK, cwd=tmp_path)
    assert {row["status"] for row in done.rows()} == {"ok"}


NOTES_THREADS = """
import threading, torch

def call(x):
    if any(thread.name == "fxbench-idle-threads" for thread in threading.enumerate()):
        open("asleep", "w").close()
    return x.sin()

def build():
    return call, (torch.ones(100_000),)
"""


@thorough
def test_idle_threads_stop_spinning_on_a_busy_cpu(tmp_path):
    (tmp_path / "threads.py").write_text(NOTES_THREADS)
    loops = [
        subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(2 * os.cpu_count())
    ]
    try:
        words = "report", "threads.py:build", "-o", "out", "--specs=eager", "--no-graphs"
        done = fxbench(*words, "--no-check", cwd=tmp_path, OMP_NUM_THREADS=2)
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
    assert "kept the machine busy" in done.stdout and (tmp_path / "asleep").exists()


NOTES_STOPPED = """
import os, pathlib, torch

def call(x):
    for file in pathlib.Path().glob("*.pid"):
        stat = pathlib.Path(f"/proc/{file.stem}/stat")
        if stat.exists() and stat.read_text().rpartition(") ")[2][0] == "T":
            open(f"{os.getpid()}.alone", "w").close()
    return x.sin()

def build():
    open(f"{os.getpid()}.pid", "w").close()
    return call, (torch.ones(2),)
"""


def test_the_other_side_is_stopped_during_a_turn(tmp_path):
    (tmp_path / "turns.py").write_text(NOTES_STOPPED)
    words = "turns.py:build", "--specs=eager,again=eager", "--no-graphs", "--no-check"
    done = report(tmp_path / "out", *words, cwd=tmp_path)
    assert [run["status"] for run in done.rows("runs", timer="wall")] == ["ok", "ok"]
    assert len(list(tmp_path.glob("*.alone"))) == 2


NOTES_SPINNING = """
import os, pathlib, torch

def call(x):
    others = [file.stem for file in pathlib.Path().glob("*.pid") if int(file.stem) != os.getpid()]
    stats = [stat for pid in others for stat in pathlib.Path("/proc", pid).glob("task/*/stat")]
    if others and all(stat.read_text().rpartition(") ")[2][0] != "R" for stat in stats):
        open(f"{os.getpid()}.alone", "w").close()
    return x.sin()

def build():
    open(f"{os.getpid()}.pid", "w").close()
    torch.ones(1 << 20).sin()
    return call, (torch.ones(1 << 20),)
"""


def test_threads_that_would_spin_for_good_are_gone_before_timing(tmp_path):
    (tmp_path / "spins.py").write_text(NOTES_SPINNING)
    words = "report", "spins.py:build", "-o", "out", "--specs=eager,again=eager", "--no-graphs"
    fxbench(*words, "--budget=50ms", cwd=tmp_path, OMP_NUM_THREADS=2, OMP_WAIT_POLICY="active")
    assert len(list(tmp_path.glob("*.alone"))) >= 2
