"""Runs `fxbench explain` and PyTorch's CompilerBisector on the same bugs, and times both.

Each function of FILE gives (callable, args). It exits with 1 if the two name different stages.
"""

import argparse
import ast
import contextlib
import json
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

BUGS = Path(__file__).parents[2] / "tests/models/compiler_bugs.py"
STAGES = {
    "eager": "dynamo",
    "aot_eager": "aot_autograd",
    "aot_eager_decomp_partition": "decompositions",
    "aot_eager_decomp_partition_crossref": "decompositions",
    "inductor": "inductor",
}


def bisect(file: Path, name: str) -> None:
    """Prints the bisector's answer. It runs in a process of its own, since a bug may end that."""
    import torch
    from torch._inductor.compiler_bisector import CompilerBisector
    from torch.utils._pytree import tree_leaves

    build = runpy.run_path(str(file))[name]

    def results(compiled: bool) -> list[Any]:
        torch.manual_seed(0)
        function, args = build()
        outputs = tree_leaves((torch.compile(function) if compiled else function)(*args))
        if roots := [y.sum() for y in outputs if y.grad_fn is not None]:
            torch.autograd.backward(roots)
        tensors = [x for x in args if torch.is_tensor(x)]
        return [*outputs, *tensors, *(x.grad for x in tensors if x.grad is not None)]

    def is_right() -> bool:
        torch.compiler.reset()
        expected = None
        with contextlib.suppress(Exception):
            expected = results(False)
        try:
            actual = results(True)
        except Exception:
            return expected is None
        try:
            for a, e in zip(actual, expected or [], strict=True):
                torch.testing.assert_close(a, e, rtol=1e-3, atol=1e-4, equal_nan=True)
                assert a.stride() == e.stride()
                assert not ((a == e) & (a.signbit() != e.signbit())).any()
        except (AssertionError, ValueError):
            return False
        return True

    found = CompilerBisector.do_bisect(is_right)
    print(json.dumps([found.backend, found.subsystem, found.debug_info] if found else []))


def with_bisector(file: Path, name: str) -> list[str]:
    command = [sys.executable, __file__, "--file", str(file), "--bisect", name]
    done = subprocess.run(command, capture_output=True, text=True)
    lines = [line for line in done.stdout.splitlines() if line.startswith('["')]
    answer: list[str] = json.loads(lines[-1]) if lines else []
    return answer


def with_fxbench(program: str, target: str, folder: Path) -> tuple[dict[str, Any], float]:
    """The time is that of the run which finds the fault."""
    for when in ("mismatch", "fails"):
        start = time.perf_counter()
        command = [program, "explain", target, "-o", str(folder), "--spec", "inductor"]
        if subprocess.run([*command, "--when", when], capture_output=True).returncode == 0:
            found = json.loads((folder / "explanation.json").read_text())
            return found, time.perf_counter() - start
    return {}, 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="by default, all functions of FILE")
    parser.add_argument("--fxbench", default="build/bin/fxbench")
    parser.add_argument("--file", type=Path, default=BUGS)
    parser.add_argument("--keep", type=Path, help="a new folder for the explanations")
    parser.add_argument("--bisect", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.bisect:
        bisect(given.file, given.bisect)
        return 0
    functions = [n for n in ast.parse(given.file.read_text()).body if type(n) is ast.FunctionDef]
    disagreements = 0
    print("bug | stage | cause | cured | short script | time | the bisector's | time")
    for name in given.names or [function.name for function in functions]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = (given.keep or Path(scratch)) / name
            ours, our_time = with_fxbench(given.fxbench, f"{given.file}:{name}", folder)
            short = ours.get("short_script")
            lines = f"{len(Path(short).read_text().splitlines())} lines" if short else "none"
        start = time.perf_counter()
        theirs = with_bisector(given.file, name)
        cells = [name, ours.get("stage"), ours.get("cause"), ours.get("verified"), lines]
        cells += [f"{our_time:.0f} s", theirs or "none", f"{time.perf_counter() - start:.0f} s"]
        print(*cells, sep=" | ", flush=True)
        disagreements += bool(theirs) and STAGES[theirs[0]] != ours.get("stage")
    return int(disagreements > 0)


if __name__ == "__main__":
    sys.exit(main())
