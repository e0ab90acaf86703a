"""GPT-2, Llama and ResNet-18. On a CPU they take minutes, so only the thorough run has them."""

import runpy

import pytest
import torch
from support import (
    CORES,
    REAL,
    THOROUGH,
    assert_scripts_run,
    dynamo_graphs,
    load_script,
    needs,
    nodes_of,
    report,
    skip_unless_thorough_or_gpu,
)

pytestmark = needs("transformers", "torchvision")
MODELS = ["gpt2", "llama", "resnet18"]


def function_of(name, device):
    return "small_gpt2" if (name, device) == ("gpt2", "cpu") else name


@pytest.fixture(scope="module")
def real(device, tmp_path_factory):
    skip_unless_thorough_or_gpu(device)
    options = ["--specs", "eager,inductor", "--scripts", "all", "--budget", "50ms", "-j", CORES]
    targets = [f"{REAL}:{function_of(name, device)}" for name in MODELS]
    return report(tmp_path_factory.mktemp("real"), *targets, *options, device=device)


def test_both_passes_are_timed(real, device):
    for name in MODELS:
        for timer in ["wall"] + ["cupti"] * (device == "cuda"):
            rows = real.rows(graph=f"{function_of(name, device)}_graph0", timer=timer)
            assert [(row["status"], row["reason"]) for row in rows] == [("ok", "")] * len(rows)
            assert {row["phase"] for row in rows} == {"forward", "backward"}


def test_the_whole_runs_are_right(real):
    runs = real.rows("runs", timer="wall")
    assert len(runs) == 2 * len(MODELS)
    assert [(row["status"], row["reason"]) for row in runs] == [("ok", "")] * len(runs)
    assert all(0 < target["covered"] <= 1 for target in real.json["targets"])


def test_scripts_run_in_fresh_processes(real, device):
    assert_scripts_run(real.scripts() if THOROUGH else real.scripts()[:1], device)
    for script in real.scripts():
        imports = [
            line for line in script.read_text().splitlines() if line.startswith(("import", "from"))
        ]
        assert not [line for line in imports if "transformers" in line or "torchvision" in line]


@pytest.mark.parametrize("name", MODELS)
def test_scripts_hold_the_captured_graph(real, device, name, monkeypatch):
    name = function_of(name, device)
    build = runpy.run_path(str(REAL))[name]
    monkeypatch.setitem(build.__globals__, "_device", lambda: device)
    (expected,) = dynamo_graphs(*build())
    rows = real.rows(graph=f"{name}_graph0", phase="forward", status="ok")
    assert rows
    for row in rows:
        assert nodes_of(load_script(real.folder / row["script"])["rebuild"]()) == nodes_of(expected)


def test_batch_norm_statistics_count_as_mutated(real):
    inputs = real.graph("resnet18_graph0")["inputs"]
    mutated = {entry["name"] for entry in inputs if entry["tensor"]["mutated"]}
    assert mutated == {entry["name"] for entry in inputs if "_buffers_" in entry["name"]}
    assert len(mutated) == 60


def test_rebuilt_weights_give_finite_logits(real):
    script = load_script(real.script(graph="llama_graph0", timer="wall"))
    logits = script["rebuild"]()(*script["make_inputs"]())[0]
    assert logits.dtype == torch.bfloat16
    assert logits.isfinite().all() and logits.std() > 0.01
