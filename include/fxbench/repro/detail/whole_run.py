R"""(whole_run: readies a real callable for running or timing."""

import contextlib
from typing import Any

import torch

from ...capture.detail.live_tensors import overwrite
from ...subject.detail.side import Side, WholeRun


def learn_from_eager(whole: WholeRun) -> None:
    """Finds out which tensors the calls write to, and which calls have a backward pass."""
    side = Side(whole, lambda function: function)
    before = [tensor.detach().to("cpu", copy=True) for tensor in side.inputs]
    with side.ambient():
        for i in range(len(side.calls)):
            with contextlib.suppress(Exception):
                side.forward(i)
            try:
                side.backward(i, side.outputs)
            except Exception:
                whole.roots[i] = []
    written = [i for i, old in enumerate(before) if not torch.equal(side.inputs[i].cpu(), old)]
    for i in written:
        overwrite(side.inputs[i], before[i])
    whole.start_from(side, written)


def settled_side(whole: WholeRun, compiler: Any, rival: str) -> Side:
    """It has made its calls until Dynamo stopped compiling."""
    learn_from_eager(whole)
    side = Side(whole, compiler, rival)
    with side.ambient():
        for _ in range(16):
            if not side.compiles_in(side.run_both) and not side.compiles_in(side.run_both):
                break
    return side


""")"""
