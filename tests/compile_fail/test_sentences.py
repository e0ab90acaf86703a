"""A wrong policy gives one error: the sentence after `// error:` at the top of its file."""

import os
import re
import subprocess
from pathlib import Path

import pytest

THOROUGH = bool(os.environ.get("FXBENCH_TEST_THOROUGH"))
CASES = sorted(Path(__file__).parent.glob("*.cpp"))
SLOW_HEADER = "#include <fxbench/benchmark.hpp>\n"
SLOW_CASES = [case for case in CASES if SLOW_HEADER in case.read_text()]


def sentence(case):
    comment = re.match(r"// error: (.*\n(//.*\n)*)", case.read_text())[1]
    return " ".join(comment.replace("//", "").split())


def errors(target, text):
    words = Path(os.environ["FXBENCH_COMPILE_COMMANDS"], f"compile-{target}.txt")
    if not words.exists():
        pytest.skip(f"this build has no fxbench::{target}")
    command = [*filter(None, words.read_text().splitlines()), "-fsyntax-only", "-x", "c++", "-"]
    environment = os.environ | {"LC_ALL": "C"}
    done = subprocess.run(command, input=text, text=True, capture_output=True, env=environment)
    assert done.returncode != 0
    return re.findall(r"^\S.*? error: (.*)", done.stderr, re.M)


@pytest.mark.parametrize("case", [c for c in CASES if c not in SLOW_CASES], ids=lambda c: c.stem)
def test_one_sentence(case):
    [error] = errors("core", case.read_text())
    assert sentence(case) in error


@pytest.mark.skipif(not THOROUGH, reason="needs FXBENCH_TEST_THOROUGH")
def test_one_sentence_each_with_libtorch():
    """These share a unit, so that LibTorch is read once. Their sentences tell them apart."""
    units = [f"namespace {case.stem} {{\n{case.read_text()}}}\n" for case in SLOW_CASES]
    found = errors("fxbench", SLOW_HEADER + "".join(units))
    assert len(found) == len(SLOW_CASES), found
    for case in SLOW_CASES:
        assert sum(sentence(case) in error for error in found) == 1, (case.name, found)
