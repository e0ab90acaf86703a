"""Rivals that could slip through, and right ones. Each one's name begins with its verdict."""

import enum
import itertools
import threading
import time

import numpy as np
import torch
from torch import nn


def target(function, *calls, **rivals):
    calls = [call if isinstance(call, tuple) else (call,) for call in calls]
    return {"callable": function, "calls": calls, "rivals": rivals}


def keys():
    def keyed(*pairs):
        return lambda x: {key: x * factor for key, factor in pairs}

    return target(
        keyed((3, 2), (7, 3), ("a", 4), ("b", 5)),
        torch.randn(8, requires_grad=True),
        wrong_swapped=keyed((7, 2), (3, 3), ("a", 4), ("b", 5)),
        wrong_key=keyed((3, 2), (8, 3), ("a", 4), ("b", 5)),
        right_order=keyed(("b", 5), (7, 3), ("a", 4), (3, 2)),
    )


def jagged():
    def cut_at(*offsets):
        return lambda x: torch.nested.nested_tensor_from_jagged(x * 2, torch.tensor(offsets))

    return target(cut_at(0, 2, 8), torch.randn(8, 4), wrong=cut_at(0, 5, 8), right=cut_at(0, 2, 8))


class Kind(enum.Enum):
    CAT, DOG = 1, 2


class Box:
    def __init__(self, scores, count):
        self.scores, self._count, self.itself = scores, count, self

    @property
    def count(self):
        return self._count


def labels():
    def labelled(kind=Kind.CAT, ids="ab", name="cat", count=1):
        return lambda x: (kind, set(ids), np.array([name]), Box(x * 2, count))

    return target(
        labelled(),
        torch.randn(8),
        wrong_enum=labelled(kind=Kind.DOG),
        wrong_set=labelled(ids="ac"),
        wrong_text=labelled(name="dog"),
        wrong_attribute=labelled(count=2),
        right=labelled(ids="ba"),
    )


def opaque():
    def locked(x):
        return x * 2, threading.Lock()

    return target(locked, torch.randn(8), partly=locked)


def own_generator():
    def noisy(scale):
        generator = torch.Generator().manual_seed(0)
        return lambda x: x + scale * torch.randn(x.shape, generator=generator)

    return target(noisy(1), torch.randn(64, 64), wrong=noisy(2), partly=noisy(1))


def latency():
    def timed(pause, factor=2):
        def run(x):
            start = time.perf_counter()
            time.sleep(pause)
            return {"y": x * factor, "ms": (time.perf_counter() - start) * 1e3}

        return run

    return target(timed(0), torch.randn(8), partly=timed(0.003), wrong=timed(0, 3))


def batches():
    model, data = nn.Linear(16, 4), [torch.randn(8, 16) for _ in range(3)]

    def cycling():
        coming = itertools.cycle(data)
        return lambda: model(next(coming))

    return target(cycling(), (), (), never_wrong=cycling())


def numpy_output():
    def writing(factor):
        def run(x, out):
            out[:] = (x * factor).numpy()
            return x + 1

        return run

    call = torch.randn(8), np.zeros(8, "f")
    return target(
        writing(2), call, wrong=writing(3), wrong_idle=lambda x, _: x + 1, right=writing(2)
    )


class Average(nn.Module):
    def __init__(self, decay, in_place=False):
        super().__init__()
        self.decay, self.in_place = decay, in_place
        self.register_buffer("mean", torch.zeros(64))

    def forward(self, x):
        if self.in_place:
            self.mean.lerp_(x.mean(0), 1 - self.decay)
        elif self.decay:
            self.mean = self.decay * self.mean + (1 - self.decay) * x.mean(0)
        return x * 2


def rebound_buffer():
    return target(
        Average(0.9),
        *(torch.randn(32, 64) + 1 for _ in range(2)),
        wrong_idle=Average(None),
        wrong_decay=Average(0.1),
        right=Average(0.9),
        right_in_place=Average(0.9, in_place=True),
    )


def step_with_dropout():
    def stepper():
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(16, 32), nn.Dropout(0.1), nn.Linear(32, 4))
        optimizer = torch.optim.AdamW(model.parameters(), lr=1e-2)

        def step(x):
            optimizer.zero_grad()
            loss = model(x).square().mean()
            loss.backward()
            optimizer.step()
            return loss.detach()

        return step

    return target(stepper(), *(torch.randn(64, 16) for _ in range(3)), right=stepper())


def small_elements():
    def flushed(x):
        y = x.softmax(-1)
        return y * (y > 1e-4 * y.max())

    def by_logs(x):
        return x.log_softmax(-1).exp()

    return target(lambda x: x.softmax(-1), torch.randn(4, 1000) * 8, wrong=flushed, right=by_logs)


def small_row():
    x = torch.randn(64, 64)
    x[5] *= 1e-6
    without = torch.arange(64)[:, None] != 5
    return target(lambda x: x.sin(), x, wrong=lambda x: x.sin() * without)


def cached_mean():
    def likeness(a, b):
        return (1 - nn.functional.cosine_similarity(a, b)).mean()

    return target(likeness, (torch.randn(128, 1024), torch.randn(128, 1024)), wrong=once(likeness))


def reused_gradient():
    kept = torch.empty(8)

    class Doubling(torch.autograd.Function):
        forward = staticmethod(lambda _, x: x * 2)
        backward = staticmethod(lambda _, gradient: torch.mul(gradient, 2, out=kept))

    return target(lambda x: x * 2, torch.randn(8, requires_grad=True), wrong=Doubling.apply)


def idle_weight():
    used, idle = nn.Linear(8, 8), nn.Linear(8, 8)

    def run(x):
        return used(x) if idle else None

    return target(run, torch.randn(4, 8), wrong=lambda x: used(x) + 0 * idle(x))


def all_nan():
    return target(lambda x: x.log(), -1 - torch.rand(8), partly=lambda x: x * torch.nan)


def compiled_on_one_side():
    compiled = torch.compile(nn.Linear(8, 8), backend="eager")
    return target(nn.Linear(8, 8), torch.randn(4, 8), right=compiled)


def product(x):
    return (x @ x.T).relu()


def once(function):
    kept = []

    def cached(*args):
        if not kept:
            kept.append(function(*args))
        return kept[0]

    return cached


def cached_factor():
    a, factor = torch.randn(30, 30), torch.linalg.cholesky
    return target(factor, a @ a.T + 30 * torch.eye(30), wrong=once(factor))


def cached_earlier_call():
    large = once(product)
    return target(
        product,
        *(torch.randn(n, n) for n in (8, 40, 8)),
        wrong=lambda x: large(x) if len(x) > 8 else product(x),
        right=lambda x: product(x.clone()),
    )


def cached_array():
    def of_array(a):
        return product(torch.from_numpy(a))

    return target(of_array, np.random.randn(20, 20), wrong=once(of_array))


def idle_while_timed():
    calls, seen = itertools.count(), []

    def idle(x):
        seen[:] = seen or [x.clone()]
        return product(x) if next(calls) < 4 or not x.equal(seen[0]) else x * 0

    return target(product, torch.randn(8, 8), wrong=idle)


def by_version(function):
    """It is right, and notes each time that it saves work."""
    last = {}

    def cached(*args):
        key = [(id(x), x._version) for x in args]
        if last.get("key") == key:
            with open("hits", "a") as file:
                file.write(".")
        else:
            last.update(key=key, result=function(*args))
        return type(last["result"])(y.clone() for y in last["result"])

    return cached


def version_cache(module, _inputs):
    return by_version(module.forward)


def plain_product():
    return target(lambda x: [product(x)], torch.randn(8, 8))
