"""Each header compiles alone and without warnings, given only its own CMake target's options.

To save time, a header may follow fxbench headers that it always includes anyway, of which the first
may be precompiled. They bring in nothing that it would not have had, so they cannot hide a missing
include. One start of the compiler thus tries a chain of headers, each of which includes the last.

The compiler is stopped before it instantiates function templates. That finds every undeclared name,
but not a type that is incomplete only inside such a template.

The default run tries the public headers of core/ and timer/ that need no LibTorch. The thorough run
tries every header, and compiles each public one that needs no LibTorch in full.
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
START_COST = 0.3
PRECOMPILING_FACTOR = 10  # Writing it takes long, and the headers of a chain read it only once.

THOROUGH = bool(os.environ.get("FXBENCH_TEST_THOROUGH"))
PUBLIC = [header for header in HEADERS if "detail/" not in header and not needs_torch(header)]
CHOSEN = HEADERS if THOROUGH else [h for h in PUBLIC if folder(h) in ("core", "timer")]
IN_FULL = PUBLIC if THOROUGH else []
CHAINED = [header for header in CHOSEN if header not in IN_FULL]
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


def chains():
    """A header goes at the end of a chain, unless its own base leaves less to read."""
    found = []
    for header in sorted(CHAINED, key=lambda header: len(reached(header))):
        always = reached(header, conditional=False)
        fitting = [c for c in found if c[-1] in always and component(c[0]) == component(header)]
        chain = max(fitting, key=lambda chain: cost(chain[-1]), default=None)
        if chain and cost(chain[-1]) + START_COST >= cost(bases()[header]):
            chain.append(header)
        else:
            found.append([header])
    return found + [[header] for header in IN_FULL]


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


@pytest.mark.parametrize("chain", chains(), ids=lambda chain: chain[0])
def test_each_compiles_alone(chain, precompile):
    target, base = component(chain[0]), bases()[chain[0]]
    options = ["-include", precompile(target, base)] if base else []
    text = "".join(f"#include <{header}>\n" for header in chain)
    text += "" if chain[0] in IN_FULL else f'static_assert(false, "{END}");\n'
    compile_text(target, text, *options, "-fsyntax-only", "-x", "c++", "-")
