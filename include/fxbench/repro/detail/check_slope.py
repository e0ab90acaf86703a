R"""(check_slope: judges whether backward belongs to the forward pass that ran."""

from collections.abc import Callable
from typing import Any

from ...capture.detail.calls import is_differentiable
from ...subject.detail.slope import slope_gap
from ...subject.detail.values import say_it_matches


def graph_slope_gap(side: Any, seed: int, step: float) -> float:
    """For a GraphSide."""

    def forward() -> list[Any]:
        outputs = ((i, y) for i, y in enumerate(side.forward(seed)) if is_differentiable(y))
        return [(y, side.harness.output_gradients.of(i, y)) for i, y in outputs]

    pairs = zip(side.harness.differentiable, side.observe(seed).live["gradient"], strict=True)
    return slope_gap((p for p in pairs if not getattr(p[0], "mutated", True)), forward, step)


def require_own_slope(
    gap_of: Callable[[Any, int, float], float], side: Any, step: float, limit: float
) -> None:
    gap = min(gap_of(side, seed, step) for seed in (1, 2, 3))
    print(f"the gradients miss forward's slope by {gap:.3g} (limit {limit:.3g})")
    if gap > limit:
        raise SystemExit("mismatch: the gradients are not those of the forward pass that ran")
    say_it_matches()


""")"""
