"""Holds a report's whole runs against plain PyTorch on the same GPU.

Give it the folder of a report on targets such as those of models.py, with the default specs and
timers. It exits with 1 if a kernel time is over 3% off, a ratio of wall times over 10%, or if the
numbers of graphs or of recompilations differ.

Two tunings of one model can differ by 15%. So that both run the same kernels, set
TORCHINDUCTOR_CACHE_DIR to the folder inductor-cache in the one that `fxbench cache` names.
"""

import argparse
import json
import multiprocessing
import runpy
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch

SIDES = ("eager", "inductor")


def leaves_of(output: torch.Tensor) -> list[torch.Tensor]:
    seen, found = set(), []
    nodes: list[Any] = [output.grad_fn]
    while nodes:
        node = nodes.pop()
        if node is not None and node not in seen:
            seen.add(node)
            found += [node.variable] if hasattr(node, "variable") else []
            nodes += [following for following, _ in node.next_functions]
    return found


def steps_of(target: str, as_written: bool) -> dict[str, Callable[[], None]]:
    """Forward and backward, in eager mode and compiled."""
    file, _, name = target.rpartition(":")
    torch.manual_seed(0)
    function, args = runpy.run_path(file)[name]()
    eager = torch.compiler.set_stance("force_eager")(function) if as_written else function
    first = eager(*args)
    leaves = leaves_of(first)
    gradient = torch.randn_like(first) if leaves else None

    def step_with(run: Any) -> Callable[[], None]:
        def step() -> None:
            output = run(*args)
            if leaves:
                torch.autograd.grad(output, leaves, gradient, allow_unused=True)

        for _ in range(4):
            step()
        return step

    compiled = function if as_written else torch.compile(function)
    return {"eager": step_with(eager), "inductor": step_with(compiled)}


def wall_times(steps: dict[str, Callable[[], None]]) -> dict[str, float]:
    """Medians over alternating rounds."""
    samples: dict[str, list[float]] = {side: [] for side in steps}
    for _ in range(8):
        for side, step in steps.items():
            step()
            for _ in range(5):
                torch.cuda.synchronize()
                start = time.perf_counter()
                step()
                torch.cuda.synchronize()
                samples[side].append(time.perf_counter() - start)
    return {side: statistics.median(times) for side, times in samples.items()}


def kernel_time(step: Callable[[], None], calls: int = 5) -> float:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(calls):
            step()
        torch.cuda.synchronize()
    events: Any = profile.events()
    return float(sum(event.device_time for event in events)) * 1e-6 / calls


def plain_figures(target: str, as_written: bool) -> dict[str, float]:
    steps = steps_of(target, as_written)
    walls = wall_times(steps)  # First, since a profiler slows later launches.
    made = torch._dynamo.utils.get_compilation_metrics()
    return {
        "wall ratio": walls["inductor"] / walls["eager"],
        **{f"{side} kernels, us": kernel_time(steps[side]) * 1e6 for side in SIDES},
        "graphs": torch._dynamo.utils.counters["stats"]["unique_graphs"],
        "recompilations": len({one.compile_id for one in made if one.recompile_reason}),
    }


def own_figures(runs: list[dict[str, Any]]) -> dict[str, float]:
    by_side = {(run["spec"], run["timer"]): run for run in runs}
    compiled = by_side["inductor", "wall"]
    events = compiled.get("events", [])
    return {
        "wall ratio": compiled["ratio"],
        **{f"{side} kernels, us": by_side[side, "cupti"]["median_s"] * 1e6 for side in SIDES},
        "graphs": compiled["graphs"],
        "recompilations": sum(event["count"] for event in events if event["kind"] == "recompile"),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="a report's folder")
    report = json.loads((parser.parse_args().report / "report.json").read_text())
    print(report["environment"]["gpu"], "(fxbench, then plain PyTorch)")
    missed = False
    for target in report["targets"]:
        name = target["name"]
        ours = own_figures([run for run in report["runs"] if run["target"] == name])
        # Models that share code would make Dynamo compile each other's again.
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
            plain = process.submit(plain_figures, name, target.get("as_written", False)).result()
        for what, own in ours.items():
            limit = 0.10 if what == "wall ratio" else 0.03 if "kernels" in what else 0
            off = abs(own - plain[what]) > limit * plain[what]
            missed |= off
            print(f"{name}: {what}: {own:.5g}, {plain[what]:.5g}" + " (missed)" * off, flush=True)
    return missed


if __name__ == "__main__":
    sys.exit(main())
