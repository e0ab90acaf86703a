R"""(slope: finds whether backward belongs to the forward pass that ran, as slope.hpp does."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

from ...capture.detail.calls import compact
from ...capture.detail.private_memory import make_private
from ...torch.detail.subclasses import values_of
from .other_values import pieces_of


def inner_product(a: torch.Tensor, b: torch.Tensor) -> float:
    pairs = zip(pieces_of(values_of(a).detach()), pieces_of(values_of(b).detach()), strict=True)
    return sum(float((x.double() * y.double()).nan_to_num(0, 0, 0).sum()) for x, y in pairs)


def slope_gap(
    gradients: Iterable[tuple[torch.Tensor, Any]],
    forward: Callable[[], Iterable[tuple[torch.Tensor, torch.Tensor]]],
    step: float,
) -> float:
    """The share by which the outputs' change, for a step along the gradients, misses their word.

    `gradients` has each input with its own. `forward` gives each output with what backward got.
    """
    moved = [
        (place, place.clone(), values_of(gradient).to_dense().clone())
        for leaf, gradient in gradients
        if gradient is not None and leaf.is_floating_point()
        if compact(place := values_of(leaf).detach()).numel() == place.numel() > 0
    ]
    predicted = found = 0.0
    try:
        for sign in (1, -1):
            for place, values, gradient in moved:
                make_private(place)
                size = (inner_product(values, values) / values.numel()) ** 0.5
                place.copy_(values).add_(gradient.sign(), alpha=sign * step * size)
                predicted += sign * inner_product(place, gradient)
            found += sign * sum(inner_product(*pair) for pair in forward())
    finally:
        for place, values, _ in moved:
            place.copy_(values)
    return abs(found / predicted - 1) if predicted else 0


""")"""
