R"""(pasted: runs the lines that the user is told to paste, as their own script would."""

from typing import Any

import torch

from ...python.detail.remarks import Skip


def run_pasted(lines: str, alone: bool, **names: Any) -> dict[str, Any]:
    """What they set stays set, so the side must be `alone` in its process."""
    if not alone:
        raise Skip("it has no process of its own, so its settings would reach the other sides")
    scope = {"torch": torch, **names}
    exec(compile(lines, "<lines to paste>", "exec"), scope)
    return scope


def compile_as_pasted(lines: str, alone: bool, model: Any) -> Any:
    vars(torch.compile)["sites"].literal = True
    return run_pasted(lines, alone, model=model)["model"]


def left_as_written(function: Any) -> Any:
    return vars(torch.compile)["sites"].compile_uncounted(function)


""")"""
