"""Assertions for a test suite, about the real callable under a real torch.compile."""

from __future__ import annotations

import math
import os
from typing import Any

from . import _engine
from ._live import Backend, name_of
from ._run import Target, report

_OWN_OPTIONS = ("specs", "timers", "rtol", "atol", "whole", "fail_on", "rivals", "shard", "resume")
_FOR_GRAPHS = ("level", "sizes", "pytest", "save_inputs", "minimize", "explain")


def _require(
    target: Target,
    args: tuple[Any, ...],
    given: dict[str, Any],
    fixed: dict[str, Any],
    tolerance: float | None,
    allow_inconclusive: bool,
) -> None:
    __tracebackhide__ = True
    if taken := [name for name in given if name in _OWN_OPTIONS]:
        raise TypeError(f"an assertion has no option {taken[0]!r}")
    if args and not callable(target):
        raise TypeError("a target that is given by name takes no arguments")
    graphs = any(name in given for name in _FOR_GRAPHS)  # The claim is about the real callable.
    options: dict[str, Any] = {"quiet": True, "scripts": "all", "graphs": graphs, **fixed, **given}
    done = report(target, *args, **options)
    subject = name_of(target) if callable(target) else os.fspath(target)
    try:
        folder = done.folder
        outcome, message = _engine.assess(done._saved, os.fsencode(folder), subject, tolerance)
        if outcome == "skipped":
            raise _engine.Skipped(message)
        if outcome == "failed" or (outcome == "inconclusive" and not allow_inconclusive):
            if done._temporary:
                done._temporary.keep()
            raise AssertionError(f"{message}\n  report: {folder / 'report.html'}")
    finally:
        del done  # A traceback would hold it, and so its folder.


def _labelled(*specs: str | Backend) -> dict[str, Any]:
    """Two backends may have one name, as lambdas do."""
    names = [name_of(spec) if callable(spec) else spec for spec in specs]
    if len(set(names)) == len(names):
        return {"specs": specs}
    return {"specs": dict(zip(("baseline", "candidate"), specs, strict=True))}


def assert_matches_eager(
    target: Target,
    /,
    *args: Any,
    spec: str | Backend = "inductor",
    allow_inconclusive: bool = False,
    **options: Any,
) -> None:
    """Raises `AssertionError` unless outputs, gradients and writes under `spec` are eager's.

    A result that could be checked only partly fails too, unless `allow_inconclusive` is set. The
    target and the other options are those of `report`. Raises `Skipped` if the spec does not apply.
    """
    __tracebackhide__ = True
    if not options.pop("check", True):
        raise ValueError("there is nothing to assert with check=False")
    fixed = {"specs": [spec], "timers": ["wall"], "budget": "1ms"}
    _require(target, args, options, fixed, None, allow_inconclusive)


def assert_no_slower_than(
    target: Target,
    /,
    *args: Any,
    spec: str | Backend = "inductor",
    baseline: str | Backend = "eager",
    tolerance: float = 0.05,
    timer: str = "wall",
    allow_inconclusive: bool = False,
    **options: Any,
) -> None:
    """Raises `AssertionError` unless `spec` takes at most `1 + tolerance` times `baseline`'s time.

    The time is of both passes together. Wrong results fail too, unless `check=False`, and so does a
    call that is too close to tell, unless `allow_inconclusive` is set. The rest is as for
    `assert_matches_eager`.
    """
    __tracebackhide__ = True
    if not 0 <= tolerance < math.inf:
        raise ValueError("the tolerance must be a finite share, such as 0.05")
    fixed = {"timers": [timer], "rtol": tolerance / (1 + tolerance), "budget": "2s"}
    _require(
        target, args, options, fixed | _labelled(baseline, spec), tolerance, allow_inconclusive
    )
