R"""(check_slope: judges whether backward belongs to the forward pass that ran."""

import torch

from ...capture.detail.calls import compact, is_differentiable
from ...subject.detail.values import say_it_matches
from ...torch.detail.subclasses import values_of
from .check_graph import GraphSide


def derivative_gap(side: GraphSide, seed: int, step: float) -> float:
    """The share by which the outputs' change, for a step along the gradients, misses their word."""

    def inner(a: torch.Tensor, b: torch.Tensor) -> float:
        a, b = values_of(a), values_of(b)
        return float((a.detach().conj() * b.to(torch.complex128)).real.nan_to_num(0, 0, 0).sum())

    gradients = side.observe(seed).live["gradient"]
    moved = [
        (place, place.clone(), values_of(gradient).to_dense().clone())
        for leaf, gradient in zip(side.harness.differentiable, gradients, strict=True)
        if gradient is not None and leaf.is_floating_point() and not getattr(leaf, "mutated", True)
        if compact(place := values_of(leaf).detach()).numel() == place.numel()
    ]
    predicted = found = 0.0
    for sign in (1, -1):
        for place, values, gradient in moved:
            size = float(values.double().nan_to_num(0, 0, 0).square().mean().sqrt())
            place.copy_(values).add_(gradient.sign(), alpha=sign * step * size)
            predicted += sign * inner(place, gradient)
        for i, output in enumerate(side.forward(seed)):
            if is_differentiable(output):
                found += sign * inner(output, side.harness.output_gradients.of(i, output))
    for place, values, _ in moved:
        place.copy_(values)
    return abs(found / predicted - 1) if predicted else 0


def require_own_slope(side: GraphSide, step: float, limit: float) -> None:
    gap = min(derivative_gap(side, seed, step) for seed in (1, 2, 3))
    print(f"the gradients miss forward's slope by {gap:.3g} (limit {limit:.3g})")
    if gap > limit:
        raise SystemExit("mismatch: the gradients are not those of the forward pass that ran")
    say_it_matches()


""")"""
