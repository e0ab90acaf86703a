"""What capture keeps of awkward graphs, and the ways in."""

import json

import pytest
import torch
from support import (
    HERE,
    PROGRAMS,
    QUICK,
    QUICK_WHOLE,
    THOROUGH,
    fxbench,
    load_script,
    planted,
    python,
    report,
    thorough,
)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    fxbench("capture", "-o", folder / "graphs", "--", HERE / "training_script.py", "--steps", "3")
    specs = planted("honest") + (",inductor" if THOROUGH else "")
    return report(folder / "out", folder / "graphs", "--specs", specs, "--scripts", "all", *QUICK)


def script_of(trained, number):
    return load_script(trained.script(graph=f"graph{number}", spec="eager"))


def run_in_its_state(script, inputs):
    with script["ambient"]():
        return script["in_call_state"](script["rebuild"]())(*inputs)


def test_all_are_ok(trained):
    assert len(trained.json["graphs"]) == 9
    for row in trained.rows():
        assert row["status"] == "ok", row["reason"]


def test_calls_are_counted(trained):
    assert [graph["calls"] for graph in trained.json["graphs"][:2]] == [3, 1]


def test_ambient_state_comes_back(trained):
    script = script_of(trained, 1)
    (result,) = run_in_its_state(script, script["make_inputs"]())
    assert (result.dtype, result.requires_grad) == (torch.bfloat16, False)
    with script["ambient"]():
        assert torch.get_float32_matmul_precision() == "high"
    assert torch.get_float32_matmul_precision() == "highest"
    script = script_of(trained, 2)
    assert run_in_its_state(script, script["make_inputs"]())[0].is_inference()


@pytest.mark.parametrize("number", [2, 3])
def test_mutation_is_seen(trained, number):
    assert trained.graph(f"graph{number}")["inputs"][0]["tensor"]["mutated"]


def test_a_mutated_intermediate_starts_each_call_anew(trained):
    script = script_of(trained, 3)
    harness = script["Harness"](script["make_inputs"]())
    assert not harness.inputs[0].is_leaf
    call, prepare = harness.phases(script["rebuild"]())["backward"]
    gradients = [(prepare(), call()[0])[1] for _ in range(3)]
    assert gradients[0].abs().sum() > 0 and gradients[0].equal(gradients[2])


def test_large_inputs_keep_what_makes_them_valid(trained):
    ids, offsets, mask, scale, row = script_of(trained, 6)["make_inputs"]()
    assert 5 <= ids.min() < ids.max() < 50_000
    assert (offsets.diff() >= 0).all()
    assert mask.equal(torch.full((600, 600), float("-inf")).triu(1))
    assert 2 <= scale.min() < scale.max() <= 3
    assert row.stride() == (0, 1)
    assert (trained.folder / "graph6/graph6.json").stat().st_size < 50_000


def test_awkward_text_stays_text(trained):
    script = script_of(trained, 7)
    (x,) = inputs = script["make_inputs"]()
    assert script["rebuild"]()(*inputs)[0].equal(x.sum(0).clamp(max=1e-7)[..., None])


KERNEL_BENCH = """
import torch

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = torch.nn.Linear(width, 3)

    def forward(self, x):
        return self.linear(x).relu()

def get_inputs():
    return [torch.arange(10.0).view(2, 5) ** 0.5]

def get_init_inputs():
    return [5]
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A KernelBench file and an exported program, with their real values, in a moved folder."""
    folder = tmp_path_factory.mktemp("files")
    (folder / "1_linear.py").write_text(KERNEL_BENCH)
    model = torch.nn.Sequential(torch.nn.Linear(5, 3), torch.nn.BatchNorm1d(3)).eval()
    torch.export.save(torch.export.export(model, (torch.randn(2, 5),)), folder / "exported.pt2")
    options = [
        "--specs",
        planted("honest"),
        "--device",
        "cpu",
        "--save-inputs",
        "--pytest",
        "--run-once",
        "--scripts",
        "all",
    ]
    targets = folder / "1_linear.py", folder / "exported.pt2"
    done = report(folder / "out", *targets, *options, "--grad", *QUICK_WHOLE)
    done.folder = done.folder.rename(folder / "moved")
    return done


def test_kernelbench_and_exported_files_are_targets(files):
    assert [row["status"] for row in files.rows("runs")] == ["ok"] * 4
    assert [graph["name"] for graph in files.json["graphs"]] == [
        "_1_linear_graph0",
        "exported_graph0",
    ]
    assert [row["status"] for row in files.rows()] == ["ok"] * 8


def test_saved_inputs_are_the_real_ones(files):
    path = files.script(graph="_1_linear_graph0")
    assert any(
        x.equal(torch.arange(10.0).view(2, 5) ** 0.5) for x in load_script(path)["make_inputs"]()
    )
    assert python(path).stdout == "forward: ran\nbackward: ran\n"


def test_the_pytest_file_benchmarks_each_spec(files, tmp_path):
    pytest.importorskip("pytest_benchmark")
    file, out = files.folder / "exported_graph0/test_exported_graph0.py", tmp_path / "out.json"
    done = python("-m", "pytest", file, f"--benchmark-json={out}")
    assert done.returncode == 0, done.stdout
    runs = json.loads(out.read_text())["benchmarks"]
    assert {run["param"] for run in runs} == {
        f"{s}-{p}" for s in ("eager", "honest") for p in ("forward", "backward")
    }
    assert all(run["extra_info"]["max_allocated_memory_MB"] > 0 for run in runs)


@thorough
def test_the_pytest_file_gives_a_mismatch_no_time(tmp_path):
    pytest.importorskip("pytest_benchmark")
    twice = [f"{PROGRAMS}:small"] * 2
    done = report(tmp_path, *twice, "--specs", planted("wrong"), "--pytest", *QUICK)
    assert [bool(graph["same_as"]) for graph in done.json["graphs"]] == [False, True]
    out = tmp_path / "times.json"
    ran = python("-m", "pytest", *tmp_path.glob("*/test_*.py"), "-rx", f"--benchmark-json={out}")
    assert "4 passed, 4 xfailed" in ran.stdout and "mismatch: output 0" in ran.stdout
    assert {run["params"]["spec"] for run in json.loads(out.read_text())["benchmarks"]} == {"eager"}


@pytest.mark.gpu
def test_a_model_that_fills_most_of_the_gpu(tmp_path):
    done = report(tmp_path, f"{PROGRAMS}:fills_the_gpu", "--budget", "50ms", device="cuda")
    held = sum(storage["bytes"] for storage in done.graph("graph0")["storages"])
    assert held > 0.59 * torch.cuda.mem_get_info()[1]
    assert [(row["status"], row["reason"]) for row in done.rows()] == [("ok", "")] * 4
    assert [(row["status"], row["checked"]) for row in done.rows("runs")] == [("ok", "fully")] * 4
