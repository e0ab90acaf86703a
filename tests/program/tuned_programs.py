"""Programs for `tune`. A backend that sleeps stands in for settings that change the speed."""

import os
import signal
import time

import torch
from torch import nn


def planted(graph_module, _inputs):
    """A switch sets an attribute of torch, as a real one sets a config."""

    def is_on(name):
        return getattr(torch, f"planted_{name}", False)

    if is_on("crash"):
        os.kill(os.getpid(), signal.SIGSEGV)
    if is_on("hang"):
        time.sleep(600)
    seconds = 0.004 if is_on("first") else 0.008
    if is_on("second"):
        seconds = 0.002 if is_on("first") else 0.006
    if is_on("both"):
        seconds = 0.001
    if is_on("lucky") and not os.path.exists(mark := os.environ["LUCK"]):
        open(mark, "w").close()
        seconds = 0
    kept = []

    def run(*args):
        if is_on("stale"):
            kept[:] = kept or graph_module(*args)
            return [y.clone() for y in kept]
        if is_on("wrong"):
            return [y + 0.01 for y in graph_module(*args)]
        if is_on("wrong_gradient"):
            return [2 * y - y.detach() for y in graph_module(*args)]
        time.sleep(seconds)
        return graph_module(*args)

    return run


def slow_in_eager(x):
    if not torch.compiler.is_compiling():
        time.sleep(0.016)
    return x.sin() * 2


def sleeps():
    return torch.compile(slow_in_eager, backend=planted, fullgraph=True), (torch.randn(8),)


def trains():
    return sleeps()[0], (torch.randn(8, requires_grad=True),)


def quick_in_eager():
    return torch.compile(lambda x: x.sin() * 2, backend=planted), (torch.randn(8),)


def wrong_as_written():
    torch.planted_wrong = not getattr(torch, "planted_mended", False)
    return sleeps()


def raises():
    return lambda x: x.view(3), (torch.randn(8),)


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.norm = nn.Conv2d(8, 8, 3, padding=1), nn.BatchNorm2d(8)

    def forward(self, x):
        return self.norm(self.conv(x)).relu()


def blocks():
    torch.set_grad_enabled(False)
    return nn.Sequential(Block(), Block(), Block()).eval(), (torch.randn(2, 8, 16, 16),)


def products():
    torch.set_grad_enabled(False)
    model = nn.Sequential(nn.Linear(512, 1024), nn.GELU(), nn.Linear(1024, 256))
    return model, (torch.randn(256, 512),)
