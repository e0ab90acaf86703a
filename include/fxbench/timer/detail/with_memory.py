R"""(with_memory: WithMemory's method, for scripts."""

import itertools
from collections.abc import Callable
from typing import Any

import torch

from .common import wait_for


def peak_bytes(
    call: Callable[[], object], prepare: Callable[[], object] | None, device: torch.device
) -> int:
    """The most memory allocated during one call, above the level at its start."""
    if device.type == "cuda":
        if prepare is not None:
            prepare()
        before = torch.cuda.memory_allocated(device)
        torch.cuda.reset_peak_memory_stats(device)
        call()
        wait_for(device)
        return torch.cuda.max_memory_allocated(device) - before
    profiler: Any = torch.autograd.profiler.profile
    with profiler(profile_memory=True, use_kineto=True) as recorded:
        if prepare is not None:
            prepare()
        with torch.profiler.record_function("measured call"):
            call()
    events = sorted(recorded.kineto_results.events(), key=lambda event: event.start_ns())
    during = itertools.dropwhile(lambda event: event.name() != "measured call", events)
    changes: list[int] = [event.nbytes() for event in during if event.name() == "[memory]"]
    return max(itertools.accumulate(changes, initial=0))


def with_memory(
    seconds: float | list[float],
    call: Callable[[], object],
    prepare: Callable[[], object] | None,
    device: torch.device,
) -> float | list[float]:
    """Prints the peak memory, and passes on the time that another timer took."""
    print(f"peak memory: {peak_bytes(call, prepare, device)} bytes")
    return seconds


""")"""
