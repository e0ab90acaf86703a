"""Graphs whose sizes vary are timed at the sizes that the program used."""

import json

import pytest
from support import (
    HERE,
    QUICK,
    THOROUGH,
    assert_scripts_run,
    fxbench,
    load_script,
    refusal,
    report,
    thorough,
)

EAGER = ["--specs", "eager", *QUICK]
LENGTHS = [8, 9, *range(200, 260, 3), 1000]
SCRIPT = f"""
import torch

model = torch.compile(torch.nn.Sequential(torch.nn.Embedding(50, 8), torch.nn.Linear(8, 8)))
for length in {LENGTHS}:
    model(torch.randint(50, (4, length))).sum().backward()
"""
# It writes down the length that it compiles for, and each that it is then called with.
BACKEND = """
import pathlib, torch

def lengths(values):
    return [v.shape[1] for v in values if torch.is_tensor(v) and not v.is_floating_point()]

def tells(module, inputs):
    def call(*args):
        (pathlib.Path(__file__).parent / f"seen_{lengths(inputs)[0]}_{lengths(args)[0]}").touch()
        return module(*args)
    return call
"""


@pytest.fixture(scope="module")
def varying(tmp_path_factory):
    folder = tmp_path_factory.mktemp("varying")
    (folder / "train.py").write_text(SCRIPT)
    fxbench("capture", "-o", "g", "--", "train.py", cwd=folder)
    return folder / "g/graph1.json"


def length_of(graph):
    (ids,) = [i["tensor"] for i in graph["inputs"] if (i["tensor"] or {}).get("dynamic")]
    return ids["size"][1]


def test_every_call_is_recorded(varying):
    seen = json.loads(varying.read_text())["sizes"]["seen"]
    assert [(size["extents"], size["calls"]) for size in seen] == [([n], 1) for n in LENGTHS[1:]]


def test_it_is_compiled_for_its_first_call_and_timed_at_a_typical_one(varying, tmp_path):
    (tmp_path / "backend.py").write_text(BACKEND)
    specs = f"eager,{tmp_path}/backend.py:tells" + ",inductor,compile" * THOROUGH
    done = report(tmp_path / "out", varying, "--specs", specs, "--scripts", "all", *QUICK)
    length = length_of(done.graph("graph1"))
    assert abs(length - 230) <= 10
    assert {path.name for path in tmp_path.glob("seen_*")} == {f"seen_9_{length}", "seen_9_9"}
    assert "[1] from 9 to 1000" in done.text and f"[4, {length}]" in done.text
    for row in done.rows():
        assert (row["status"], row["notes"]) == ("ok", []), row
        assert row["spec"] == "eager" or row["replay"] == "dynamic"
    if THOROUGH:
        assert_scripts_run([done.script(spec="inductor")], "cpu")
    again = report(tmp_path / "again", done.folder, "--sizes", "first", *EAGER)
    assert length_of(again.graph("graph1")) == 9


@thorough
def test_all_times_a_spread_and_plots_it(varying, tmp_path):
    done = report(tmp_path, varying, "--sizes", "all", *EAGER)
    graphs = [done.graph(row["name"]) for row in done.json["graphs"]]
    lengths = [length_of(graph) for graph in graphs]
    assert lengths == sorted(set(lengths)) and (len(lengths), lengths[0], lengths[-1]) == (
        5,
        9,
        1000,
    )
    assert sum(graph["calls"] for graph in graphs) == len(LENGTHS) - 1
    assert (
        (tmp_path / "report.html").read_text().count("<circle") == len(done.rows(status="ok")) == 10
    )


def test_damaged_sizes_are_refused(varying, tmp_path):
    graph = json.loads(varying.read_text())
    graph["sizes"]["seen"][1]["extents"] = []
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    assert "one extent for each axis" in refusal("report", tmp_path / "graph.json", "-o", tmp_path)


def test_the_saved_sample_replays(tmp_path):
    """It holds an operator that triples, and the 8 rows of a later call as its own sizes."""
    done = report(tmp_path, HERE.parent / "samples/format2/sizes", "--scripts", "all", *EAGER)
    assert "[0] from 3 to 20" in done.text
    script = load_script(done.script(status="ok"))
    assert script["rebuild"]()(*script["make_inputs"]())[0].tolist() == [24, 24]


@thorough
def test_shapes_of_equal_volume_and_integers_are_sizes_too(tmp_path):
    (tmp_path / "train.py").write_text(
        "import torch\n"
        "batches = torch.compile(lambda x: x @ x.T, dynamic=True)\n"
        "prefixes = torch.compile(lambda x, n: x[:n].sum())\n"
        "for rows in (32, 16, 4, 4, 4, 4):\n"
        "    batches(torch.ones(rows, 256 // rows))\n"
        "for n in (4, 5, 90, 90, 90):\n"
        "    prefixes(torch.ones(100), n)\n"
    )
    fxbench("capture", "-o", "g", "--", "train.py", cwd=tmp_path)
    specs = ["--specs", "eager,compile:backend=aot_eager"]
    done = report(tmp_path / "out", tmp_path / "g", *specs, *QUICK)
    timed = [graph["dynamic_sizes"].partition(" ")[2] for graph in done.json["graphs"]]
    assert timed == ["[4, 64]", "", "= 90"]
    rows = done.rows(spec="compile-aot_eager", status="ok")
    assert [row["replay"] for row in rows] == ["dynamic", "static", "dynamic"]


@thorough
@pytest.mark.parametrize(
    ("lengths", "median"), [("range(65, 4096)", 2080), ("[*range(2, 1500), *[700] * 3000]", 700)]
)
def test_the_typical_size_of_a_long_run_is_kept(tmp_path, lengths, median):
    loop = f"for n in {lengths}:\n    f(torch.ones(n))\n"
    (tmp_path / "decode.py").write_text(f"import torch\nf = torch.compile(lambda x: x * 2)\n{loop}")
    fxbench("capture", "-o", tmp_path / "g", "--", tmp_path / "decode.py")
    done = report(tmp_path / "out", tmp_path / "g/graph1.json", *EAGER)
    assert done.one("graphs")["sizes"]["elements"] == pytest.approx(median, rel=0.1)
