"""A module that compiles one of its functions when it is imported."""

import torch


@torch.compile
def gated(x):
    return x * x.sigmoid()
