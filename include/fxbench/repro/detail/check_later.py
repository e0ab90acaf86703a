R"""(check_later: makes the calls that fxbench's check made after timing."""

import time
from typing import Any

import torch

from ...capture.detail.calls import compact
from ...subject.detail.harness import Harness
from ...subject.detail.other_values import OtherGradients, write_other_values
from ...torch.detail.subclasses import values_of
from .check_graph import GraphSide


def warm_up(side: GraphSide) -> None:
    """Stands for the timing, in which a compiler may change its ways."""
    calls, start = 0, time.monotonic()
    while calls < 8 or (calls < 50_000 and time.monotonic() - start < 1):
        side.harness.restore()
        side.observe(0) if side.backward else side.compiled(*side.harness.inputs)
        calls += 1
    side.harness.restore()


def use_other_values(side: GraphSide, rotates: bool) -> None:
    """Weights that are not being trained stay, since a compiler may fold them into its code."""
    tensors: list[Any] = side.harness.tensors
    trained = [t.mutated or (t.requires_grad and torch.is_grad_enabled()) for t in tensors]
    freedoms = [
        "argument" if tensor.role == "argument" else "weight" if changes else "none"
        for tensor, changes in zip(tensors, trained, strict=True)
    ]
    write_other_values(tensors, freedoms, rotates)
    side.harness = Harness(side.harness.inputs)
    side.harness.output_gradients = OtherGradients()
    if own := side.own_backward:  # It keeps its first gradients, and backward is linear in them.
        side.own_backward = lambda outputs: [g if g is None else -g for g in own(outputs)]


def use_other_tensors(side: GraphSide, fresh: Any, rotates: bool) -> None:
    """The other values go into `fresh`, and the tensors that it replaces keep their first ones."""
    pairs = zip(side.harness.tensors, fresh.tensors, strict=True)
    moved = [(compact(a.detach()), compact(b.detach())) for a, b in pairs if a is not b]
    first = [old.clone() for old, _ in moved]
    use_other_values(side, rotates)
    for old, new in moved:
        new.copy_(old)
    for (old, _), values in zip(moved, first, strict=True):
        old.copy_(values)
    with torch.inference_mode(False):
        side.harness = Harness(fresh)
    side.harness.output_gradients = OtherGradients()


def require_lasting_outputs(side: GraphSide, index: int, rotates: bool) -> None:
    held = values_of(side.forward(0)[index]).detach()
    copy = held.clone()
    side.harness.restore()
    use_other_values(side, rotates)
    side.forward(0)
    if not bool(((held == copy) | ((held != held) & (copy != copy))).all()):
        raise SystemExit(f"mismatch: output {index} is overwritten by the next call")


""")"""
