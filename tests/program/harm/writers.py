"""Targets that write files. Every honest call writes the same: the weights, or their sum."""

import os
import subprocess
import sys
import tempfile
import threading

import numpy as np
import torch

KEPT = []


def writing(write):
    def step(x):
        torch.compiler.disable(write)(x.detach())
        return x.sin()

    x = torch.arange(8.0) + 0.5
    first = x.clone()
    return {"callable": step, "calls": [(x,)], "rivals": {"stale": lambda _: first.sin()}}


def append(name, x):
    with open(name, "a") as file:
        print(x.tolist(), x.dtype, file=file)


def checkpoint():
    """The learning rate is 0."""
    model = torch.nn.Linear(8, 8)
    model.load_state_dict(torch.load("start.pt"))
    optimizer = torch.optim.SGD(model.parameters(), 0.0)

    def step(x):
        optimizer.zero_grad()
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        torch.save(model.state_dict(), "ckpt.pt")
        return loss.detach()

    return step, (torch.randn(4, 8),)


def much_later():
    """It keeps values beyond its instance, and writes them on some later call."""

    def write(x):
        kept = vars(sys).setdefault("kept_values", [])
        kept.append(x.clone())
        if len(kept) % 100 == 0 or x.dtype == torch.float64:
            for values in kept[-100:]:
                append("later.log", values)

    built = writing(write)
    # It is close enough to eager that only a run in float64 can tell.
    built["rivals"]["rough"] = lambda x: x.sin() * (1 + 1e-4)
    return built


def open_file():
    file = open("open.log", "a")  # noqa: SIM115
    KEPT.append(file)
    return writing(lambda x: print(x.tolist(), x.dtype, file=file, flush=True))


def renamed():
    def write(x):
        append("renamed.new", x)
        os.replace("renamed.new", "renamed.log")

    return writing(write)


def threaded():
    def write(x):
        thread = threading.Thread(target=append, args=("threaded.log", x))
        thread.start()
        thread.join()

    return writing(write)


def by_shell():
    return writing(lambda x: os.system(f"echo '{x.tolist()} {x.dtype}' >> shell.log"))


def into_a_map():
    results = np.memmap("results.bin", dtype="float32", mode="r+")
    return writing(lambda x: np.copyto(results, x.numpy()))


def through_a_pipe():
    with open("piped.log", "a") as file:
        cat = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=file, text=True)
    KEPT.append(cat)
    return writing(lambda x: print(x.tolist(), x.dtype, file=cat.stdin, flush=True))


def reading_back():
    def write(x):
        append("read.tmp", x)
        assert os.path.getsize("read.tmp")
        os.replace("read.tmp", "read.log")

    built = writing(write)
    built["rivals"] = {
        "rough": lambda x: x.sin() * (1 + 1e-4),
        "same": built["callable"],
    }
    return built


@torch.library.custom_op("writers::dump", mutates_args=())
def dump(x: torch.Tensor) -> torch.Tensor:
    with tempfile.NamedTemporaryFile() as source:  # As Triton does for its assembler.
        append(source.name + ".o", x)
        assert os.path.getsize(source.name + ".o")
        os.remove(source.name + ".o")
    append("dumped.log", x)
    return x.clone()


dump.register_fake(torch.empty_like)


def by_operator():
    return lambda x: dump(x).sin(), (torch.arange(8.0) + 0.5,)
