"""Trains a tensor-parallel transformer layer, and calls each collective. For torchrun."""

import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as collectives
import torch.nn.functional as F
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    RowwiseParallel,
    SequenceParallel,
    parallelize_module,
)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.before, self.between = nn.LayerNorm(32), nn.LayerNorm(32)
        self.q, self.k, self.v, self.out = (nn.Linear(32, 32) for _ in range(4))
        self.up, self.down = nn.Linear(32, 64), nn.Linear(64, 32)

    def forward(self, x):
        h = self.before(x)
        q, k, v = (f(h).unflatten(-1, (-1, 8)).transpose(1, 2) for f in (self.q, self.k, self.v))
        h = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(h.transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.between(x))))


def transformer(x):
    return model(x)


def each_collective(x):
    summed = x * 2
    dist.all_reduce(summed)
    gathered = collectives.all_gather_tensor(x, 0, mesh)
    scattered = collectives.reduce_scatter_tensor(x, "sum", 0, mesh)
    return summed, gathered, scattered, collectives.all_to_all_single(x, None, None, mesh)


def stays_sharded(a, b):
    """Five rows, so that the ranks' shards differ in size."""
    return a.sin(), a.T @ a + b


dist.init_process_group("gloo")
mesh = init_device_mesh("cpu", (dist.get_world_size(),))
torch.manual_seed(0)
model = Block()
plan = {name: SequenceParallel() for name in ("before", "between")}
plan |= {name: ColwiseParallel(input_layouts=Shard(1)) for name in ("q", "k", "v", "up")}
plan |= {name: RowwiseParallel(output_layouts=Shard(1)) for name in ("out", "down")}
parallelize_module(model, mesh, plan)
for _ in range(2):
    torch.compile(transformer)(torch.randn(2, 4, 32)).sum().backward()
torch.compile(each_collective)(torch.arange(8.0).view(4, 2) + 0.5)
sharded = distribute_tensor(torch.randn(5, 4), mesh, [Shard(0)]).requires_grad_()
torch.compile(stays_sharded)(sharded, distribute_tensor(torch.randn(4, 4), mesh, [Replicate()]))
dist.destroy_process_group()
