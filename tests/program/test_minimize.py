"""Finding one planted operator in GPT-2."""

import json
import re
import signal

import pytest
from support import (
    BACKENDS,
    PROGRAMS,
    REAL,
    fxbench,
    needs,
    planted,
    python,
    refusal,
    report,
    thorough,
)


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    folder = tmp_path_factory.mktemp("gpt2")
    fxbench("capture", f"{REAL}:small_gpt2", "-o", folder)
    return folder / "graph0.json"


def minimize(graph, folder, backend, when, *options):
    log = folder / "log"
    spec = f"mine={BACKENDS}:{backend}"
    done = fxbench(
        "minimize", graph, "-o", folder, "--spec", spec, "--when", when, *options, COMPILE_LOG=log
    )
    nodes = json.loads((folder / "graph0_min.json").read_text())["nodes"]
    operators = [node for node in nodes if node["kind"].startswith("call")]
    compilations = log.read_text().count("compiled")
    print(f"{backend}: {len(operators)} operators, {compilations} compilations")
    return done, operators, compilations


def fault_in(folder):
    (script,) = folder.glob("*.py")
    return python(script)


@thorough
@needs("transformers")
@pytest.mark.parametrize(
    ("backend", "when", "status", "words"),
    [
        ("tanh_raises", "fails", 1, "no kernel for tanh"),
        ("tanh_corrupt", "mismatch", 1, "differs from eager"),
        ("tanh_slow", "slower", 0, ""),
        ("tanh_aborts", "fails", -signal.SIGABRT, ""),
    ],
)
def test_the_planted_operator_is_found(gpt2, tmp_path, backend, when, status, words):
    done, operators, compilations = minimize(gpt2, tmp_path, backend, when)
    assert len(operators) <= 3 and compilations <= 40
    assert "tanh_1" in [node["name"] for node in operators]
    assert re.search(r"from .*activations\.py:\d+: .*torch\.tanh", done.stdout)
    shown = fault_in(tmp_path)
    assert shown.returncode == status and words in shown.stderr
    if when == "slower":
        assert re.search(r"eager\n.*\n(.*\n)*mine\nforward: [\d.]+ m?s", shown.stdout)


@thorough
@needs("transformers")
def test_a_spent_budget_leaves_the_best_so_far(gpt2, tmp_path):
    done, operators, _ = minimize(gpt2, tmp_path, "tanh_raises", "fails", "--budget", "0")
    assert "time budget" in done.stdout and len(operators) > 100
    assert (tmp_path / "graph0_min_mine.py").exists()


def test_the_report_minimises_its_findings(tmp_path):
    options = ["--specs", planted("wrong", "slow"), "--minimize", "--timers", "wall", "--no-whole"]
    done = report(tmp_path, f"{PROGRAMS}:small", *options)
    assert "graph0 under wrong (mismatch) from 2 to 1 operators" in done.text
    assert "no operator is to blame" in done.text  # It sleeps in every call, whatever the graph.
    assert list((tmp_path / "graph0/minimized/wrong_mismatch").glob("*.py"))
    graph = tmp_path / "graph0/graph0.json"
    assert "does not fail" in refusal(
        "minimize", graph, "-o", tmp_path, "--spec", "eager", "--when", "fails"
    )
