"""Each block is compiled again for its own index, and those past the limit run uncompiled."""

import torch
from torch import nn


class Block(nn.Module):
    def __init__(self, index):
        super().__init__()
        self.index, self.fc = index, nn.Linear(32, 32)

    def forward(self, x, cache):
        cache[self.index].copy_(self.fc(x))
        return x + cache[self.index].tanh()


class Stack(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList(Block(i) for i in range(12))

    def forward(self, x, cache):
        for block in self.blocks:
            x = block(x, cache)
        return x


def build():
    torch.set_grad_enabled(False)
    net = Stack()
    for block in net.blocks:
        block.compile()
    return net, (torch.randn(4, 32), [torch.zeros(4, 32) for _ in range(12)])
