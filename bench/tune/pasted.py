"""Times a target with a tuning's lines and with plain torch.compile, in plain PyTorch.

Each runs in a process of its own, and they take turns. It exits with 1 if the gain that it finds
is more than 10% from the one that was promised.
"""

import argparse
import json
import math
import multiprocessing
import os
import runpy
import statistics
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

CORES = len(os.sched_getaffinity(0))
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # Or no fork could use the GPU.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["torch._inductor.compile_fx", "transformers.modeling_utils"])


def side(pipe: Connection, tuning: dict[str, Any], code: str, crowded: bool) -> None:
    import torch

    if cache := tuning.get("cache"):  # Autotuning that `tune` has done takes no time again.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{cache}/inductor-cache"
        os.environ["TRITON_CACHE_DIR"] = f"{cache}/triton-cache"
    if crowded:
        torch._inductor.config.compile_threads = 1
    elif "max_autotune" in code:  # Or it compiles hundreds of kernels one at a time.
        torch._inductor.async_compile.AsyncCompile.wait_pool_ready()
    before, after = (code, "") if tuning["as_written"] else ("", code)
    scope: dict[str, Any] = {"torch": torch}
    exec(before, scope)
    file, _, function = tuning["target"].rpartition(":")
    sys.path.append(str(Path(file).parent))
    built = runpy.run_path(file)[function]()
    if not isinstance(built, dict):
        built = {"callable": built[0], "calls": [built[1]]}
    scope["model"] = built["callable"]
    exec(after, scope)

    def once() -> float:
        """The calls run back to back, as under the `wall` timer."""
        start = time.perf_counter()
        for args in 10 * built["calls"]:
            torch.compiler.cudagraph_mark_step_begin()
            scope["model"](*args)
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        return time.perf_counter() - start

    while True:
        pipe.send(statistics.median(once() for _ in range(3)))
        pipe.recv()


def plain_ratios(tuning: dict[str, Any], codes: list[str], rounds: int = 30) -> list[float]:
    """Over plain torch.compile's time, for a target that leaves no backward pass to be run.

    They compile side by side. The ratio of one that fails is infinite.
    """
    sides = {}
    for code in (tuning["plain_code"], *codes):
        pipe, far_end = FORKS.Pipe()
        process = FORKS.Process(target=side, args=(far_end, tuning, code, 2 * len(codes) > CORES))
        process.start()
        far_end.close()
        sides[pipe] = process

    def turn(pipe: Connection, ask: bool = True) -> float:
        try:
            if ask:
                pipe.send(None)
            return float(pipe.recv())
        except (EOFError, OSError):
            return math.inf

    try:
        warm_ups = [turn(pipe, ask=False) for pipe in sides]
        if math.isinf(warm_ups[0]):
            raise RuntimeError("plain torch.compile fails")
        times = [[turn(pipe) for pipe in sides] for _ in range(rounds)]
    finally:
        for process in sides.values():
            process.kill()
    return [statistics.median(t[i + 1] / t[0] for t in times) for i in range(len(codes))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="that `fxbench tune` wrote")
    (tuning,) = json.loads((parser.parse_args().folder / "report.json").read_text())["tunings"]
    if tuning["ratio"] is None:
        parser.error("it promises no gain")
    (found,) = plain_ratios(tuning, [tuning["code"]])
    print(f"promised {1 / tuning['ratio']:.2f} times faster, and a plain script is {1 / found:.2f}")
    return int(abs(tuning["ratio"] / found - 1) > 0.1)


if __name__ == "__main__":
    sys.exit(main())
