"""Right programs, whose own ways of compiling must hold."""

import os
import socket
import sys

import torch


def hooked():
    """The hook is on the compiled module, and not on the one inside."""
    model = torch.compile(torch.nn.Linear(4, 4))
    model.register_forward_hook(lambda _module, _args, out: out * 2)
    return model, (torch.ones(1, 4),)


def branch():
    """torch.cond calls torch.compile itself. Without that, `a` and `b` get no gradients."""
    a, b, head = (torch.nn.Linear(4, 4) for _ in range(3))
    return lambda x: head(torch.cond(x.sum() > 0, a.forward, b.forward, (x,))), (torch.ones(2, 4),)


def fullgraph():
    """It fails, as it does for its owner."""

    def f(x):
        print(end="")
        return x + 1

    return torch.compile(f, fullgraph=True), (torch.ones(4),)


def mode():
    """It notes each process's options in a file."""
    model = torch.compile(torch.nn.Linear(4, 4), mode="max-autotune")
    if config := getattr(model.dynamo_ctx, "compiler_config", None):
        with open("modes.log", "a") as file:
            print(config["max_autotune"], config["triton.cudagraphs"], file=file)
    return model, (torch.ones(1, 4),)


def own_backend():
    def doubling(module, _inputs):
        return lambda *args: [2 * output for output in module(*args)]

    return torch.compile(torch.sin, backend=doubling), (torch.ones(4),)


def compiles_in_its_call():
    return lambda x: torch.compile(torch.cos)(x) + x.sum().item(), (torch.ones(4),)


def warms_up_when_built():
    model = torch.compile(torch.nn.Linear(4, 4))
    model(torch.ones(1, 4))
    return model, (torch.ones(1, 4),)


def holds_a_port():
    """No two processes can build it at once."""
    if "held_socket" not in vars(sys):
        held = socket.socket(socket.AF_UNIX)
        held.bind(f"\0fxbench-test-{os.getppid()}")
        sys.held_socket = held
    return torch.nn.Linear(4, 4), (torch.ones(1, 4),)
