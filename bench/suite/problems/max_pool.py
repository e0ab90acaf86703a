"""A pooling of 0.5 GB."""

from typing import Any

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x: torch.Tensor) -> Any:
        return nn.functional.max_pool2d(x, 3, 2, 1)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(32, 64, 256, 256)]


def get_init_inputs() -> list[Any]:
    return []
