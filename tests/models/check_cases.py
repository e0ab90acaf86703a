"""Programs with backends that are wrong in one way each, and backends that are right.

Each case is a target of this file. The backends `wrong0`, `wrong1`, ... and `right0`, `right1`, ...
stand for those of whichever case they are given, so one report runs every case.
"""

import dataclasses
import itertools
import re

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_map

BF = torch.bfloat16
CASES = {}


@dataclasses.dataclass
class Case:
    build: object
    wrong: list
    right: list
    checked: str  # What the right backends get.
    doubtful: tuple  # The wrong backends that rounding can hide, so that `partly` is fair too.


def case(wrong=(), right=None, checked="fully", doubtful=()):
    def register(build):
        name = build.__name__
        CASES[name] = Case(build, list(wrong), right or [honest], checked, doubtful)

        def target():
            function, args = build()
            # The first argument's name tells a backend which case it has.
            scope = {"function": function}
            code = f"def call(case_{name}, *rest): return function(case_{name}, *rest)"
            exec(compile(code, __file__, "exec"), scope)
            return scope["call"], args

        return target

    return register


class Skip(Exception):
    """fxbench reports a backend that raises an exception of this name as skipped."""


def slot(kind, number):
    def backend(module, inputs):
        name = re.search(r"l_case_(\w+?)_\b", str(module.graph))[1]
        backends = getattr(CASES[name], kind)
        if number >= len(backends):
            raise Skip("the case has no such backend")
        return backends[number](module, inputs)

    return backend


SLOTS = {"wrong": 7, "right": 2}
globals().update({f"{k}{i}": slot(k, i) for k, count in SLOTS.items() for i in range(count)})


def honest(module, _inputs):
    return module.forward


def instead(function):
    """A backend that ignores the graph. `function` takes the graph's inputs in their order."""

    def backend(_module, _inputs):
        return lambda *args: (function(*args),)

    backend.__name__ = function.__name__
    return backend


def on_outputs(change):
    def backend(module, _inputs):
        return lambda *args: tuple(change(output) for output in module(*args))

    backend.__name__ = change.__name__
    return backend


def on_nodes(edit):
    def backend(module, _inputs):
        edit(list(module.graph.nodes))
        module.recompile()
        return module.forward

    backend.__name__ = edit.__name__
    return backend


def in_float32(module, _inputs):
    """Rounds once, at the end, as a fusing compiler does."""

    def run(*args):
        outputs = module(*(a.float() if a.dtype == BF else a for a in args))
        return tuple(y.to(BF) if y.dtype == torch.float32 else y for y in outputs)

    return run


def in_float64(module, _inputs):
    def run(*args):
        outputs = module(*(a.double() if a.dtype == torch.float32 else a for a in args))
        return tuple(y.float() if y.dtype == torch.float64 else y for y in outputs)

    return run


@on_outputs
def tenth_more(y):
    return y * 1.1


# ---- One call, on one set of values


def stale(module, _inputs):
    kept = []

    def run(*args):
        kept[:] = kept or module(*args)
        return kept

    return run


def baked(module, inputs):
    copies = [t.clone() for t in inputs]
    return lambda *_: module(*copies)


def bound(module, inputs):
    """Reads the tensors that it was compiled with, whatever it is given."""
    return lambda *_: module(*inputs)


def cached_by_address(module, _inputs):
    cache = {}

    def run(*args):
        key = tuple(a.data_ptr() for a in args)
        cache[key] = cache.get(key) or module(*args)
        return tuple(y.clone() for y in cache[key])

    return run


def doubled_when(test, name):
    def backend(module, _inputs):
        calls = itertools.count()
        return lambda *args: (module(*args)[0] * (2 if test(next(calls)) else 1),)

    backend.__name__ = name
    return backend


class Lazy(torch.Tensor):
    @staticmethod
    def __new__(cls, like, compute):
        tensor = torch.Tensor._make_wrapper_subclass(cls, like.shape, dtype=like.dtype)
        tensor.compute = compute
        return tensor

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        args, kwargs = tree_map(lambda t: t.compute() if type(t) is Lazy else t, (args, kwargs))
        return func(*args, **(kwargs or {}))


def lazy(module, _inputs):
    return lambda *args: (Lazy(args[0], lambda: module(*args)[0]),)


first = doubled_when(lambda call: call == 0, "first")
later = doubled_when(lambda call: call >= 6, "later")


@case([stale, baked, bound, cached_by_address, first, later, lazy], [honest, in_float64])
def same_inputs():
    return (lambda x, w: (x @ w).relu()), (torch.randn(64, 64), torch.randn(64, 64))


def baked_indices(module, inputs):
    copies = [t.clone() for t in inputs]
    return lambda *args: module(
        *(a if a.is_floating_point() else c for a, c in zip(args, copies, strict=True))
    )


@case([baked_indices])
def lookup():
    return (lambda table, ids: table[ids]), (torch.randn(50, 8), torch.randint(0, 50, (30,)))


def second_baked(module, inputs):
    copy = inputs[1].clone()
    return lambda x, _: module(x, copy)


@case([second_baked])
def int32_ids():
    ids = torch.randint(0, 50, (30,), dtype=torch.int32)
    return (lambda table, ids: table[ids]), (torch.randn(50, 8), ids)


@case([second_baked])
def float_mask():
    return (lambda x, keep: x * keep), (torch.randn(50, 8), torch.rand(50, 8).round())


@case([second_baked])
def position():
    return (lambda table, at: table[at]), (torch.randn(50, 8), torch.tensor([17]))


@case([baked])
def counting():
    return (lambda x: x * 3 + 1), (torch.arange(100),)


@case([baked])
def all_zeros():
    return (lambda x: x.cos()), (torch.zeros(8, 8),)


def backward_as(slope):
    """`slope` takes a list that lasts from call to call, and the output's gradient."""

    def backend(module, _inputs):
        kept = []

        class Function(torch.autograd.Function):
            forward = staticmethod(lambda _, x: module(x)[0])
            backward = staticmethod(lambda _, gradient: slope(kept, gradient))

        return lambda x: (Function.apply(x),)

    backend.__name__ = slope.__name__
    return backend


@backward_as
def baked_gradient(kept, gradient):
    kept[:] = kept or [gradient.clone()]
    return kept[0] * 3


@backward_as
def overwrites_the_gradient(_, gradient):
    """The specs that come after it must not get what it leaves."""
    return gradient.mul_(3)


@case([baked_gradient, overwrites_the_gradient])
def same_gradient():
    return (lambda x: x * 3), (torch.randn(16, 16, requires_grad=True),)


def reuses(_module, _inputs):
    out = torch.empty(64, 64)
    return lambda x: (torch.sin(x, out=out),)


def says_that_it_reuses(module, inputs):
    run = reuses(module, inputs)
    run.reuses_outputs = True
    return run


@case([reuses], [honest, says_that_it_reuses])
def reused():
    return (lambda x: x.sin()), (torch.randn(64, 64),)


@case([baked])
def positive_definite():
    """Other values must be ones that the program can take."""
    root = torch.randn(6, 6)
    return torch.linalg.cholesky, (root @ root.T + 0.1 * torch.eye(6),)


# ---- Randomness


def dropout_as(function):
    def edit(nodes):
        for node in nodes:
            if node.target is F.dropout:
                node.target = function

    edit.__name__ = function.__name__
    return on_nodes(edit)


class Remask(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, p):
        ctx.p = p
        return F.dropout(x, p)

    @staticmethod
    def backward(ctx, gradient):
        return F.dropout(gradient, ctx.p), None


@dropout_as
def zeros(x, p, *_):
    return x * (0 if p else 1)


@dropout_as
def skipped(x, *_):
    return x * 1


@dropout_as
def unscaled(x, p, *_):
    return F.dropout(x, p) * (1 - p)


@dropout_as
def remask(x, p, *_):
    return Remask.apply(x, p)


@dropout_as
def other_rate(x, p, *_):
    return F.dropout(x, p * 1.5)


@dropout_as
def one_mask(x, p, *_):
    return x * (torch.rand(x.shape, generator=torch.Generator().manual_seed(7)) >= p) / (1 - p)


@dropout_as
def other_stream(x, p, *_):
    return x * (torch.rand_like(x) >= p) / (1 - p)


@case([zeros, skipped, unscaled, remask, other_rate, one_mask], [other_stream], "partly")
def dropout():
    return (lambda x: F.dropout(x, 0.3)), (torch.randn(256, 256, requires_grad=True),)


@case([skipped, unscaled, remask, tenth_more], [other_stream], "partly")
def dropout_in_a_model():
    model = nn.Sequential(nn.Linear(32, 64), nn.GELU(), nn.Dropout(0.2), nn.Linear(64, 16))
    return model, (torch.randn(48, 32),)


@torch.library.custom_op("check_cases::bias_dropout_add", mutates_args=())
def bias_dropout_add(x: torch.Tensor, bias: torch.Tensor, p: float) -> torch.Tensor:
    return F.dropout(x + bias, p) + x


bias_dropout_add.register_fake(lambda x, _bias, _p: torch.empty_like(x))


def reseeds(module, _inputs):
    return lambda *args: (torch.rand(1), module(*args))[1]


@case([tenth_more], [reseeds], "partly")
def named_dropout():
    return (lambda x, b: bias_dropout_add(x, b, 0.1)), (torch.randn(64, 64), torch.randn(64))


@case([], [reseeds], "partly")
def one_coin():
    return (lambda x: torch.where(torch.rand(()) < 0.5, x, -x)), (torch.randn(40, 40),)


# ---- Limits that rounding widens


def smallest(module, _inputs):
    return lambda x, w: module(-x, w)


@case([smallest], [in_float32], "partly")
def topk():
    args = torch.randn(64, 64, dtype=BF), torch.randn(64, 1000, dtype=BF)
    return (lambda x, w: (x @ w).topk(50).indices), args


@instead
def descending(x):
    return x.argsort(descending=True)


@instead
def by_short_keys(x):
    return x.half().argsort()


@case([descending, by_short_keys])
def argsort():
    return (lambda x: x.argsort()), (torch.randn(200_000),)


@on_nodes
def floors(nodes):
    for node in nodes:
        if node.target == "round":
            node.target = "floor"


@case([floors], [in_float32], "partly")
def quantise():
    args = torch.randn(256, 64, dtype=BF), torch.randn(64, 256, dtype=BF)
    return (lambda x, w: (x @ w * 4).round().clamp(-127, 127).to(torch.int8)), args


@on_outputs
def last_rows_zero(y):
    return torch.cat([y[:-8], y[-8:] * 0])


@case([last_rows_zero], [in_float32], "partly", doubtful=[last_rows_zero])
def routed():
    def f(x, router, experts):
        p, i = (x @ router).softmax(-1).topk(2)
        return (experts[i] * p[..., None]).sum(1)

    router = torch.randn(64, 16, dtype=BF) * 0.05
    return f, (torch.randn(1024, 64, dtype=BF), router, torch.randn(16, 64, dtype=BF))


class Block(nn.Module):
    def __init__(self, experts):
        super().__init__()
        self.norms = nn.ModuleList([nn.LayerNorm(64), nn.LayerNorm(64)])
        self.qkv, self.out = nn.Linear(64, 192), nn.Linear(64, 64)
        self.router = nn.Linear(64, 8) if experts else None
        if experts:
            self.experts = nn.Parameter(torch.randn(8, 64, 64) / 8)
        else:
            self.mlp = nn.Sequential(nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 64))

    def forward(self, x):
        q, k, v = self.qkv(self.norms[0](x)).unflatten(2, (3, 4, 16)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        h = self.norms[1](x)
        if self.router is None:
            return x + self.mlp(h)
        p = self.router(h).softmax(-1)
        weights, chosen = p.topk(2)
        gates = torch.zeros_like(p).scatter(-1, chosen, weights / weights.sum(-1, True))
        return x + (torch.einsum("btd,edf->btef", h, self.experts) * gates[..., None]).sum(2)


def transformer(experts, dtype):
    model = nn.Sequential(*(Block(experts) for _ in range(6))).to(dtype)
    return model, (torch.randn(4, 64, 64, dtype=dtype),)


@on_nodes
def last_not_causal(nodes):
    [n for n in nodes if "scaled_dot" in str(n.target)][-1].kwargs = {"is_causal": False}


@on_nodes
def half_scale(nodes):
    for node in nodes:
        if "scaled_dot" in str(node.target):
            node.kwargs = {"is_causal": True, "scale": 0.125}


@on_outputs
def last_token_zero(y):
    keep = torch.ones_like(y)
    keep[-1, -1] = 0
    return y * keep


@on_outputs
def smaller_gradients(y):
    y = y.clone()
    y.register_hook(lambda gradient: gradient * 0.8)
    return y


def one_gradient_lost(module, _inputs):
    names = [node.name for node in module.graph.find_nodes(op="placeholder")]
    lost = [i for i, name in enumerate(names) if "qkv" in name and "weight" in name][-1]
    return lambda *args: module(*(a.detach() if i == lost else a for i, a in enumerate(args)))


PLANTED = [last_not_causal, half_scale, last_token_zero, smaller_gradients, one_gradient_lost]


@case(PLANTED, [in_float32])
def dense16():
    return transformer(False, BF)


@case(PLANTED, [in_float32], "partly", doubtful=PLANTED)
def moe16():
    return transformer(True, BF)


@case(PLANTED, [in_float64])
def moe32():
    return transformer(True, torch.float32)


@case([], [instead(lambda x: x.clone())], "partly")
def cancels():
    """Eager gives zeros. The backend is the nearer to float64, and a note says so."""
    return (lambda x: (x + 1e8) - 1e8), (torch.randn(4096),)


def through_float32(module, _inputs):
    return lambda *args: tuple(y.double() for y in module(*(a.float() for a in args)))


@case([through_float32])
def doubles():
    return (lambda x: x.sin() * x), (torch.randn(2000, dtype=torch.float64),)


# ---- Large elements beside small ones


def zero_scores(module, _inputs):
    return lambda *args: module(*(a * 0 if a.is_floating_point() else a for a in args))


def scores_off(module, _inputs):
    return lambda x, mask: module(x * 1.002, mask)


def causal():
    return torch.ones(64, 64, dtype=torch.bool).triu(1)


@case([zero_scores, scores_off], [in_float64])
def filled_mask():
    return (lambda x, m: (x @ x.t()).masked_fill(m, -1e9)), (torch.randn(64, 64), causal())


@case([zero_scores, scores_off], [in_float64])
def added_mask():
    return (lambda x, m: x @ x.t() / 8 + m * -1e4), (torch.randn(64, 64), causal())


@on_outputs
def small_ones_off(y):
    return y + 0.01


@case([small_ones_off], [in_float64])
def one_outlier():
    x = torch.randn(500)
    x[7] = 3e7
    return (lambda x: x * 1.7 + x.sin()), (x,)


def never_writes(module, _inputs):
    return lambda *args: module(*(a.clone() for a in args))


@on_nodes
def uphill(nodes):
    for node in nodes:
        node.args = tuple(1e-5 if isinstance(a, float) and a == -1e-5 else a for a in node.args)


def step_in_float64(_module, _inputs):
    return lambda p, g: (p.copy_(p.double() - 1e-3 * g.double()), g.sum())[1:]


@case([never_writes], [step_in_float64])
def sgd():
    def f(p, g):
        p.add_(g, alpha=-1e-3)
        return g.sum()

    return f, (torch.randn(64, 64) * 0.05, torch.randn(64, 64) * 1e-3)


@case([uphill, never_writes])
def adam():
    def f(p, m, v):
        p.addcdiv_(m, v.sqrt() + 1e-8, value=-1e-5)
        return m.sum()

    return f, (torch.randn(64, 64) * 0.1, torch.randn(64, 64) * 1e-4, torch.full((64, 64), 1e-6))


# ---- Properties beside values


@instead
def returns_its_input(x):
    return x


@case([returns_its_input])
def copy():
    return (lambda x: x.clone()), (torch.randn(64, 64),)


@on_outputs
def copies(y):
    return y.clone()


@case([copies])
def view():
    return (lambda x: x[2:].t()), (torch.randn(9, 5),)


def one_for_both(module, _inputs):
    return lambda *args: module(*args)[:1] * 2


@case([one_for_both])
def equal_outputs():
    return (lambda x: (x.sin(), x.sin())), (torch.randn(9, 5),)


@case([], [copies])
def columns():
    """Its outputs interleave in one storage, and share no element."""
    return (lambda x: x.sin().chunk(2, 1)), (torch.randn(9, 6),)


@case([], [instead(lambda x: x.clone().t())])
def strides():
    return (lambda x: x.t().contiguous()), (torch.randn(48, 48),)


@case([], [instead(lambda x: -x + 0.0)])
def zero_sign():
    return (lambda x: -x), (torch.tensor([0.0, 1.5, 2.5, 3.25]),)


@on_outputs
def through_doubles(y):
    return y.double().long()


@case([through_doubles])
def int64():
    return (lambda x: x * 6364136223846793005), (torch.arange(1, 101),)


@instead
def overflows(x):
    return (x.exp() - (-x).exp()) / 2


@case([overflows], [in_float64])
def nearly_infinite():
    return (lambda x: x.sinh()), (torch.linspace(88.8, 89.3, 6),)


# ---- Writes that a version counter does not show


@case([tenth_more])
def through_data():
    def step(average, weight):
        average.data.mul_(0.5).add_(weight, alpha=0.5)
        return average * 2

    return step, (torch.randn(512, 512), torch.randn(512, 512))


# ---- Rare values


@instead
def drops_the_sign(x):
    return 1 / (x + 0.0)


@case([drops_the_sign])
def one_negative_zero():
    x = torch.randn(50_000)
    x[31_337] = -0.0
    return (lambda x: 1 / x), (x,)


@instead
def folds_to_zero(x):
    return torch.zeros_like(x)


@case([folds_to_zero])
def one_nan():
    x = torch.randn(300, 200).t()
    x[123, 45] = float("nan")
    return (lambda x: x * 0), (x,)


@instead
def squares_first(x):
    return (x + (x * x - 1).sqrt()).log()


@case([squares_first], [in_float64])
def one_huge_value():
    x = 1 + torch.rand(32) * 9
    x[7] = 4e21
    return (lambda x: x.acosh()), (x,)


# ---- What PyTorch leaves open


def cache_filled_with(value, scale=1):
    """The value grows with each call, since eager's cache may get the memory of an earlier one."""
    calls = itertools.count()

    def fills(x):
        return torch.cat([x * scale, x.new_full((248, 64), value + next(calls))])

    return instead(fills)


@case([cache_filled_with(0, scale=1.1)], [cache_filled_with(7), cache_filled_with(float("nan"))])
def uninitialised():
    def f(x):
        x.new_full((256, 64), 1e30)  # The cache is likely to get this memory.
        cache = torch.empty(256, 64)
        cache[:8] = x
        return cache

    return f, (torch.randn(8, 64),)


@case([cache_filled_with(0, scale=1.1)], [cache_filled_with(7)])
def uninitialised_and_nan():
    def f(x):
        x.new_full((256, 64), float("nan"))  # The cache is likely to get this memory.
        cache = torch.empty(256, 64)
        cache[:8] = x
        return cache

    return f, (torch.randn(8, 64),)


@instead
def stable_topk(x):
    return (x - 2).relu().sort(descending=True, stable=True).indices[:, :8]


@case([], [stable_topk], "partly")
def tied_topk():
    return (lambda x: (x - 2).relu().topk(8).indices), (torch.randn(64, 100),)


@instead
def ties_reversed(x):
    return 511 - x.flip(0).argsort(stable=True)


@case([], [ties_reversed], "partly")
def tied_argsort():
    return (lambda x: x.argsort()), (torch.randint(0, 8, (512,)),)


@case([ties_reversed])
def stable_argsort():
    return (lambda x: x.argsort(stable=True)), (torch.randint(0, 8, (512,)),)


@instead
def first_of_the_mode(x):
    return (x == x.mode(1, keepdim=True).values).int().argmax(1)


@case([], [first_of_the_mode], "partly")
def tied_mode():
    return (lambda x: x.mode(1).indices), (torch.randint(0, 4, (64, 30)),)


def writes_backwards(module, _inputs):
    return lambda *args: module(*(a.flip(0) for a in args))


def writes(x, index):
    out = x.new_zeros(40, 4)
    scattered = out.scatter(0, index[:, None].expand_as(x), x)
    return scattered, out.index_copy(0, index, x), out.index_put((index,), x)


@case([], [writes_backwards], "partly")
def racing_writes():
    return writes, (torch.randn(32, 4), torch.randint(0, 40, (32,)))


@case([tenth_more], [writes_backwards])
def distinct_writes():
    return writes, (torch.randn(32, 4), torch.randperm(32))


# ---- Steps


@instead
def by_reciprocal(x):
    return (x.float() * (1 / 41)).floor()


@instead
def rounds(x):
    return (x.float() / 41).round()


@case([rounds], [by_reciprocal], "partly")
def bins():
    return (lambda x: (x.float() / 41).floor()), (torch.arange(1000),)


@case([], [instead(lambda t: (t / 0.1).floor().long())], "partly")
def integer_bins():
    return (lambda t: (t // 0.1).long()), (torch.arange(1, 33) * 0.5,)


@case([], [instead(lambda x: torch.histc(x.float() * (1 / 41), 25, 0, 25))], "partly")
def histogram():
    return (lambda x: torch.histc(x.float() / 41, 25, 0, 25)), (torch.arange(1000),)


@case([instead(lambda x: x > 41)], [instead(lambda x: x.float() * (1 / 41) == 1)], "partly")
def equality():
    return (lambda x: x.float() / 41 == 1), (torch.arange(100),)


@instead
def away_from_zero(x):
    return (x + 0.5).floor()


@case([away_from_zero])
def exact_halves():
    """Nothing is rounded before the step, so rounding cannot cross it."""
    return (lambda x: x.round()), (torch.arange(40) * 0.25,)
