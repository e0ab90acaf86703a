"""report.html, as headless Chromium shows it."""

import json
import math
import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import pytest
from pytest import approx
from report_tool import NASTY, event, exported, graph, report, result, whole, with_runs

SAMPLES = Path(__file__).parents[1] / "samples"
CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="there is no Chromium")
thorough = pytest.mark.skipif(
    not os.environ.get("FXBENCH_TEST_THOROUGH"), reason="needs FXBENCH_TEST_THOROUGH"
)


class Rendered(HTMLParser):
    """The browser's DOM: each element's attributes with its tag, and each piece of text."""

    def __init__(self, folder, fragment=""):
        super().__init__()
        self.elements, self.texts = [], []
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}/profile"]
        command = [CHROMIUM, *flags, "--dump-dom", (folder / "report.html").as_uri() + fragment]
        done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
        self.feed(done.stdout)

    def handle_starttag(self, tag, attrs):
        self.elements.append({**dict(attrs), "tag": tag})

    def handle_data(self, data):
        self.texts.append(data)

    def all(self, tag):
        return [element for element in self.elements if element["tag"] == tag]

    def links(self):
        return [link["href"] for link in self.all("a")]


def kernels(*pairs):
    return [{"name": name, "time_s": time} for name, time in pairs]


def test_the_page_shows_all_parts_of_a_report(tmp_path):
    launches = kernels(("void add<float>", 1e-6), ("gemm", 5e-6), ("void add<float>", 2e-6))
    rows = [
        result(1e-3, peak_bytes=3 << 20),
        result(2e-3, spec="inductor", compile_s=7.5, script="graph0/slow.py"),
        result(8e-3, spec="third"),
        result("mismatch", spec="inductor", phase="backward", reason="gradient 0 differs"),
        result(8e-6, timer="cupti", kernels=launches),
        result(8e-6, timer="cupti", spec="inductor", kernels=kernels(("triton_fused", 8e-6))),
    ]
    breaks = [{"reason": "a print", "source": {"file": "model.py", "line": 7}}]
    graphs = [graph("graph0", breaks=breaks, parent="whole", split_reason="no rule for sin")]
    folder = exported(tmp_path, report(*rows, graphs=graphs))
    page = Rendered(folder)
    ranked = ["gradient 0 differs", "8.00 ms against 1.00 ms for eager (8.00x)", "Graphs"]
    ranked += ["cut from whole: no rule for sin", "graph break: a print (model.py:7)", "Forward"]
    ranked += ["Backward", "3.00 MiB", "7.50 s", "gemm", "add<float>", "3.00 µs", "triton_fused"]
    assert sorted(ranked, key=page.texts.index) == ranked
    assert len(page.all("svg")) == 5
    base, twice, eightfold = [
        float(line["x1"]) for line in page.all("line") if "class" not in line
    ][:3]
    assert (eightfold - base) / (twice - base) == approx(math.log2(8), rel=0.02)
    assert set(page.links()) == {"#g0", "./graph0/slow.py"}


def test_user_text_stays_text_and_links_name_only_files(tmp_path):
    script = "javascript:x/a b#?%\"'<>.py"
    names = {"graph": NASTY, "timer": NASTY}
    rows = [
        result(1, **names, kernels=kernels((NASTY, 1)), warnings=[NASTY]),
        result(2, **names, spec=NASTY, script=script, notes=[NASTY]),
        result("failed", **names, spec="other", reason=NASTY),
    ]
    source = {"file": NASTY, "code": NASTY}
    about = {"operators": [{"name": NASTY}], "breaks": [{"reason": NASTY, "source": source}]}
    content = report(
        *rows,
        graphs=[graph(NASTY, device=NASTY, parent=NASTY, **about), graph("twin", same_as=NASTY)],
        notes=[NASTY],
        environment={"gpu": NASTY, "torch": NASTY},
        settings={"specs": ["eager", NASTY], "timers": [NASTY]},
    )
    folder = exported(tmp_path, content)
    page = Rendered(folder)
    assert not page.all("script") and not any("src" in element for element in page.elements)
    assert page.texts.count(NASTY) > 10
    (link,) = {link for link in page.links() if link != "#g0"}
    assert link.startswith("./") and not set(link) & set(":#?\"' ")
    assert (folder / unquote(link)).read_text() == script


@thorough
def test_500_graphs_start_closed_and_a_link_opens_its_graph(tmp_path):
    rows = [
        result(time, f"graph{i}", spec, samples_s=[time, time * 1.01, time * 1.02])
        for i in range(500)
        for spec, time in [("eager", 1e-3), ("inductor", 1e-3 + i * 1e-6)]
    ]
    folder = exported(tmp_path, report(*rows))
    assert (folder / "report.html").stat().st_size < 2 << 20
    page = Rendered(folder, "#g250")
    graphs = page.all("details")
    assert len(graphs) == 500
    assert [i for i, details in enumerate(graphs) if "open" in details] == [250, 499]
    assert set(page.links()) <= {f"#{element.get('id')}" for element in page.elements}
    assert page.links()[0] == "#g499"
    assert sum(row.get("class") == "rest" for row in page.all("tr")) == len(page.links()) - 8


@thorough
@pytest.mark.parametrize(("last", "opened"), [(3e-5, "graph1"), ("failed", "graph4")])
def test_targets_lead_and_one_graph_is_open(tmp_path, last, opened):
    times = [(1e-3, 3e-3), (0.1, 0.1), (1e-5, 3e-5), (1e-5, 3e-5), (1e-5, last)]
    rows = [
        result(time, f"graph{i}", spec)
        for i, both in enumerate(times)
        for spec, time in zip(["eager", "inductor"], both, strict=True)
    ]
    runs = whole(1, target=NASTY), whole(2, NASTY, target=NASTY, rival=True)
    about = {"events": [event("break", NASTY, function=NASTY)], "outside": [{"name": NASTY}]}
    page = Rendered(exported(tmp_path, with_runs(*runs, results=rows, about=about)))
    assert not page.all("script") and not any("src" in element for element in page.elements)
    assert page.links()[0] == "#t0"
    assert set(page.links()) <= {f"#{element.get('id')}" for element in page.elements}
    names = ["target", *(f"graph{i}" for i in range(5))]
    shown = zip(names, page.all("details"), strict=True)
    assert [name for name, details in shown if "open" in details] == ["target", opened]


@thorough
def test_the_page_lays_time_on_lines_and_links_an_explanation_to_them(tmp_path):
    content = json.loads((SAMPLES / "format1/explained/report.json").read_text())
    for row in (*content["lines"], *content["listing"]):
        source = row.get("source", row)
        source["code"] = source["code"].replace("89", NASTY)
    (found,) = content["explanations"]
    folder = exported(tmp_path, content)
    again = json.loads((folder / "report.json").read_text())
    assert again["lines"] == content["lines"]
    assert again["explanations"][0]["trials"] == found["trials"]
    page = Rendered(folder)
    text = "".join(page.texts)
    for words in ("Cause: the lowering of aten.sinh", found["workaround"], NASTY, "Source"):
        assert words in text
    assert content["generated"][0]["code"].strip() in text and not page.all("script")
    anchors = {element["id"]: element for element in page.elements if "id" in element}
    inside = [anchors[link[1:]] for link in page.links() if link.startswith("#")]
    assert any("blamed" in element.get("class", "") for element in inside)
    assert any(element["tag"] == "pre" for element in inside)


@thorough
def test_a_suite_opens_with_its_scores_and_keeps_its_targets_closed(tmp_path):
    runs = []
    for i in range(500):
        name = f"{NASTY}{i}"
        runs += [whole(1, target=name), whole(0.25 + i / 400, "inductor", target=name)]
    page = Rendered(exported(tmp_path, with_runs(*runs)))
    assert len(page.all("rect")) == 500 and not page.all("script")
    assert not [each for each in page.all("details") if "open" in each]
    order = ["Scores against eager", "500 of 500", "500 verdicts", "Findings", "Targets"]
    assert sorted(order, key=page.texts.index) == order
