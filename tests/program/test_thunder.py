"""ThunderSpec, NvFuserSpec and the levels, through the program."""

import importlib.util
import json
import os
import runpy
import shutil
import sys
import types
from pathlib import Path

import pytest
import torch
from support import (
    BACKENDS,
    HARD,
    QUICK,
    QUICK_WHOLE,
    dynamo_graphs,
    fxbench,
    python,
    refusal,
    report,
    thorough,
)

needs_thunder = pytest.mark.usefixtures("thunder")


@pytest.fixture
def embedded(monkeypatch):
    """Imports a file of python/detail, which is also a package as it stands."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "include")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    return lambda name: importlib.import_module(f"fxbench.subject.detail.{name}")


@pytest.fixture(scope="module")
def nvfuser(thunder):
    if not importlib.import_module("thunder.executors.nvfuserex").nvfuser_available():
        pytest.skip("needs an nvFuser that works with this PyTorch")


MODELS = """
import torch

def leaves(*shapes):
    torch.manual_seed(0)
    return tuple(torch.randn(shape, requires_grad=True) for shape in shapes)

def split():  # Thunder leaves addmm to Inductor.
    def f(x, w):
        y = torch.addmm(w, x.sin(), w)
        with torch.autocast("cpu", torch.bfloat16):
            return y @ w
    return f, leaves((4, 4), (4, 4))

def fused():
    return lambda x, w: (x * w).sin().sum(1), leaves((3, 5), (5,))

def layers():
    return torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh()), leaves((2, 4))

def language_model():  # nvFuser has operators of its own for this dropout and this loss.
    def f(x, w, labels):
        hidden = torch.nn.functional.dropout(torch.nn.functional.rms_norm(x, (64,)), 0.1)
        return torch.nn.functional.cross_entropy((hidden @ w).tanh(), labels)
    x, w = (leaf.detach().cuda().requires_grad_() for leaf in leaves((32, 64), (64, 48)))
    return f, (x, w, torch.randint(48, (32,), device="cuda"))
"""


def model(folder, name):
    (folder / "models.py").write_text(MODELS)
    return f"{folder}/models.py:{name}"


def statuses(done, **keys):
    return {(row["status"], row["reason"]) for row in done.rows(**keys)}


@pytest.fixture(scope="module")
def whole(thunder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    specs = "eager,thunder,graphs=thunder:transforms=cudagraph,odd=thunder:executors=odd,nvfuser"
    return report(
        folder / "out", model(folder, "split"), "--specs", specs, "--scripts", "all", *QUICK
    )


@thorough
@needs_thunder
def test_thunder_is_the_backend_of_a_whole_run(tmp_path):
    options = ["--specs", "eager,thunder,nvfuser", *QUICK_WHOLE]
    done = report(tmp_path / "out", model(tmp_path, "layers"), *options)
    assert [row["status"] for row in done.rows("runs")] == ["ok", "ok", "skipped"]


@thorough
def test_thunder_says_which_work_is_not_its_own(whole):
    assert statuses(whole, spec="thunder") == {("ok", "")}
    backward = whole.one(spec="thunder", phase="backward")
    assert backward["notes"][0].startswith("1 of 5 nodes ran under Inductor, not under Thunder")
    assert "no general fusion executor" in backward["notes"][1]


@thorough
def test_a_minimised_graph_keeps_the_notes(whole, tmp_path):
    graph = whole.folder / "graph0/graph0.json"
    specs = ["--spec", f"slow={BACKENDS}:slow", "--baseline", "thunder"]
    done = fxbench("minimize", graph, *specs, "--when", "slower", "--budget", "1ms", "-o", tmp_path)
    note = "thunder: note: 1 of 5 nodes ran under Inductor"
    (script,) = tmp_path.glob("*.py")
    assert note in done.stdout and note in script.read_text()


@thorough
@pytest.mark.parametrize(
    ("spec", "reason"), [("graphs", "on a GPU"), ("odd", "no executor odd"), ("nvfuser", "nvFuser")]
)
def test_what_is_unavailable_is_skipped(whole, spec, reason):
    ((status, given),) = statuses(whole, spec=spec)
    assert status == "skipped"
    assert reason in given


@thorough
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_only_thunders_script_imports_thunder(whole, monkeypatch, capfd):
    eager, thunder = whole.script(spec="eager"), whole.script(spec="thunder")
    assert "import thunder" not in eager.read_text()
    monkeypatch.setattr(sys, "argv", [str(thunder)])
    runpy.run_path(str(thunder), run_name="__main__")
    printed = capfd.readouterr().out
    assert "ran under Inductor" in printed
    assert "backward: " in printed


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("transforms=faster", "thunder has no transform faster"),
        ("executors=a++b", "names joined by +"),
        ("mode=fast", "it has executors, transforms"),
    ],
)
def test_a_bad_option_is_a_usage_error(tmp_path, option, message):
    assert message in refusal(
        "report", f"{HARD}:masks", "-o", tmp_path, "--specs", f"thunder:{option}"
    )


@thorough
@needs_thunder
def test_segments_are_thunders_splits(tmp_path):
    options = ["--level", "segment", "--specs", "eager", *QUICK]
    done = report(tmp_path / "out", model(tmp_path, "split"), *options)
    names = [graph["name"] for graph in done.rows("graphs")]
    assert names == ["graph0_thunder_0", "graph0_inductor_1", "graph0_thunder_2"]
    assert all(graph["parent"] == "graph0" for graph in done.rows("graphs"))
    assert all(
        "(addmm) only has an automatic" in graph["split_reason"] for graph in done.rows("graphs")
    )
    saved = [done.graph(name) for name in names]
    calls = [
        [node["target"].split(".")[-1] for node in graph["nodes"] if "call" in node["kind"]]
        for graph in saved
    ]
    assert calls == [["sin"], ["addmm"], ["_enter_autocast", "matmul", "_exit_autocast"]]
    assert statuses(done) == {("ok", "")}


@thorough
@needs_thunder
def test_fusion_regions_compute_the_models_passes(tmp_path):
    options = ["--level", "fusion", "--specs", "eager", "--save-inputs", "--scripts", "all"]
    done = report(tmp_path / "out", model(tmp_path, "fused"), *options, *QUICK)
    assert [(graph["name"], graph["parent"]) for graph in done.rows("graphs")] == [
        ("graph0_thunder_0_TorchCompile0_forward", "graph0_thunder_0"),
        ("graph0_thunder_0_TorchCompile1_backward", "graph0_thunder_0"),
    ]
    assert [(row["phase"], row["status"]) for row in done.rows()] == [("forward", "ok")] * 2

    def replay(row):
        script = tmp_path / "out" / row["script"]
        assert "import thunder" not in script.read_text()
        scope = runpy.run_path(str(script))
        inputs = scope["make_inputs"]()
        outputs = scope["build_graph"](scope["Graph"])(*inputs)
        return [{tuple(t.shape): t for t in tensors} for tensors in (inputs, outputs)]

    (_, forward), (given, backward) = map(replay, done.rows())
    function, leaves = runpy.run_path(str(tmp_path / "models.py"))["fused"]()
    output = function(*leaves)
    torch.testing.assert_close(forward[3,], output)
    gradients = torch.autograd.grad(output, leaves, given[3,])
    torch.testing.assert_close((backward[3, 5], backward[5,]), gradients)


@thorough
@pytest.mark.parametrize(
    ("file", "text", "reason"),
    [
        (
            "sitecustomize.py",
            "import sys\nsys.modules['thunder'] = None\n",
            "Thunder is not installed; run `pip install lightning-thunder`",
        ),
        (
            "thunder.py",
            "raise AttributeError('too old')\n",
            f"Thunder does not import with torch {torch.__version__}: AttributeError: too old",
        ),
    ],
    ids=["absent", "broken"],
)
def test_without_thunder_segments_are_modules(tmp_path, file, text, reason):
    (tmp_path / file).write_text(text)
    options = ["--level", "segment", "--specs", "eager,thunder"]
    done = report(
        tmp_path / "out", model(tmp_path, "layers"), *options, *QUICK, PYTHONPATH=tmp_path
    )
    assert [graph["name"] for graph in done.rows("graphs")] == [
        "graph0_module_0",
        "graph0_module_1",
    ]
    assert statuses(done, spec="eager") == {("ok", "")}
    assert statuses(done, spec="thunder") == {("skipped", reason)}


@pytest.mark.gpu
@needs_thunder
def test_executors_and_cuda_graphs(tmp_path):
    specs = "eager,fusing=thunder:executors=torchcompile,graphs=thunder:transforms=cudagraph"
    done = report(tmp_path, f"{HARD}:masks", "--specs", specs, *QUICK, device="cuda")
    assert statuses(done, phase="forward") == statuses(done, spec="fusing") == {("ok", "")}
    ((status, reason),) = statuses(done, spec="graphs", phase="backward")
    if importlib.util.find_spec("nvfuser_direct"):
        assert (status, reason) == ("ok", "")
    else:  # Thunder 0.2.6's CUDA graph transform then writes a trace that reads an undefined name.
        assert status == "failed" and "cannot access local variable" in reason
    assert done.one(spec="fusing", phase="backward")["notes"] == []
    assert {row["spec"] for row in done.rows("memory")} == {"fusing"}


@pytest.mark.gpu
@needs_thunder
def test_nvfusers_script_holds_the_definition(tmp_path):
    environment = {"device": "cuda"}
    cut = report(tmp_path / "cut", f"{HARD}:masks", "--level", "fusion", **environment)
    if not any(map(importlib.util.find_spec, ("nvfuser_direct", "nvfuser"))):
        shutil.copy(Path(__file__).with_name("torch_as_nvfuser.py"), tmp_path / "nvfuser.py")
        environment["PYTHONPATH"] = os.pathsep.join([str(tmp_path), *sys.path])
    options = ["--specs", "eager,nvfuser", "--timers", "wall", "--scripts", "all"]
    done = report(tmp_path / "out", cut.folder, *options, **environment)
    assert statuses(done) == {("ok", "")}
    script = done.script(spec="nvfuser")
    assert "def define_fusion(fd, DataType):\n" in script.read_text()
    assert python(script, **environment).returncode == 0


@pytest.mark.gpu
@pytest.mark.usefixtures("nvfuser")
def test_thunder_runs_nvfusers_regions(tmp_path):
    options = ["--specs", "eager,thunder,only=thunder:executors=nvfuser", "--scripts", "all"]
    target = model(tmp_path, "language_model")
    done = report(tmp_path / "out", target, *options, *QUICK_WHOLE, device="cuda")
    assert statuses(done) == {("ok", "")}
    assert {row["status"] for row in done.rows("runs")} == {"ok"}
    assert not any("fusion executor" in note for row in done.rows() for note in row["notes"])
    assert python(done.script(spec="thunder"), device="cuda").returncode == 0


@pytest.mark.gpu
@pytest.mark.usefixtures("nvfuser")
def test_nvfusers_regions_are_a_level(tmp_path):
    options = ["--level", "fusion", "--specs", "eager,nvfuser", *QUICK]
    done = report(tmp_path / "out", model(tmp_path, "language_model"), *options, device="cuda")
    names = [graph["name"] for graph in done.rows("graphs")]
    passes = {name.rpartition("_")[2] for name in names if "_nvFusion" in name}
    assert passes == {"forward", "backward"}
    assert statuses(done) == {("ok", "")}


@pytest.mark.gpu
@pytest.mark.usefixtures("nvfuser")
def test_a_region_holds_nvfusers_own_loss(embedded):
    """Among the default executors, another one takes the loss first."""
    inputs = [torch.randn(8, 5, device="cuda", requires_grad=True), torch.arange(8).cuda() % 5]
    (graph,) = dynamo_graphs(lambda x, y: torch.nn.functional.cross_entropy(x * 2, y), inputs)
    found = embedded("thunder_levels").find_regions(graph, inputs, ["nvfuser"], lambda f: f, "")
    assert [region.get("unsupported", "") for region in json.loads(found)] == ["", ""]


def test_the_loss_in_nvfusers_regions_is_pytorchs(embedded):
    levels = embedded("thunder_levels")
    logits, target = torch.randn(4, 5, requires_grad=True), torch.tensor([4, -7, 0, 2])
    expected = torch.nn.functional.cross_entropy(logits, target, ignore_index=-7)
    loss, *saved = levels.plain_cross_entropy(logits, target, None, None, -7, None, "mean", 0.0)
    saved = dict(zip(("a_max", "max_log_sum_exp", "valid_indices"), saved, strict=True))
    scale = torch.tensor(3.0)
    gradient = levels.plain_cross_entropy_backward(
        scale, logits, target=target, ignore_index=-7, **saved
    )
    wanted = expected, *torch.autograd.grad(expected, logits, scale)
    torch.testing.assert_close((loss, gradient), wanted)


def test_thunder_needs_only_nvfusers_direct_bindings(embedded, monkeypatch):
    direct = types.SimpleNamespace(compute_tensor_descriptor=lambda *_: ([True, True], [0, 1]))
    executor = types.SimpleNamespace(nvfuser=direct)
    monkeypatch.setitem(sys.modules, "thunder.executors.nvfuserex_impl", executor)
    monkeypatch.setitem(sys.modules, "nvfuser", None)
    embedded("thunder_split").use_direct_descriptors()
    assert executor.compute_contiguity((2, 3), (1, 2)) == ((True, True), (0, 1))
