"""Each header compiles alone and without warnings, given only its own CMake target's options.

To save time, a header may start from a precompiled fxbench header that it always includes anyway.
That brings in nothing that it would not have had, so it cannot hide a missing include.

The compiler is stopped at the header's end, before it instantiates function templates. That finds
every undeclared name, but not a type that is incomplete only inside such a template.

Only the public headers that need no LibTorch are tried. If FXBENCH_TEST_THOROUGH is set, and not to
"ci", those are compiled in full, and all the others are tried too.
"""

import os
import subprocess
from functools import cache
from pathlib import Path

import pytest
from include_graph import HEADERS, folder, needs_torch, reached

# Rough seconds of parsing. They decide only what is precompiled.
LIBRARY_COST = {"ATen/": 4, "torch/": 4, "pybind11/": 3, "CLI/": 2, "nlohmann/": 2, "c10/": 1}
HEADER_COST = 0.04
PRECOMPILING_FACTOR = 2.5

THOROUGH = os.environ.get("FXBENCH_TEST_THOROUGH", "") not in ("", "ci")
QUICK = [header for header in HEADERS if "detail/" not in header and not needs_torch(header)]
CHOSEN = HEADERS if THOROUGH else QUICK
END = "the header was read to its end"


def component(header):
    if folder(header) == "trace":
        return "trace"
    return "fxbench" if needs_torch(header) else "core"


@cache
def cost(header):
    names = reached(header) if header else ()
    libraries = [s for start, s in LIBRARY_COST.items() if any(n.startswith(start) for n in names)]
    return HEADER_COST * len(names) + sum(libraries)


@cache
def bases():
    """What each header starts from, or None. Chosen greedily by the time saved."""
    base = dict.fromkeys(HEADERS)
    users = {}
    for header in CHOSEN:
        for name in sorted((reached(header, conditional=False) | {header}) & base.keys()):
            users.setdefault((component(header), name), []).append(header)

    def saving(key):
        gains = [max(0, cost(key[1]) - cost(base[user])) for user in users[key]]
        return sum(gains) - PRECOMPILING_FACTOR * cost(key[1])

    while saving(best := max(users, key=saving)) > 0:
        base.update({user: max(base[user], best[1], key=cost) for user in users[best]})
    return base


def compile_text(target, text, *options):
    words = Path(os.environ["FXBENCH_COMPILE_COMMANDS"], f"compile-{target}.txt")
    if not words.exists():
        pytest.skip(f"this build has no fxbench::{target}")
    command = [*filter(None, words.read_text().splitlines()), "-Werror", "-Wfatal-errors"]
    command += options
    done = subprocess.run(command, input=text, text=True, capture_output=True)
    if done.returncode != 0 and END not in done.stderr:
        pytest.fail(done.stderr, pytrace=False)


@pytest.fixture(scope="module")
def precompile(tmp_path_factory):
    made = []

    @cache
    def run(target, header):
        wrapper = tmp_path_factory.mktemp("precompiled") / "base.hpp"
        wrapper.write_text(f"#include <{header}>\n")
        made.append(wrapper.with_suffix(".hpp.gch"))
        compile_text(target, "", "-x", "c++-header", wrapper, "-o", made[-1])
        return wrapper

    yield run
    for file in made:
        file.unlink(missing_ok=True)  # Hundreds of megabytes each, and pytest keeps old folders.


@pytest.mark.parametrize("header", CHOSEN)
def test_compiles_alone(header, precompile):
    target, base = component(header), bases()[header]
    options = ["-include", precompile(target, base)] if base else []
    stop = "" if THOROUGH and header in QUICK else f'static_assert(false, "{END}");\n'
    compile_text(
        target, f"#include <{header}>\n{stop}", *options, "-fsyntax-only", "-x", "c++", "-"
    )
