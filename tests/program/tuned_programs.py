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
        seconds = 0.002 if is_on("first") else 0.005
    if is_on("spoiler"):
        seconds = 0.008 if is_on("first") else 0.005
    if is_on("lucky") and not os.path.exists(mark := os.environ["LUCK"]):
        open(mark, "w").close()
        seconds = 0
    kept = []

    def run(*args):
        if is_on("stale"):
            kept[:] = kept or [x.detach().clone() for x in args]
            return graph_module(*(x + (k - x).detach() for x, k in zip(args, kept, strict=True)))
        if is_on("wrong"):
            return [y + 0.01 for y in graph_module(*args)]
        if is_on("wrong_gradient"):
            return [2 * y - y.detach() for y in graph_module(*args)]
        if any(getattr(x, "is_cuda", False) for x in args):  # About 3 ms, while the host sleeps.
            torch.cuda._sleep(500_000 if is_on("kernels") else 6_000_000)
        time.sleep(0 if is_on("host") else seconds)
        return graph_module(*args)

    return run


def slow_in_eager(x):
    if not torch.compiler.is_compiling():
        time.sleep(0.016)
    if getattr(torch, "planted_breaks", False):
        torch._dynamo.graph_break()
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


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        return slow_in_eager(x)


def counts():
    return torch.compile(Counter(), backend=planted), (torch.randn(8),)


class Block(nn.Linear):
    def forward(self, x):
        return nn.functional.linear(x, self.weight, self.bias)


def breaks_at_items():
    def scaled(x):
        x = x / x.sum().item()
        x = x / x.max().item()
        x = x / x.mean().item()
        return slow_in_eager(x)

    return torch.compile(scaled, backend=planted), (torch.rand(8),)


def layers(count, width):
    torch.set_grad_enabled(False)
    return nn.Sequential(*(Block(width, width) for _ in range(count)))


def blocks():
    return layers(3, 32), (torch.randn(16, 32),)


def launches():
    return layers(40, 32), (torch.randn(16, 32),)


def rivals():
    model = layers(3, 32)

    def in_bfloat16(x):
        with torch.autocast("cpu", torch.bfloat16):
            return model(x).float()

    same = dict.fromkeys(["declared", "undeclared", "too_coarse"], in_bfloat16)
    return {
        "callable": model,
        "calls": [(torch.randn(16, 32),)],
        "rivals": same | {"wrong": lambda x: in_bfloat16(x) * 1.1},
        "lossy": {"declared": torch.bfloat16, "too_coarse": torch.float16, "wrong": torch.bfloat16},
    }


def rounded_at_the_end():
    """Moving its inputs hardly moves its result, which is rounded once."""

    def scores(x):
        return (x / 100).log_softmax(-1)

    return {
        "callable": scores,
        "calls": [(torch.randn(16, 40),)],
        "rivals": {"rounded": lambda x: scores(x).bfloat16().float()},
        "lossy": {"rounded": torch.bfloat16},
    }
