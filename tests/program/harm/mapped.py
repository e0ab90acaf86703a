"""Targets whose tensors lie in files of the working folder."""

import os

import numpy as np
import torch


def double(x):
    return (x * 2).relu()


def mapped(name="data.bin"):
    return torch.from_numpy(np.memmap(name, dtype="float32", shape=(64, 64)))


def writable():
    x = mapped()
    first = x.clone()
    return {"callable": double, "calls": [(x,)], "rivals": {"stale": lambda _: double(first)}}


def readonly():
    x = torch.from_numpy(np.load("data.npy", mmap_mode="r"))
    first = x.clone()
    return {"callable": double, "calls": [(x,)], "rivals": {"stale": lambda _: double(first)}}


def crashing():
    x = mapped()
    first = x[0, 0].item()

    def kernel(x):
        if x[0, 0].item() != first:
            os.abort()
        return double(x)

    return {"callable": double, "calls": [(x,)], "rivals": {"kernel": kernel}}


def rival_in_a_file():
    """A rival is given the callable's weights."""
    model, rival = (torch.nn.Linear(64, 64, bias=False) for _ in range(2))
    rival.weight.data = torch.from_file("data.bin", shared=True, size=64 * 64).view(64, 64)
    return {"callable": model, "calls": [(torch.randn(2, 64),)], "rivals": {"mapped": rival}}
