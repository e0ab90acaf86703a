R"""(harness: runs a compiled graph's passes as fxbench does."""

from collections.abc import Callable
from typing import Any

import torch

from ...capture.detail.calls import compact, flat_outputs, is_differentiable
from ...python.detail.remarks import remarks
from ...torch.detail.subclasses import is_wrapper, wrapper_gradient
from .arguments import call_arguments


class OutputGradients:
    """Random, and the same for every spec. Each has its output's layout, so no copy is needed."""

    def __init__(self) -> None:
        self.drawn: dict[int, torch.Tensor] = {}

    def of(self, index: int, output: torch.Tensor) -> torch.Tensor:
        known = self.drawn.get(index)
        if is_wrapper(output):
            self.drawn[index] = wrapper_gradient(output, known, index)
            return self.drawn[index]
        if known is None or is_wrapper(known) or known.shape != output.shape:
            dtype = torch.complex64 if output.is_complex() else torch.float32
            drawn = output.new_empty(output.shape, dtype=dtype)
            drawn.normal_(generator=torch.Generator(output.device).manual_seed(index))
            known = self.drawn[index] = output.detach().clone().copy_(drawn)
        return known if known.dtype == output.dtype else known.to(output.dtype)


class Harness:
    """Puts back the inputs that a call overwrites, and runs backward with nothing accumulating."""

    def __init__(self, inputs: list[Any]) -> None:
        self.inputs = call_arguments(inputs)
        self.tensors = self.inputs.tensors
        self.backups: list[tuple[torch.Tensor, torch.Tensor]] = []
        self.differentiable: list[torch.Tensor] = []
        self.output_gradients = OutputGradients()
        for tensor, holder in zip(self.tensors, self.inputs.holders, strict=True):
            target = tensor
            if getattr(tensor, "mutated", False) and tensor.is_leaf:
                place = compact(tensor.detach())
                self.backups.append((place, place.clone()))
            elif getattr(tensor, "mutated", False):
                # Writing to it extends its history, so each call starts anew from a leaf.
                root = tensor if tensor._base is None else tensor._base
                if any(place is root for place, _ in self.backups):
                    continue
                target = root.detach().clone().requires_grad_()
                self.backups.append((root, target))
            if target.requires_grad:
                self.differentiable.append(holder if is_wrapper(holder) else target)

    def restore(self) -> None:
        for place, values in self.backups:
            with torch.enable_grad():
                (place.detach_() if values.requires_grad else place).copy_(values)

    def backward(self, outputs: list[torch.Tensor]) -> Any:
        if remarks.backward is not None:
            return remarks.backward(outputs)
        roots = {i: output for i, output in enumerate(outputs) if is_differentiable(output)}
        gradients = [self.output_gradients.of(i, output) for i, output in roots.items()]
        return torch.autograd.grad(
            list(roots.values()), self.differentiable, gradients, allow_unused=True
        )

    def phases(
        self, compiled: Any
    ) -> dict[str, tuple[Callable[[], Any], Callable[[], Any] | None]]:
        """Runs each pass once, and gives its timed call and the untimed step before that."""
        outputs: list[torch.Tensor] = []

        def fresh_forward() -> None:
            outputs.clear()
            self.restore()
            outputs.extend(flat_outputs(compiled(*self.inputs)))

        phases: dict[str, tuple[Callable[[], Any], Callable[[], Any] | None]] = {
            "forward": (lambda: compiled(*self.inputs), self.restore if self.backups else None)
        }
        fresh_forward()
        if (
            any(map(is_differentiable, outputs))
            and self.differentiable
            and not remarks.no_backward
        ):
            phases["backward"] = (lambda: self.backward(outputs), fresh_forward)
        outputs.clear()
        return phases


""")"""
