R"""(turns: tells turns.hpp when a worker compiles, and when it is about to time something."""

import contextlib
import ctypes
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch._dynamo

from ...python.detail.remarks import Skip
from .internals import internal, place_of

COMPILING, RUNNING, TUNING_GPU, TUNING_HOST = 1, 2, 3, 4

# What each function does. A backend other than Inductor may use the GPU.
ACTIVITIES = {
    "torch._dynamo.convert_frame._compile": COMPILING,
    "torch._dynamo.output_graph.OutputGraph.call_user_compiler": RUNNING,
    "torch._inductor.compile_fx.compile_fx": COMPILING,
    "torch._inductor.compile_fx._compile_fx_inner": COMPILING,
    "torch._inductor.codecache.AotCodeCompiler.compile": COMPILING,
    # These tuners spend most of their time on compiling the next kernel, and others may go on then.
    "torch._inductor.select_algorithm.AlgorithmSelectorCache.do_autotuning": COMPILING,
    "torch._inductor.select_algorithm.TritonTemplateCaller.benchmark": COMPILING,
    "torch._inductor.runtime.coordinate_descent_tuner.CoordescTuner.call_func": COMPILING,
    "torch._inductor.runtime.triton_heuristics.CachingAutotuner.bench": TUNING_GPU,
    "torch._inductor.autotune_process.TuningProcessPool.benchmark": TUNING_GPU,
    "torch._inductor.runtime.benchmarking.Benchmarker.benchmark_cpu": TUNING_HOST,
}


class TurnHooks:
    """They stay for the life of the worker, and do nothing outside `taking_turns`."""

    def __init__(self, address: int) -> None:
        """`address` is that of the function that waits for an activity's turn."""
        self.wait_for = ctypes.CFUNCTYPE(None, ctypes.c_int)(address)
        self.worker, self.activities = os.getpid(), list[int]()
        for path, activity in ACTIVITIES.items():
            with contextlib.suppress(Skip):
                setattr(*place_of(path), self.doing(activity, internal(path)))
        event: Any = torch.cuda.Event
        make_event = event.__new__
        begin_tuning = torch._dynamo.disable(lambda: self.change_to(TUNING_GPU))

        def new_event(cls: Any, enable_timing: bool = False, *args: Any, **kwargs: Any) -> Any:
            """Inductor's tuners, Triton's and those of kernel libraries all time with these."""
            if enable_timing and self.activities:
                begin_tuning()
            return make_event(cls, enable_timing, *args, **kwargs)

        with contextlib.suppress(Skip):
            internal("torch._dynamo.eval_frame.skip_code")(new_event.__code__)
        event.__new__ = staticmethod(functools.wraps(make_event)(new_event))

    def change_to(self, activity: int) -> None:
        if self.activities and os.getpid() == self.worker:
            finish_gpu_work()
            self.wait_for(activity)

    def doing(self, activity: int, function: Callable[..., Any]) -> Any:
        @functools.wraps(function)
        def in_turn(*args: Any, **kwargs: Any) -> Any:
            self.change_to(activity)
            if activity > RUNNING or not self.activities:  # A tuner keeps its turn for more trials.
                return function(*args, **kwargs)
            self.activities.append(activity)
            try:
                return function(*args, **kwargs)
            finally:
                self.activities.pop()
                self.change_to(self.activities[-1])

        return in_turn

    @contextlib.contextmanager
    def taking_turns(self) -> Iterator[None]:
        self.activities = [RUNNING]
        try:
            yield
        finally:
            finish_gpu_work()
            self.activities = []


def finish_gpu_work() -> None:
    with contextlib.suppress(RuntimeError):  # The next call meets the same fault.
        # Without a context there is no work, and asking would make one.
        native: Any = torch._C
        started = torch.cuda.is_initialized()
        has_context = started and native._cuda_hasPrimaryContext(torch.cuda.current_device())
        if has_context and not torch.cuda.is_current_stream_capturing():
            torch.cuda.synchronize()


""")"""
