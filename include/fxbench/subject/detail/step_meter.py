R"""(step_meter: what one step of a script takes, and what it is fed."""

import atexit
import contextlib
import hashlib
import itertools
import os
import tempfile
import time
from typing import Any

import torch

from ...capture.detail.reach import tensors_in
from ...torch.detail.internals import Private
from ...torch.detail.machine import finish_gpu
from .checksum import checksum_of
from .step_state import is_dense


def digest_of(value: Any) -> str:
    tensors = filter(is_dense, tensors_in({"": value}).values())
    sums = (checksum_of(tensor.detach().contiguous()) for tensor in tensors)
    return hashlib.sha256(" ".join(sums).encode()).hexdigest()[:16]


class QuietProfile:
    """Of the host's memory. Meanwhile standard error is held back, to drop the profiler's lines."""

    def __init__(self) -> None:
        with tempfile.TemporaryFile() as file:
            self.held, self.usual = os.dup(file.fileno()), os.dup(2)
        os.dup2(self.held, 2)
        atexit.register(self.pass_on)
        profiler: Any = torch.autograd.profiler.profile
        self.profile = profiler(profile_memory=True, use_kineto=True).__enter__()

    def pass_on(self) -> None:
        atexit.unregister(self.pass_on)
        os.dup2(self.usual, 2)
        with open(self.held, "rb") as held, open(self.usual, "wb") as usual:
            held.seek(0)
            own = b"CPUAllocator.cpp", b"DeviceProperties.cpp", b"ActivityProfiler"
            usual.writelines(line for line in held if not any(mark in line for mark in own))

    def peak(self) -> int | None:
        with contextlib.ExitStack() as stack:
            stack.callback(self.pass_on)
            stack.enter_context(contextlib.suppress(RuntimeError))  # The script's own may end it.
            self.profile.__exit__(None, None, None)
            events = sorted(self.profile.kineto_results.events(), key=lambda one: one.start_ns())
            changes = (event.nbytes() for event in events if event.name() == "[memory]")
            return int(max(itertools.accumulate(changes, initial=0)))
        return None


def seconds_without_a_core() -> float:
    """Of this thread. Zero if Linux does not say."""
    with contextlib.suppress(OSError), open("/proc/thread-self/schedstat", "rb", 0) as file:
        return int(file.read().split()[1]) / 1e9
    return 0


class StepClock:
    """It starts when it is made."""

    def __init__(self) -> None:
        self.waited: float | None = None
        self.frames = Private.counters["frames"]["total"]
        self.starved = seconds_without_a_core()
        self.start = time.perf_counter()

    def add_wait(self, seconds: float) -> None:
        self.waited = (self.waited or 0) + seconds

    def stop(self) -> dict[str, Any]:
        """A StepTime."""
        finish_gpu()
        return {
            "seconds": time.perf_counter() - self.start,
            "waited": self.waited,
            "starved": seconds_without_a_core() - self.starved,
            "compiled": Private.counters["frames"]["total"] != self.frames,
        }


class StepMeter:
    """It begins when it is made. With `profiles`, the host's peak is found, at the time's cost."""

    def __init__(self, profiles: bool = False) -> None:
        self.batches: list[Any] = []
        self.losses: list[tuple[Any, Any]] = []  # Each with its scale.
        self.loss: Any = None  # Their sum, once it has finished.
        self.inputs: Any = None  # Of the first compiled call.
        self.profile: QuietProfile | None = None
        self.held: int | None = None
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
            torch.cuda.reset_peak_memory_stats()
            self.held = torch.cuda.memory_allocated()
        elif profiles and not Private.is_profiling:
            self.profile = QuietProfile()
        self.clock = StepClock()

    def add_wait(self, seconds: float, batch: Any) -> None:
        self.clock.add_wait(seconds)
        self.batches.append(batch)

    def peak(self) -> int | None:
        """Above what was allocated when it began."""
        if self.profile:
            return self.profile.peak()
        return None if self.held is None else torch.cuda.max_memory_allocated() - self.held

    def finish(self) -> dict[str, Any]:
        """A part of a StepRecord."""
        record = {"time": self.clock.stop(), "peak": self.peak()}
        # With another scale, a scaler has skipped that update.
        kept = [loss / scale for loss, scale in self.losses if scale == self.losses[-1][1]]
        self.loss = sum(kept[1:], kept[0]).reshape(()) if kept else None
        finite = self.loss is not None and is_dense(self.loss) and self.loss.isfinite()
        inputs = (t for t in tensors_in({"": self.inputs}).values() if is_dense(t))
        firsts = (t.detach().flatten()[:16].real.double() for t in inputs if not t.requires_grad)
        return record | {
            "threads": torch.get_num_threads(),
            "slowed": self.profile is not None,
            "loss": self.loss.item() if finite else None,
            "batch": digest_of(self.batches),
            "inputs": [x for own in firsts for x in own.nan_to_num(0, 0, 0).tolist()][:256],
        }


""")"""
