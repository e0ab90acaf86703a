"""Graphs whose inputs are tensor subclasses: a user's own, jagged tensors and torchao's."""

import json
import shutil

import pytest
import torch
from support import (
    HERE,
    QUICK,
    QUICK_WHOLE,
    assert_scripts_run,
    fxbench,
    graph_of,
    minimized,
    needs,
    planted,
    python,
    rebuilt,
    report,
    thorough,
)

pytestmark = [thorough, needs("torchao")]
SPECS = planted("wrong") + ",dynamo=compile:backend=aot_eager,inductor"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("subclasses")
    script = shutil.copy(HERE / "subclass_script.py", folder)
    fxbench("capture", "--save-inputs", "-o", folder / "g", "--", script, folder / "expected.pt")
    (folder / "subclass_script.py").unlink()
    return folder


@pytest.fixture(scope="module")
def done(folder):
    return report(folder / "out", folder / "g", "--specs", SPECS, "--scripts", "all", *QUICK)


def test_right_compilers_are_ok_and_a_wrong_one_is_not(done):
    assert len(done.json["graphs"]) == 5
    for row in done.rows():
        if row["spec"] != "wrong":
            assert (row["status"], row["checked"]) == ("ok", "fully"), row
            assert not any("not checked" in note for note in row["notes"]), row
    assert {row["status"] for row in done.rows(spec="wrong", phase="forward")} == {"mismatch"}
    assert len(done.rows(spec="eager", phase="backward")) == 2


@pytest.mark.parametrize(
    "function", ["own_subclass", "writes_to_a_subclass", "jagged", "ragged_size", "quantised"]
)
def test_a_replay_gives_what_the_program_gave(folder, done, function):
    if function == "writes_to_a_subclass":
        assert done.graph(graph_of(done, function))["inputs"][0]["tensor"]["mutated"]
    call, inputs = rebuilt(done, function)
    result = call(*inputs)[-1]
    plain = result.values() if result.is_nested else vars(result).get("inner", result)
    torch.testing.assert_close(plain, torch.load(folder / "expected.pt")[function])
    assert done.graph(graph_of(done, function))["format"] == 3


def test_a_script_says_what_it_needs(done):
    script = done.script(graph=graph_of(done, "quantised"), spec="eager")
    assert "# Needs: the Python module torchao" in script.read_text()


def test_a_script_shows_the_mismatch(done):
    shown = python(done.script(graph=graph_of(done, "own_subclass"), spec="wrong"))
    assert shown.returncode == 1 and "differs from eager" in shown.stderr


def test_the_minimiser_keeps_the_quantised_weight(folder, tmp_path):
    operators, shown = minimized(folder / "g/graph4.json", tmp_path, "wrong_scale", "mismatch")
    assert operators == ["torch.nn.functional.linear"]
    assert shown.returncode == 1 and "differs from eager" in shown.stderr


def test_the_minimiser_cuts_between_subclasses(folder, tmp_path):
    for name in ("graph0", "graph2"):
        operators, shown = minimized(
            folder / f"g/{name}.json", tmp_path / name, "wrong", "mismatch"
        )
        assert len(operators) == 1 and "differs from eager" in shown.stderr


@pytest.mark.usefixtures("thunder")
def test_thunder_skips_them(folder, tmp_path):
    done = report(tmp_path, folder / "g/graph0.json", "--specs", "eager,thunder", *QUICK)
    row = done.rows(spec="thunder")[0]
    assert row["status"] == "skipped" and "no tensor subclass" in row["reason"]


def test_aoti_takes_a_quantised_weight_and_no_other_subclass(folder, tmp_path):
    graphs = folder / "g/graph0.json", folder / "g/graph4.json"
    done = report(tmp_path, *graphs, "--specs", "eager,aoti", *QUICK)
    own, quantised = done.rows(spec="aoti", phase="forward")
    assert own["status"] == "skipped" and "only as a weight" in own["reason"]
    assert (quantised["status"], quantised["checked"]) == ("ok", "fully"), quantised


def test_what_a_subclass_holds_and_cannot_be_kept_is_named(tmp_path):
    classes = (HERE / "subclass_script.py").read_text().partition("def own_subclass")[0]
    (tmp_path / "tagged.py").write_text(
        classes + "import enum\nclass Kind(type): pass\nclass Mode(metaclass=Kind): pass\n"
        "torch.compile(lambda x: x.sin())(Tagged(torch.randn(4), Mode))\n"
        "torch.compile(lambda x: x.cos())(Tagged(torch.randn(4), enum.Enum('Pace', 'fast').fast))\n"
    )
    fxbench("capture", "-o", tmp_path / "g", "--", tmp_path / "tagged.py")
    reason = json.loads((tmp_path / "g/graph0.json").read_text())["unsupported"]
    assert reason.startswith("the input l_x_ cannot be rebuilt: it holds a Kind, which")
    assert reason.endswith("move it to a module")
    done = report(tmp_path / "out", tmp_path / "g/graph1.json", "--specs", "eager", *QUICK)
    assert done.one()["status"] == "ok"


def test_the_saved_sample_still_runs(tmp_path):
    done = report(tmp_path, HERE.parent / "samples/format2/subclass", "--specs", "eager", *QUICK)
    assert [row["status"] for row in done.rows()] == ["ok", "ok"]


def test_their_scripts_run(done):
    assert_scripts_run({done.folder / row["script"] for row in done.rows(spec="inductor")}, "cpu")


def test_a_jagged_graph_is_timed_at_a_typical_size(tmp_path):
    fxbench("capture", "-o", tmp_path / "g", "--", HERE / "subclass_script.py", tmp_path / "e.pt")
    options = ["--specs", "eager,inductor", "--scripts", "all", *QUICK]
    done = report(tmp_path / "out", tmp_path / "g/graph2.json", *options)
    assert {(row["status"], row["checked"]) for row in done.rows()} == {("ok", "fully")}
    assert not any(
        "its own" in note or "not checked" in note
        for note in done.rows(spec="inductor")[0]["notes"]
    )
    _, inputs = rebuilt(done, "jagged")
    assert inputs[-1].offsets().tolist() == [0, 11, 33, 38]


def test_a_whole_run_and_its_modules(tmp_path):
    (tmp_path / "model.py").write_text(
        "import torch\nfrom torch import nn\nfrom torchao import quantization as q\n"
        "def build():\n"
        "    model = nn.Sequential(nn.Linear(32, 32), nn.GELU(), nn.Linear(32, 32))\n"
        "    q.quantize_(model, q.Int8WeightOnlyConfig())\n"
        "    return model.requires_grad_(False), (torch.randn(4, 32),)\n"
    )
    options = ["--specs", "eager,inductor", "--level", "module", *QUICK_WHOLE]
    done = report(tmp_path / "out", tmp_path / "model.py:build", *options)
    assert len(done.json["graphs"]) >= 3
    assert {(row["status"], row["checked"]) for row in done.rows() + done.rows("runs")} == {
        ("ok", "fully")
    }
