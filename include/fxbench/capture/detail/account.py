R"""(account: accounts for the difference between a real call and its graphs."""

import collections
import functools
import os
import time
from collections.abc import Callable
from typing import Any

import torch

from ...python.detail.places import NO_SOURCE
from ...torch.detail.internals import Private
from ...torch.detail.machine import finish_gpu

GRAPH_RANGE = "fxbench graph"
# Operators that allocate or read a size, and do no work on values.
BOOKKEEPING = ("aten::empty", "aten::new_empty", "aten::result_type", "aten::sym_", "aten::is_")


def finished_time() -> float:
    """The time once the GPU has caught up."""
    finish_gpu()
    return time.perf_counter()


class GraphClock:
    """Stands around each graph's call. It does nothing unless it is timing or marking."""

    def __init__(self) -> None:
        self.inside: float | None = None
        self.marking = False

    def call(self, graph: Callable[..., Any], *args: Any) -> Any:
        if self.marking:
            with torch.profiler.record_function(GRAPH_RANGE):
                return graph(*args)
        if self.inside is None:
            return graph(*args)
        start = finished_time()
        outputs = graph(*args)
        self.inside += finished_time() - start
        return outputs


@functools.cache
def does_work(name: str) -> bool:
    if not name.startswith("aten::") or name.startswith(BOOKKEEPING):
        return False
    schemas: Any = Private.schemas_of(name)
    results = [result.alias_info for schema in schemas for result in schema.returns]
    return not any(alias is not None and not alias.is_write for alias in results)


class Accountant:
    """Each of `eager` and `traced` makes all of the calls once, after `reset`."""

    def __init__(
        self,
        eager: Callable[[], Any],
        traced: Callable[[], Any],
        reset: Callable[[], Any],
        clock: GraphClock,
    ) -> None:
        self.eager, self.traced, self.reset, self.clock = eager, traced, reset, clock

    def seconds(self, calls: Callable[[], Any]) -> float:
        self.reset()
        start = finished_time()
        calls()
        return finished_time() - start

    def covered(self) -> float:
        """The share of the time that is inside graphs. What Dynamo itself adds is left out."""
        rounds: list[tuple[float, float, float]] = []
        deadline = time.perf_counter() + 1
        while len(rounds) < 5 and (not rounds or time.perf_counter() < deadline):
            eager = self.seconds(self.eager)
            self.clock.inside = 0.0
            rounds.append((eager, self.seconds(self.traced), self.clock.inside))
            self.clock.inside = None
        eager, traced, inside = map(min, zip(*rounds, strict=True))
        return float(min(1.0, inside / min(eager, traced)))

    def profile(self, calls: Callable[[], Any]) -> list[Any]:
        self.reset()
        os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # It calls a machine with no GPU an error.
        profiler: Any = torch.autograd.profiler.profile
        self.clock.marking = True
        with (
            profiler(use_kineto=True, record_shapes=True) as recorded,
            torch.profiler.record_function("all calls"),
        ):
            calls()
        self.clock.marking = False
        events = recorded.kineto_results.events()
        return sorted(events, key=lambda event: (event.start_ns(), -event.duration_ns()))

    def account(self) -> dict[str, Any]:
        """The keys `covered`, `outside` and `events`."""
        covered = self.covered()
        eager, traced = self.profile(self.eager), self.profile(self.traced)
        outside = [
            {"name": name, "share": share * (1 - covered)}
            for name, share in time_outside(traced).most_common(3)
            if share * (1 - covered) >= 0.02
        ]
        return {"covered": covered, "outside": outside, "events": other_path(eager, traced)}


def time_outside(events: list[Any]) -> Any:
    """Each outermost operator's share of the host's time outside graphs. Python has the rest."""
    times: Any = collections.Counter()
    reached = 0
    for event in events:
        name = event.name()
        if event.start_ns() >= reached and (name == GRAPH_RANGE or "::" in name):
            times[name] += event.duration_ns()
            reached = event.start_ns() + event.duration_ns()
    whole = max(event.duration_ns() for event in events) - times.pop(GRAPH_RANGE, 0)
    times["Python"] = whole - times.total()
    return collections.Counter({name: ns / max(whole, 1) for name, ns in times.items()})


def other_path(eager: list[Any], traced: list[Any]) -> list[dict[str, Any]]:
    """An event if the two ran other operators. Those on single numbers do not count."""

    def counts(events: list[Any]) -> collections.Counter[str]:
        found, ends = collections.Counter[str](), dict[Any, int]()
        for event in events:
            key = event.name(), event.start_thread_id()
            # Under a dispatch mode, an operator shows once more inside itself.
            if does_work(key[0]) and any(event.shapes()) and event.start_ns() >= ends.get(key, 0):
                ends[key] = event.start_ns() + event.duration_ns()
                found[key[0].removeprefix("aten::")] += 1
        return found

    def listed(names: collections.Counter[str]) -> str:
        # Products and attention come first, since they cost the most.
        heavy = ("attention", "mm", "conv")
        ranked = sorted(names.most_common(), key=lambda pair: not any(w in pair[0] for w in heavy))
        return ", ".join(f"{n} {name}" for name, n in ranked[:4]) + ", ..." * (len(names) > 4)

    real, seen = counts(eager), counts(traced)
    sides = {"only when traced": seen - real, "only in the real eager call": real - seen}
    parts = [f"{side}: {listed(names)}" for side, names in sides.items() if names]
    reason = "the program runs other operators while it is traced (" + "; ".join(parts) + ")"
    event = {"kind": "other_path", "reason": reason, "source": NO_SOURCE, "function": ""}
    return [event | {"count": 1}] if parts else []


""")"""
