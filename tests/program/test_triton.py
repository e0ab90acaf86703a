"""Graphs that launch a user's Triton kernels. On the CPU, Triton's interpreter runs them."""

import shutil
from pathlib import Path

import pytest
import torch
from support import (
    HERE,
    QUICK,
    THOROUGH,
    fxbench,
    graph_of,
    load_script,
    minimized,
    needs,
    python,
    report,
    skip_unless_thorough_or_gpu,
    thorough,
)

pytestmark = needs("triton")
RUN = """
import runpy, sys, torch
script = runpy.run_path(sys.argv[1])
inputs = script["make_inputs"]()
result = script["compile_graph"](script["build_graph"](script["Graph"]), inputs)(*inputs)[0]
torch.testing.assert_close(result, torch.load(sys.argv[2])[sys.argv[3]])
"""


@pytest.fixture(scope="module")
def where(device):
    skip_unless_thorough_or_gpu(device)  # No warm fork has the interpreter.
    interpreter = {"PYTHONPATH": HERE / "interpreted_triton"} if device == "cpu" else {}
    return {"device": device} | interpreter


@pytest.fixture(scope="module")
def folder(tmp_path_factory, where):
    folder = tmp_path_factory.mktemp("triton")
    script = shutil.copy(HERE / "triton_script.py", folder)
    command = [script, folder / "expected.pt", where["device"]]
    fxbench("capture", "--save-inputs", "-o", folder / "g", "--", *command, **where)
    Path(script).unlink()
    return folder


@pytest.fixture(scope="module")
def done(folder, where):
    on_gpu = ",inductor,compile,cudagraph,replayed=cudagraph:over=inductor,aoti"
    specs = "eager" + (on_gpu if where["device"] == "cuda" else ",compile:backend=aot_eager")
    options = ["--specs", specs, "--scripts", "all", *QUICK]
    return report(folder / "out", folder / "g", *options, **where)


def test_all_are_ok(done):
    assert len(done.json["graphs"]) == 5
    for row in done.rows():
        if (row["spec"], row["phase"]) != ("aoti", "backward"):
            assert (row["status"], row["checked"]) == ("ok", "fully"), row
    assert done.one(graph=graph_of(done, "in_a_function"), spec="eager", phase="backward")


@pytest.mark.parametrize(
    "function", ["with_helpers"] + ["autotuned", "in_a_function", "in_place"] * THOROUGH
)
def test_a_script_gives_what_pytorch_gives(folder, done, where, function):
    spec = "inductor" if where["device"] == "cuda" else "eager"
    script = done.script(graph=graph_of(done, function, 0), spec=spec)
    assert "# Needs: the Python module triton" in script.read_text()
    ran = python("-c", RUN, script, folder / "expected.pt", function, **where)
    assert ran.returncode == 0, ran.stderr


def test_an_autotuner_keeps_its_options(done):
    script = load_script(done.script(graph=graph_of(done, "autotuned"), spec="eager"))
    (node,) = [node for node in script["rebuild"]().graph.nodes if "kernel_idx" in node.kwargs]
    tuner = torch._higher_order_ops.triton_kernel_wrap.get_kernel(node.kwargs["kernel_idx"])
    assert (tuner.keys, tuner.reset_to_zero) == (["n"], ["out"])
    assert [(c.kwargs["BLOCK"], c.num_warps) for c in tuner.configs] == [(64, 2), (256, 4)]
    assert [parameter.is_constexpr for parameter in tuner.fn.params] == [False] * 3 + [True]


def test_the_minimiser_finds_the_kernel(folder, where, tmp_path):
    operators, shown = minimized(
        folder / "g/graph0.json", tmp_path, "short_grid", "mismatch", **where
    )
    assert operators[-1].endswith("triton_kernel_wrapper_mutation") and len(operators) <= 2
    assert shown.returncode == 1 and "differs from eager" in shown.stderr


@thorough
def test_the_saved_sample_still_runs(tmp_path):
    sample, options = HERE.parent / "samples/format2/triton", ["--specs", "eager", *QUICK]
    done = report(tmp_path, sample, *options, PYTHONPATH=HERE / "interpreted_triton")
    assert done.one()["status"] == "ok"
