"""fxbench's timers beside Thunder's, Triton's and PyTorch's.

fxbench-bench-timers runs it with the C++ library. As a script, it uses the Python package.
"""

import collections
import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
import torch.utils.benchmark

Call = Callable[[], object]


def spin(cycles: int) -> Call:
    return partial(torch.cuda._sleep, cycles)


@cache
def workloads() -> dict[str, Call]:
    tiny = torch.randn(2, 2, device="cuda")
    rows = torch.randn(4096, 1024, device="cuda", dtype=torch.bfloat16)
    square = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16)
    fused = torch.compile(lambda x: torch.nn.functional.layer_norm(x, (1024,)).sin())
    return {
        "`exp` on 2x2": tiny.exp,
        "Inductor layer norm + sin": partial(fused, rows),
        "spin, 1,980 cycles": spin(1980),
        "spin, 19,800 cycles": spin(19_800),
        "spin, 198,000 cycles": spin(198_000),
        "4096³ bf16 product": partial(torch.mm, square, square),  # Last: it lowers the clock.
    }


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |")


def table(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def target(text: str, met: bool) -> bool:
    print(f"\n{'met' if met else 'MISSED'}: {text}")
    return met


def profiled_launches(call: Call, calls: int, one_by_one: bool = False) -> list[float]:
    """The seconds of each launch that torch.profiler sees, in the order in which they ran."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(calls):
            call()
            if one_by_one:
                torch.cuda.synchronize()
        torch.cuda.synchronize()
    on_gpu = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    return [e.device_time / 1e6 for e in sorted(on_gpu, key=lambda e: e.time_range.start)]


def profiled_median(call: Call, calls: int = 12) -> float:
    """The median over calls that each start on an idle GPU. A call may have several launches."""
    for _ in range(3):
        launches = profiled_launches(call, calls, one_by_one=True)
        each, lost = divmod(len(launches), calls)
        if each and not lost:
            return statistics.median(sum(launches[i * each :][:each]) for i in range(calls))
    raise RuntimeError("torch.profiler keeps losing launches")


def kernel_tools(fxbench: Any) -> dict[str, Callable[[Call], float]]:
    from thunder.dynamo.benchmark_utils import KernelTime
    from triton.testing import do_bench

    return {
        "fxbench `cupti`": lambda call: fxbench.cupti(call).median,
        "fxbench `event`": lambda call: fxbench.event(call).median,
        "fxbench `profiler`": lambda call: fxbench.profiler(call).median,
        "`torch.profiler`, 100 calls": lambda call: sum(profiled_launches(call, 100)) / 100,
        "Thunder": lambda call: KernelTime.time("call()", globals={"call": call}).median,
        "`do_bench`": lambda call: do_bench(call, return_mode="median") / 1e3,
    }


def race(title: str, tools: dict[str, Callable[[Call], float]]) -> dict[str, float]:
    """Prints each tool's answer and wait, as medians of three. Returns each one's mean wait."""
    table(f"{title}: the answer in µs, then the wait for it in ms", "Work", *tools)
    waits = collections.defaultdict(list)
    for tool in tools.values():
        tool(spin(1))  # No tool pays for its first start in the process.
    for name, call in workloads().items():
        call()
        cells = []
        for tool_name, tool in tools.items():
            answers, seconds = [], []
            for _ in range(3):
                torch.cuda.synchronize()
                start = time.perf_counter()
                answers.append(tool(call))
                seconds.append(time.perf_counter() - start)
            wait = statistics.median(seconds)
            waits[tool_name].append(wait)
            cells.append(f"{statistics.median(answers) * 1e6:.2f}, {wait * 1e3:.1f}")
        row(name, *cells)
    means = {name: statistics.geometric_mean(values) for name, values in waits.items()}
    row("Geometric mean of the waits", *(f"{mean * 1e3:.2f}" for mean in means.values()))
    return means


def wall(fxbench: Any) -> bool:
    overhead = fxbench.empty_native_call()
    if torch.cuda.is_available():

        def torch_timer(call: Call) -> float:
            timer = torch.utils.benchmark.Timer("call()", globals={"call": call})
            return float(timer.adaptive_autorange(max_run_time=0.5).median)

        tools = {"fxbench `wall`": lambda call: fxbench.wall(call).median}
        race("Wall time", {**tools, "`torch.utils.benchmark`": torch_timer})
    return target(f"an empty native call reads {overhead * 1e9:.2f} ns (under 5)", overhead < 5e-9)


def speed(fxbench: Any) -> bool:
    waits = race("Kernel time", kernel_tools(fxbench))
    thunder, triton = (waits[name] / waits["fxbench `cupti`"] for name in ("Thunder", "`do_bench`"))
    text = f"{thunder:.0f} times sooner than Thunder (100), {triton:.0f} than do_bench (15)"
    return target(text, thunder >= 100 and triton >= 15)


def accuracy(fxbench: Any) -> bool:
    """Both tools time calls that start on an idle GPU, and they take turns."""
    columns = ("fxbench `cupti`", "`torch.profiler`", "Difference", "Allowed", "fxbench's range")
    table("Kernel time in µs, medians of 15 turns", "Work", *columns)
    met = True
    for name, call in workloads().items():
        ours, theirs = [], []
        for _ in range(15):
            ours.append(fxbench.cupti(call).median * 1e6)
            theirs.append(profiled_median(call) * 1e6)
        a, b = statistics.median(ours), statistics.median(theirs)
        allowed = max((0.03 if "product" in name else 0.01) * b, 0.1)
        met &= abs(a - b) <= allowed
        spread = f"{min(ours):.2f} to {max(ours):.2f}"
        row(name, f"{a:.2f}", f"{b:.2f}", f"{a - b:+.2f}", f"{allowed:.2f}", spread)
    return target("kernel time agrees with torch.profiler's", met)


def resident_mib() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


def counted_workloads() -> list[tuple[Call, Call | None, int]]:
    """Calls, what prepares them, and the launches that each must show."""
    x = torch.randn(1024, device="cuda")
    leaf = x.clone().requires_grad_()
    outputs: list[torch.Tensor] = []
    side = torch.Stream("cuda")

    def chain() -> object:
        return x.sin().cos().clone()

    def two_streams() -> None:
        x.sin()
        with side:
            x.cos()

    def backward() -> object:
        return torch.autograd.grad(outputs.pop(), leaf, x)

    chain()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        chain()
    return [
        (chain, None, 3),
        (two_streams, None, 2),
        (graph.replay, None, 3),
        (backward, lambda: outputs.append(leaf.sin()), 2),
    ]


def counts(fxbench: Any) -> bool:
    """The timer leaves out a call whose count is unusual, and warns of records that it lost."""
    cases = counted_workloads()
    measurements, calls, miscounted, growth = 1200, 100, 0, [0.0, 0.0]
    for i in range(measurements):
        call, prepare, launches = cases[i % len(cases)]
        if i % 11 == 0:
            profiled_launches(cases[0][0], 5)
        before = resident_mib()
        result = fxbench.cupti_calls(call, prepare, calls)
        growth[2 * i // measurements] += resident_mib() - before
        suspect = result.launches != launches or "lost" in result.warnings
        miscounted += calls if suspect else calls - result.samples
    text = (
        f"{miscounted} of {measurements * calls:,} calls miscounted in {measurements:,} "
        f"measurements, with a Kineto run before every 11th; resident memory grew by "
        f"{growth[0]:.1f} MiB in the first half of them and {growth[1]:.1f} MiB in the second"
    )
    return target(text, miscounted == 0 and growth[1] < 2)


def verdicts(fxbench: Any) -> bool:
    def tally(name: str, baseline: Call, candidate: Call) -> collections.Counter[str]:
        start = time.perf_counter()
        seen = collections.Counter(fxbench.verdict(baseline, candidate, 0.02) for _ in range(200))
        row(name, *(seen[kind] for kind in kinds), f"{(time.perf_counter() - start) * 5:.0f}")
        return seen

    def repeat(call: Call, times: int) -> Call:
        return lambda: [call() for _ in range(times)]

    kinds = ("same", "faster", "slower", "inconclusive")
    table("200 comparisons at rtol 0.02", "Candidate", *kinds, "ms each")
    work = workloads()
    tiny = work["`exp` on 2x2"]
    planted = {
        "spin, 20,900 against 19,800 cycles": (spin(19_800), spin(20_900)),
        "21 `exp` calls against 20": (repeat(tiny, 20), repeat(tiny, 21)),
    }
    caught = [tally(name, *pair)["slower"] for name, pair in planted.items()]
    own = [tally(f"{name}, against itself", call, call) for name, call in work.items()]
    alarms = max(seen["faster"] + seen["slower"] for seen in own)
    text = f"at most {alarms} false alarms in 200 (2); 5% caught at least {min(caught)} times (190)"
    return target(text, alarms <= 2 and min(caught) >= 190)


def main(fxbench: Any, arguments: Iterable[str]) -> int:
    # Wall times come first, before any profiler has attached.
    parts = {part.__name__: part for part in (wall, speed, accuracy, counts, verdicts)}
    chosen = set(arguments) or set(parts)
    if not chosen <= set(parts):
        print(f"usage: fxbench-bench-timers [{'] ['.join(parts)}]", file=sys.stderr)
        return 2
    if torch.cuda.is_available():
        print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    elif chosen != {"wall"}:
        print("there is no GPU, and only the part `wall` runs without one", file=sys.stderr)
        return 2
    results = [part(fxbench) for name, part in parts.items() if name in chosen]
    return 0 if all(results) else 1


def from_python() -> SimpleNamespace:
    """What `main` needs, from the Python package in place of the C++ program."""
    fxbench = importlib.import_module("fxbench")

    def verdict(baseline: Call, candidate: Call, rtol: float) -> str:
        return str(fxbench.compare(baseline, candidate, timer="cupti", rtol=rtol).verdict)

    timers = ("cupti", "event", "profiler")
    tools = {timer: partial(fxbench.measure, timer=timer) for timer in timers}
    return SimpleNamespace(verdict=verdict, **tools)


if __name__ == "__main__":
    sys.exit(main(from_python(), ["speed", "accuracy", "verdicts"]))
