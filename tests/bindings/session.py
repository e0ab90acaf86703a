"""A training step with state of many kinds, which sees two rows of a data set.

It reports on the step, checks that nothing has changed, and prints the report's folder.
"""

import collections
import os
import pickle
import random
import stat
import sys

import fxbench
import numpy as np
import torch

NOTE = "a private note"
table, seen = torch.nn.Embedding(4, 2, sparse=True), collections.Counter()
numpy_numbers, own_numbers = np.random.default_rng(0), random.Random(0)
torch_numbers, batches = torch.Generator().manual_seed(0), iter(range(5000))
scale = torch.nn.Parameter(torch.ones(1))
optimizer = torch.optim.SGD([scale], lr=1e-9, momentum=0.9)
table.register_forward_hook(lambda *_: seen.update(["hook"]))
data, shared, steps = torch.randn(100_000, 64), torch.zeros(1).share_memory_(), 0


def step(i, x):
    global steps  # noqa: PLW0603
    steps += 1
    seen["calls"] += 1
    numpy_numbers.random(), own_numbers.random(), next(batches), random.random(), np.random.rand()
    torch.rand(1, generator=torch_numbers), shared.add_(1)
    os.environ["STEPS"] = str(steps)
    loss = table(i).sum() + (x * scale).sum()
    loss.backward()
    optimizer.step()
    return loss.detach()


def state():
    tensors = table.weight, table.weight.grad.to_dense(), scale, scale.grad, shared
    tensors += optimizer.state[scale]["momentum_buffer"], torch.get_rng_state()
    numbers = numpy_numbers, own_numbers, batches, random.getstate(), np.random.get_state()
    return (
        [(tensor.tolist(), tensor._version) for tensor in (*tensors, torch_numbers.get_state())],
        (pickle.dumps(numbers), dict(seen), steps, dict(os.environ), list(sys.path)),
    )


arguments = torch.tensor([1]), data[50_000:50_002]
step(*arguments)
os.umask(0)
before = state()
report = fxbench.report(step, *arguments, specs=["eager"], timers=["wall"], budget="1ms")
assert state() == before
assert [row["status"] for row in report.rows()] == ["ok"], report

(copy,) = report.folder.glob("live-*")
assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (copy, *copy.iterdir()))
everything = b"".join(path.read_bytes() for path in report.folder.rglob("*") if path.is_file())
assert len(everything) < 3_000_000 and NOTE.encode() not in everything
assert data[50_000].numpy().tobytes() in everything
assert not any(data[row, -4:].numpy().tobytes() in everything for row in (0, 49_999, 50_002))
print(report.folder)
