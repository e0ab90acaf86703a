"""VGG-16."""

from typing import Any

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        channels = 3
        for width, depth in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
            for _ in range(depth):
                layers += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU()]
                channels = width
            layers.append(nn.MaxPool2d(2))
        layers += [nn.Flatten(), nn.Linear(512 * 49, 4096), nn.ReLU(), nn.Linear(4096, 4096)]
        self.layers = nn.Sequential(*layers, nn.ReLU(), nn.Linear(4096, 1000))

    def forward(self, x: torch.Tensor) -> Any:
        return self.layers(x)


def get_inputs() -> list[torch.Tensor]:
    return [torch.rand(10, 3, 224, 224)]


def get_init_inputs() -> list[Any]:
    return []
