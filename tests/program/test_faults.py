"""Compilers that raise, crash, hang or lie: each gets its status, and the rest is intact."""

import json
import os
import signal
import subprocess

import pytest
from support import (
    PROGRAMS,
    QUICK,
    Report,
    command,
    environment,
    fxbench,
    is_running,
    planted,
    python,
    report,
    thorough,
    wait_until,
)

FAULTS = {
    "raises": ("failed", "failed", "ValueError: planted error"),
    "bad_cpp": ("failed", "failed", "C++ compile error: planted token"),
    "aborts": ("failed", "failed", "signal 6"),
    "hangs": ("failed", "failed", "timed out after"),
    "out_of_memory": ("failed", "failed", "allocate"),
    "wrong": ("mismatch", "mismatch", "output 0"),
    "scribbles": ("mismatch", "mismatch", "input x differs"),
    "wrong_gradient": ("ok", "mismatch", "gradient of x differs"),
    "aborts_in_backward": ("ok", "failed", "signal 6"),
    "aborts_in_checked_backward": ("ok", "failed", "signal 6"),
    "raises_in_checked_backward": ("ok", "failed", "division by zero"),
    "aborts_later": ("failed", "failed", "signal 6"),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("graphs")
    fxbench("capture", f"{PROGRAMS}:three_graphs", "-o", folder)
    return folder


@pytest.fixture(scope="module")
def faulty(saved, tmp_path_factory):
    specs = planted(*FAULTS, "slow", "hungry")
    options = ["--specs", specs, "--timeout", "6s", "--fail-on", "failed", *QUICK]
    return report(tmp_path_factory.mktemp("faults"), saved / "graph0.json", *options, status=1)


@pytest.mark.parametrize("name", FAULTS)
def test_status(faulty, name):
    forward, backward, reason = FAULTS[name]
    assert [row["status"] for row in faulty.rows(spec=name)] == [forward, backward]
    row = faulty.one(spec=name, phase="backward")
    assert reason in row["reason"]
    assert row["median_s"] is None
    assert row["script"].startswith("graph0/failed/")
    assert not faulty.rows("comparisons", spec=name, phase="backward")


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("raises", 1, "planted error"),
        ("aborts", -signal.SIGABRT, "Aborted"),
        ("wrong", 1, "mismatch: output 0"),
        ("wrong_gradient", 1, "mismatch: gradient of x"),
    ],
)
def test_the_script_shows_the_fault(faulty, name, status, words):
    done = python(faulty.script(spec=name, phase="backward"))
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr


def test_a_script_for_a_hang_ends_itself(faulty):
    assert "watch_for_faults(timeout=6.0)" in faulty.script(spec="hangs").read_text()


def test_the_others_are_intact(faulty):
    for spec in ("eager", "slow", "hungry"):
        assert [row["status"] for row in faulty.rows(spec=spec)] == ["ok", "ok"]
    assert faulty.one(spec="slow", phase="forward")["median_s"] > 0.02
    row = faulty.one(spec="eager", phase="forward")
    assert 0 < row["host_low_s"] <= row["host_high_s"]
    assert faulty.one("comparisons", spec="slow", phase="forward")["flagged"]
    memory = faulty.one("memory", spec="hungry", phase="forward")
    assert (memory["bytes"], memory["flagged"]) == (1 << 24, True)
    assert not faulty.one("memory", spec="slow", phase="forward")["flagged"]
    assert faulty.script(spec="eager").exists() and faulty.script(spec="slow").exists()


@pytest.mark.parametrize("ending", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=thorough)])
def test_resume_loses_nothing_finished(saved, tmp_path, ending):
    out, sign, log = tmp_path / "out", tmp_path / "sign", tmp_path / "log"
    arguments = [saved, "--specs", planted("waits_for_a_sign"), *QUICK]
    with subprocess.Popen(
        command("report", "-o", out, *arguments), env=environment(WAITING_FILE=sign)
    ) as run:
        wait_until(lambda: sign.exists() and sign.read_text())
        run.send_signal(ending)
    assert run.returncode == (130 if ending == signal.SIGINT else -ending)
    wait_until(lambda: not is_running(int(sign.read_text())))
    before = Report(out)
    assert not before.json["complete"]
    assert len(before.rows(graph="graph0", status="ok")) == 4

    after = report(out, *arguments, "--resume", COMPILE_LOG=log)
    assert after.json["complete"]
    assert [row["status"] for row in after.rows()] == ["ok"] * 12
    samples = [[row["samples_s"] for row in r.rows(graph="graph0")] for r in (before, after)]
    assert samples[0] == samples[1]
    # The first graph had yet to be checked again, and the third has values of its own.
    assert log.read_text().count("compiled") == 3
    assert not os.path.exists(out / ".journal")


@thorough
def test_resume_finds_a_backward_pass_that_had_not_begun(saved, tmp_path):
    arguments = [saved / "graph0.json", "--specs", "eager", "--no-check", *QUICK]
    cut = report(tmp_path, *arguments).json
    cut["results"] = [row for row in cut["results"] if row["phase"] == "forward"]
    cut["complete"] = cut["graphs"][0]["finished"] = False
    (tmp_path / "report.json").write_text(json.dumps(cut))
    rows = report(tmp_path, *arguments, "--resume").rows(status="ok")
    assert [row["phase"] for row in rows] == ["forward", "backward"]
    assert rows[0] == cut["results"][0]


@thorough
def test_shards_merge_and_identical_graphs_are_measured_once(saved, tmp_path):
    log = tmp_path / "log"
    arguments = [
        saved,
        "--specs",
        planted("honest"),
        "--timers",
        "wall,cupti",
        "--scripts",
        "all",
        "--budget",
        "5ms",
    ]
    parts = [
        report(tmp_path / f"{i}", *arguments, "--shard", f"{i}/2", COMPILE_LOG=log) for i in (1, 2)
    ]
    assert [len(part.json["graphs"]) for part in parts] == [1, 2]
    assert log.read_text().count("compiled") == 3
    fxbench("merge", *(part.folder / "report.json" for part in parts), "-o", tmp_path / "all")
    whole = Report(tmp_path / "all")
    assert [graph["name"] for graph in whole.json["graphs"]] == ["graph0", "graph1", "graph2"]
    assert whole.json["complete"] and all(script.exists() for script in whole.scripts())
    assert len(whole.rows(status="ok")) == 12
    first, third = ([r["samples_s"] for r in whole.rows(graph=g)] for g in ("graph0", "graph2"))
    assert first == third and whole.one("graphs", name="graph2")["same_as"] == "graph0"
    assert json.loads((saved / "graph2.json").read_text())["calls"] == 1


@pytest.mark.gpu
def test_a_device_side_assert_harms_no_other_result(tmp_path):
    specs = planted("honest", "device_assert", "out_of_memory", "asserts_in_backward", "slow")
    done = report(tmp_path, f"{PROGRAMS}:small", "--specs", specs, "--budget", "5ms", device="cuda")
    for row in done.rows():
        failing = row["spec"] in ("device_assert", "out_of_memory")
        failing |= (row["spec"], row["phase"]) == ("asserts_in_backward", "backward")
        assert row["status"] == ("failed" if failing else "ok"), row
    assert "device-side assert" in done.rows(spec="device_assert")[0]["reason"]
    assert "out of memory" in done.rows(spec="out_of_memory")[0]["reason"]
    assert "device-side assert" in python(done.script(spec="device_assert"), device="cuda").stderr
