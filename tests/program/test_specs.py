"""torch.compile, CUDA graphs and AOTInductor, with their options and scripts."""

import re
import statistics

import pytest
import torch
from support import (
    CORES,
    HARD,
    PROGRAMS,
    QUICK,
    REAL,
    THOROUGH,
    assert_scripts_run,
    load_script,
    python,
    report,
    thorough,
)


def test_options_reach_the_compiler(tmp_path):
    specs = "eager,compile:backend=aot_eager,free=compile:backend=eager:dynamic=true"
    specs += ",cudagraph:over=inductor"
    specs += ",bad=inductor:no_such_option=1" + (",aoti" if THOROUGH else "")
    done = report(tmp_path, f"{PROGRAMS}:small", "--specs", specs, "--scripts", "all", *QUICK)
    status = {(row["spec"], row["phase"]): row["status"] for row in done.rows()}
    assert status["compile-aot_eager", "backward"] == status["free", "backward"] == "ok"
    assert done.one(spec="free", phase="forward")["replay"] == "dynamic"
    assert "GPU" in done.one(spec="cudagraph-inductor", phase="forward", status="skipped")["reason"]
    assert "no_such_option" in done.one(spec="bad", phase="forward", status="failed")["reason"]
    assert_scripts_run([done.script(spec="compile-aot_eager")], "cpu")
    if THOROUGH:
        assert (status["aoti", "forward"], status["aoti", "backward"]) == ("ok", "skipped")
        assert_scripts_run([done.script(spec="aoti")], "cpu")


@thorough
def test_a_fall_back_to_eager_is_not_timed_as_compiled(tmp_path):
    first = report(tmp_path / "a", f"{PROGRAMS}:small", "--specs", "eager", *QUICK)
    done = report(tmp_path / "b", first.folder, "--specs", "compile", *QUICK, TORCHDYNAMO_DISABLE=1)
    assert "fell back to eager" in done.one(phase="forward", status="skipped")["reason"]


@pytest.mark.gpu
def test_cuda_graphs(tmp_path):
    targets = [f"{HARD}:{name}" for name in ("graph_break", "mutated_index", "dropout")]
    options = [
        "--specs",
        "eager,cudagraph,cudagraph:over=inductor",
        "--scripts",
        "all",
        "--timers",
        "wall",
        "-j",
        CORES,
    ]
    done = report(tmp_path, *targets, f"{PROGRAMS}:host_value", *options, device="cuda")
    stale = done.one(graph="host_value_graph0", spec="cudagraph", phase="forward", status="failed")
    assert "does not follow changed inputs" in stale["reason"]
    assert "does not follow" in python(done.folder / stale["script"], device="cuda").stderr
    rows = [row for row in done.rows() if row["graph"] != "host_value_graph0"]
    assert [(row["status"], row["reason"]) for row in rows] == [("ok", "")] * len(rows)
    assert_scripts_run(
        sorted({done.folder / row["script"] for row in rows if row["spec"] != "eager"}), "cuda"
    )


def profiler_total(call, prepare):
    """The median of torch.profiler's kernel total, in seconds, with one session for each call."""
    totals = []
    for _ in range(15):
        if prepare is not None:
            prepare()
        torch.cuda.synchronize()
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            call()
            torch.cuda.synchronize()
        on_gpu = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
        totals.append(sum(event.device_time for event in on_gpu) * 1e-6)
    return statistics.median(totals)


@pytest.mark.gpu
def test_gpt2_kernel_time_agrees_with_the_profiler(tmp_path):
    pytest.importorskip("transformers")
    options = ["--specs", "inductor", "--timers", "cupti", "--scripts", "all", "--no-check"]
    options += ["--no-whole"]
    done = report(tmp_path, f"{REAL}:gpt2", *options, device="cuda")
    printed = python(done.script(), device="cuda").stdout
    script = load_script(done.script())
    script["start_autograd"](script["DEVICE"])
    harness = script["Harness"](script["make_inputs"]())
    with script["ambient"]():  # With the report's cache, it runs the kernels that were tuned there.
        phases = harness.phases(script["compile_graph"](script["rebuild"](), harness.inputs))
    assert list(phases) == ["forward", "backward"]
    found = []
    for phase, (call, prepare) in phases.items():
        number, unit = re.search(rf"{phase}: ([\d.]+) (.s)", printed).groups()
        from_script = float(number) * {"us": 1e-6, "ms": 1e-3}[unit]
        found.append(
            (phase, profiler_total(call, prepare), done.one(phase=phase)["median_s"], from_script)
        )
    print("phase, torch.profiler, fxbench, script:", found)
    for _, expected, *ours in found:
        assert ours == pytest.approx([expected] * 2, rel=0.03)
