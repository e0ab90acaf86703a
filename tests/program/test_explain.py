"""The stage and the step behind a fault, and the cure, which is tried with plain PyTorch too."""

import json
import textwrap

import pytest
from support import (
    BACKENDS,
    HERE,
    PROGRAMS,
    bugs_of_2_11,
    fxbench,
    python,
    refusal,
    report,
    thorough,
)

PASSES, BUGS = HERE / "planted_passes.py", HERE.parent / "models/compiler_bugs.py"


def explain(folder, target, when, *options, spec="inductor", **more):
    done = fxbench(
        "explain", target, "-o", folder, "--spec", spec, "--when", when, *options, **more
    )
    found = json.loads((folder / "explanation.json").read_text())
    return found, done.stdout


def pasted(folder, file, name, workaround):
    """Runs the program with the lines that were printed, and compares it with eager."""
    script = folder / "pasted.py"
    script.write_text(
        textwrap.dedent(f"""\
            import runpy, torch
            model, args = runpy.run_path({str(file)!r})[{name!r}]()
            eager = model
            """)
        + workaround
        + "\nassert model is not eager"
        + "\ntorch.testing.assert_close(model(*args), eager(*args), equal_nan=True)\n"
    )
    return python(script)


@pytest.mark.parametrize(
    ("name", "when", "cause"),
    [
        ("raises", "fails", "raising_pass (joint_custom_post_pass)"),
        pytest.param(
            "corrupts", "mismatch", "corrupting_pass (post_grad_custom_post_pass)", marks=thorough
        ),
        pytest.param("slows", "slower", "slowing_pass (post_grad_custom_pre_pass)", marks=thorough),
    ],
)
def test_a_planted_pass_is_named(tmp_path, name, when, cause):
    found, text = explain(tmp_path, f"{PASSES}:{name}", when)
    assert (found["stage"], found["cause"]) == ("inductor", f"your pass {cause}")
    assert found["verified"] and found["compilations"] <= 30
    assert [(t["whole_run"], t["cured"]) for t in found["trials"]] == [(False, True), (True, True)]
    assert not any(trial.get("hides_fault") for trial in found["trials"])
    assert [op["name"] for op in found["minimized"]["operators"]] == ["tanh"]
    assert found["workaround"] in text and "There is no short script" in text
    if when == "mismatch":
        assert found["first_wrong"]["source"]["code"] == "y = torch.tanh(x)"
        assert pasted(tmp_path, PASSES, name, found["workaround"]).returncode == 0
    if when == "slower":
        (times,) = found["trials"][1]["times"]
        assert times["before_s"] > 0.05 > times["time_s"]


@thorough
@bugs_of_2_11
@pytest.mark.parametrize(
    ("name", "when", "stage", "cause"),
    [
        ("large_sinh", "mismatch", "inductor", "the lowering of aten.sinh.default"),
        ("signed_fraction", "mismatch", "decompositions", "the decomposition of aten.frac"),
        ("permuted_rows", "fails", "inductor", "the setting pattern_matcher"),
        ("padded_labels", "mismatch", "aot_autograd", ""),
    ],
)
def test_a_real_bug_is_explained(tmp_path, name, when, stage, cause):
    found, text = explain(tmp_path, f"{BUGS}:{name}", when, CI="true")  # Inductor is stricter.
    assert found["stage"] == stage and found["cause"].startswith(cause)
    short = tmp_path / found["short_script"]
    assert len(short.read_text().splitlines()) <= 40 and "fxbench" not in short.read_text()
    shown = python(short)
    assert shown.returncode == 1 and ("are not close" in shown.stderr or when == "fails")
    if not cause:
        assert not found["verified"] and "No cause found" in text
        assert "Ruled out as the only cause: Dynamo" in text
    elif when == "mismatch":
        assert found["verified"]
        done = pasted(tmp_path, BUGS, name, found["workaround"])
        assert done.returncode == 0, done.stderr


def test_graph_breaks_are_the_cause_of_a_slowdown_that_a_setting_cures(tmp_path):
    found, _ = explain(tmp_path, f"{HERE}/tuned_programs.py:breaks_at_items", "slower")
    assert (found["graph"], found["stage"], found["verified"]) == ("", "dynamo", True)
    assert found["workaround"].endswith("torch._dynamo.config.capture_scalar_outputs = True")
    assert "item()" in found["events"][0]["source"]["code"]


@thorough
def test_a_late_hook_is_cured(tmp_path):
    found, _ = explain(tmp_path, f"{HERE}/written/late_hook.py:build", "mismatch")
    assert found["verified"] and "skip_nnmodule_hook_guards = False" in found["workaround"]


@thorough
def test_a_cure_keeps_the_programs_fullgraph(tmp_path):
    found, _ = explain(tmp_path, f"{PASSES}:raises_in_full_graph", "fails")
    assert found["verified"] and "torch.compile(model, fullgraph=True, " in found["workaround"]


@thorough
def test_a_whole_run_that_never_had_the_fault_is_not_called_cured(tmp_path):
    found, text = explain(tmp_path, f"{PASSES}:corrupts_unseen", "mismatch", "--keep-sizes")
    assert found["verified"] and [t.get("hides_fault") for t in found["trials"]] == [None, True]
    assert "corrupts_unseen: the fault does not show here, with the change or without" in text
    small = json.loads((tmp_path / "graph0_min.json").read_text())
    assert [each["tensor"]["size"] for each in small["inputs"]] == [[9]]


@thorough
@bugs_of_2_11
def test_a_fault_that_only_the_whole_run_shows_is_laid_on_dynamo(tmp_path):
    found, _ = explain(tmp_path, f"{HERE}/whole/bugs.py:custom_backward_dropped", "mismatch")
    assert (found["graph"], found["stage"], found["verified"]) == ("", "dynamo", False)
    assert "torch.func.grad" in found["advice"][0]["source"]["code"]


@thorough
def test_a_report_explains_a_backend_of_the_users(tmp_path):
    specs = f"eager,mine={BACKENDS}:wrong"
    options = ["--specs", specs, "--explain=1", "--timers", "wall", "--budget", "5ms"]
    done = report(tmp_path, f"{PROGRAMS}:small", *options)
    found = done.one("explanations")
    assert (found["graph"], found["spec"], found["kind"]) == ("graph0", "mine", "mismatch")
    assert (found["stage"], found["cause"], found["workaround"]) == ("backend", "", "")
    assert not found["verified"] and "No cause found" in done.text
    assert "Tensor-likes are not close" in python(tmp_path / found["short_script"]).stderr
    assert f'href="./{found["short_script"]}"' in (tmp_path / "report.html").read_text()

    again = report(tmp_path, f"{PROGRAMS}:small", *options[:2], *options[3:], "--resume")
    assert again.one("explanations") == found and again.json["lines"] == done.json["lines"]

    graph, out = tmp_path / "graph0/graph0.json", tmp_path / "out"
    search = ["explain", graph, "-o", out, "--spec", f"mine={BACKENDS}:wrong", "--when"]
    assert "does not fail under mine" in refusal(*search, "fails")
    assert "stopped early: the time budget" in fxbench(*search, "mismatch", "--budget", "0").stdout
    assert "--overwrite" in refusal(*search, "mismatch")


@thorough
@bugs_of_2_11
def test_raising_as_eager_does_cures_a_missing_exception(tmp_path):
    target = f"{HERE}/whole/bugs.py:embedding_negative_index"
    done = report(tmp_path, target, "--explain=1", "--timers=wall")
    found = done.one("explanations")
    assert "Next Paste this, which was tried" in done.answer
    assert (found["stage"], found["verified"]) == ("inductor", True)
    assert found["cause"] == "the lowering of aten.embedding.default"


@thorough
def test_a_fault_of_the_cache_is_not_laid_on_an_innocent_setting(tmp_path):
    found, _ = explain(tmp_path, f"{PASSES}:corrupts", "fails", spec=f"b={BACKENDS}:bad_cache")
    assert (found["cause"], found["verified"]) == ("the setting fx_graph_cache", True)


@thorough
def test_a_fault_that_any_change_hides_is_laid_on_nothing(tmp_path):
    found, _ = explain(tmp_path, f"{PASSES}:corrupts", "fails", spec=f"b={BACKENDS}:shy")
    assert (found["cause"], found["verified"]) == ("", False)
    assert "does not come back" in found["undecided"][0]


@thorough
def test_the_first_wrong_value_is_not_the_one_that_carries_it_out(tmp_path):
    found, _ = explain(tmp_path, f"{PASSES}:small", "mismatch", spec=f"b={BACKENDS}:inner_tanh")
    assert len(found["minimized"]["operators"]) == 2 and found["first_wrong"]["name"] == "tanh"
    small = json.loads((tmp_path / "graph0_min.json").read_text())
    assert [each["tensor"]["size"] for each in small["inputs"]] == [[4, 4]]


@pytest.mark.gpu
def test_a_pass_is_named_on_the_gpu(tmp_path):
    options = ["--device", "cuda"]
    found, _ = explain(tmp_path, f"{PASSES}:corrupts", "mismatch", *options, device="cuda")
    assert found["verified"] and found["cause"].startswith("your pass corrupting_pass")
