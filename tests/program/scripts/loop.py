"""A plain training loop. It writes a log and checkpoints, and notes its own step times."""

import argparse
import itertools
import json
import sys
import time
from pathlib import Path

import torch
from torch import nn

parser = argparse.ArgumentParser()
parser.add_argument("--backend", default="aot_eager")
parser.add_argument("--out", type=Path, default=Path("run"))
parser.add_argument("--dropout", type=float, default=0)
parser.add_argument("--loading", type=float, default=0, help="seconds for each sample")
parser.add_argument("--workers", type=int, default=0)
parser.add_argument("--evaluates-every", type=int, help="steps, with three calls")
parser.add_argument("--fails-at", type=int)
for flag in ("autocast", "unseeded", "whole-step", "short-batch"):
    parser.add_argument(f"--{flag}", action="store_true")
options = parser.parse_args()


def drifting(module, _inputs):
    """From its fifth call on, it is off by 1%."""
    calls = []

    def run(*args):
        calls.append(None)
        return [y * 1.01 if len(calls) >= 5 else y for y in module(*args)]

    return run


def wrong_in_a_sixth_evaluation(module, _inputs):
    """Its sixth call without gradients has one wrong element."""
    calls = itertools.count(1)

    def run(*args):
        (y,) = module(*args)
        if not y.requires_grad and next(calls) == 6:
            y[-1, -1] += 0.1
        return (y,)

    return run


def drawing(module, _inputs):
    """It is right, and moves the generator from which the next epoch's order is drawn."""
    return lambda *args: (torch.rand(1), module(*args))[1]


def breaking(module, _inputs):
    calls = iter(range(2))
    return lambda *args: (next(calls), module(*args))[1]


class Samples(torch.utils.data.Dataset):
    def __init__(self):
        own = torch.Generator()
        own.seed() if options.unseeded else own.manual_seed(1)
        count = 8 * 4 + 3 * options.short_batch
        self.x, self.y = torch.randn(count, 16, generator=own), torch.randint(4, (count,))

    def __len__(self):
        return len(self.x)

    def __getitem__(self, i):
        time.sleep(options.loading)
        return self.x[i], self.y[i]


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.norm, self.last = nn.Linear(16, 32), nn.BatchNorm1d(32), nn.Linear(32, 4)

    def forward(self, x):
        hidden = self.norm(self.first(x)).tanh()
        return self.last(nn.functional.dropout(hidden, options.dropout))


def train_step(x, y):
    with torch.autocast("cpu", torch.bfloat16, enabled=options.autocast):
        loss = nn.functional.cross_entropy(model(x), y)
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad(set_to_none=False)
    return loss.detach()


model, backend = Net(), globals().get(options.backend, options.backend)
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)
if options.whole_step:
    train_step = torch.compile(train_step, backend=backend)
elif backend != "none":
    model = torch.compile(model, backend=backend)
loader = torch.utils.data.DataLoader(Samples(), 8, shuffle=True, num_workers=options.workers)
options.out.mkdir(exist_ok=True)
step = 0
try:
    for _ in range(10):
        for batch in loader:
            step += 1
            if step == options.fails_at:
                raise ValueError("the data is bad")
            loss = train_step(*batch)
            with open(options.out / "log.jsonl", "a") as log:
                print(json.dumps({"step": step, "loss": loss.item()}), file=log)
            torch.save(model.state_dict(), options.out / "last.pt")
            with torch.no_grad():
                for _ in range(
                    3 if options.evaluates_every and step % options.evaluates_every == 0 else 0
                ):
                    print(model(batch[0]).mean())
finally:
    print("handlers ran", file=sys.stderr)
