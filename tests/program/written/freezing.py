"""Freezing folds the normalisation into the convolution."""

import torch
import torch.nn as nn


def build():
    m = nn.Sequential(
        nn.Conv2d(512, 512, 3, padding=1, bias=False), nn.BatchNorm2d(512), nn.ReLU()
    ).eval()
    return m, (torch.randn(1, 512, 4, 4),)
