"""Data parallel training over gloo. With an argument, rank 1 goes wrong in step 4."""

import itertools
import sys

import torch
from torch import distributed, nn


def doubling(module, _inputs):
    calls = itertools.count(1)
    return lambda *args: [y * (2 if next(calls) >= 4 else 1) for y in module(*args)]


distributed.init_process_group("gloo")
torch.manual_seed(distributed.get_rank())
net = nn.Sequential(nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 4))
backend = doubling if sys.argv[1:] and distributed.get_rank() == 1 else "aot_eager"
model = nn.parallel.DistributedDataParallel(torch.compile(net, backend=backend))
optimizer = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9, nesterov=True, foreach=True)
while True:
    optimizer.zero_grad()
    model(torch.randn(8, 16)).square().mean().backward()
    optimizer.step()
