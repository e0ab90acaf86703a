R"""(run: what a script does when it is run."""

import atexit
import faulthandler
import statistics
from time import sleep
from typing import Any

import torch

from ...python.detail.remarks import remarks
from ...subject.detail.ambient import user_settings
from ...subject.detail.values import missing_values


def format_time(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("us", 1e6)
    return f"{seconds * scale:.3f} {unit}"


def watch_for_faults(timeout: float) -> None:
    """Shows where a crash happens, and ends a run that takes longer than `timeout`, if set."""
    faulthandler.enable()
    # Autograd's GPU thread may still be letting go of the last backward pass. If Python ends
    # meanwhile, PyTorch aborts.
    atexit.register(lambda: sleep(0.2 * torch.cuda.is_initialized()))
    if timeout:
        faulthandler.dump_traceback_later(timeout, exit=True)


def run_passes(
    phases: dict[str, Any], device: torch.device, time: Any, recorded: dict[str, float]
) -> None:
    """Runs each pass once, and then times it unless `time` is None."""
    how = ", on drawn values" if missing_values else ""
    for note in remarks.notes + user_settings.notes():
        print(f"note: {note}")
    for phase, (call, prepare) in phases.items():
        if prepare is not None:
            prepare()
        call()
        if device.type == "cuda":
            torch.cuda.synchronize(device)
        if time is None:
            print(f"{phase}: ran{how}")
    for phase, (call, prepare) in phases.items() if time is not None else ():
        samples = time(call, prepare, device)
        median = statistics.median(samples if isinstance(samples, list) else [samples])
        before = format_time(recorded[phase]) if phase in recorded else "nothing"
        print(f"{phase}: {format_time(median)} (recorded: {before}){how}")


""")"""
