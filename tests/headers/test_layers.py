"""The rules on what a header may include, and how it opens."""

import graphlib
import re

import pytest
from include_graph import HEADERS, INCLUDE, folder, includes, needs_torch, reached

# As in docs/architecture.md. A folder may use those above it, and those in its own row.
ROWS = [
    ["core"],
    ["graph", "cuda", "trace"],
    ["report"],
    ["python", "timer"],
    ["torch"],
    ["capture"],
    ["subject"],
    ["check"],
    ["spec", "repro"],
    ["trial"],
    ["run"],
    ["search"],
    ["minimize", "explain", "tune"],
    ["cli"],
]
ROW = {name: i for i, row in enumerate(ROWS) for name in row} | {None: len(ROWS)}
SCRIPTS = sorted(str(path.relative_to(INCLUDE)) for path in INCLUDE.rglob("*.py"))
DEFINITION = r"^(?:def |class |(?=\w+(?::.*)? = ))(\w+)"


def uses(name):
    """Our files that a header includes, or that embedded Python imports."""
    path = INCLUDE / name
    if name in HEADERS:
        return [used for part in includes(name) for used in part if used.startswith("fxbench/")]
    imports = re.findall(r"^from (\.+)([\w.]+) import", path.read_text(), re.M)
    files = [path.parents[len(dots) - 1] / f"{rest.replace('.', '/')}.py" for dots, rest in imports]
    return [str(file.relative_to(INCLUDE)) for file in files]


FILES = HEADERS + SCRIPTS


@pytest.mark.parametrize("name", FILES)
def test_uses_only_what_is_above_it(name):
    assert [used for used in uses(name) if used not in FILES] == []
    assert [used for used in uses(name) if ROW[folder(used)] > ROW[folder(name)]] == []


def test_nothing_goes_in_a_circle():
    folders = {}
    for name in FILES:
        folders.setdefault(folder(name), set()).update({*map(folder, uses(name))} - {folder(name)})
    for edges in (folders, {name: uses(name) for name in FILES}):
        assert len(list(graphlib.TopologicalSorter(edges).static_order())) == len(edges)


@pytest.mark.parametrize("name", [name for name in FILES if "/detail/" not in name])
def test_internals_are_in_detail(name):
    assert name in HEADERS
    text = (INCLUDE / name).read_text()
    assert "namespace fxbench {" in text or "namespace fxbench::detail" not in text


def test_the_architecture_page_has_this_table():
    page = (INCLUDE.parent / "docs/architecture.md").read_text()
    cells = re.findall(r"^\| ((?:`\w+/`(?:, )?)+) \|", page, re.M)
    present = {folder(name) for name in FILES}
    assert [re.findall(r"\w+", cell) for cell in cells] == [
        [name for name in row if name in present] for row in ROWS
    ]


@pytest.mark.parametrize("header", HEADERS)
def test_opens_with_its_job(header):
    lines = (INCLUDE / header).read_text().splitlines()
    assert lines[0].startswith("// ")
    assert next(line for line in lines if not line.startswith("//")) == "#pragma once"


def test_the_first_rows_and_the_scheduler_need_no_torch():
    plain = [name for name in FILES if name in HEADERS and ROW[folder(name)] <= ROW["report"]]
    assert [name for name in [*plain, "fxbench/run/detail/batch.hpp"] if needs_torch(name)] == []


def test_umbrella_leaves_out_the_slow_headers():
    slow = {"torch/torch.h", "torch/all.h", "torch/extension.h", "ATen/ATen.h", "CLI/CLI.hpp"}
    assert reached("fxbench/fxbench.hpp") & slow == set()


def test_no_two_scripts_define_one_name():
    """Embedded scripts are joined in one namespace, where the later would replace the earlier."""
    texts = ((INCLUDE / name).read_text() for name in SCRIPTS)
    names = [name for text in texts for name in re.findall(DEFINITION, text, re.M)]
    assert len(names) > 100
    assert sorted(name for name in set(names) if names.count(name) > 1) == []


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_module_is_listed_once_under_its_name(name):
    path = INCLUDE / name
    listing = str(path.with_name("modules.hpp").relative_to(INCLUDE))
    assert [header for header in HEADERS if name in includes(header)[0]] == [listing]
    assert set(uses(name)) <= reached(listing)
    text = path.read_text()
    assert text.startswith(f'R"""({path.stem}: ')
    assert text[text.index('\n\n"""') :] == '\n\n""")"""\n'


def test_what_cpp_names_in_python_is_there():
    code = "".join((INCLUDE / header).read_text() for header in HEADERS)
    listed = re.findall(r'(\w+)_modules\(\)\s*\.source\(\s*"([\w ]+)"', code)
    modules = {
        f"fxbench/{part}/detail/{name}.py" for part, names in listed for name in names.split()
    }
    assert len(modules) > 40
    assert modules - set(SCRIPTS) == set()

    python = "".join((INCLUDE / name).read_text() for name in SCRIPTS)
    defined = set(re.findall(r"(?:def |class |self\.|^    (?=\w+:))(\w+)", python, re.M))
    called = re.findall(r'(?:[.>]call|python_call|support|ask_about)\(\s*"(?:\w+\.)?(\w+)"', code)
    members = re.findall(
        r'"(?:\w+ = )?(?:side|whole|observer|variation|remarks|hooks)\.(\w+)', code
    )
    assert len(called) > 20 and len(members) > 30
    assert {*called, *members} - defined <= {"globals"}


def test_graphs_are_data_with_no_python():
    assert [name for name in SCRIPTS if ROW[folder(name)] < ROW["python"]] == []
