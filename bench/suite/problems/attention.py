"""Causal attention, written out."""

from typing import Any

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.qkv, self.out = nn.Linear(768, 3 * 768), nn.Linear(768, 768)

    def forward(self, x: torch.Tensor) -> Any:
        q, k, v = self.qkv(x).unflatten(-1, (3, 12, 64)).permute(2, 0, 3, 1, 4)
        later = torch.ones(512, 512, dtype=torch.bool, device=x.device).triu(1)
        weights = (q @ k.mT / 8).masked_fill(later, float("-inf")).softmax(-1)
        return self.out((weights @ v).transpose(1, 2).flatten(2))


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(16, 512, 768)]


def get_init_inputs() -> list[Any]:
    return []
