R"""(The state that a graph runs in, and what a spec may say about its work."""

import copy
import dataclasses
import importlib.util
import os
import sys
from collections.abc import Callable
from typing import Any

import torch

from .caches import own_caches


class Skip(Exception):
    """Raised by a spec that does not apply to this graph or machine."""


@dataclasses.dataclass
class Remarks:
    notes: list[str] = dataclasses.field(default_factory=list)
    dynamic: bool = False  # The compiled code keeps a size symbolic.
    private_memory: bool = False  # It works in memory set aside earlier, so a call shows no peak.
    no_backward: str = ""  # Why backward cannot be timed, if so.
    backward: Callable[[Any], Any] | None = None  # In a script, what replaces autograd.
    same_random: bool = False  # It promises the very random numbers that eager draws.
    compiles: bool = True  # The settings of compilers may bear on it.
    takes_arguments: bool = False  # So do those that the program gave torch.compile.
    serves: Callable[[list[Any]], bool] | None = None  # Whether it may be called at these sizes.
    sites: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # Of labelled code.


remarks = Remarks()


# Holds what makes the inputs of the graph's first call, if it runs at the sizes of another.
first_calls: list[Callable[[list[Any]], list[Any]]] = []


def as_first_compiled(compiler: Callable[..., Any], graph_module: Any, inputs: list[Any]) -> Any:
    """Compiles as the program did: a compiler tunes its code to the first sizes that it sees."""
    if first_calls:
        notes = len(remarks.notes)
        compiled = compiler(copy.deepcopy(graph_module), first_calls[0](inputs))
        if remarks.serves and remarks.serves(inputs):
            return compiled
        remarks.notes[notes:] = ["its first compilation rules these sizes out, so it has its own"]
    return compiler(graph_module, inputs)


def each_call_in(function: Any, autocast: dict[str, torch.dtype], grad: bool | None) -> Any:
    """Gives each call its own autocast region and, unless `grad` is None, its own grad mode.

    One region around many calls would cache the weights' casts, and would cover backward too.
    """
    wrapped = (
        function if grad is None else (torch.enable_grad if grad else torch.no_grad)()(function)
    )
    for device, dtype in autocast.items():
        wrapped = torch.autocast(device, dtype)(wrapped)
    return wrapped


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


def import_root(name: str, path: str) -> str:
    """The folder from which the module in this file has this name."""
    depth = name.count(".") + 1 + (os.path.basename(path) == "__init__.py")
    return os.path.normpath(os.path.join(path, *[os.pardir] * depth))


imported_files: set[str] = set()


def import_file(name: str, path: str) -> Any:
    """Imports one of the user's files, once. Its neighbours become importable too."""
    imported_files.add(path)
    if import_root(name, path) not in sys.path:
        sys.path.insert(0, import_root(name, path))
    if package := name.rpartition(".")[0]:
        with own_caches(path):
            importlib.import_module(package)
    if getattr(sys.modules.get(name), "__file__", None) != path:
        spec = importlib.util.spec_from_loader(name, loader=None, origin=path)
        assert spec is not None
        if os.path.basename(path) == "__init__.py":
            spec.submodule_search_locations = [os.path.dirname(path)]
        module = importlib.util.module_from_spec(spec)
        module.__file__ = path
        with open(path, "rb") as file:
            code = compile(file.read(), path, "exec")
        sys.modules[name] = module
        try:
            with own_caches(path):
                exec(code, vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    if package:
        setattr(sys.modules[package], name.rpartition(".")[2], sys.modules[name])
    return sys.modules[name]


def module_named(name: str, file: str) -> Any:
    """`file` is set for the user's own code, which is not on the path."""
    return import_file(name, file) if file else importlib.import_module(name)


# What a graph's nodes may name beside installed modules. Kept apart from a script's own names.
graph_names: dict[str, Any] = {}

# What must be entered while the graph compiles or runs, beside its ambient state.
graph_contexts: list[Callable[[], Any]] = []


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


def is_differentiable(output: torch.Tensor) -> bool:
    """A view that was made under no_grad requires a gradient, but leads nowhere."""
    return output.requires_grad and not (output.is_leaf and output._base is not None)


def flat_outputs(outputs: Any) -> list[torch.Tensor]:
    """Every tensor and number in a call's result, as tensors."""
    if isinstance(outputs, dict):
        outputs = list(outputs.values())
    if isinstance(outputs, list | tuple):
        return [tensor for item in outputs for tensor in flat_outputs(item)]
    if isinstance(outputs, int | float | complex):
        return [torch.tensor(outputs)]
    return [outputs] if isinstance(outputs, torch.Tensor) else []


""")"""
