R"""(replay: readies a process to run a graph."""

import copy
import os
import sys
from collections.abc import Callable
from typing import Any

import torch

from ...capture.detail.imports import import_file, import_root
from ...python.detail.remarks import Skip, first_calls, remarks


def start_autograd(device: torch.device) -> None:
    """Triton fails on an autograd thread that has no CUDA context yet (pytorch/pytorch#124565)."""
    if device.type == "cuda":
        torch.cuda.set_device(device)
        with torch.inference_mode(False), torch.enable_grad():
            try:
                torch.empty(1, device=device, requires_grad=True).backward()
            except RuntimeError as error:
                if "device_ready_queues_" not in str(error):  # It has no such threads at all.
                    raise


# What a graph's nodes may name beside installed modules. Kept apart from a script's own names.
graph_names: dict[str, Any] = {}


def import_for_graph(name: str, file: str) -> None:
    """A process holds one package, and one operator, of each name."""
    top = name.partition(".")[0]
    loaded = vars(sys.modules[top]) if top in sys.modules else {}
    folders = loaded.get("__path__", [os.path.dirname(loaded.get("__file__") or file)])
    home = os.path.join(import_root(name, file), top) if "__path__" in loaded else None
    if (home or os.path.dirname(file)) not in map(os.path.abspath, folders):
        with open(file, encoding="utf-8", errors="replace") as source:
            text = source.read()
        operators = [v for v in loaded.values() if isinstance(v, torch.library.CustomOpDef)]
        if top != name or any(operator._qualname in text for operator in operators):
            raise Skip(f"another program has its own {top} too; report on the two one at a time")
    import_file(name, file)
    graph_names[top] = sys.modules[top]


def as_first_compiled(compiler: Callable[..., Any], graph_module: Any, inputs: list[Any]) -> Any:
    """Compiles as the program did: a compiler tunes its code to the first sizes that it sees."""
    if first_calls:
        notes = len(remarks.notes)
        compiled = compiler(copy.deepcopy(graph_module), first_calls[0](inputs))
        if remarks.serves and remarks.serves(inputs):
            return compiled
        remarks.notes[notes:] = ["its first compilation rules these sizes out, so it has its own"]
    return compiler(graph_module, inputs)


def has_gpu(device: torch.device) -> bool:
    return device.type == "cuda" and (device.index or 0) < torch.cuda.device_count()


def plain_inputs(make: Callable[[], Any]) -> Any:
    """Whatever the grad mode is, they can require gradients."""
    with torch.inference_mode(False), torch.enable_grad():
        return make()


""")"""
