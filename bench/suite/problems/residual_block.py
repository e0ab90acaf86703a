"""A block of a ResNet."""

from typing import Any

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU())
        self.second = nn.Sequential(nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64))

    def forward(self, x: torch.Tensor) -> Any:
        return (x + self.second(self.first(x))).relu()


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(32, 64, 56, 56)]


def get_init_inputs() -> list[Any]:
    return []
