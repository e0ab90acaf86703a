"""Three wide layers."""

from typing import Any

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(4096, 8192),
            nn.ReLU(),
            nn.Linear(8192, 8192),
            nn.ReLU(),
            nn.Linear(8192, 1024),
        )

    def forward(self, x: torch.Tensor) -> Any:
        return self.layers(x)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(128, 4096)]


def get_init_inputs() -> list[Any]:
    return []
