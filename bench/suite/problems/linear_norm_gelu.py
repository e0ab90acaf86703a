"""A linear layer, a group norm and an activation."""

from typing import Any

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.linear, self.norm = nn.Linear(4096, 4096), nn.GroupNorm(16, 4096)

    def forward(self, x: torch.Tensor) -> Any:
        return nn.functional.gelu(self.norm(self.linear(x)))


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(1024, 4096)]


def get_init_inputs() -> list[Any]:
    return []
