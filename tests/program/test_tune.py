"""The search for the fastest settings. The lines that it prints are run with plain PyTorch too."""

import json
import re
import signal
import subprocess
import textwrap
import time

import pytest
from support import (
    HERE,
    QUICK_WHOLE,
    Report,
    command,
    fxbench,
    python,
    refusal,
    report,
    thorough,
    warm_environment,
)

PROGRAMS = HERE / "tuned_programs.py"
# The planted gains are large, so that a busy machine does not hide them or fake one.
COARSE = ["--rtol", "0.15", "--budget", "500ms", "-j", "1"]


def planted(*names):
    return [f"--try={name}: torch.planted_{name} = True" for name in names]


def tune(folder, name, *options, coarse=COARSE, **more):
    done = fxbench("tune", f"{PROGRAMS}:{name}", "-o", folder, *coarse, *options, **more)
    found = Report(folder, done.stdout)
    return found.one("tunings"), found


def trials(tuning, *switches, purpose="search"):
    wanted = list(switches), purpose
    return [one for one in tuning["trials"] if (one["switches"], one["purpose"]) == wanted]


def pasted(folder, name, tuning, code, then):
    """Runs `then` in a plain script that has the lines where the user is told to put them."""
    build = f"import tuned_programs; model, args = tuned_programs.{name}()"
    # A model is often built in a function, where an import of `torch.x` would hide `torch`.
    inside = textwrap.indent(f"torch.manual_seed(0)\n{code}\nreturn model", "    ")
    paste = f"def finish(model):\n{inside}\nmodel = finish(model)"
    parts = [code, build] if tuning["as_written"] else [build, "eager = model(*args)", paste]
    script = folder / "pasted.py"
    script.write_text(
        "\n".join([f"import sys, torch; sys.path.append({str(HERE)!r})", *parts, then])
    )
    done = python(script, TORCHINDUCTOR_CACHE_DIR=folder / "cache")
    assert done.returncode == 0, done.stderr
    return done.stdout


@thorough
def test_gains_are_joined_and_what_is_wrong_lucky_or_crashes_is_left_out(tmp_path):
    switches = planted("first", "second", "lucky", "wrong", "crash")
    tuning, done = tune(tmp_path, "sleeps", *switches, LUCK=tmp_path / "luck")
    assert tuning["switches"] == ["first", "second"] and tuning["verified"]
    assert tuning["code"] == "torch.planted_first = True\ntorch.planted_second = True"
    assert tuning["checked"] == "fully" and not tuning["stopped"] and done.json["complete"]
    assert trials(tuning, "wrong")[0]["status"] == "mismatch"
    assert "signal 11" in trials(tuning, "crash")[0]["reason"]
    assert trials(tuning, "first", "second", purpose="drop")
    # The lucky trial flattered all that was built on it, and so counts for nothing.
    confirmed = trials(tuning, "first", "second", purpose="confirm")
    assert len(confirmed) == 2 and tuning["ratio"] == max(one["ratio"] for one in confirmed)
    assert tuning["repaid_over_eager"] > 0 and tuning["peak_bytes"] > 0
    assert "at the top of the program" in done.text and "Confirmed in new" in done.text
    assert re.search(r"first +search .* faster than plain at [\d.]+ ms", done.text)
    assert re.search(r"Compiling is repaid after .* against eager", done.text)
    timed = sum(one["status"] == "ok" for one in tuning["trials"])
    assert (tmp_path / "report.html").read_text().count("<circle") == timed
    assert "torch.planted_second = True" in (tmp_path / "report.md").read_text()
    assert [(run["spec"], run["status"]) for run in done.rows("runs")] == [
        ("eager", "ok"),
        ("inductor", "ok"),
    ]
    slept = "import time; time.sleep = print; model(*args)"
    assert pasted(tmp_path, "sleeps", tuning, tuning["code"], slept) == "0.002\n"

    fxbench("merge", tmp_path, "-o", tmp_path / "merged")
    assert Report(tmp_path / "merged").one("tunings") == tuning
    assert "--overwrite" in refusal("tune", f"{PROGRAMS}:sleeps", "-o", tmp_path)


@thorough
def test_a_gainer_that_spoils_the_others_does_not_hide_their_joint_gain(tmp_path):
    tuning, _ = tune(tmp_path, "sleeps", *planted("first", "second", "spoiler"))
    assert trials(tuning, "first", "second", "spoiler")[0]["comparison"]["verdict"] == "slower"
    assert tuning["switches"] == ["first", "second"] and tuning["verified"]


@thorough
def test_nothing_helps_where_gains_are_luck_or_fail_a_later_part_of_the_check(tmp_path):
    switches = planted("wrong_gradient", "stale", "lucky", "breaks")
    tuning, done = tune(tmp_path, "trains", *switches, LUCK=tmp_path / "luck")
    assert (tuning["code"], tuning["verified"], tuning["ratio"]) == ("", False, None)
    assert "Nothing helps" in done.text
    assert "gradient" in trials(tuning, "wrong_gradient")[0]["reason"]
    assert "with other values" in trials(tuning, "stale")[0]["reason"]
    assert trials(tuning, "breaks")[0]["status"] == "failed", "the program's fullgraph holds"
    assert done.text.count("Your switch") == 1 and "Your switch breaks failed" in done.text
    assert trials(tuning, "lucky")[0]["comparison"]["verdict"] == "faster"
    assert trials(tuning, "lucky", purpose="confirm")


def test_eager_can_win(tmp_path):
    tuning, _ = tune(tmp_path, "quick_in_eager", "--for", "10m")
    assert (tuning["switches"], tuning["verified"], tuning["checked"]) == (["eager"], True, "fully")
    slept = "import time; time.sleep = print; model(*args)"
    assert pasted(tmp_path, "quick_in_eager", tuning, tuning["code"], slept) == ""


@thorough
def test_a_program_that_is_wrong_as_written_gets_no_ratio(tmp_path):
    tuning, done = tune(tmp_path, "wrong_as_written", *planted("mended"))
    assert (tuning["switches"], tuning["verified"], tuning["ratio"]) == (["mended"], True, None)
    assert trials(tuning, "mended")[0]["against"] == ["eager"]
    assert "Plain torch.compile does not pass (mismatch)" in done.text


@thorough
def test_dynamos_events_choose_the_switches(tmp_path):
    tuning, _ = tune(tmp_path, "counts")
    assert [one["switches"] for one in tuning["trials"][2:]] == [["module_integers"]] * 3
    assert "allow_unspec_int_on_nn_module = True" in tuning["code"] and tuning["verified"]


@thorough
def test_inductors_switches_run_as_they_are_printed(tmp_path):
    only = "--only=freezing,blocks,bfloat16,cuda_graphs"
    tuning, done = tune(tmp_path, "blocks", only, "--lossy", coarse=["--rtol=0.9", "--budget=5ms"])
    assert "cuda_graphs does not fit" in done.text and "Lossy trials:" in done.text
    (frozen,), (blocks,), (lossy,) = (trials(tuning, n) for n in ("freezing", "blocks", "bfloat16"))
    assert [(one["status"], one["lossy"]) for one in (frozen, blocks, lossy)] == [
        ("ok", False),
        ("ok", False),
        ("ok", True),
    ]
    assert 1e-3 < lossy["accuracy"]["error"] / lossy["accuracy"]["size"] < 2e-2
    # Among torch.compile's options it would not freeze.
    stays = "model(*args); next(model.parameters()).zero_()\n"
    stays += "assert model(*args).allclose(eager, atol=1e-5)"
    pasted(tmp_path, "blocks", tuning, frozen["code"], stays)


@thorough
def test_a_rival_that_is_declared_lossy_gets_the_limits_of_its_type(tmp_path):
    done = report(tmp_path, f"{PROGRAMS}:rivals", "--specs", "eager", "--no-graphs", *QUICK_WHOLE)
    runs = {run["spec"]: run for run in done.rows("runs")}
    assert {name: run["status"] for name, run in runs.items()} == {
        "eager": "ok",
        "declared": "ok",
        "undeclared": "mismatch",
        "too_coarse": "mismatch",
        "wrong": "mismatch",
    }
    assert runs["declared"]["checked"] == "fully" and "declared lossy" in done.text
    text = " ".join(done.text.split())
    assert "Under too_coarse, its error is 0.4%" in text and '"lossy": {"too_coarse":' in text


@thorough
def test_a_lossy_result_may_be_rounded_to_its_type(tmp_path):
    done = report(tmp_path, f"{PROGRAMS}:rounded_at_the_end", "--specs=eager", *QUICK_WHOLE)
    assert [(run["status"], run["checked"]) for run in done.rows("runs", spec="rounded")] == [
        ("ok", "fully")
    ]


def test_a_search_that_tried_nothing_leaves_the_earlier_report(tmp_path):
    (tmp_path / "report.json").write_text("earlier")
    done = fxbench("tune", f"{PROGRAMS}:sleeps", "-o", tmp_path, "--overwrite", "--for=1ms")
    assert (tmp_path / "report.json").read_text() == "earlier" and "Saved" not in done.stdout


def test_ctrl_c_gives_the_best_so_far(tmp_path):
    words = command(
        "tune", f"{PROGRAMS}:sleeps", "-o", tmp_path, *COARSE, *planted("first", "hang")
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env=warm_environment(), **pipes) as process:
        next(line for line in process.stderr if "tried first" in line)
        process.send_signal(signal.SIGINT)
        text, _ = process.communicate()
    assert process.returncode == 130 and "Best so far: first" in text and "Not confirmed" in text
    saved = json.loads((tmp_path / "report.json").read_text())
    assert not saved["complete"] and not saved["tunings"][0]["verified"]


@thorough
def test_the_time_limit_ends_a_compilation_that_hangs(tmp_path):
    start = time.monotonic()
    tuning, done = tune(tmp_path, "sleeps", *planted("hang"), "--for", "6s")
    assert time.monotonic() - start < 300, "the backend sleeps for twice as long"
    assert (tuning["stopped"], tuning["code"]) == ("the time budget is spent", "")
    assert "Nothing helps" not in done.text


@thorough
def test_one_late_compilation_does_not_lose_the_others_of_its_round(tmp_path):
    coarse = [*COARSE[:-1], "2", "--for", "30s"]
    tuning, _ = tune(tmp_path, "sleeps", *planted("hang", "first"), coarse=coarse)
    assert "still compiling" in trials(tuning, "hang")[0]["reason"]
    assert (tuning["switches"], tuning["stopped"]) == (["first"], "the time budget is spent")


@thorough
def test_an_exhaustive_search_tries_each_combination(tmp_path):
    tuning, _ = tune(tmp_path, "sleeps", *planted("first", "second"), "--exhaustive")
    searched = [one["switches"] for one in tuning["trials"] if one["purpose"] == "search"]
    assert searched[2:] == [["first"], ["second"], ["first", "second"]] and tuning["verified"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--only", "frozen"], "the choices are eager, "),
        (["--only", "tf32"], "needs --lossy"),
        (["--try", "x = 1"], "a name, a colon"),
        (["--try", "freezing: pass"], "already"),
        (["--for", "0"], "above zero"),
    ],
)
def test_bad_options_are_refused(tmp_path, options, words):
    assert words in refusal("tune", f"{PROGRAMS}:sleeps", "-o", tmp_path, *options)


def test_what_cannot_be_tuned_is_refused(tmp_path):
    assert "fails in eager mode" in refusal("tune", f"{PROGRAMS}:raises", "-o", tmp_path)
    graph = HERE.parent / "samples/format3/graph0.json"
    assert "no graph or folder" in refusal("tune", graph, "-o", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.gpu
def test_cuda_graphs_are_found_where_the_host_is_the_limit(tmp_path):
    tuning, _ = tune(tmp_path, "launches", "--device", "cuda", coarse=[], device="cuda")
    assert "cuda_graphs" in tuning["switches"] and tuning["verified"]
    assert "is the host's" in tuning["notes"][0]
    assert tuning["peak_bytes"] >= 1 << 21 and "set aside" in tuning["conditions"][-1]
    assert not any({"cuda_graphs", "cpp_wrapper"} <= set(t["switches"]) for t in tuning["trials"])


@pytest.mark.gpu
def test_quicker_kernels_count_once_the_host_is_no_longer_the_limit(tmp_path):
    switches = planted("kernels", "host")
    tuning, _ = tune(tmp_path, "sleeps", "--device", "cuda", *switches, device="cuda")
    assert trials(tuning, "kernels")[0]["ratio"] > 0.85
    assert tuning["switches"] == ["kernels", "host"] and tuning["verified"]
