"""A hook that is added after the first compiled call never runs, so the third call is wrong."""

import torch
from torch import nn


def build():
    net = nn.Sequential(nn.Linear(16, 32), nn.ReLU(), nn.Linear(32, 4))
    fast = torch.compile(net)

    def probe(x, ablate):
        handle = net[1].register_forward_hook(lambda m, i, o: o * 0.5) if ablate else None
        y = fast(x)
        if handle is not None:
            handle.remove()
        return y

    x = torch.randn(8, 16)
    return {"callable": probe, "calls": [(x, False), (x, False), (x, True)]}
