R"""(event: CudaEventTimer's method, for scripts."""

from collections.abc import Callable

import torch

from .common import collect_samples, make_settle, require_gpu, wait_for


def event_time(
    call: Callable[[], object],
    prepare: Callable[[], object] | None,
    device: torch.device,
    cold: bool,
) -> list[float]:
    """Seconds between two events around one call."""
    require_gpu(device)
    settle = make_settle(prepare, device, cold)
    start, end = (torch.Event(device, enable_timing=True) for _ in range(2))
    # The GPU spins for 100 µs first, so that a short call is already queued at the first event.
    head_start = torch.cuda.get_device_properties(device).clock_rate // 10
    spin: Callable[[int], None] = torch.cuda._sleep

    def sample() -> float:
        settle()
        spin(head_start)
        start.record(stream)
        call()
        end.record(stream)
        wait_for(device)
        return start.elapsed_time(end) / 1e3

    with torch.cuda.device(device):
        stream = torch.accelerator.current_stream(device)
        sample()
        return collect_samples(lambda count: [sample() for _ in range(count)])


""")"""
