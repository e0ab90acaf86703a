"""Times a report on a folder of KernelBench files, beside the loop that a user would write.

Both start with empty compiler caches, and run both passes. It needs a GPU, and exits with 1 unless
the report ends twice as soon, and three times as soon without graphs.
"""

import argparse
import functools
import os
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def plain_loop(folder: Path) -> None:
    import torch
    from triton.testing import do_bench

    def both_passes(call: Any, inputs: list[Any], weights: list[Any]) -> None:
        result = call(*inputs)
        if result.requires_grad:
            torch.autograd.grad(result, weights, torch.ones_like(result), allow_unused=True)

    def one_problem(problem: dict[str, Any]) -> list[object]:
        torch.compiler.reset()
        model = problem["Model"](*problem["get_init_inputs"]()).cuda()
        inputs = [tensor.cuda() for tensor in problem["get_inputs"]()]
        compiled = torch.compile(model)
        found: list[object] = [torch.allclose(model(*inputs), compiled(*inputs), 1e-2, 1e-2)]
        for call in (model, compiled):
            both = functools.partial(both_passes, call, inputs, list(model.parameters()))
            found += [f"{do_bench(f):.3f} ms" for f in (functools.partial(call, *inputs), both)]
        return found

    for file in sorted(folder.glob("*.py")):
        print(file.stem, *one_problem(runpy.run_path(str(file))), flush=True)
        torch.cuda.empty_cache()


def cold_seconds(*command: str | Path) -> float:
    with tempfile.TemporaryDirectory() as cache:
        caches = {"TORCHINDUCTOR_CACHE_DIR": cache, "TRITON_CACHE_DIR": f"{cache}/triton"}
        caches["FXBENCH_CACHE"] = cache
        start = time.perf_counter()
        subprocess.run(command, env=os.environ | caches, check=True)
        return time.perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fxbench")
    parser.add_argument("output", type=Path)
    parser.add_argument("--problems", type=Path, default=Path(__file__).with_name("problems"))
    parser.add_argument("--loop", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.loop:
        plain_loop(options.problems)
        return 0
    loop = cold_seconds(sys.executable, __file__, *sys.argv[1:], "--loop")
    missed = False
    for name, flags, goal in (("all", [], 2), ("whole", ["--no-graphs"], 3)):
        words = "report", options.problems, "-o", options.output / name, "--grad", *flags
        ours = cold_seconds(options.fxbench, *words)
        missed |= loop < goal * ours
        print(
            f"the loop takes {loop:.0f} s and the report {' '.join(flags)} {ours:.0f} s: ", end=""
        )
        print(f"{loop / ours:.2f} (at least {goal})", flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
