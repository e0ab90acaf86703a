R"""(script_results: what one step of a script gives, as tensors that can be compared."""

import collections
import hashlib
import itertools
import math
from typing import Any

import torch

from ...capture.detail.reach import tensors_in
from .results import Uncompared, result_leaves
from .step_state import is_dense

KEPT_ELEMENTS = 1 << 20


def as_one_number(value: Any) -> torch.Tensor:
    return torch.tensor(int(hashlib.sha256(ascii(value).encode()).hexdigest()[:12], 16))


def step_result(result: Any) -> tuple[dict[str, torch.Tensor], list[str]]:
    """Its tensors, a digest of each text and one of its form. Then what cannot be compared."""
    leaves = dict(result_leaves(result, "result")) if result is not None else {}
    tensors = {path: leaf for path, leaf in leaves.items() if isinstance(leaf, torch.Tensor)}
    for path, leaf in leaves.items():
        if isinstance(leaf, str | bytes):
            tensors[f"the text in {path}"] = as_one_number(leaf)
    if leaves:
        form = [(path, path in tensors, leaf is None) for path, leaf in leaves.items()]
        tensors["the form of result"] = as_one_number(form)
    odd = [f"{path} is a {x.kind}" for path, x in leaves.items() if isinstance(x, Uncompared)]
    return tensors, odd


class Folded:
    """The sum of any number of tensors, each cut into rows, so that every element counts."""

    def __init__(self, like: torch.Tensor) -> None:
        self.dtype, self.rows = like.dtype, 0
        self.is_real = like.is_floating_point()
        wide = torch.float64 if self.is_real else like.dtype if like.is_complex() else torch.int64
        self.total = like.new_zeros(0, dtype=wide)

    def add(self, tensor: torch.Tensor) -> None:
        for row in tensor.reshape(-1).split(KEPT_ELEMENTS):
            if (lacking := len(row) - len(self.total)) > 0:
                self.total = torch.cat([self.total, self.total.new_zeros(lacking)])
            wide = row.to(self.total)
            # A mask's infinities would hide all that is added to them.
            self.total[: len(row)] += wide.nan_to_num(math.nan, 0, 0) if self.is_real else wide
            self.rows += 1

    def value(self) -> torch.Tensor:
        """The limits go by the dtype."""
        return (self.total / self.rows).to(self.dtype) if self.is_real else self.total


class Evaluations:
    """The results of compiled calls that are not trained on, which may not show in the loss.

    Keeping them spoils a step's time. So of the calls that the step before has made too, it keeps
    only the start of the first two.
    """

    def __init__(self) -> None:
        self.known: collections.Counter[Any] = collections.Counter()  # Calls, by their site.
        self.counts = self.known.copy()
        self.begin(had_result=False)

    def begin(self, had_result: bool) -> None:
        """Where a step's result stands for its calls, those of any earlier step count as known."""
        self.known = self.known | self.counts if had_result else self.counts
        self.counts = collections.Counter()
        self.starts: list[dict[str, torch.Tensor]] = []
        self.folded: dict[str, Folded] = {}
        self.has_empty = self.has_skipped = False

    def add(self, site: Any, result: Any) -> None:
        is_new, is_early = self.counts[site] >= self.known[site], len(self.starts) < 2
        found = tensors_in({"": result}) if is_new or is_early else {}
        if any(tensor.requires_grad for tensor in found.values()):
            return
        self.counts[site] += 1
        tensors = {name: tensor for name, tensor in found.items() if is_dense(tensor)}
        self.has_empty |= is_new and not tensors
        self.has_skipped |= not (is_new or is_early)
        firsts = dict(itertools.islice(tensors.items(), 4 * is_early))
        if is_early:
            starts = {name: t.reshape(-1)[:KEPT_ELEMENTS].clone() for name, t in firsts.items()}
            self.starts.append(starts)
        for name, tensor in tensors.items():
            if is_new and (name not in firsts or tensor.numel() > KEPT_ELEMENTS):
                key = " ".join(filter(None, [name, f"in {tensor.dtype}"]))
                with torch.inference_mode(False):
                    self.folded.setdefault(key, Folded(tensor)).add(tensor)

    def tensors(self) -> dict[str, torch.Tensor]:
        found = {f"an evaluation's sum {key}": x.value() for key, x in self.folded.items()}
        for i, starts in enumerate(self.starts, 1):
            found |= {f"compiled call {i} {name}".strip(): t for name, t in starts.items()}
        return found


""")"""
