"""A square matrix product."""

from typing import Any

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, a: torch.Tensor, b: torch.Tensor) -> Any:
        return a @ b


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(4096, 4096), torch.rand(4096, 4096)]


def get_init_inputs() -> list[Any]:
    return []
