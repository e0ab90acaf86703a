"""One graph and no break, because of a variable that PyTorch reads when it is imported."""

import os

os.environ["TORCHDYNAMO_CAPTURE_SCALAR_OUTPUTS"] = "1"
import torch


def build():
    return lambda x: x * x.sum().item(), (torch.randn(8),)
