"""The C++ and the flags that the docs show exist. Quotations are compiled with their files."""

import os
import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
THOROUGH = bool(os.environ.get("FXBENCH_TEST_THOROUGH"))
# What the examples take for granted.
CONTEXT = """
#include <iostream>
#include <fxbench/fxbench.hpp>
using namespace fxbench;
extern const Graph graph;
void launch_my_kernel();
extern const Workload old_kernel, new_kernel;
"""
DECLARATIONS = r"^(struct|static|int main|TEST_CASE)\b"
COMMANDS = ("capture", "report", "minimize", "explain", "tune", "compare", "merge", "cache")


def examples():
    for page in PAGES:
        for quoted, code in re.findall(r"(-->\n)?```cpp\n(.*?)```", page.read_text(), re.S):
            if not quoted and "<gtest/" not in code:
                yield page.name, code


@pytest.mark.skipif(not THOROUGH, reason="needs FXBENCH_TEST_THOROUGH")
def test_the_examples_compile():
    includes, bodies = [], []
    for i, (page, block) in enumerate(examples()):
        includes += re.findall(r"^#include .*", block, re.M)
        code = re.sub(r"^#include .*", "", block, flags=re.M)
        code = code if re.search(DECLARATIONS, code, re.M) else f"void run() {{\n{code}}}"
        bodies.append(f'#line 1 "{page}"\nnamespace example{i} {{\n{code}}}')
    assert len(bodies) > 10
    words = Path(os.environ["FXBENCH_COMPILE_COMMANDS"], "compile-fxbench.txt")
    if not words.exists():
        pytest.skip("this build has no LibTorch")
    command = [
        *filter(None, words.read_text().splitlines()),
        "-w",
        "-fsyntax-only",
        "-x",
        "c++",
        "-",
    ]
    text = "\n".join([*includes, CONTEXT, *bodies])
    done = subprocess.run(command, input=text, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


def test_the_flags_in_tables_are_offered():
    if not os.path.exists(os.environ["FXBENCH"]):
        pytest.skip("this build has no LibTorch")
    programs = [[os.environ["FXBENCH"], name] for name in COMMANDS] + [
        [os.environ["FXBENCH_TRACE"]]
    ]
    helps = " ".join(subprocess.check_output([*words, "--help"], text=True) for words in programs)
    own = [page for page in PAGES if page.name != "migrating.md"]  # It lists other tools' flags.
    cells = re.findall(r"^\| (`-[^|]*)", "".join(page.read_text() for page in own), re.M)
    shown = set(re.findall(r"--[a-z][-\w]*", " ".join(cells)))
    assert len(shown) > 30
    assert shown - set(re.findall(r"--[-\w]+", helps)) == set()
