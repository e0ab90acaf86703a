"""Models that are compiled in parts."""

import torch
from compiled_helper import gated
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(8, 8)

    def forward(self, x):
        return self.fc(x).tanh()


def each_block():
    """Twelve blocks share their graphs, which is more than Dynamo would compile."""
    net = nn.Sequential(*(Block() for _ in range(12)))
    for layer in net:
        layer.compile()
    return net, (torch.randn(4, 8, requires_grad=True),)


def shared_block():
    """One graph is called three times before backward."""
    fast = torch.compile(Block())
    return lambda x: fast(fast(fast(x))), (torch.randn(4, 8, requires_grad=True),)


def decorated():
    first = nn.Linear(8, 8)
    return lambda x: gated(first(x)), (torch.randn(4, 8),)


class Inner(nn.Module):
    def __init__(self):
        super().__init__()
        self.act = torch.compile(self.gate, dynamic=True)

    def gate(self, x):
        return x.sin()

    def forward(self, x):
        return self.act(x) + 1


def dynamic_part():
    return {"callable": Inner(), "calls": [(torch.randn(n),) for n in (2, 3, 5)]}
