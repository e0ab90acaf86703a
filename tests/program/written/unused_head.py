"""Compiled, a head that is not in the loss gets zeros for gradients, so AdamW decays it."""

import torch
import torch.nn.functional as F
from torch import nn


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.main, self.idle = nn.Linear(16, 32), nn.Linear(32, 4), nn.Linear(32, 4)

    def forward(self, x):
        h = self.body(x).relu()
        return self.main(h), self.idle(h)


def build():
    net = TwoHeads()
    fast = torch.compile(net)
    opt = torch.optim.AdamW(net.parameters(), lr=0.01, weight_decay=0.1)

    def step(x, y):
        opt.zero_grad()
        loss = F.cross_entropy(fast(x)[0], y)
        loss.backward()
        opt.step()
        return loss.detach()

    return step, (torch.randn(8, 16), torch.randint(4, (8,)))
