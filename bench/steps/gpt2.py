"""Trains GPT-2 on a GPU, with clipping and dropout. It is a script, and has targets too."""

import argparse
import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch
import transformers


def trainer(compiles: bool, autocast: bool, layers: int) -> Callable[[torch.Tensor], Any]:
    with torch.device("cuda"):
        model: Any = transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=layers))
    forward = torch.compile(model) if compiles else model
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4, weight_decay=0.1)

    def step(ids: torch.Tensor) -> Any:
        with torch.autocast("cuda", torch.bfloat16, enabled=autocast):
            loss = forward(ids, labels=ids, use_cache=False).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step


def twenty_steps(compiles: bool, autocast: bool) -> dict[str, Any]:
    calls = [(torch.randint(5000, (4, 256), device="cuda"),) for _ in range(20)]
    return {"callable": trainer(compiles, autocast, layers=2), "calls": calls}


def in_float32() -> dict[str, Any]:
    """A spec compiles all of the step, the optimizer included."""
    return twenty_steps(compiles=False, autocast=False)


def under_autocast() -> dict[str, Any]:
    return twenty_steps(compiles=True, autocast=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--eager", action="store_true")
    parser.add_argument("--layers", type=int, default=6)
    options = parser.parse_args()
    step = trainer(not options.eager, autocast=True, layers=options.layers)
    loader: Any = torch.utils.data.DataLoader
    ends = []
    for ids in loader(torch.randint(5000, (20 * 16, 1024)), batch_size=16, shuffle=True):
        step(ids.cuda()).item()
        ends.append(time.perf_counter())
    print(statistics.median(end - start for start, end in itertools.pairwise(ends[2:])))


if __name__ == "__main__":
    main()
