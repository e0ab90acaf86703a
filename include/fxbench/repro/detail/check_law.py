R"""(check_law: judges whether random results follow eager's law, as fxbench's check did."""

import torch

from ...subject.detail.values import say_it_matches
from .check import Observe

SEEDS = 32
STATISTICS = ("share of NaNs", "mean", "RMS", "mean along eager's result", "share of zeros")


def statistics_of(tensor: torch.Tensor, first: torch.Tensor) -> torch.Tensor:
    """Of the first million elements. `first` is eager's result for seed 0."""
    given = tensor.flatten()[: 1 << 20].double()
    x = given.nan_to_num(0, 0, 0)
    along = first.flatten()[: 1 << 20].double() if tensor.shape == first.shape else x * 0
    along = along.nan_to_num(0, 0, 0)
    found = [given.isnan().double(), x, x.square(), x * along, (given == 0).double()]
    nans, mean, square, product, zeros = (values.mean() for values in found)
    projection = product / along.square().mean().sqrt()
    return torch.stack([nans, mean, square.sqrt(), projection, zeros]).nan_to_num(0, 0, 0).cpu()


def require_same_law(
    actual: Observe,
    expected: Observe,
    group: str,
    index: int,
    name: str,
    margin: float,
    zeros_margin: float,
) -> None:
    """Exits with 1 if a statistic is off by more than its margin and seven standard errors."""
    first = expected(0).values(group, index)

    def draws(observe: Observe) -> torch.Tensor:
        tensors = (observe(seed).values(group, index) for seed in range(1, SEEDS + 1))
        zero = first.new_zeros(())
        return torch.stack([statistics_of(zero if t is None else t, first) for t in tensors])

    a, b = draws(actual), draws(expected)
    errors = ((a.var(0) + b.var(0)) / SEEDS).sqrt()
    wrong = False
    for i, allowed in enumerate((0, margin, margin, margin, zeros_margin)):
        own, eager, limit = float(a[:, i].mean()), float(b[:, i].mean()), allowed + 7 * errors[i]
        print(f"{name}, {STATISTICS[i]}: {own:.3g}, and eager's {eager:.3g} (limit {limit:.3g})")
        wrong = wrong or bool(abs(own - eager) > limit)
    if wrong:
        raise SystemExit(f"mismatch: {name} has another distribution than eager's")
    if len(a.unique(dim=0)) == 1 and 2 * len(b.unique(dim=0)) > SEEDS:
        raise SystemExit(f"mismatch: {name} does not change with the seed, and eager's does")
    say_it_matches()


""")"""
