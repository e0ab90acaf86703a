"""A convolution with an epilogue."""

from typing import Any

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(64, 128, 3)
        self.bias = nn.Parameter(torch.randn(128, 1, 1))

    def forward(self, x: torch.Tensor) -> Any:
        return self.conv(x).relu() + self.bias


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(64, 64, 128, 128)]


def get_init_inputs() -> list[Any]:
    return []
