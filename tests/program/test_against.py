"""Two versions of a program in one report: a revision, a folder, and another Python."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support import (
    CORES,
    HERE,
    Report,
    environment,
    fxbench,
    refusal,
    report,
    thorough,
    warm_environment,
)

QUICK = "--specs", "aot=compile:backend=aot_eager", "--timers", "wall", "--budget", "100ms"
# As `pip install -e` leaves one, it names the work tree by its whole path.
EDITABLE = """
import importlib.util, sys

class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "shop":
            return importlib.util.spec_from_file_location(name, {!r})

sys.meta_path.append(Finder)
"""
# Its linear layers are a little off, as those of another release might be.
DRIFT = """
import torch

def forward(self, x):
    return torch.nn.functional.linear(x, self.weight, self.bias) * (1 + 2e-6)

torch.nn.Linear.forward = forward
"""

SPINNING = """
import time, torch
from fxbench.torch.detail.openmp import stop_spinning

def burnt():
    x, start = torch.ones(1 << 17), time.process_time()
    for _ in range(20):
        assert (x + x).sum() == 1 << 18
        time.sleep(0.02)
    return time.process_time() - start

before = burnt()
assert stop_spinning() and stop_spinning()
assert (after := burnt()) < before / 2, (before, after)
"""


class Project:
    def __init__(self, folder):
        # Only site-packages and dist-packages hold installed code.
        self.root, self.out = folder / "ml-packages", folder / "out"
        shutil.copytree(HERE / "versions", self.root, ignore=shutil.ignore_patterns("__pycache__"))
        (self.root / ".gitignore").write_text("data/\nout/\n")
        (self.root / "data").mkdir()
        (self.root / "data/scale.txt").write_text("2")
        finder = EDITABLE.format(str(self.root / "src/shop/__init__.py"))
        for name in ("model.py", "train.py"):
            (self.root / name).write_text(finder + (self.root / name).read_text())
        self.git("init", "-q")
        self.commit()

    def git(self, *words):
        who = "-c", "user.name=a", "-c", "user.email=a@example.com"
        subprocess.run(["git", *who, *words], cwd=self.root, check=True)

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-qm", "A version")

    def edit(self, **lines):
        file = self.root / "src/shop/net.py"
        text = file.read_text()
        for name, line in lines.items():
            text, count = re.subn(rf"(?m)^( +).*  # {name}$", rf"\1{line}  # {name}", text)
            assert count == 1
        file.write_text(text)

    def state(self):
        files = (file for file in self.root.rglob("*") if file.is_file())
        return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in files}

    def report(self, *arguments, **options):
        return report(self.out, "--overwrite", *arguments, cwd=self.root, **options)

    def refusal(self, *arguments):
        return refusal("report", "-o", self.out, *QUICK, *arguments, cwd=self.root)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_a_revision_shows_a_slowdown_and_a_break_and_is_left_alone(project):
    project.edit(pause="time.sleep(0.012)", hidden="h = torch.relu(self.up(x)); print(end='')")
    before = project.state()
    gates = "--fail-on", "breaks"
    done = project.report("model.py:build", "--against", "HEAD", *QUICK, *gates, status=1)
    assert project.state() == before
    own, other = done.run(":build", "aot"), done.run(":build", "aot@other")
    assert (own["checked"], own["change"]["verdict"], own["ratio"]) == ("fully", "slower", None)
    assert other["other"] and other["median_s"] < 0.012 < own["median_s"]
    assert re.match(r"model.py:build against HEAD: it is [\d.]+ times slower", done.text)
    assert "Graph breaks 0 to 1, graphs 1 to 2: the graph breaks in Net.forward" in done.text
    files = [{f["name"]: f["version"] for f in run["loaded"]["files"]} for run in (own, other)]
    assert files[0].keys() == {"model.py", "src/shop/__init__.py", "src/shop/net.py"}
    assert [name for name in files[0] if files[0][name] != files[1][name]] == ["src/shop/net.py"]
    assert "with changes in src/shop/net.py" in done.text


@thorough
def test_a_folder_with_other_results_is_a_mismatch(project, tmp_path):
    shutil.copytree(project.root, tmp_path / "old")
    project.edit(result="return x + 1.001 * self.down(h)")
    gates = "--fail-on", "mismatch"
    done = project.report("model.py:build", "--against", "../old", *QUICK, *gates, status=1)
    assert done.text.startswith("model.py:build against ../old: its results have changed")
    assert "output 0 differs from ../old" in done.answer and "Its wrong result takes" in done.answer
    assert done.run(":build", "aot@other")["status"] == "ok"


@thorough
def test_weights_pair_up_when_they_are_made_in_another_order(project):
    project.edit(
        layers="self.down, self.spare, self.up = nn.Linear(64, 16), nn.Linear(2, 2), "
        "nn.Linear(16, 64)"
    )
    gates = "--fail-on", "mismatch,failed,breaks"
    done = project.report("model.py:build", "model.py:step", "--against", "HEAD", *QUICK, *gates)
    assert {run["status"] for run in done.rows("runs")} == {"ok"}
    assert done.run(":build", "aot")["checked"] == "fully"


@thorough
def test_a_changed_constant_shows_and_a_random_one_is_shared(project):
    layers = "self.up, self.down = nn.Linear(16, 64), nn.Linear(64, 16)"
    noise = "self.register_buffer('noise', torch.randn(16))"
    mask = "self.register_buffer('mask', torch.ones(8, 16){})"
    lower = mask.format(".tril()")
    project.edit(
        layers=f"torch.manual_seed(7); {layers}; {noise}; {lower}",
        result="return self.mask * self.down(h) + self.noise",
    )
    project.commit()
    options = "model.py:build", "--against", "HEAD", *QUICK, "--fail-on", "mismatch,partly"
    project.edit(layers=f"torch.manual_seed(7); {noise}; {layers}; {lower}")
    project.report(*options)
    project.edit(layers=f"torch.manual_seed(7); {noise}; {layers}; {mask.format('')}")
    answer = project.report(*options, status=1).answer
    assert "the constant model.mask has changed, and output 0 differs from HEAD" in answer
    assert "with changes in src/shop/net.py" in answer
    project.edit(layers=f"torch.manual_seed(7); {layers}; {noise}; self.noise *= 10; {lower}")
    assert "the constant model.noise has changed" in project.report(*options, status=1).answer


@thorough
def test_a_revision_does_not_write_to_the_work_trees_data(project):
    file = project.root / "model.py"
    reads = file.read_text()
    writes = """
    Path("data/scale.txt").write_text("3")
    Path("data").resolve().joinpath("log.txt").write_text("old")
    Path(__file__).with_name("data").joinpath("beside.txt").write_text("old")
    Path("data/kept.txt").unlink()
"""
    file.write_text(reads.replace("def build():\n", f"def build():{writes}"))
    project.commit()
    file.write_text(reads)
    (project.root / "data/kept.txt").write_text("new")
    before = project.state()
    done = project.report("model.py:build", "--against", "HEAD", *QUICK)
    assert project.state() == before
    assert done.run(":build", "aot")["change"]


@thorough
def test_a_changed_gradient_and_a_renamed_layer(project):
    project.edit(
        layers="self.first, self.down = nn.Linear(16, 64), nn.Linear(64, 16)",
        hidden="h = torch.relu(self.first(x)); h = 2 * h - h.detach()",
    )
    done = project.report("model.py:build", "--against", "HEAD", *QUICK)
    assert re.match(r"gradient of \S*up\.", done.run(":build", "aot")["reason"])


@thorough
def test_another_python_is_set_against_float64(project, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    assert "env has no torch" in project.refusal("model.py:build", "--against", "../env")
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "ours.pth").write_text(f"{sysconfig.get_path('purelib')}\nimport drift\n")
    (packages / "drift.py").write_text(DRIFT)
    options = "--against", "../env/bin/python", *QUICK[:2], "--budget=100ms", "--fail-on=failed"
    done = project.report("model.py:build", *options, cold=True)
    assert done.run(":build", "aot@other", "cupti")["status"] == "skipped"
    own, other = done.run(":build", "aot"), done.run(":build", "aot@other")
    assert own["change"] and own["to_float64"] < other["to_float64"] < 1e-5
    assert "This version is nearer to float64" in done.text


@thorough
def test_a_script_is_set_against_its_revision(project):
    project.edit(pause="time.sleep(0.03)")
    specs = "--specs", "eager,aot=compile:backend=aot_eager", "--fail-on", "slower,mismatch"
    words = "--against", "HEAD", "--steps", 12, *specs, "--", sys.executable, "-X", "cold"
    done = project.report(*words, "train.py", status=1)
    assert [(run["spec"], run.get("change", {}).get("verdict")) for run in done.rows("runs")] == [
        ("eager", "slower"),
        ("aot", "slower"),
        ("aot@other", None),
        ("eager@other", None),
    ]
    assert done.run("train.py", "aot")["checked"] == "fully"


def against_script(project, **options):
    specs = "--specs", "eager,aot=compile:backend=aot_eager", "--fail-on", "mismatch,breaks"
    words = "--against", "HEAD", "--steps", 3, *specs, "--", sys.executable, "-X", "cold"
    return project.report(*words, "train.py", **options).run("train.py", "aot")


@thorough
def test_a_scripts_weights_pair_up_under_other_names_and_seeds(project):
    project.edit(
        layers="self.first, self.down = nn.Linear(16, 64), nn.Linear(64, 16)",
        hidden="h = torch.relu(self.first(x))",
    )
    assert against_script(project)["checked"] == "fully"
    project.commit()
    project.edit(layers="self.down, self.first = nn.Linear(64, 16), nn.Linear(16, 64)")
    assert "it starts from other weights than HEAD" in against_script(project)["doubt"]


@thorough
def test_other_first_weights_hide_no_constant_of_a_script(project):
    script, trained = (
        project.root / "train.py",
        "[w for w in model.parameters() if w.requires_grad]",
    )
    script.write_text(script.read_text().replace("model.parameters()", trained))
    up, down = "self.up = nn.Linear(16, 64)", "self.down = nn.Linear(64, 16)"
    frozen = "self.shift = nn.Parameter(torch.randn(16), requires_grad=False)"
    mask = "self.register_buffer('mask', torch.ones(8, 16).tril({}))"
    project.edit(
        layers=f"{up}; {down}; {frozen}; {mask.format(0)}",
        result="return self.mask * self.down(h) + self.shift",
    )
    project.commit()
    project.edit(layers=f"{down}; {up}; {frozen}; {mask.format(1)}")
    assert "the constant mask has changed" in against_script(project, status=1)["reason"]
    project.edit(layers=f"{frozen}; {up}; {down}; {mask.format(0)}")
    assert "frozen ones too" in against_script(project)["doubt"]


@thorough
def test_a_change_that_no_loss_shows_is_the_changes_fault(project):
    layers = "self.up, self.down = nn.Linear(16, 64), nn.Sequential(nn.Linear(64, 16), {})"
    project.edit(layers=layers.format("nn.BatchNorm1d(16)"))
    project.commit()
    project.edit(layers=layers.format("nn.BatchNorm1d(16, momentum=0.5)"))
    assert "running_" in against_script(project, status=1)["reason"]
    assert Report(project.out).run("train.py", "aot@other")["status"] == "ok"


@thorough
def test_a_script_that_was_wrong_before_is_not_the_changes_fault(project):
    project.edit(result="return x + self.down(h) * (1 + torch.compiler.is_compiling())")
    project.commit()
    project.edit(pause="pass")
    assert against_script(project, status=1)["status"] == "mismatch"  # No break can show.
    assert Report(project.out).run("train.py", "aot@other")["status"] == "mismatch"


@thorough
def test_explain_names_the_line_that_moved(project):
    project.edit(hidden="h = torch.relu(self.up(x)).double().expm1().log1p().float()")
    options = "--specs", "inductor", "--timers", "wall", "--explain"
    done = project.report("model.py:wide", "--against", "HEAD", *options)
    line = done.run(":wide", "inductor")["moved"][0]
    assert (line["source"]["line"], line["same_code"]) == (15, False)
    assert "and its generated code changed" in done.text


@thorough
@pytest.mark.skipif(CORES < 2, reason="one thread never spins")
def test_idle_threads_can_be_kept_from_spinning():
    variables = environment(OMP_NUM_THREADS=2, PYTHONPATH=HERE.parents[1] / "include")
    subprocess.run([sys.executable, "-c", SPINNING], env=variables, check=True)


def test_what_cannot_be_compared_gets_one_sentence(project):
    assert "no such revision" in project.refusal("model.py:build", "--against", "nowhere")
    project.git("branch", "src")
    assert "both a path and a revision" in project.refusal("model.py:build", "--against", "src")
    assert "not a Python" in project.refusal("model.py:build", "--against", "model.py")
    (project.root / "new.py").write_text("from model import wide as build\n")
    assert "HEAD cannot run new.py:build: it has no new.py" in project.refusal(
        "new.py:build", "--against", "HEAD"
    )
    path = str(project.root / "src/shop/net.py")
    (project.root / "new.py").write_text(
        f"import runpy\nfrom model import wide as build\nrunpy.run_path({path!r})\n"
    )
    project.commit()
    assert "loaded the work tree's src/shop/net.py" in project.refusal(
        "new.py:build", "--against", "HEAD"
    )


@thorough
def test_the_workflow_gates_a_pull_request(project, tmp_path):
    project.edit(pause="time.sleep(0.012)")
    project.commit()
    workflow = (HERE.parents[1] / "examples/workflows/fxbench.yml").read_text()
    path = os.pathsep.join([os.path.dirname(os.environ["FXBENCH"]), os.environ["PATH"]])
    variables = warm_environment(PATH=path, GITHUB_STEP_SUMMARY=tmp_path / "summary")
    statuses = [
        subprocess.run(step, shell=True, cwd=project.root, env=variables).returncode
        for step in re.findall(r"- run: (.*)", workflow)
    ]
    assert statuses == [1, 0]
    assert "times slower" in (tmp_path / "summary").read_text().splitlines()[2]
    assert len(Report(project.root / "out").rows("runs", timer="wall")) == 4


@thorough
def test_compare_lists_a_new_break_and_can_fail_on_it(project, tmp_path):
    options = *QUICK, "--no-graphs"
    report(tmp_path / "a", "model.py:build", *options, "--fail-on", "breaks", cwd=project.root)
    project.edit(hidden="h = torch.relu(self.up(x)); print(end='')")
    report(tmp_path / "b", "model.py:build", *options, cwd=project.root)
    text = fxbench("compare", tmp_path / "a", tmp_path / "b").stdout
    assert text.startswith("Passed") and "graph breaks 0 to 1" in text and "net.py:15" in text
    fxbench("compare", tmp_path / "a", tmp_path / "b", "--fail-on", "breaks", status=1)
