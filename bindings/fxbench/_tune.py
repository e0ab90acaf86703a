"""Runs `fxbench tune`, and applies what it finds."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

import torch

from . import _engine
from ._report import Report
from ._run import Interrupted, Target, flags_for, live_or_named, run_in_folder

if TYPE_CHECKING:
    from typing_extensions import Unpack


class TuneOptions(TypedDict, total=False):
    """The command's flags. A time is a number of seconds, or a text such as "10m"."""

    for_: float | str
    lossy: bool
    only: Sequence[str]
    exhaustive: bool
    timer: str
    rtol: float
    atol: float | str
    check_rtol: float
    check_atol: float
    budget: float | str
    timeout: float | str
    jobs: int
    device: str
    grad: bool
    overwrite: bool


@dataclass(frozen=True)
class Tuning:
    """The fastest way that a report of `tune` found. It prints as the command does."""

    report: Report

    def __post_init__(self) -> None:
        if not self.report.rows("tunings"):
            raise ValueError("this report is not one of `fxbench tune`")

    @property
    def row(self) -> dict[str, Any]:
        """Its entry of `tunings` in `report.json`, with all trials."""
        return self.report.rows("tunings")[0]

    @property
    def code(self) -> str:
        """The lines to paste. Empty if nothing helps."""
        return str(self.row["code"])

    @property
    def verified(self) -> bool:
        """Whether new processes confirmed the gain."""
        return bool(self.row["verified"])

    @property
    def ratio(self) -> float | None:
        """The winner's time over that of plain `torch.compile`."""
        ratio: float | None = self.row["ratio"]
        return ratio

    def apply(self, model: Any) -> Any:
        """Runs `code`, and gives what to call. If nothing helps, that is plain `torch.compile`.

        As when they are pasted, the lines may change `model` and this process's settings.
        """
        lines = self.code or self.row["plain_code"]
        if not lines and not self.row["as_written"]:
            raise ValueError("the search stopped before any way to compile had passed the check")
        scope = {"torch": torch, "model": model}
        exec(compile(lines, "<lines to paste>", "exec"), scope)
        return scope["model"]

    def __str__(self) -> str:
        return _engine.tuning_text(self.report._saved)

    def _repr_html_(self) -> str:
        return self.report._repr_html_()


def tune(
    target: Target,
    /,
    *args: Any,
    kwargs: Mapping[str, Any] | None = None,
    calls: Sequence[Any] | None = None,
    switches: Mapping[str, str] | None = None,
    output: str | os.PathLike[str] | None = None,
    quiet: bool = False,
    **options: Unpack[TuneOptions],
) -> Tuning:
    """Searches torch.compile's settings for the fastest that are still right.

    The target is as for `report`, and is neither called nor changed here. `switches` are your own,
    each as lines of Python by name. `for_` is the command's `--for`.

    Raises `ValueError` or `TypeError` for bad input. Ctrl-C raises `Interrupted`, and
    `Tuning(error.report)` is then the best so far.
    """
    if args and not callable(target):
        raise TypeError("a target that is given by name takes no arguments")
    live = live_or_named("tune", target, args, kwargs, calls, None)
    flags = flags_for("tune", options, TuneOptions)
    flags += [f"--try={name}:{lines}" for name, lines in (switches or {}).items()]
    try:
        return Tuning(run_in_folder("tune", output, live, [target], None, flags, quiet, False))
    except Interrupted as stopped:
        if stopped.report and not quiet:
            print(Tuning(stopped.report), file=sys.stderr)
        raise
