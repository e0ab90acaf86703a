"""A reduction of 2 GB."""

from typing import Any

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x: torch.Tensor) -> Any:
        return x.sum(1, keepdim=True)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(128, 2048, 2048)]


def get_init_inputs() -> list[Any]:
    return []
