"""The twelve programs of models/hard.py, each as its docstring says."""

import inspect
import runpy

import pytest
import torch
from support import (
    CORES,
    HARD,
    THOROUGH,
    assert_scripts_run,
    dynamo_graphs,
    load_script,
    nodes_of,
    report,
    skip_unless_thorough_or_gpu,
)

PROGRAMS = {
    name: value
    for name, value in runpy.run_path(str(HARD)).items()
    if inspect.isfunction(value) and not name.startswith("_")
}


@pytest.fixture(scope="module")
def hard(device, tmp_path_factory):
    skip_unless_thorough_or_gpu(device)
    targets = [f"{HARD}:{name}" for name in PROGRAMS]
    options = ["--specs", "eager,inductor", "--scripts", "all", "--budget", "10ms", "-j", CORES]
    return report(tmp_path_factory.mktemp("hard"), *targets, *options, device=device)


def script_of(hard, name, spec="inductor"):
    return load_script(hard.script(graph=f"{name}_graph0", spec=spec, timer="wall"))


def phases_of(hard, name):
    return {row["phase"] for row in hard.rows(graph=f"{name}_graph0", spec="inductor")}


def test_every_whole_run_is_ok(hard):
    runs = hard.rows("runs", timer="wall")
    assert [(row["status"], row["reason"]) for row in runs] == [("ok", "")] * 2 * len(PROGRAMS)
    assert [t["name"] for t in hard.json["targets"] if hard.events(t["name"], "other_path")] == []


def test_every_result_is_ok(hard, device):
    assert len(PROGRAMS) == 12
    assert len(hard.json["graphs"]) == 13
    for row in hard.rows():
        if row["timer"] == "cupti" and device == "cpu":
            assert (row["status"], row["median_s"]) == ("skipped", None)
            assert "GPU" in row["reason"]
        else:
            assert row["status"] == "ok", row["reason"]
            assert row["median_s"] > 0


def test_scripts_run_in_fresh_processes(hard, device):
    scripts = hard.scripts()
    assert len(scripts) == 13 * (2 if device == "cpu" else 4)
    if not THOROUGH:
        wanted = (
            "checkpointed_graph0_inductor",
            "dynamic_batch_graph0_inductor",
            "custom_autograd_graph0_eager",
        )
        scripts = [script for script in scripts if script.name.startswith(wanted)]
    assert_scripts_run(scripts, device)


@pytest.mark.parametrize("name", PROGRAMS)
def test_scripts_hold_the_captured_graph(hard, device, name, monkeypatch):
    monkeypatch.setitem(PROGRAMS[name].__globals__, "DEVICE", device)
    torch.manual_seed(0)
    for number, expected in enumerate(dynamo_graphs(*PROGRAMS[name]())):
        for row in hard.rows(graph=f"{name}_graph{number}", phase="forward", status="ok"):
            script = load_script(hard.folder / row["script"])
            assert nodes_of(script["rebuild"]()) == nodes_of(expected)
    assert hard.rows(graph=f"{name}_graph0", status="ok")


def test_graph_break(hard):
    (found,) = hard.graph("graph_break_graph0")["breaks"]
    assert "branch" in found["reason"]
    assert found["source"]["code"] == "return y.cos() if y.sum() > 0 else y.tanh()"
    assert f"hard.py:{found['source']['line']}" in hard.text


def test_autocast_region(hard):
    script = script_of(hard, "autocast_region")
    x, w = inputs = script["make_inputs"]()
    (result,) = script["compile_graph"](script["rebuild"](), inputs)(*inputs)
    low, full = (x.bfloat16() @ w.bfloat16()).float().sin(), (x @ w).sin()
    assert (result - low).abs().mean() < (result - full).abs().mean()


def test_eager_recomputes_a_checkpoint(hard):
    script = script_of(hard, "checkpointed", "eager")
    inputs = script["make_inputs"]()
    (result,) = script["compile_graph"](script["rebuild"](), inputs)(*inputs)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        (gradient,) = torch.autograd.grad(result.sum(), inputs)
    (x,) = inputs
    assert torch.allclose(gradient, -2 * x.sin().sin() * x.cos(), atol=1e-6)
    # Once to recompute sin(x), and once for the derivative of cos.
    assert sum(event.name == "aten::sin" for event in profile.events()) == 2


def test_custom_autograd(hard):
    script = script_of(hard, "custom_autograd", "eager")
    (x,) = inputs = script["make_inputs"]()
    (result,) = script["compile_graph"](script["rebuild"](), inputs)(*inputs)
    assert torch.allclose(torch.autograd.grad(result.sum(), x)[0], 3 * x**2)
    assert phases_of(hard, "custom_autograd") == {"forward", "backward"}


def test_backward_only_where_an_output_is_differentiable(hard):
    assert phases_of(hard, "mixed_outputs") == {"forward", "backward"}
    assert phases_of(hard, "strided_integers") == {"forward"}


def test_strided_integers(hard):
    (x,) = script_of(hard, "strided_integers")["make_inputs"]()
    assert (x.shape, x.stride(), x.storage_offset(), x.dtype) == ((4, 4), (8, 2), 5, torch.int64)
    assert 3 <= x.min() < x.max() <= 8


def test_overlapping_views(hard):
    a, b = script_of(hard, "overlapping_views")["make_inputs"]()
    assert b.data_ptr() - a.data_ptr() == 4
    assert a.untyped_storage().data_ptr() == b.untyped_storage().data_ptr()


def test_mutated_index(hard):
    script = script_of(hard, "mutated_index", "eager")
    harness = script["Harness"](script["make_inputs"]())
    call, prepare = harness.phases(script["rebuild"]())["forward"]
    for _ in range(10_000):
        prepare()
        call()
    assert harness.inputs[0].tolist() == list(range(1, 9))


def test_masks(hard):
    script = script_of(hard, "masks")
    inputs = script["make_inputs"]()
    (keep,) = [x for x in inputs if x.dtype == torch.bool]
    (additive,) = [x for x in inputs if x.is_floating_point() and not x.requires_grad]
    assert keep.equal(torch.ones_like(keep).tril())
    assert set(additive.flatten().tolist()) == {0, float("-inf")}
    assert not script["rebuild"]()(*inputs)[0].isnan().any()


def test_odd_dtypes(hard):
    z, q, empty, scalar = script_of(hard, "odd_dtypes")["make_inputs"]()
    assert (z.dtype, q.dtype) == (torch.complex64, torch.float8_e4m3fn)
    assert z.imag.std() > 0 and q.float().std() > 0
    assert (empty.shape, empty.stride(), scalar.shape, scalar.item()) == ((0, 0), (8, 1), (), 2)


def test_dynamic_batch(hard):
    script = script_of(hard, "dynamic_batch")
    size, x = inputs = script["make_inputs"]()
    assert (size, x.shape) == (6, (6, 4, 4))
    assert "timed at those of its first call: l_t_ [6, 4, 4]" in hard.text
    replays = {row["spec"]: row["replay"] for row in hard.rows(graph="dynamic_batch_graph0")}
    assert replays == {"eager": "static", "inductor": "dynamic"}
    other = torch.randn(9, 4, 4, device=x.device, requires_grad=True)
    (result,) = script["compile_graph"](script["rebuild"](), inputs)(9, other)
    assert torch.allclose(result, other.view(9, -1).sin() * 9, atol=1e-5)


def test_the_text_flags_what_the_formula_flags(hard):
    for row in hard.rows("comparisons"):
        keys = {key: row[key] for key in ("graph", "timer", "phase")}
        a, b = (hard.one(spec=spec, **keys)["median_s"] for spec in ("eager", "inductor"))
        assert row["ratio"] == pytest.approx(b / a)
        assert row["flagged"] == (abs(a - b) > 0.1 * max(a, b))
    worse = [row for row in hard.rows("comparisons", flagged=True) if row["ratio"] > 1]
    lines = [line for line in hard.text.splitlines() if "requires investigation" in line]
    assert len([line for line in lines if line.split()[1] != "whole"]) == len(worse)
