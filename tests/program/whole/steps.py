"""Training steps. A rival's name begins with its verdict."""

import copy
import dataclasses
import functools
import itertools

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint


@dataclasses.dataclass
class Recipe:
    seed: int = 0
    optimizer: str = "adamw"
    autocast: bool = False
    batch_norm: bool = False
    dropout: float = 0
    noise: float = 0
    lr: float = 1e-3
    decay: float = 0.1
    betas: tuple = (0.9, 0.999)
    eps: float = 1e-8
    momentum: float = 0.9
    nesterov: bool = False
    clip: float = 0.5
    average: float = 0.99
    statistics: float = 0.1
    period: int = 1000
    skips: int = -1
    smoothing: float = 0
    zeroes: bool = True


def trainer(recipe):
    torch.manual_seed(recipe.seed)
    norm = nn.BatchNorm1d(64, momentum=recipe.statistics) if recipe.batch_norm else nn.LayerNorm(64)
    dropout = [nn.Dropout(recipe.dropout)] if recipe.dropout else []
    model = nn.Sequential(nn.Linear(32, 64), norm, nn.ReLU(), *dropout, nn.Linear(64, 10))
    average, count = copy.deepcopy(model).requires_grad_(False), [0]
    if recipe.optimizer == "adamw":
        weights = model.parameters()
        optimizer = torch.optim.AdamW(weights, recipe.lr, recipe.betas, recipe.eps, recipe.decay)
    else:
        more = {"weight_decay": recipe.decay, "nesterov": recipe.nesterov}
        optimizer = torch.optim.SGD(model.parameters(), 50 * recipe.lr, recipe.momentum, **more)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, recipe.period)

    def step(x, y):
        x = x + recipe.noise * torch.randn_like(x) if recipe.noise else x
        with torch.autocast("cpu", torch.bfloat16, enabled=recipe.autocast):
            loss = nn.functional.cross_entropy(model(x), y, label_smoothing=recipe.smoothing)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), recipe.clip)
        if recipe.skips < 0 or (count.append(0) or len(count) != recipe.skips):
            optimizer.step()
        schedule.step()
        if recipe.zeroes:
            optimizer.zero_grad()
        with torch.no_grad():
            for mean, weight in zip(average.parameters(), model.parameters(), strict=True):
                mean.lerp_(weight, 1 - recipe.average)
        return loss.detach()

    return step


def training(calls=20, errors=None, **settings):
    recipe = Recipe(**settings)
    changed = (errors or {}).items()
    rivals = {name: trainer(dataclasses.replace(recipe, **change)) for name, change in changed}
    step = trainer(recipe)
    batches = [(torch.randn(64, 32), torch.randint(10, (64,))) for _ in range(calls)]
    return {"callable": step, "calls": batches, "rivals": rivals}


ADAMW_ERRORS = {
    "right": {},
    "wrong_no_decay": {"decay": 0},
    "wrong_decay": {"decay": 0.09},
    "wrong_first_beta": {"betas": (0.89, 0.999)},
    "wrong_second_beta": {"betas": (0.9, 0.998)},
    "wrong_eps": {"eps": 1e-7},
    "wrong_rate": {"lr": 1.005e-3},
    "wrong_clip": {"clip": 0.495},
    "wrong_average": {"average": 0.989},
    "wrong_skip": {"skips": 6},
    "wrong_schedule": {"period": 100},
    "wrong_statistics": {"statistics": 0.11},
    "wrong_never_zeroed": {"zeroes": False},
}
SGD_ERRORS = {
    "right": {},
    "wrong_no_momentum": {"momentum": 0},
    "wrong_momentum": {"momentum": 0.89},
    "wrong_nesterov": {"nesterov": True},
    "wrong_smoothing": {"smoothing": 0.01},
}
planted_in_bfloat16 = functools.partial(training, 6, ADAMW_ERRORS, autocast=True, batch_norm=True)
planted_in_sgd = functools.partial(training, 2, SGD_ERRORS, optimizer="sgd")
everything = functools.partial(training, 3, autocast=True, batch_norm=True, dropout=0.1, noise=1)


def other_names():
    """Neither the variables nor the seeds are alike."""

    def first():
        model = nn.Linear(8, 8)
        opt = torch.optim.Adam(model.parameters())

        def step(x):
            model(x).square().mean().backward()
            opt.step()
            opt.zero_grad()

        return step

    class Second:
        def __init__(self, **more):
            self.net = nn.Linear(8, 8)
            self.optimizer = torch.optim.Adam(self.net.parameters(), **more)

        def __call__(self, x):
            self.optimizer.zero_grad()
            self.net(x).square().mean().backward()
            self.optimizer.step()

    rivals = {"right": Second(foreach=True), "wrong": Second(betas=(0.8, 0.999))}
    return {"callable": first(), "calls": [(torch.randn(4, 8),)] * 3, "rivals": rivals}


def with_a_loader():
    def stepper():
        torch.manual_seed(0)
        model = nn.Linear(8, 1)
        optimizer = torch.optim.Adam(model.parameters())
        loader = torch.utils.data.DataLoader(torch.randn(20, 8), batch_size=4, shuffle=True)
        batches = itertools.chain.from_iterable(itertools.repeat(loader))

        def step():
            loss = model(next(batches)).square().mean()
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            return loss.item()

        return step

    return {"callable": stepper(), "calls": [()] * 7, "rivals": {"never_wrong": stepper()}}


def accumulating():
    def stepper(parts):
        torch.manual_seed(0)
        model, count = nn.Linear(8, 4), itertools.count(1)
        optimizer = torch.optim.AdamW(model.parameters())

        def step(x):
            for part in x.chunk(parts):
                (model(part).square().mean() / parts).backward()
            if next(count) % 2 == 0:
                optimizer.step()
                optimizer.zero_grad()

        return step

    calls = [(torch.randn(8, 8),) for _ in range(4)]
    return {"callable": stepper(1), "calls": calls, "rivals": {"never_wrong": stepper(2)}}


def checkpointed_statistics():
    """Eager updates them again in backward, and the compiled code does not."""
    block = nn.Sequential(nn.Linear(8, 8), nn.BatchNorm1d(8), nn.ReLU())
    return lambda x: checkpoint(block, x, use_reentrant=False), (torch.randn(12, 8) + 1,)


def two_heads():
    used, idle = nn.Linear(8, 4), nn.Linear(8, 4)
    return lambda x: (used(x), idle(x)), (torch.randn(4, 8),)


def noise_around_zero():
    layers = nn.Conv2d(3, 8, 3, padding=2, dilation=2), nn.BatchNorm2d(8), nn.AdaptiveAvgPool2d(1)
    return nn.Sequential(*layers), (torch.randn(1, 3, 64, 64),)


def recomputed_mask():
    """With no memory to spare, Inductor's backward pass draws a new mask."""
    torch._functorch.config.activation_memory_budget = 0.0
    layers = nn.Linear(32, 64), nn.GELU(), nn.Dropout(0.3), nn.Linear(64, 32)
    return nn.Sequential(*layers), (torch.randn(16, 32),)


def step_with_a_recomputed_mask():
    model, call = recomputed_mask()
    compiled, optimizer = torch.compile(model), torch.optim.AdamW(model.parameters())

    def step(x):
        loss = compiled(x).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        return loss.detach()

    return step, call


def masked_in_place():
    """It masks its weights in each call, as a PixelCNN does."""
    first, second = nn.Conv2d(1, 16, 7, padding=3), nn.Conv2d(16, 16, 7, padding=3)
    keep = (torch.arange(49) < 24).float().view(7, 7).expand_as(second.weight).clone()

    def run(x):
        second.weight.data *= keep
        return second(first(x).relu())

    return run, (torch.rand(2, 1, 12, 12),)
