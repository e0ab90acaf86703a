"""A report leaves the user's files and caches as they were."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from support import (
    HERE,
    QUICK_WHOLE,
    command,
    empty_cache,
    environment,
    fxbench,
    is_running,
    python,
    refusal,
    report,
    skip_unless_thorough_or_gpu,
    thorough,
    wait_until,
)

MAPPED, WRITERS, COMPILED = (HERE / f"harm/{name}.py" for name in ("mapped", "writers", "compiled"))
TRACED = ["--specs", "eager,traced=compile:backend=eager", *QUICK_WHOLE]
EAGER = ["--specs", "eager", *QUICK_WHOLE]
HONEST = torch.arange(8.0) + 0.5


def state_of(folder):
    return {
        path: (path.stat().st_mtime_ns, hashlib.sha256(path.read_bytes()).hexdigest())
        for path in folder.rglob("*")
        if path.is_file()
    }


def runs_of(done, spec):
    return {row["target"].rpartition(":")[2]: row for row in done.rows("runs", spec=spec)}


def test_tensors_in_files_get_other_values_in_private(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    values = np.random.default_rng(0).standard_normal((64, 64), dtype="f")
    values.tofile(home / "data.bin")
    np.save(home / "data.npy", values)
    before = state_of(home)
    names = "writable", "readonly", "crashing", "rival_in_a_file"
    done = report(tmp_path / "out", *(f"{MAPPED}:{name}" for name in names), *TRACED, cwd=home)
    assert state_of(home) == before
    for row in [*runs_of(done, "traced").values(), done.run("rival_in_a_file", "mapped")]:
        assert (row["status"], row["checked"]) == ("ok", "fully")
    assert "signal 6" in done.run("crashing", "kernel")["reason"]
    stale = runs_of(done, "stale")
    assert [row["status"] for row in stale.values()] == ["mismatch"] * 2
    shown = python(done.folder / stale["readonly"]["script"], cwd=home)
    assert shown.returncode == 1 and "mismatch" in shown.stderr, shown.stderr
    shown = python(done.folder / stale["writable"]["script"], "--may-write", cwd=home)
    assert shown.returncode == 1 and "mismatch" in shown.stderr, shown.stderr
    assert state_of(home) == before


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """A report on the targets that write files, in the folder that they write to."""
    home = tmp_path_factory.mktemp("home")
    for name in ("start.pt", "ckpt.pt"):
        torch.save({"weight": torch.eye(8) + 0.3, "bias": HONEST}, home / name)
    HONEST.numpy().tofile(home / "results.bin")
    names = ["checkpoint", "much_later", "open_file", "renamed", "threaded", "by_shell"]
    names += ["into_a_map", "through_a_pipe", "reading_back", "by_operator"]
    return report(home / "out", *(f"{WRITERS}:{name}" for name in names), *TRACED, cwd=home)


@thorough
def test_children_that_end_fail_no_work_on_files(tmp_path):
    done = report(tmp_path / "out", HERE / "harm/children.py:build", *TRACED, "--no-graphs")
    assert [row["status"] for row in done.rows("runs")] == ["ok", "ok"]


@thorough
def test_no_file_gets_made_up_values(written):
    home = written.folder.parent
    logs = {path.stem: set(path.read_text().splitlines()) for path in home.glob("*.log")}
    names = "open", "renamed", "threaded", "shell", "piped", "read", "dumped"
    honest = {f"{HONEST.tolist()} torch.float32"}
    assert logs.pop("later", honest) == honest
    assert logs == dict.fromkeys(names, honest)
    assert np.fromfile(home / "results.bin", "float32").tolist() == HONEST.tolist()
    torch.testing.assert_close(
        *map(torch.load, (home / "ckpt.pt", home / "start.pt")), rtol=0, atol=0
    )


@thorough
def test_a_program_that_writes_files_is_still_checked_with_other_values(written):
    for name in ("much_later", "open_file", "renamed", "threaded", "by_shell", "into_a_map"):
        assert written.run(name, "stale")["status"] == "mismatch", name
    for name in ("checkpoint", "much_later", "open_file", "renamed", "into_a_map", "by_operator"):
        row = written.run(name, "traced")
        assert (row["status"], row["checked"]) == ("ok", "fully"), row


@thorough
def test_a_graph_whose_operator_writes_files_is_replayed(written):
    assert {row["status"] for row in written.rows(graph="by_operator_graph0")} == {"ok"}


@thorough
def test_calls_that_could_reach_a_file_are_left_out(written):
    row = written.run("through_a_pipe", "stale")
    assert (row["status"], row["checked"]) == ("ok", "partly")
    assert "a process that it started writes to piped.log" in row["notes"][-1]


@thorough
def test_a_program_that_reads_what_it_wrote_does_not_fail(written):
    for spec in ("traced", "same"):
        row = written.run("reading_back", spec)
        assert (row["status"], row["checked"]) == ("ok", "partly"), row


@thorough
def test_a_script_asks_before_it_lets_made_up_values_reach_a_file(written, tmp_path):
    script = shutil.copy(written.folder / written.run("threaded", "stale")["script"], tmp_path)
    refused = python(Path(script))
    assert refused.returncode == 2 and "threaded.log" in refused.stderr
    assert not list(tmp_path.glob("*.log"))
    assert "mismatch" in python(Path(script), "--may-write").stderr


@thorough
def test_compiled_code_is_kept_apart_and_under_complete_keys(tmp_path):
    users = {
        name: tmp_path / "users" / name for name in ("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR")
    }
    cache = empty_cache(tmp_path / "cache")

    def statuses(folder, *names):
        words = [*(f"{COMPILED}:{name}" for name in names), "--no-grad", *QUICK_WHOLE]
        done = report(tmp_path / folder, *words, FXBENCH_CACHE=cache, **users)
        assert {row["status"] for row in done.rows()} == {"ok"}
        return [done.run(name, "inductor")["status"] for name in names]

    assert statuses("first", "plain", "bf16") == ["ok", "ok"]
    assert list(cache.glob("inductor-cache/fxgraph/*/*/*"))
    assert statuses("second", "swapped_lowering", "own_pattern", "fp16") == ["mismatch"] * 2 + [
        "ok"
    ]
    graphs = set(cache.glob("inductor-cache/fxgraph/*/*"))
    assert statuses("third", "plain", "two_threads") == ["ok", "ok"]
    assert set(cache.glob("inductor-cache/fxgraph/*/*")) > graphs
    assert not (tmp_path / "users").exists()


@thorough
def test_importing_pytorch_makes_no_cache_of_the_users(tmp_path):
    users = dict.fromkeys(("TORCHINDUCTOR_CACHE_DIR", "TRITON_CACHE_DIR"), tmp_path / "users")
    done = report(tmp_path / "out", f"{COMPILED}:plain", *QUICK_WHOLE, cold=True, **users)
    assert done.run("plain", "inductor")["status"] == "ok"
    assert not (tmp_path / "users").exists()


COUNTING = """
import pathlib, torch
from torch._inductor.graph import GraphLowering

def build():
    run = GraphLowering.run
    def noted(*args):
        pathlib.Path("lowered").touch()
        return run(*args)
    GraphLowering.run = noted
    return torch.mm, (torch.randn(4, 4, requires_grad=True), torch.randn(4, 4))
"""


@thorough
def test_a_second_report_finds_the_code_until_the_cache_is_cleared(tmp_path):
    (tmp_path / "counting.py").write_text(COUNTING)
    options = {"cwd": tmp_path, "XDG_CACHE_HOME": tmp_path / "xdg", "FXBENCH_CACHE": ""}
    cache, lowered = tmp_path / "xdg/fxbench", tmp_path / "lowered"
    assert fxbench("cache", **options).stdout == f"{cache}\n"
    report(tmp_path / "first", "counting.py:build", "-j1", *QUICK_WHOLE, **options)
    lowered.unlink()
    report(tmp_path / "second", "counting.py:build", "-j1", *QUICK_WHOLE, **options)
    assert not lowered.exists()
    assert (cache / "inductor-cache").stat().st_mode & 0o77 == 0
    (cache / "notes.txt").touch()
    fxbench("cache", "--clear", FXBENCH_CACHE=cache)
    assert [path.name for path in cache.iterdir()] == ["notes.txt"]


@thorough
def test_a_cache_that_cannot_be_made_is_named(tmp_path):
    words = "report", f"{COMPILED}:plain", "-o", tmp_path / "out"
    assert "set FXBENCH_CACHE" in refusal(*words, FXBENCH_CACHE="/proc/none")


EXTENSION = '''
import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """#include <Python.h>
static PyObject* which(PyObject*, PyObject*) { return PyLong_FromLong(NUMBER); }
static PyMethodDef methods[] = {{"which", which, METH_NOARGS, 0}, {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "fused", 0, -1, methods};
PyMODINIT_FUNC PyInit_fused() { return PyModule_Create(&module); }"""
fused = load_inline("fused", cpp_sources=SOURCE, no_implicit_headers=True)

def build():
    rivals = {"own": lambda x: x * fused.which()}
    return {"callable": lambda x: x * NUMBER, "calls": [(torch.ones(1),)], "rivals": rivals}
'''


@thorough
def test_each_target_builds_its_own_extension_even_after_a_kill(tmp_path):
    for number in "12":
        (tmp_path / f"p{number}.py").write_text(EXTENSION.replace("NUMBER", number))
    stuck = tmp_path / "stuck/c++"
    stuck.parent.mkdir()
    stuck.write_text(
        '#!/bin/sh\ncase "$*" in *main.cpp*) touch "$0.began"; sleep 9;; esac\nexec c++ "$@"\n'
    )
    stuck.chmod(0o755)
    places = {"FXBENCH_CACHE": tmp_path / "cache", "TORCH_EXTENSIONS_DIR": tmp_path / "users"}
    places["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    words = "p1.py:build", "p2.py:build", "-j2", "--timeout", "100", *EAGER
    killed = command("report", "-o", "killed", *words)
    with subprocess.Popen(killed, cwd=tmp_path, env=environment(CXX=stuck, **places)) as run:
        wait_until(stuck.with_suffix(".began").exists)
        run.kill()
    done = report(tmp_path / "out", *words, cwd=tmp_path, **places)
    assert [row["status"] for row in done.rows("runs", spec="own")] == ["ok", "ok"]
    assert len(list((tmp_path / "cache").rglob("fused.so"))) == 2
    assert not (tmp_path / "users").exists()


TUNING = """
import os, pathlib, time, torch
from torch._inductor.runtime.benchmarking import benchmarker

def note(word):
    with open("turns", "a") as file:
        print(word, file=file)

def busy():
    note("busy")
    time.sleep(0.2)
    note("idle")

def tuner():
    def trial():
        note("trial")
        time.sleep(0.01)
    for _ in range(20):
        if "{device}" == "cpu":
            benchmarker.benchmark_cpu(trial, warmup=0, rep=20)
        else:
            torch.cuda.Event(enable_timing=True)
            trial()
    return torch.sin, (torch.ones(2, device="{device}"),)

def other():
    for _ in range(5):
        busy()
    return torch.cos, (torch.ones(2, device="{device}"),)
"""


def test_no_worker_works_while_another_tunes(tmp_path, device):
    skip_unless_thorough_or_gpu(device)
    (tmp_path / "both.py").write_text(TUNING.format(device=device))
    words = "both.py:other", "both.py:tuner", "-j2", *EAGER
    report(tmp_path / "out", *words, cwd=tmp_path, device=device)
    turns = (tmp_path / "turns").read_text()
    assert "trial" in turns and "busy\ntrial" not in turns


DESCENT = """
import os, pathlib, torch
from types import SimpleNamespace
from torch._inductor.runtime.benchmarking import benchmarker
from torch._inductor.runtime.coordinate_descent_tuner import CoordescTuner
from torch._inductor.runtime.triton_compat import Config
from torch._inductor.select_algorithm import TritonTemplateCaller

def note(*_, **__):
    locks = [line.split() for line in pathlib.Path("/proc/locks").read_text().splitlines()]
    with open("alone", "a") as file:
        print(["WRITE", str(os.getpid())] in [lock[3:5] for lock in locks], file=file)

def build():
    benchmarker.benchmark_cpu(lambda: None, warmup=0, rep=1)
    note()
    CoordescTuner().call_func(note, Config({"XBLOCK": 1}))
    benchmarker.benchmark_cpu(lambda: None, warmup=0, rep=1)
    note()
    choice = SimpleNamespace(bmreq=SimpleNamespace(benchmark=note))
    TritonTemplateCaller.benchmark(choice, out=None)
    return torch.sin, (torch.ones(2),)
"""


@thorough
def test_a_tuner_lets_others_work_while_it_compiles_its_next_kernel(tmp_path):
    (tmp_path / "descent.py").write_text(DESCENT)
    report(tmp_path / "out", "descent.py:build", *EAGER, cwd=tmp_path)
    assert (tmp_path / "alone").read_text().split()[:4] == 2 * ["True", "False"]


TRAINING = """
import atexit, os, pathlib, subprocess, torch

pathlib.Path("began").write_text(str(subprocess.Popen(["setsid", "sleep", "300"]).pid))
atexit.register(pathlib.Path("atexit").touch)
model = torch.compile(torch.nn.Linear(8, 8), backend="aot_eager")
worker = {"num_workers": 1, "multiprocessing_context": "fork"}
try:
    for x in torch.utils.data.DataLoader(torch.randn(4000, 8), batch_size=4, **worker):
        model(x).square().mean().backward()
finally:
    pathlib.Path("finally").touch()
"""


@pytest.mark.parametrize("words", ["report train.py", "capture train.py", "report train.py:main"])
def test_a_file_that_is_no_target_does_not_run(tmp_path, words):
    (tmp_path / "train.py").write_text(TRAINING)
    assert "train.py" in refusal(*words.split(), "-o", "out", cwd=tmp_path)
    assert not (tmp_path / "began").exists()


@thorough
def test_a_file_that_ends_by_exiting_does_not_run(tmp_path):
    text = "import sys\ndef main():\n    open('began', 'w')\n    return 0\nsys.exit(main())"
    (tmp_path / "train.py").write_text(text)
    assert "would run and then exit" in refusal("report", "train.py:main", cwd=tmp_path)
    assert not (tmp_path / "began").exists()


def test_returned_text_stays_out_of_the_report(tmp_path):
    (tmp_path / "prompt.txt").write_text("WOMBAT")
    (tmp_path / "talks.py").write_text(
        "import torch\ndef build():\n    calls = [(torch.ones(2), open('prompt.txt').read())]\n"
        "    rivals = {'other': lambda x, text: (x + 1, text + '?')}\n"
        "    return {'callable': lambda x, text: (x + 1, text), 'calls': calls, 'rivals': rivals}"
    )
    done = report(tmp_path / "out", "talks.py:build", *EAGER, cwd=tmp_path)
    assert done.run("build", "other")["reason"] == "it returns other text than eager does"
    assert not [path for path in state_of(done.folder) if b"WOMBAT" in path.read_bytes()]


@thorough
def test_nothing_of_a_program_runs_after_it_is_cut_short(tmp_path):
    (tmp_path / "train.py").write_text(TRAINING)
    launcher = f"trap 'touch trapped' EXIT TERM INT; {sys.executable} train.py; touch later"
    words = "-o", "out", "--calls", "2", "--", "sh", "-c", launcher
    fxbench("capture", *words, cwd=tmp_path, cold=True)
    assert list((tmp_path / "out").glob("*graph0.json"))
    assert {path.name for path in tmp_path.iterdir()} == {"train.py", "began", "out"}
    assert not is_running((tmp_path / "began").read_text())
