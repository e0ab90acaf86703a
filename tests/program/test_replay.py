"""Graphs that only Dynamo's own caller could run, replayed without their program."""

import shutil

import pytest
import torch
from support import (
    HERE,
    QUICK,
    THOROUGH,
    assert_scripts_run,
    fxbench,
    graph_of,
    load_script,
    rebuilt,
    report,
    thorough,
)

COMPILERS = "dynamo=compile:backend=aot_eager" + ",inductor" * THOROUGH


@pytest.fixture(scope="module")
def replayed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replayed")
    script = shutil.copy(HERE / "replay_script.py", folder)
    fxbench("capture", "-o", folder / "g", "--", script)
    (folder / "replay_script.py").unlink()
    specs = ["--specs", f"eager,{COMPILERS}", "--scripts", "all"]
    return report(folder / "out", folder / "g", *specs, *QUICK)


def test_all_are_ok_with_no_new_break(replayed):
    assert len(replayed.json["graphs"]) == 13
    for row in replayed.rows():
        assert row["status"] == "ok", row
        assert not any("graph break" in note for note in row["notes"]), row


def test_the_scripts_own_operator_comes_with_its_backward(replayed):
    function, (x,) = rebuilt(replayed, "own_operator")
    (y,) = function(x)
    torch.testing.assert_close(y, (3 * x + 3).cos())
    torch.testing.assert_close(torch.autograd.grad(y.sum(), x)[0], -3 * (3 * x + 3).sin())
    assert replayed.graph(graph_of(replayed, "own_operator"))["format"] == 3


def test_a_float_keeps_its_value(replayed):
    function, inputs = rebuilt(replayed, "varying_float")
    (x,) = filter(torch.is_tensor, inputs)
    torch.testing.assert_close(function(*inputs)[0], torch.where(x > 0, x, x / 2) / 2)


def test_eager_runs_a_nested_region_as_plain_calls(replayed):
    function, inputs = rebuilt(replayed, "nested_regions")
    assert function(*inputs)[0].grad_fn.name() == "CosBackward0"


def test_the_label_says_what_was_compiled(replayed):
    for function, label in (("reshapes_rows", "dynamic"), ("fixes_its_rows", "static")):
        rows = replayed.rows(graph=graph_of(replayed, function))
        assert {row["replay"] for row in rows if row["spec"] != "eager"} == {label}


@thorough
def test_their_scripts_run(replayed):
    functions = ("own_operator", "numpy_code", "view_without_gradient", "writes_to_an_alias")
    scripts = [replayed.script(graph=graph_of(replayed, f), spec="dynamo") for f in functions]
    assert_scripts_run(scripts, "cpu")


OPERATOR = """
import torch

@torch.library.custom_op("{space}::halved", mutates_args=())
def halved(x: torch.Tensor) -> torch.Tensor:
    return x / 2

halved.register_fake(torch.empty_like)

@torch.compiler.allow_in_graph
def doubled(x):
    return x * 2
"""
LIBRARY = """
import torch

library = torch.library.Library("low", "DEF")
library.define("halved(Tensor x) -> Tensor")
library.impl("halved", lambda x: x / 2, "CompositeExplicitAutograd")
halved, doubled = torch.ops.low.halved, abs
"""
BUILD = "\ndef build():\n    return lambda x: doubled(halved(x)), (torch.randn(8),)\n"


@thorough
def test_operators_in_the_users_files(tmp_path):
    files = {
        "a/main.py": OPERATOR.format(space="in_main") + BUILD,
        "b/mine/__init__.py": "",
        "b/mine/ops.py": OPERATOR.format(space="in_package"),
        "b/packaged.py": "import torch\nfrom mine.ops import doubled, halved\n" + BUILD,
        "c/kernels.py": LIBRARY,
        "c/low_level.py": "import torch\nfrom kernels import doubled, halved\n" + BUILD,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    targets = [f"{tmp_path}/{name}.py:build" for name in ("a/main", "b/packaged", "c/low_level")]
    done = report(tmp_path / "out", *targets, "--specs", "eager", "--scripts", "all", *QUICK)
    assert [row["status"] for row in done.rows()] == ["ok"] * 3
    assert_scripts_run(done.scripts(), "cpu")
    for row, needed in zip(
        done.rows(), ("a/main.py", "b/mine/ops.py", "c/kernels.py"), strict=True
    ):
        assert f"# Needs: {tmp_path / needed}" in (done.folder / row["script"]).read_text()


@thorough
def test_freezing_folds_the_weights(tmp_path):
    (tmp_path / "model.py").write_text(
        "import torch\nfrom torch import nn\ndef build():\n"
        "    layers = nn.Conv2d(8, 8, 3), nn.BatchNorm2d(8), nn.ReLU()\n"
        "    return nn.Sequential(*layers).eval(), (torch.randn(1, 8, 8, 8),)\n"
    )
    options = ["--no-grad", "--specs", "eager,frozen=inductor:freezing=true", "--scripts", "all"]
    done = report(tmp_path / "out", tmp_path / "model.py:build", *options, *QUICK)
    assert (done.one(spec="frozen")["status"], done.one(spec="frozen")["checked"]) == (
        "ok",
        "fully",
    )
    script = load_script(done.script(spec="frozen"))
    inputs = script["make_inputs"]()
    with script["ambient"]():
        compiled = script["compile_graph"](script["rebuild"](), inputs)
        before = compiled(*inputs)[0]
        for tensor in inputs:
            if tensor.role == "buffer":
                tensor.add_(1)
        assert before.equal(compiled(*inputs)[0])


@thorough
def test_one_version_of_an_operator_never_stands_in_for_another(tmp_path):
    script = (
        OPERATOR.format(space="swept").replace("x / 2", "x / BY")
        + "import sys\nfrom mine.ops import halved as packaged\nBY = int(sys.argv[1])\n"
        + "torch.compile(lambda x: halved(x))(torch.ones(BY))\n"
        + "torch.compile(lambda x: packaged(x))(torch.ones(BY))\n"
    )
    for name, by in (("old", 2), ("new", 4)):
        (tmp_path / name / "mine").mkdir(parents=True)
        (tmp_path / name / "mine/ops.py").write_text(OPERATOR.format(space="packaged"))
        (tmp_path / name / "train.py").write_text(script)
        fxbench("capture", "-o", f"../g_{name}", "--", "train.py", by, cwd=tmp_path / name)
    folders = tmp_path / "g_old", tmp_path / "g_new"
    done = report(tmp_path / "out", *folders, "--specs", "eager", "-j", 1, *QUICK)
    assert [row["status"] for row in done.rows()] == ["ok", "ok", "skipped", "skipped"]
    assert all("one at a time" in row["reason"] for row in done.rows(status="skipped"))
