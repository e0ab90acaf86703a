R"""(wall: WallTimer's method, for scripts."""

import math
import time
from collections.abc import Callable

import torch

from .common import collect_samples, make_settle, wait_for


def wall_time(
    call: Callable[[], object],
    prepare: Callable[[], object] | None,
    device: torch.device,
    cold: bool,
) -> list[float]:
    """Seconds for one call, with the GPU's work finished. Short calls are timed in blocks."""
    settle = make_settle(prepare, device, cold)
    target = 2e-3 if device.type == "cuda" else 2e-4
    block = 1

    def sample() -> float:
        nonlocal block
        while True:
            settle()
            start = time.perf_counter()
            for _ in range(block):
                call()
            wait_for(device)
            elapsed = time.perf_counter() - start
            if prepare is not None or cold or elapsed >= target / 2:
                return elapsed / block
            block = math.ceil(block * target / max(elapsed, target / 100))

    settle()
    call()
    return collect_samples(lambda count: [sample() for _ in range(count)])


""")"""
