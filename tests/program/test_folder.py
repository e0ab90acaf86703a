"""What a command leaves in its output folder, and in the folder that it reads."""

import json
import os
import shutil

from support import BACKENDS, PROGRAMS, QUICK, fxbench, planted, python, refusal, report, thorough

pytestmark = thorough


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")}


def test_overwriting_removes_what_the_old_report_wrote_and_no_more(tmp_path):
    common = [f"{PROGRAMS}:small", "--save-inputs", *QUICK]
    report(tmp_path, *common, "--specs", planted("wrong"), "--minimize", "--pytest")
    assert "graph0/minimized/wrong_mismatch/graph0_min.json" in files_in(tmp_path)
    mine = {"graph0/notes.py", "graph0/values-of-my-own.pt", "graph0/failed/mine.py"}
    mine |= {"graph0/minimized/wrong_mismatch/graph0_min_my_fix.py"}
    for name in mine:
        (tmp_path / name).write_text("mine")

    graph = report(tmp_path, *common, "--specs", "eager", "--overwrite").graph("graph0")
    values = graph["values_file"]
    expected = {f"report.{kind}" for kind in ("json", "html", "md", "csv")} | mine
    expected |= {"graph0", "graph0/failed", "graph0/graph0.json", "inputs"}
    expected |= {"graph0/minimized", "graph0/minimized/wrong_mismatch"}
    expected |= {f"graph0/{values}", f"inputs/{values}", f"graph0/{graph['private_file']}"}
    assert files_in(tmp_path) == expected

    (tmp_path / "graph0/test_graph0.py").write_text("mine")
    assert report(tmp_path, tmp_path, "--specs", "eager", "--overwrite", *QUICK).rows(status="ok")
    assert files_in(tmp_path) == expected | {"graph0/test_graph0.py"}

    shutil.copy(tmp_path / "graph0/graph0.json", tmp_path / "graph0/kept.json")
    report(tmp_path, *common, "--specs", "eager", "--overwrite")
    assert (tmp_path / "graph0" / values).exists()


def test_overwriting_spares_a_script_that_was_edited(tmp_path):
    old = report(tmp_path, f"{PROGRAMS}:small", *QUICK, "--specs", planted("wrong"))
    scripts = {tmp_path / row["script"] for row in old.rows() + old.rows("runs") if row["script"]}
    later = (tmp_path / "report.json").stat().st_mtime + 60
    for script in scripts:
        os.utime(script, (later, later))
    report(tmp_path, f"{PROGRAMS}:small", *QUICK, "--specs", "eager", "--overwrite")
    assert scripts and all(script.exists() for script in scripts)


def test_cutting_a_graph_writes_nothing_beside_it(tmp_path):
    graphs, parts, least = tmp_path / "graphs", tmp_path / "parts", tmp_path / "least"
    fxbench("capture", f"{PROGRAMS}:small", "--save-inputs", "-o", graphs)
    before = files_in(graphs)
    options = ["--level", "module", "--specs", "eager", "--scripts", "all", "--run-once"]
    cut = report(parts, graphs, *options, *QUICK)
    options = ["--spec", f"{BACKENDS}:wrong", "--when", "mismatch"]
    fxbench("minimize", graphs / "graph0.json", "-o", least, *options)
    assert files_in(graphs) == before
    assert not [*parts.glob(".*"), *least.glob(".*")]

    shutil.rmtree(graphs)
    assert (least / json.loads((least / "graph0_min.json").read_text())["values_file"]).exists()
    assert "mismatch: output 0" in python(least / "graph0_min_wrong.py").stderr
    assert python(cut.scripts()[0]).returncode == 0


def test_resume_refuses_a_backend_that_was_edited(tmp_path):
    backend = tmp_path / "mine.py"
    backend.write_text("def fn(module, inputs):\n    return module.forward\n")
    arguments = [f"{PROGRAMS}:small", "--specs", f"{backend}:fn", *QUICK]
    before = report(tmp_path / "out", *arguments)
    backend.write_text("def fn(module, inputs):\n    return module\n")
    assert "backend files" in refusal("report", "-o", before.folder, *arguments, "--resume")
    assert json.loads((before.folder / "report.json").read_text()) == before.json
