"""The scores of a suite, and its faults by cause."""

import json

import pytest
from pytest import approx
from report_tool import exported, run, save, whole, with_runs


def suite(times, **more):
    """Eager takes 4 s on each target, and Inductor what `times` says."""
    runs = []
    for name, time in times.items():
        given = time if isinstance(time, dict) else {"time": time}
        runs += [whole(4, target=name), whole(spec="inductor", target=name, **given)]
    return with_runs(*runs, **more)


def scores_of(folder):
    return json.loads((folder / "report.json").read_text()).get("scores")


TIMES = {"a": 1, "b": 2.5, "c": 3.9, "d": 8, "e": "mismatch", "f": {"time": 0.1, "checked": "no"}}


def test_only_right_results_count_and_all_targets_do(tmp_path, text):
    content = suite(TIMES | {"g": {"time": 4, "checked": "partly"}})
    content["targets"].append({"name": "h", "status": "failed", "reason": "no weights"})
    (score,) = scores_of(exported(tmp_path, content))
    assert score == {
        "spec": "inductor",
        "timer": "wall",
        "correct": 5,
        "total": 8,
        "partly": 1,
        "speedup": approx((4 * 1.6 * (4 / 3.9) * 0.5 * 1) ** (1 / 5)),
        "faster": [{"factor": f, "share": n / 8} for f, n in ((1, 2), (1.5, 2), (2, 1))],
    }
    lines = text(content).splitlines()
    assert lines[0] == "Scores against eager:"
    assert lines[4] == "inductor wall 5 of 8 (1 partly) 1.27x 25% 25% 12.5%"


def test_a_spec_that_is_never_right_has_no_speedup(tmp_path):
    (score,) = scores_of(exported(tmp_path, suite({"a": "failed", "b": "mismatch"})))
    assert (score["speedup"], score["correct"], score["total"]) == (None, 0, 2)


def test_a_run_that_has_not_had_its_last_check_is_not_right_yet(tmp_path, text):
    content = suite({"a": 2, "b": 0.1}, complete=False)
    content["targets"][1]["finished"] = False
    (score,) = scores_of(exported(tmp_path, content))
    assert (score["speedup"], score["correct"], score["total"]) == (approx(2), 1, 2)
    assert "Scores against eager, of a part of the suite:" in text(content)


def test_a_report_that_checked_nothing_has_no_score(tmp_path):
    content = suite({"a": 1, "b": 2})
    content["settings"]["checked"] = False
    assert scores_of(exported(tmp_path, content)) is None


def test_merged_shards_score_as_one_run(tmp_path):
    parts = []
    for index, names in enumerate(("bdf", "ace")):
        shards = [{"index": index, "count": 2}]
        content = suite({name: TIMES[name] for name in names}, shards=shards)
        parts.append(save(tmp_path / names, content))
    assert run("merge", *parts, "-o", tmp_path / "all").returncode == 0
    assert scores_of(tmp_path / "all") == scores_of(exported(tmp_path, suite(TIMES)))
    merged = json.loads((tmp_path / "all/report.json").read_text())
    assert [target["name"] for target in merged["targets"]] == list(TIMES)


@pytest.mark.parametrize("other", ["KeyError: 'x'", "no kernel for sort"])
def test_faults_with_one_cause_are_one_row(text, other):
    reasons = ["no kernel for 12 rows (at /a/1.py:3)", "no kernel for 700 rows (at /b.py:9)", other]
    times = {f"p{i}": {"time": "failed", "reason": reason} for i, reason in enumerate(reasons)}
    lines = text(suite(times)).splitlines()
    start = lines.index("Faults with one cause:")
    assert lines[start + 4 : start + 6] == [f"2 inductor failed p0 {reasons[0]}", ""]
