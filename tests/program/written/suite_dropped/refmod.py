import torch
import torch.nn as nn
import torch.nn.functional as F


class Model(nn.Module):
    def __init__(s):
        super().__init__()
        s.l = nn.Linear(256, 256)

    def forward(s, x):
        return F.gelu(s.l(x))


def get_inputs():
    return [torch.randn(256, 256)]


def get_init_inputs():
    return []
