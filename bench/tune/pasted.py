"""Times a target with a tuning's lines and with plain torch.compile, in plain PyTorch.

Each runs in new processes of its own, and they take turns. It exits with 1 if the gain that it
finds is more than 10% from the one that was promised.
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
import warnings
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

CORES = len(os.sched_getaffinity(0))
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"  # Or no fork could use the GPU.
multiprocessing.set_forkserver_preload(
    ["torch._inductor.compile_fx", "transformers.modeling_utils"]
)


def side(pipe: Connection, tuning: dict[str, Any], code: str, crowded: bool) -> None:
    import torch

    if cache := tuning.get("cache"):  # Autotuning that `tune` has done takes no time again.
        os.environ["TORCHINDUCTOR_CACHE_DIR"] = f"{cache}/inductor-cache"
        os.environ["TRITON_CACHE_DIR"] = f"{cache}/triton-cache"
    if (ptxas := Path(torch.__path__[0], "bin/ptxas")).exists():  # As `tune` advises.
        os.environ["TRITON_PTXAS_PATH"] = str(ptxas)
    if crowded:
        torch._inductor.config.compile_threads = 1
    elif "max_autotune" in code:  # Or it compiles hundreds of kernels one at a time.
        torch._inductor.async_compile.AsyncCompile.wait_pool_ready()
    warnings.simplefilter("ignore")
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
        """The calls run back to back, as in a loop that never waits for a result."""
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


def take_turns(tuning: dict[str, Any], codes: list[str], start: str, rounds: int) -> list[float]:
    """The time of each, for a target that leaves no backward pass to be run.

    They compile side by side, in processes made by the method `start`. A failure takes for ever.
    """
    context: Any = multiprocessing.get_context(start)
    sides = {}
    for code in codes:
        pipe, far_end = context.Pipe()
        process = context.Process(target=side, args=(far_end, tuning, code, 2 * len(codes) > CORES))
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
            raise RuntimeError(f"this fails: {codes[0]}")
        times = [[turn(pipe) for pipe in sides] for _ in range(rounds)]
    finally:
        for process in sides.values():
            process.kill()
    return [statistics.median(own) for own in zip(*times, strict=True)]


def plain_ratios(tuning: dict[str, Any], codes: list[str]) -> list[float]:
    """Over plain torch.compile's time.

    The host's speed differs from one process to the next, so each is the middle one of three.
    """
    unique = list(dict.fromkeys([tuning["plain_code"], *codes]))
    times = take_turns(tuning, 3 * unique, "spawn", rounds=5)
    own = {code: times[i :: len(unique)] for i, code in enumerate(unique)}
    for three in own.values():
        print("  ms:", *(f"{100 * seconds:.3f}" for seconds in three), file=sys.stderr, flush=True)
    plain = statistics.median(own[tuning["plain_code"]])
    return [statistics.median(own[code]) / plain for code in codes]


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
