"""Dynamo backends with planted faults."""

import os
import time
from pathlib import Path

import torch


def honest(module, _inputs):
    if log := os.environ.get("COMPILE_LOG"):
        with open(log, "a") as file:
            file.write("compiled\n")
    return module.forward


def raises(_module, _inputs):
    raise ValueError("planted error")


def quotes_its_graph(module, _inputs):
    raise NotImplementedError(f"no kernel for {[node.args for node in module.graph.nodes]}")


def bad_cpp(_module, _inputs):
    from torch._inductor.exc import CppCompileError

    raise CppCompileError(["g++", "k.cpp"], "k.cpp:3:9: error: planted token\n  3 | int @;\n")


def aborts(_module, _inputs):
    os.abort()


def hangs(_module, _inputs):
    time.sleep(3600)


def wrong(module, _inputs):
    return lambda *args: [output * 1.01 for output in module(*args)]


def slow(module, _inputs):
    def run(*args):
        time.sleep(0.02)
        return module(*args)

    return run


def hungry(module, _inputs):
    def run(*args):
        torch.zeros(1 << 22, device=args[0].device)
        return module(*args)

    return run


def out_of_memory(_module, inputs):
    return lambda *_: torch.empty(1 << 48, device=inputs[0].device)


def device_assert(_module, inputs):
    index = torch.tensor([10**6], device=inputs[0].device)
    return lambda *args: [args[0].flatten()[index]]


def with_backward(action):
    class Hook(torch.autograd.Function):
        @staticmethod
        def forward(_ctx, x):
            return x.clone()

        @staticmethod
        def backward(_ctx, gradient):
            return action(gradient)

    return lambda module, _inputs: lambda *args: [Hook.apply(y) for y in module(*args)]


wrong_gradient = with_backward(lambda gradient: gradient * 1.01)
aborts_in_backward = with_backward(lambda _: os.abort())


def in_checked_backward(fault):
    """The first backward pass, which compiles, goes well."""

    def backend(module, inputs):
        calls = iter([True])
        return with_backward(lambda g: g if next(calls, False) else fault())(module, inputs)

    return backend


aborts_in_checked_backward = in_checked_backward(os.abort)
raises_in_checked_backward = in_checked_backward(lambda: 1 / 0)


def failing_index(gradient):
    return gradient * gradient.flatten()[torch.tensor([10**6], device=gradient.device)]


asserts_in_backward = with_backward(failing_index)


def scribbles(module, _inputs):
    def run(*args):
        outputs = module(*args)
        args[0].data[0, 0] += 2 * torch.pi  # Its sine stays the same.
        return outputs

    return run


def overwriting(write):
    """Gives the right outputs, and then changes the first input."""

    def backend(module, _inputs):
        def run(*args):
            outputs = module(*(arg.clone() for arg in args))
            write(args[0].data)
            return outputs

        return run

    return backend


zeroes = overwriting(torch.Tensor.zero_)
rolls = overwriting(lambda x: x.copy_(x.roll(1, 0)))


def reseeds(module, _inputs):
    def run(*args):
        torch.rand(1)
        return module(*args)

    return run


def copies(module, _inputs):
    """Works out of place, so that backward finds what it saved."""
    for node in module.graph.find_nodes(op="call_method", target="add_"):
        node.target = "add"
    module.recompile()
    return module.forward


def aborts_later(module, _inputs):
    """Compiles and passes the check, and then dies while it is timed."""
    calls = iter(range(8))

    def run(*args):
        if next(calls, None) is None:
            os.abort()
        return module(*args)

    return run


def waits_for_a_sign(module, inputs):
    """Passes a graph with a sine at once. On any other it says so in a file, and hangs."""
    sign = os.environ.get("WAITING_FILE")
    if sign and "sin" not in module.code:

        def hang():
            with open(sign, "w") as file:
                file.write(str(os.getpid()))
            time.sleep(3600)

        calls = iter(range(8))
        return lambda *args: hang() if next(calls, None) is None else module(*args)
    return honest(module, inputs)


def on_tanh(replacement):
    """Replaces GPT-2's second tanh, wherever in a slice it is."""

    def backend(module, inputs):
        honest(module, inputs)
        for node in module.graph.find_nodes(op="call_function", target=torch.tanh):
            if node.name == "tanh_1":
                node.target = replacement
        module.recompile()
        return module.forward

    return backend


def raising_tanh(_x):
    raise NotImplementedError("no kernel for tanh")


def aborting_tanh(_x):
    os.abort()


def corrupt_tanh(x):
    return torch.tanh(x) + 0.1


def slow_tanh(x):
    time.sleep(0.08)
    return torch.tanh(x)


tanh_raises = on_tanh(raising_tanh)
tanh_aborts = on_tanh(aborting_tanh)
tanh_corrupt = on_tanh(corrupt_tanh)
tanh_slow = on_tanh(slow_tanh)


def on_target(word, replace):
    """A backend that gives each node whose target has `word` in its name to `replace`."""

    def backend(module, _inputs):
        for node in module.graph.nodes:
            if node.op.startswith("call") and word in getattr(node.target, "__name__", ""):
                replace(node)
        module.recompile()
        return module.forward

    return backend


def halve_grid(node):
    node.kwargs = {**node.kwargs, "grid": [(grid[0] // 2, 1, 1) for grid in node.kwargs["grid"]]}


def misread_scale(node):
    node.target = lambda x, weight, bias: (
        torch.nn.functional.linear(x, weight, bias)
        * (1.1 if type(weight).__name__ == "Int8Tensor" else 1)
    )


short_grid = on_target("triton_kernel", halve_grid)
wrong_scale = on_target("linear", misread_scale)


def bad_cache(module, _inputs):
    if torch._inductor.config.fx_graph_cache:
        raise ValueError("a stale entry; its coding: unknown")
    return module.forward


def shy(module, _inputs):
    """It fails unless its steps are being listed."""
    if not any(Path(os.environ["FXBENCH_CACHE"]).glob("*/steps-*")):
        raise ValueError("unwatched")
    return module.forward


def spoil_if_read(node):
    if any(user.op != "output" for user in node.users):
        node.target = torch.atan


inner_tanh = on_target("tanh", spoil_if_read)
