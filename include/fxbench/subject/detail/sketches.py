R"""(sketches: a quick look at all of a side's calls, to choose the one that is worth judging."""

import json
import math
from typing import Any

from ...capture.detail.calls import is_plain
from .observer import Observer


def sketch_of(tensor: Any) -> list[float]:
    if tensor is None or not is_plain(tensor) or tensor.is_complex():
        return []
    flat = tensor.detach().flatten()
    return list(flat[:: len(flat) // 32 | 1].double().nan_to_num(0, 0, 0).tolist())


def gap_between(own: list[float], other: list[float]) -> float:
    """As a share of their size."""
    if len(own) != len(other):
        return 1
    return math.dist(own, other) / (math.hypot(*own, *other) or 1)


def sketch_calls(observer: Observer, backward: bool) -> list[list[list[float]]]:
    """A few elements of the tensors that each call but the last gives."""
    observer.side.restore()
    found = []
    for i in range(len(observer.side.calls) - 1):
        observer.skip_over(i, i + 1, backward)
        found.append(list(map(sketch_of, (*observer.outputs, *observer.gradients)[:32])))
    observer.outputs, observer.gradients = [], []
    return found


def least_alike(observer: Observer, others: str, backward: bool) -> int | str:
    """The call whose sketch is farthest from another side's. Empty if all are near."""
    pairs = zip(sketch_calls(observer, backward), json.loads(others), strict=True)
    gaps = [max(map(gap_between, own, other), default=0) for own, other in pairs]
    return gaps.index(max(gaps)) if max(gaps) > 1e-4 else ""


""")"""
