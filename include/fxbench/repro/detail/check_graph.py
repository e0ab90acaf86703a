R"""(check_graph: makes the calls of a graph that fxbench's check made."""

from typing import Any

import torch

from ...capture.detail.calls import flat_outputs, is_differentiable
from ...python.detail.remarks import remarks
from ...subject.detail.ambient import user_settings
from ...subject.detail.harness import Harness
from .check import Observed


class GraphSide:
    """A graph under one compiler, with inputs of its own."""

    def __init__(self, harness: Harness, compiled: Any, backward: bool) -> None:
        self.harness, self.compiled, self.backward = harness, compiled, backward
        self.own_backward = remarks.backward
        for note in user_settings.notes():
            print(f"note: {note}")
        remarks.compiles = True  # Eager comes first, and says otherwise.
        if backward:
            self.forward(0)  # Backward's first run follows forward's second.

    def forward(self, seed: int) -> list[torch.Tensor]:
        self.harness.restore()
        torch.manual_seed(seed)
        return flat_outputs(self.compiled(*self.harness.inputs))

    def observe(self, seed: int) -> Observed:
        outputs, gradients = self.forward(seed), []
        if self.backward and any(map(is_differentiable, outputs)):
            remarks.backward = self.own_backward
            gradients = self.harness.backward(outputs)
        return Observed(outputs, self.harness.tensors, gradients)

    def run_each_pass(self) -> None:
        if not self.backward:
            self.forward(0)
        if self.backward or self.harness.differentiable:
            self.observe(0)


""")"""
