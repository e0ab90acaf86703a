"""A layer norm over three dimensions."""

from typing import Any

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm([64, 256, 256])

    def forward(self, x: torch.Tensor) -> Any:
        return self.norm(x)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(16, 64, 256, 256)]


def get_init_inputs() -> list[Any]:
    return []
