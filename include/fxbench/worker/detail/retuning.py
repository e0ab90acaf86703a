R"""(Keeps open Inductor's choice among the configs of a long kernel, to be made again later."""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch._inductor.runtime.triton_heuristics import CachingAutotuner

# The launchers that each tuner had to choose from.
open_choices: weakref.WeakKeyDictionary[Any, list[Any]] = weakref.WeakKeyDictionary()


@contextlib.contextmanager
def keeping_losers(tuner: Any) -> Iterator[None]:
    """PyTorch after 2.11 unloads them, yet they may be tried again, or be in a CUDA graph."""
    keep: dict[str, Any] = dict.fromkeys(
        ("_close_static_launcher", "_release_static_launchers_except"), lambda _: None
    )
    with mock.patch.multiple(tuner, create=True, **keep):
        yield


@contextlib.contextmanager
def choosing_for_now(long_ms: float) -> Iterator[None]:
    """An open choice stays out of the disk cache, where other processes would take it as made."""
    choose: Callable[..., None] = CachingAutotuner.autotune_to_one_config

    def choose_for_now(tuner: Any, *args: Any, **kwargs: Any) -> None:
        with keeping_losers(tuner):
            timings = tuner.benchmark_all_configs(*args, **kwargs)
        best = min(timings, key=timings.get)
        # A descent goes on from this choice, and compiles as it goes.
        if timings[best] < long_ms or tuner.inductor_meta.get("coordinate_descent_tuning"):
            with mock.patch.object(tuner, "benchmark_all_configs", lambda *_, **__: timings):
                choose(tuner, *args, **kwargs)
        else:
            open_choices[tuner], tuner.launchers = tuner.launchers, [best]

    with mock.patch.object(CachingAutotuner, "autotune_to_one_config", choose_for_now):
        yield


@contextlib.contextmanager
def choosing_for_good() -> Iterator[None]:
    """Kernels that are launched meanwhile tune again. The others' choices stay open."""
    choose: Callable[..., None] = CachingAutotuner.autotune_to_one_config
    so_far = {tuner: tuner.launchers for tuner in open_choices}

    def choose_for_good(tuner: Any, *args: Any, **kwargs: Any) -> None:
        if tuner in so_far and torch.cuda.is_current_stream_capturing():
            tuner.launchers = so_far[tuner]
        else:
            # To save memory, each trial of an in-place kernel would include a copy from the host.
            with keeping_losers(tuner), mock.patch.object(tuner, "optimize_mem", False):
                choose(tuner, *args, **kwargs)
            open_choices.pop(tuner, None)

    for tuner, launchers in open_choices.items():
        tuner.launchers = launchers
        tuner._cached_launcher = None  # PyTorch after 2.11 goes past `launchers` to this.
    try:
        with mock.patch.object(CachingAutotuner, "autotune_to_one_config", choose_for_good):
            yield
    finally:
        for tuner in open_choices:
            tuner.launchers = so_far[tuner]


""")"""
