"""A softmax over 2 GB."""

from typing import Any

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x: torch.Tensor) -> Any:
        return x.softmax(1)


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(4096, 131_072)]


def get_init_inputs() -> list[Any]:
    return []
