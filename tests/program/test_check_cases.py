"""Each wrong backend of tests/models/check_cases.py is refused, and each right one passes."""

import collections
import json
import re
import runpy

import pytest
from support import HERE, QUICK, QUICK_WHOLE, THOROUGH, python, report, thorough

FILE = HERE.parent / "models/check_cases.py"
DEFINED = runpy.run_path(str(FILE))
ONE_OF_EACH_KIND = """same_inputs reused dropout quantise filled_mask sgd copy strides zero_sign
    int64 one_nan uninitialised tied_argsort bins cancels position same_gradient"""
NAMES = list(DEFINED["CASES"]) if THOROUGH else ONE_OF_EACH_KIND.split()
CASES = {name: DEFINED["CASES"][name] for name in NAMES}

RUN_SCRIPTS = """
import contextlib, io, json, runpy, sys, torch
results = []
for script in sys.argv[1:]:
    torch.compiler.reset()
    with contextlib.redirect_stdout(io.StringIO()) as out:
        try:
            runpy.run_path(script, run_name="__main__")
        except SystemExit as end:
            print(end)
    results.append(out.getvalue())
print(json.dumps(results))
"""


def backends(kind):
    return [
        pytest.param(name, f"{kind}{i}", backend, id=f"{name}-{backend.__name__}{i}")
        for name, case in CASES.items()
        for i, backend in enumerate(getattr(case, kind))
    ]


def run_cases(folder, names, counts, *flags):
    slots = [f"{kind}{i}" for kind, count in counts.items() for i in range(count)]
    specs = ",".join(f"{slot}={FILE}:{slot}" for slot in slots)
    baseline = "" if "--no-graphs" in flags else "eager,"
    return report(
        folder, *(f"{FILE}:{name}" for name in names), "--specs", baseline + specs, *flags
    )


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    return run_cases(tmp_path_factory.mktemp("cases"), CASES, DEFINED["SLOTS"], *QUICK)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Each side takes a process, so a report has only cases with equally many backends."""
    groups, reports = collections.defaultdict(list), {}
    for name, case in CASES.items():
        groups[len(case.wrong), len(case.right)].append(name)
    for (wrong, right), names in groups.items():
        folder, counts = tmp_path_factory.mktemp("whole"), {"wrong": wrong, "right": right}
        reports |= dict.fromkeys(
            names, run_cases(folder, names, counts, *QUICK_WHOLE, "--no-graphs")
        )
    return reports


def rows(done, name, spec, table="results"):
    return done.rows(table, graph=f"{name}_graph0", spec=spec)


@pytest.mark.parametrize(("name", "spec", "backend"), backends("wrong"))
def test_a_wrong_backend_is_refused(done, name, spec, backend):
    found = rows(done, name, spec)
    wrong = [row for row in found if row["status"] == "mismatch"]
    if not wrong:
        assert backend in CASES[name].doubtful, found
        assert any(row["checked"] == "partly" and row["doubt"] for row in found)
    for row in wrong:
        assert row["median_s"] is None
        for table in ("comparisons", "memory"):
            assert all(other["phase"] != row["phase"] for other in rows(done, name, spec, table))


@pytest.mark.parametrize(("name", "spec", "_backend"), backends("right"))
def test_a_right_backend_passes(done, name, spec, _backend):
    found = rows(done, name, spec)
    assert {row["status"] for row in found} == {"ok"}, found
    assert found[0]["checked"] == CASES[name].checked, found[0]["notes"]
    assert all(row["checked"] == "fully" for row in found) or CASES[name].checked == "partly"


@thorough
@pytest.mark.parametrize(("name", "spec", "_backend"), backends("wrong") + backends("right"))
def test_a_whole_run_gets_the_verdict_of_its_graph(done, whole, name, spec, _backend):
    def verdict(found):
        if any(row["status"] != "ok" for row in found):
            return next(row["status"] for row in found if row["status"] != "ok")
        return "fully" if all(row["checked"] == "fully" for row in found) else "partly"

    run = whole[name].run(f":{name}", spec)
    assert verdict([run]) == verdict(rows(done, name, spec)), (run["reason"], run["notes"])


@pytest.mark.parametrize(
    ("name", "spec", "words"),
    [
        ("same_inputs", "wrong0", "in a later call with other values"),
        ("same_inputs", "wrong2", "in a later call with other tensors"),
        ("same_inputs", "wrong4", "in its first call"),
        ("same_inputs", "wrong6", "is a Lazy, and eager's is a Tensor"),
        ("reused", "wrong0", "overwritten by the next call"),
        ("dropout", "wrong3", "forward's random numbers"),
        ("sgd", "wrong0", "input case_sgd differs"),
        ("int64", "wrong0", "in 100 of 100 elements"),
    ],
)
def test_the_reason_says_what_is_wrong(done, name, spec, words):
    assert words in rows(done, name, spec)[-1]["reason"]


@pytest.mark.parametrize(
    ("name", "finding", "words"),
    [
        ("strides", "deviation", "has the strides [1, 48], and eager's has [48, 1]"),
        ("zero_sign", "deviation", "zeros of another sign"),
        ("bins", "partly checked", "9 of 1000 elements"),
        ("tied_argsort", "partly checked", "another order; its limit is "),
        ("cancels", "partly checked", "rounding widened its limit"),
        ("uninitialised", "", "uninitialised memory"),
    ],
)
def test_what_passes_with_a_difference_has_a_note(done, name, finding, words):
    assert any(words in note for note in rows(done, name, "right0")[0]["notes"])
    if finding:
        page = (done.folder / "report.md").read_text().replace("\\", "")
        assert re.search(rf"{name}_graph0 .* right0 .* {finding} ", page)


def test_the_summary_counts_what_is_checked_partly(done):
    count = len(done.rows(status="ok", checked="partly"))
    assert f"({count} of them checked only partly)" in done.text


def test_a_result_records_its_error_and_its_limit(done):
    right, wrong = (rows(done, "filled_mask", s)[0]["accuracy"] for s in ("right0", "wrong1"))
    assert 0 < right["error"] < right["limit"] and right["eager_to_float64"] is None
    assert wrong["limit"] < wrong["error"] == pytest.approx(wrong["spec_to_float64"], rel=1e-3)
    assert wrong["eager_to_float64"] < 1e-5 * wrong["size"]


@thorough
def test_the_script_of_each_whole_run_shows_its_mismatch(whole, tmp_path):
    reports = {done.folder: done for done in whole.values()}.values()
    scripts = [
        d.folder / run["script"] for d in reports for run in d.rows("runs", status="mismatch")
    ]
    (tmp_path / "run.py").write_text(RUN_SCRIPTS)
    ran = python(tmp_path / "run.py", *scripts)
    assert ran.returncode == 0, ran.stderr
    outputs = dict(zip(scripts, json.loads(ran.stdout), strict=True))
    assert len(outputs) > 60
    assert {s: text for s, text in outputs.items() if "\nmismatch: " not in f"\n{text}"} == {}


def test_scripts_judge_as_the_report_does(done, tmp_path):
    """Each finds the recorded error, and passes once the right backend is put in."""
    wrong = {row["script"]: row for row in reversed(done.rows(status="mismatch"))}
    if not THOROUGH:  # One for each case.
        wrong = {row["script"]: row for row in {r["graph"]: r for r in wrong.values()}.values()}
    scripts = [done.folder / name for name in wrong]
    mended = [script.with_name(f"mended_{script.name}") for script in scripts]
    for script, copy in zip(scripts, mended, strict=True):
        copy.write_text(re.sub(r'"wrong\d"', '"right0"', script.read_text()))
    (tmp_path / "run.py").write_text(RUN_SCRIPTS)
    ran = python(tmp_path / "run.py", *scripts, *mended)
    assert ran.returncode == 0, ran.stderr
    outputs = json.loads(ran.stdout)
    compared = 0
    for row, output, after in zip(wrong.values(), outputs, outputs[len(wrong) :], strict=False):
        assert output.splitlines()[-1].startswith("mismatch: "), (row["script"], output)
        # Eager's own way of rounding or drawing may differ more than one wrong backend's limit.
        if CASES[row["graph"].removesuffix("_graph0")].checked == "fully":
            assert after.splitlines()[-1] == "it matches eager", (row["script"], after)
        figures = dict(re.findall(r" against eager, (\w+): (\S+) ", output))
        assert bool(figures) == output.endswith(" differs from eager\n"), output
        for key, field in (("rms", "error"), ("max", "max_error"), ("differing", "differing")):
            if key in figures:
                assert float(figures[key]) == pytest.approx(row["accuracy"][field], rel=6e-3), (
                    output
                )
                compared += 1
    assert compared >= len(wrong) / 2


@thorough
def test_a_whole_run_gets_other_gradients_and_not_what_another_spec_left(tmp_path):
    specs = ",".join(["eager", *(f"{s}={FILE}:{s}" for s in ("wrong0", "wrong1", "right0"))])
    done = report(tmp_path, f"{FILE}:same_gradient", "--specs", specs, *QUICK_WHOLE)
    baked, right = (done.run("same_gradient", spec) for spec in ("wrong0", "right0"))
    assert (right["status"], right["checked"], right["notes"]) == ("ok", "fully", [])
    assert baked["status"] == "mismatch" and "with other values" in baked["reason"]
    assert "mismatch: gradient of" in python(done.folder / baked["script"]).stderr
