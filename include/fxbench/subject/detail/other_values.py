R"""(other_values: writes other values into live inputs, as other_values.hpp does."""

import contextlib
import math

import torch

from ...capture.detail.calls import compact
from ...capture.detail.private_memory import make_private
from .harness import OutputGradients


def pieces_of(place: torch.Tensor) -> list[torch.Tensor]:
    """Views of its real numbers, each small enough to be worked on in float64."""
    real = torch.view_as_real(place) if place.is_complex() else place
    if real.numel() <= 1 << 23:
        return [real]
    dim = next(dim for dim, size in enumerate(real.shape) if size > 1)
    parts = real.split(max(1, (real.shape[dim] << 23) // real.numel()), dim)
    return [piece for part in parts for piece in pieces_of(part)]


def range_of(place: torch.Tensor) -> tuple[float, float, bool]:
    """The least and the greatest finite value, and whether any has a fraction."""
    with contextlib.suppress(RuntimeError):  # The type only holds bits.
        found = []
        for piece in pieces_of(place):
            odd = ~(wide := piece.double()).isfinite()
            ends = wide.masked_fill(odd, math.inf).min(), wide.masked_fill(odd, -math.inf).max()
            found.append(torch.stack([*ends, wide.masked_fill(odd, 0).frac().any().double()]))
        low, high, fractions = torch.stack(found).T.tolist()
        return min(low), max(high), any(fractions)
    return math.inf, -math.inf, False


def rotate(place: torch.Tensor) -> bool:
    """Moves the rows on by one, unless that would unsort a sorted list."""
    if place.numel() < 2:
        return False
    if max(place.shape) == place.numel() and not place.is_complex():
        flat = place.flatten().double()
        if (flat[1:] >= flat[:-1]).all() or (flat[1:] <= flat[:-1]).all():
            return False
    dim = next(dim for dim, size in enumerate(place.shape) if size > 1)
    place.copy_(torch.cat(place.split([place.shape[dim] - 1, 1], dim)[::-1], dim))
    return True


def vary(place: torch.Tensor, rotates: bool, whole_too: bool, shifts: bool) -> bool:
    """Rotates, and takes real numbers a quarter of the way to zero, or positions back by one."""
    low, high, fractions = range_of(place)
    if fractions:
        rotated = rotates and rotate(place)
        goal = max(high / 8, 0) if rotated and shifts and low < 0 else 0
        pivot = min(max(goal, low), high) if low < high else 0
        for real in pieces_of(place):
            x = real.double() * 0.75
            real.copy_((x + pivot / 4).where(x != 0, x) if pivot else x)
        return True
    if not rotates or not whole_too or place.is_complex():
        return False
    if low < high and rotate(place):
        return True
    number = not place.is_floating_point() or place.dtype == torch.float64
    if (number and place.is_cpu and not place.dim()) or low < 2 or high - low + 1 != place.numel():
        return False
    place.copy_(place.long() - 1)
    return True


def vary_at_last(place: torch.Tensor, rotates: bool) -> bool:
    """For when no argument has changed. It alters sorted lists and constants too."""
    low, high, _ = range_of(place)
    if rotates and low != high:
        if rotate(place):
            return True
        if (flat := place.squeeze()).dim() != 1 or len(flat) < 3:
            return False
        flat[1:-1] = flat[:-2].clone()
        return True
    real = torch.view_as_real(place) if place.is_complex() else place
    if low != high or not real.is_floating_point():
        return False
    real.copy_(real.double() + (-low / 4 if low else 0.25))
    return True


def write_other_values(tensors: list[torch.Tensor], freedoms: list[str], rotates: bool) -> None:
    """An "argument" may get other indices and masks, and a "weight" only other real numbers."""
    free = [
        (compact(t.detach()), how == "argument")
        for t, how in zip(tensors, freedoms, strict=True)
        if how != "none" and t.layout == torch.strided and not t.is_quantized and t.numel()
    ]
    for place, _ in free:
        make_private(place)
    int32s = sum(argument and place.dtype == torch.int32 for place, argument in free)
    reals = sum(argument and (t.is_floating_point() or t.is_complex()) for t, argument in free)
    changed, left = False, []
    for place, argument in free:
        with torch.inference_mode(place.is_inference()):
            whole_too = argument and (int32s == 1 or place.dtype != torch.int32)
            varied = vary(place, rotates, whole_too, shifts=argument and reals > 1)
        if varied:
            changed = changed or argument
        elif argument:
            left.append(place)
    for place in left:
        with torch.inference_mode(place.is_inference()):
            changed = changed or vary_at_last(place, rotates)


class OtherGradients(OutputGradients):
    """Backward starts from the opposite gradients."""

    def of(self, index: int, output: torch.Tensor) -> torch.Tensor:
        return -super().of(index, output)


""")"""
