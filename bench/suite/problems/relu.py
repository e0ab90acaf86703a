"""One operator on 6 GB."""

from typing import Any

import torch
from torch import nn


class Model(nn.Module):
    def forward(self, x: torch.Tensor) -> Any:
        return x.relu()


def get_inputs() -> list[torch.Tensor]:
    return [torch.randn(4096, 393_216)]


def get_init_inputs() -> list[Any]:
    return []
