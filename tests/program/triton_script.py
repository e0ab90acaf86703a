"""Calls compiled functions that launch Triton kernels, and saves what plain PyTorch would give."""

import sys

import torch
import triton
import triton.language as tl

FIRST_AXIS = tl.constexpr(0)
SHIFT = tl.constexpr(0.5)


@triton.jit
def shifted(x):
    return x + SHIFT


@triton.jit
def negated(x):
    return -x


@triton.jit
def apply_kernel(x, out, n, KIND: tl.constexpr, BLOCK: tl.constexpr):
    places = tl.program_id(FIRST_AXIS) * BLOCK + tl.arange(0, BLOCK)
    values = shifted(tl.load(x + places, mask=places < n).to(KIND))
    tl.store(out + places, negated(values), mask=places < n)


@triton.autotune(
    [triton.Config({"BLOCK": 64}, num_warps=2), triton.Config({"BLOCK": 256})],
    key=["n"],
    reset_to_zero=["out"],
)
@triton.jit
def adding_kernel(x, out, n, BLOCK: tl.constexpr):
    places = tl.program_id(FIRST_AXIS) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(out + places, 2 * tl.load(x + places, mask=places < n), mask=places < n)


@triton.jit
def scale_kernel(x, out, n, factor, BLOCK: tl.constexpr):
    places = tl.program_id(FIRST_AXIS) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + places, factor * tl.load(x + places, mask=places < n), mask=places < n)


def scaled(x, factor, out=None):
    out = torch.empty_like(x) if out is None else out
    scale_kernel[(triton.cdiv(x.numel(), 128),)](x, out, x.numel(), factor, 128, num_warps=2)
    return out


class Triple(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return scaled(x, 3.0)

    @staticmethod
    def backward(ctx, gradient):
        return scaled(gradient.contiguous(), 3.0)


def with_helpers(x):
    y = x.cos().exp()
    out = torch.empty_like(y)
    apply_kernel[(triton.cdiv(len(y), 128),)](y, out, len(y), tl.float32, BLOCK=128)
    return out.tanh().abs().sqrt()


def autotuned(x):
    out = torch.zeros_like(x)
    adding_kernel[lambda meta: (triton.cdiv(len(x), meta["BLOCK"]),)](x, out, len(x))
    return out


def in_a_function(x):
    return Triple.apply(x).sin()


def in_place(x):
    return scaled(x, 0.5, x) + 1


plain = {
    with_helpers: lambda x: (x.cos().exp() + 0.5).tanh().sqrt(),
    autotuned: lambda x: 2 * x,
    in_a_function: lambda x: (3 * x).sin(),
    in_place: lambda x: x / 2 + 1,
}
expected = {}
for function, reference in plain.items():
    x = torch.randn(1000, device=sys.argv[2], requires_grad=function is in_a_function)
    expected[function.__name__] = reference(x).detach()
    torch.compile(function)(x)
for size in (300, 700, 700):
    torch.compile(autotuned)(torch.randn(size, device=sys.argv[2]))
torch.save(expected, sys.argv[1])
