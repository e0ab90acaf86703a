"""Capture of scripts, in the ways that people start and end them."""

import json
import os
import signal
import socket
import subprocess
import sys
import sysconfig
import textwrap
import venv

import pytest
from support import (
    QUICK,
    QUICK_WHOLE,
    command,
    environment,
    fxbench,
    is_running,
    refusal,
    report,
    thorough,
    wait_until,
)

MODEL = """
    import torch

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(8, 4)

        def forward(self, x):
            return self.layer(x).tanh()
"""
TRAIN = """
    import sys
    import torch
    from .model import Net

    def build():
        return Net(), (torch.randn(2, 8),)

    if __name__ == "__main__":
        torch.compile(Net())(torch.randn(int(sys.argv[1]), 8))
"""
FOR_EVER = """
    import os, pathlib, torch

    pathlib.Path("pid").write_text(str(os.getpid()))
    model = torch.compile(torch.nn.Linear(8, 4))
    while True:
        model(torch.randn(2, 8)).sum().backward()
        with open("steps", "a") as steps:
            steps.write(".")
"""


def write(folder, **files):
    """`a__b` stands for a/b.py."""
    for name, text in files.items():
        path = folder / f"{name.replace('__', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))


@pytest.fixture
def project(tmp_path):
    write(tmp_path, app__model=MODEL, app__train=TRAIN, for_ever=FOR_EVER)
    (tmp_path / "app/__init__.py").touch()
    return tmp_path


def capture(folder, *arguments, cold=True, **options):
    return fxbench("capture", "-o", "g", *arguments, cwd=folder, cold=cold, **options)


def saved(folder, name="graph0"):
    return json.loads((folder / f"g/{name}.json").read_text())


def rows_of(graph):
    (x,) = [i["tensor"] for i in graph["inputs"] if i["tensor"]["role"] == "argument"]
    return x["size"][0]


@pytest.mark.parametrize(
    "words",
    [
        "python3 -u -m app.train 3",
        pytest.param("-m app.train 3", marks=thorough),
        pytest.param("app/train.py 3", marks=thorough),
        pytest.param("./go.sh 3", marks=thorough),
    ],
)
def test_a_trainer_in_a_package(project, words):
    (project / "go.sh").write_text(f'#!/bin/sh\n"{sys.executable}" -m app.train "$1"\n')
    (project / "go.sh").chmod(0o755)
    capture(project, "--", *words.split())
    assert rows_of(saved(project)) == 3


@thorough
def test_targets_in_a_package(project):
    targets = ["app.train:build", "app/train.py:build"]
    done = report(project / "out", *targets, "--specs", "eager", *QUICK_WHOLE, cwd=project)
    assert [done.run(name, "eager")["status"] for name in targets] == ["ok", "ok"]
    assert len(done.rows(status="ok", phase="forward")) == 2


@thorough
def test_what_is_missing_is_named(project):
    def refused(*arguments):
        return refusal("capture", "-o", "g", *arguments, cwd=project)

    assert "finds no such module" in refused("app.nothing:build")
    assert "there is no file nothing.py" in refused("--", "nothing.py")
    assert "name a script or a module" in refused("--", "python", "-m")
    assert "for a script" in refused("app.train:build", "--calls", "2")
    write(project, lacking="import no_such_thing", plain="import sys; sys.exit(3)")
    assert "the Python that ran is /" in refused("--", "lacking.py")
    assert "plain.py exited with 3" in refused("--", "plain.py")
    assert "seen to import PyTorch" in refused("--", "python", "-I", "-c", "pass")
    assert not (project / "g").exists()


@thorough
def test_an_activated_environment_is_used_if_it_has_the_same_torch(tmp_path):
    write(tmp_path, says="import sys; raise ValueError(sys.prefix)")
    venv.create(tmp_path / "env", symlinks=True)

    def prefix():
        activated = {"VIRTUAL_ENV": tmp_path / "env", "FXBENCH_PYTHON": ""}
        return refusal("capture", "-o", "g", "--", "says.py", cwd=tmp_path, **activated)

    assert f"ValueError: {tmp_path}" not in prefix()
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    (packages / "outer.pth").write_text(sysconfig.get_path("purelib"))
    assert f"ValueError: {tmp_path}/env" in prefix()


def test_the_users_own_sitecustomize_still_runs(tmp_path):
    write(tmp_path, site__sitecustomize="MARK = 7")
    write(tmp_path, says="import sitecustomize; raise SystemExit(sitecustomize.MARK)")
    said = refusal("capture", "-o", "g", "--", "says.py", cwd=tmp_path, PYTHONPATH="site")
    assert "exited with 7" in said


@thorough
def test_a_module_class_can_be_named(project):
    eager = """
        import torch, app.model

        torch.cond(torch.tensor(True), lambda x: x + 1, lambda x: x - 1, [torch.ones(2)])
        layers = [app.model.Net() for _ in range(3)]
        for step in range(5):
            for layer in layers:
                layer(torch.randn(5, 8))
    """
    write(project, eager=eager)
    said = refusal("capture", "-o", "g", "--", "eager.py", cwd=project)
    assert "--module CLASS; it has Net" in said
    said = refusal("capture", "-o", "g", "--module", "et", "--", "eager.py", cwd=project)
    assert "has no module class et; it has Net" in said
    capture(project, "--module", "model.Net", "--calls", 2, "--", "eager.py")
    assert (saved(project)["function"], rows_of(saved(project))) == ("Net.forward", 5)
    assert saved(project)["calls"] == 2 * 3


@thorough
def test_calls_ends_a_script_after_whole_steps(project):
    capture(project, "--calls", "7", "--", "for_ever.py")
    assert (saved(project)["calls"], (project / "steps").read_text()) == (7, "." * 7)


@thorough
def test_time_limits_end_a_script_and_a_target(project):
    write(project, waits="import time, torch\ntime.sleep(1000)\nbuild = None")
    said = refusal("capture", "-o", "g", "--for", "100ms", "--", "waits.py", cwd=project)
    assert "before it was ended" in said
    for arguments in (["--", "waits.py"], ["waits.py:build"]):
        said = refusal("capture", "-o", "g", "--timeout", "1s", *arguments, cwd=project)
        assert "timed out after 1" in said


@pytest.mark.parametrize("number", [pytest.param(signal.SIGTERM, marks=thorough), signal.SIGKILL])
def test_a_signal_keeps_the_graphs_and_ends_the_script(project, number):
    arguments = command("capture", "-o", "g", "--", "for_ever.py")
    process = subprocess.Popen(arguments, cwd=project, env=environment(TMPDIR=project))
    wait_until((project / "g/graph0.json").exists)
    process.send_signal(number)
    assert process.wait() == (0 if number == signal.SIGTERM else -number)
    wait_until(lambda: not is_running(int((project / "pid").read_text())))
    assert rows_of(saved(project)) == 2
    if number == signal.SIGTERM:
        assert abs(saved(project)["calls"] - os.path.getsize(project / "steps")) <= 1


@thorough
def test_each_rank_of_torchrun_has_a_folder(project):
    ranks = """
        import torch
        from app.model import Net

        torch.distributed.init_process_group("gloo")
        model = torch.compile(torch.nn.parallel.DistributedDataParallel(Net()))
        while True:
            model(torch.randn(2 + torch.distributed.get_rank(), 8)).sum().backward()
    """
    write(project, ranks=ranks)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launcher = f"torchrun --master-addr 127.0.0.1 --master-port {port} --nproc-per-node 2 ranks.py"
    capture(
        project, "--calls", 3, "--save-inputs", "--", *launcher.split(), GLOO_SOCKET_IFNAME="lo"
    )
    graphs = [saved(project, f"rank{rank}/graph0") for rank in (0, 1)]
    assert [(rows_of(graph), graph["calls"]) for graph in graphs] == [(2, 3), (3, 3)]
    assert all("not timed" in graph["ambient"]["left_out"][0] for graph in graphs)
    assert sorted(path.name for path in (project / "g").iterdir()) == ["rank0", "rank1"]
    done = report(project / "out", project / "g", "--specs", "eager", *QUICK)
    assert {row["graph"] for row in done.rows(status="ok")} == {"rank0_graph0", "rank1_graph0"}
    assert "rank0/graph0.json exists" in refusal("capture", "-o", "g", "--", "x.py", cwd=project)
    capture(project, "--overwrite", "--", "-m", "app.train", "2", cold=False)
    assert list((project / "g").glob("**/*.json")) == [project / "g/graph0.json"]


@thorough
def test_a_model_in_several_buckets_has_a_graph_for_each(project):
    script = """
        import torch

        class Wide(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.layers = torch.nn.ModuleList(torch.nn.Linear(600, 600) for _ in range(3))

            def forward(self, x):
                for layer in self.layers:
                    x = layer(x)
                return x

        store = f"file://{__file__}.store"
        torch.distributed.init_process_group("gloo", store, rank=0, world_size=1)
        model = torch.compile(torch.nn.parallel.DistributedDataParallel(Wide(), bucket_cap_mb=1))
        for _ in range(3):
            model(torch.randn(2, 600)).sum().backward()
    """
    write(project, wide=script)
    capture(project, "--", "wide.py", cold=False, GLOO_SOCKET_IFNAME="lo")
    done = report(project / "out", project / "g", "--specs", "eager", *QUICK)
    assert [graph["calls"] for graph in done.json["graphs"]] == [3, 3, 3]
    assert [row["status"] for row in done.rows()] == ["ok"] * 6


@thorough
def test_an_operator_of_the_script_keeps_its_vmap_rule(project):
    script = """
        import torch

        @torch.library.custom_op("mine::one_row", mutates_args=())
        def one_row(x: torch.Tensor) -> torch.Tensor:
            raise ValueError("it runs row by row")

        one_row.register_fake(lambda x: torch.empty_like(x))
        one_row.register_vmap(lambda info, dims, x: (x * 2, dims[0]))
        torch.compile(lambda x: torch.vmap(one_row)(x) + 1)(torch.randn(5, 3))
    """
    write(project, mapped=script)
    capture(project, "--", "mapped.py", cold=False)
    assert (
        report(project / "out", project / "g", "--specs", "eager", *QUICK).one()["status"] == "ok"
    )


@thorough
@pytest.mark.parametrize("method", ["spawn", "fork"])
def test_children_are_followed(project, method):
    children = f"""
        import torch
        from app.model import Net

        def run(rank):
            model = torch.compile(Net())
            for _ in range(4):
                model(torch.randn(2 + rank, 8))

        if __name__ == "__main__":
            torch.multiprocessing.start_processes(run, nprocs=2, start_method="{method}")
    """
    write(project, children=children)
    capture(project, "--", "children.py")
    graphs = [saved(project, f"rank{rank}/graph0") for rank in (0, 1)]
    assert [(rows_of(graph), graph["calls"]) for graph in graphs] == [(2, 4), (3, 4)]
