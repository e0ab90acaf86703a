"""A folder of KernelBench files, in one run and as shards under a real Slurm."""

import contextlib
import getpass
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from support import (
    HERE,
    QUICK,
    QUICK_WHOLE,
    Report,
    command,
    empty_cache,
    fxbench,
    report,
    thorough,
    wait_until,
    warm_environment,
)

PROBLEM = """import os, torch
from sizes import SIZE
with open(os.environ["IMPORT_LOG"], "a") as log:
    print(os.environ.get("SLURM_ARRAY_TASK_ID"), __file__, file=log)
class Model(torch.nn.Module):
    def forward(self, x):
        return {result}
def get_inputs():
    return [{tensor}]
def get_init_inputs():
    return []
"""


def make_suite(folder):
    """Two of its problems have one name, one needs the host, and one cannot be built."""
    for name, result, tensor in (
        ("1_a.py", "x + 1", "torch.ones(SIZE)"),
        ("2_b.py", "x * 3", "torch.from_numpy(torch.ones(SIZE).numpy())"),
        ("10_c.py", "x", "no_such_name"),
        ("more/1_a.py", "x - 2", "torch.ones(SIZE)"),
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(PROBLEM.format(result=result, tensor=tensor))
        (folder / name).with_name("sizes.py").write_text("SIZE = 8")
    return ["suite/1_a.py", "suite/2_b.py", "suite/10_c.py", "suite/more/1_a.py"]


def test_a_folder_is_its_problems(tmp_path):
    names = make_suite(tmp_path / "suite")
    options = ["--specs", "eager,again=eager", "-j", "1", *QUICK_WHOLE]
    log = tmp_path / "log"
    shown = fxbench(
        "report", "suite", "-o", "out", *options, status=2, cwd=tmp_path, IMPORT_LOG=log
    )
    done = Report(tmp_path / "out")
    assert [target["name"] for target in done.json["targets"]] == names
    (score,) = done.json["scores"]
    assert (score["spec"], score["correct"], score["total"]) == ("again", 3, 4)
    assert " is right on " in shown.stdout.partition("\ntarget ")[0] and "lines" not in done.json
    assert "in no score: suite/more/sizes.py, suite/sizes.py." in shown.stdout
    first = re.search(r"1_a\.py \(1/6\): again by wall: .+", shown.stderr)
    assert re.search(r"\d done, \d left, about \d+ s to go", shown.stderr[first.end() :])


@thorough
def test_odd_files_cost_a_suite_no_more_than_themselves(tmp_path):
    suite = tmp_path / "suite"
    suite.mkdir()
    plain = SCALED.format(scale="2.0")
    (suite / "plain.py").write_text(plain.replace("def get_inputs(", "def get_inputs ("))
    (suite / f"{'x' * 240}.py").write_text("from plain import Model, get_inputs, get_init_inputs")
    (suite / os.fsdecode(b"caf\xe9.py")).write_text(plain)
    for shard in (0, 1):
        words = ["suite", "suite/plain.py", "--specs", "eager,again=eager", *QUICK_WHOLE, "-q"]
        run = command("report", *words, "--shard", f"{shard}/2", "-o", shard)
        subprocess.run(run, env=warm_environment(), cwd=tmp_path, capture_output=True)
    fxbench("merge", "0", "1", "-o", "all", cwd=tmp_path)
    done = Report(tmp_path / "all")
    assert [(score["correct"], score["total"]) for score in done.json["scores"]] == [(2, 3)]
    assert done.one("targets", status="failed")["reason"] == "its name is not UTF-8"


TWO_MODELS = """import torch
def first():
    return torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.GELU()), (torch.randn(4, 8),)
def second():
    return torch.nn.Linear(16, 8), (torch.randn(16, 4).t(),)
"""


@thorough
def test_a_graph_that_does_not_fit_yet_is_compiled_ahead_and_only_once(tmp_path):
    (tmp_path / "m.py").write_text(TWO_MODELS)
    words = command("report", "m.py:first", "m.py:second", "-o", "out", "-j", "2", *QUICK)
    done = subprocess.run(
        ["bash", "-c", 'ulimit -Sm 1 && exec "$@"', "bash", *words],
        env=warm_environment(FXBENCH_CACHE=empty_cache(tmp_path / "cache")),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "second_graph0 (2/2): compiled inductor ahead" in done.stderr
    assert {row["status"] for row in Report(tmp_path / "out").rows()} == {"ok"}
    passes = [
        path for path in (tmp_path / "cache/inductor-cache/fxgraph").rglob("*") if path.is_file()
    ]
    assert len(passes) == 4


CROWDED = """import os, torch
def crowded():
    if not os.path.exists("tried"):
        open("tried", "w").close()
        raise torch.OutOfMemoryError("CUDA out of memory")
    return torch.sin, (torch.ones(2),)
def broken():
    raise ValueError("always")
"""


def test_a_capture_that_ran_out_of_memory_beside_others_is_done_again(tmp_path):
    (tmp_path / "m.py").write_text(CROWDED)
    words = ["m.py:crowded", "m.py:broken", "-o", "out", "-j", "2", "--specs", "eager", *QUICK]
    shown = fxbench("report", *words, status=2, cwd=tmp_path)
    assert re.findall(r"capturing (\S+) again", shown.stderr) == ["m.py:crowded"]
    targets = Report(tmp_path / "out").json["targets"]
    assert [target["status"] for target in targets] == ["ok", "failed"]


SCALED = """import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear, self.scale = torch.nn.Linear(8, 8), {scale}
    def forward(self, x):
        return self.linear(x) * self.scale
def get_inputs():
    return [torch.rand(4, 8)]
def get_init_inputs():
    return []
"""


@pytest.mark.gpu
def test_a_problem_built_on_the_gpu_keeps_its_host_tensors_there(tmp_path):
    for name, scale in (("host", "torch.tensor(2.0)"), ("number", "2.0")):
        (tmp_path / f"{name}.py").write_text(SCALED.format(scale=scale))
    done = report(tmp_path / "out", tmp_path, *QUICK_WHOLE, device="cuda")
    assert {row["status"] for row in done.json["runs"]} == {"ok"}
    for name, devices in (("host", {"cuda:0", "cpu"}), ("number", {"cuda:0"})):
        assert {one["device"] for one in done.graph(f"{name}_graph0")["storages"]} == devices


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def slurm(tmp_path_factory):
    """A controller and a node that claims four GPUs. Gives the variables that lead to them."""
    path = os.environ["PATH"] + ":/usr/sbin"
    daemons = {name: shutil.which(name, path=path) for name in ("munged", "slurmctld", "slurmd")}
    if not all(daemons.values()):
        pytest.skip("needs Slurm, as in the package slurm-wlm")
    if os.geteuid() != 0:
        pytest.skip("Slurm's node must be started by root")
    host = socket.gethostname()
    if not socket.gethostbyname(host).startswith("127."):
        pytest.skip("Slurm would listen on this host's address, which is not a loopback one")
    home = tmp_path_factory.mktemp("slurm")
    (home / "key").write_bytes(os.urandom(64))
    (home / "key").chmod(0o600)
    settings = {
        "ClusterName": "test",
        "SlurmctldHost": f"{host.partition('.')[0]}({socket.gethostbyname(host)})",
        "SlurmctldPort": free_port(),
        "SlurmdPort": free_port(),
        "CommunicationParameters": "NoInAddrAny,NoCtldInAddrAny",
        "AuthInfo": f"socket={home}/munge,cred_expire=5",
        "SlurmUser": getpass.getuser(),
        **{f"{name}PidFile": home / f"{name}.pid" for name in ("Slurmctld", "Slurmd")},
        "StateSaveLocation": home,
        "SlurmdSpoolDir": home / "spool",
        "ProctrackType": "proctrack/linuxproc",
        "TaskPlugin": "task/none",
        "MpiDefault": "none",
        "MailProg": "/bin/true",
        "SelectType": "select/cons_tres",
        "SelectTypeParameters": "CR_CPU",
        "SchedulerParameters": "sched_interval=1,batch_sched_delay=0",
        "SlurmdParameters": "config_overrides",
        "GresTypes": "gpu",
        "KillWait": 0,
        "NodeName": f"node NodeHostname={host} NodeAddr={host} CPUs=16 Gres=gpu:4",
        "PartitionName": "all Nodes=node Default=YES",
    }
    (home / "slurm.conf").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
    for i in range(4):
        (home / f"gpu{i}").symlink_to(("/dev/null", "/dev/zero", "/dev/full", "/dev/random")[i])
    (home / "gres.conf").write_text(f"Name=gpu File={home}/gpu[0-3] Flags=no_gpu_env\n")
    variables = warm_environment(SLURM_CONF=home / "slurm.conf")
    files = [f"--{name}-file={home}/{name}" for name in ("key", "pid", "seed")]

    def state():
        return subprocess.run(["sinfo", "-ho", "%t"], env=variables, capture_output=True).stdout

    with contextlib.ExitStack() as stack:

        def start(name, *arguments):
            log = stack.enter_context((home / f"{name}.log").open("w"))
            command = [daemons[name], *arguments]
            process = subprocess.Popen(command, env=variables, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.terminate)
            return process

        started = [start("munged", "--foreground", "--force", f"--socket={home}/munge", *files)]
        wait_until((home / "munge").exists)
        started += [start("slurmctld", "-D"), start("slurmd", "-D", "-N", "node")]
        wait_until(lambda: any(p.poll() is not None for p in started) or state() == b"idle\n")
        assert state() == b"idle\n", [log.read_text() for log in home.glob("*.log")]
        stack.callback(subprocess.run, ["scancel", "--me"], env=variables)
        yield variables


@thorough
def test_the_documented_recipe_survives_a_killed_task(slurm, tmp_path):
    page = (HERE.parents[1] / "docs/suites.md").read_text()
    script, commands = re.findall(r"(?s)```sh\n(.*?)```", page.partition("## Slurm")[2])
    names = make_suite(tmp_path / "suite")
    (tmp_path / "shard.sh").write_text(script)
    programs, log = Path(os.environ["FXBENCH"]).parent, tmp_path / "log"
    variables = slurm | {"PATH": f"{programs}:{slurm['PATH']}", "IMPORT_LOG": str(log)}

    def ask(*command):
        return subprocess.check_output(command, env=variables, text=True).split()

    with subprocess.Popen(["sh", "-c", commands], cwd=tmp_path, env=variables) as recipe:
        try:
            saved = tmp_path / "shards/0/report.json"
            wait_until(lambda: saved.exists() and Report(saved.parent).json["runs"])
            (task,) = [job for job in ask("squeue", "-rho", "%i") if job.endswith("_0")]
            ask("scontrol", "requeue", task)
            assert recipe.wait(timeout=600) == 0
        finally:
            recipe.kill()

    assert "Restarts=1" in ask("scontrol", "show", "job", task)
    done = Report(tmp_path / "all")
    assert done.json["complete"] and [target["name"] for target in done.json["targets"]] == names
    (score,) = done.json["scores"]
    assert (score["spec"], score["correct"], score["total"]) == ("inductor", 3, 4)
    assert len({graph["name"] for graph in done.json["graphs"]}) == 3
    imports = {tuple(line.split()) for line in log.read_text().splitlines()}
    assert len(imports) == len({file for _, file in imports}) == 4  # Each by one task alone.
