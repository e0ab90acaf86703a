R"""(live_load: loads the copy of a live model, with objects and globals of its own each time."""

import importlib
import io
import linecache
import marshal
import os
import pickle
import sys
import types
import uuid
from typing import Any

import torch

from ...torch.detail.configs import CONFIG_MODULES
from ...torch.detail.switches import set_switches, settle_attention_order
from .imports import import_file
from .unpickle import rebuilders


def live_scope(package: str | None) -> dict[str, Any]:
    """Dynamo looks a function's globals up by their module's name."""
    module = types.ModuleType(f"__live_{uuid.uuid4().hex[:12]}")
    module.__package__ = package
    return vars(sys.modules.setdefault(module.__name__, module))


def imported_again(name: str, file: str) -> Any:
    """A test runner may have loaded a file that is on no path."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not file or not f"{name}.".startswith(f"{error.name}."):
            raise
        return import_file(name.replace(".", "_"), file)


def code_with(bare: bytes, constants: tuple[Any, ...]) -> Any:
    return marshal.loads(bare).replace(co_consts=constants)


def typed_storage(memory: Any, dtype: torch.dtype) -> Any:
    storage: Any = torch.TypedStorage
    return storage(wrap_storage=memory, dtype=dtype, _internal=True)


def compiled_again(function: Any, arguments: dict[str, Any]) -> Any:
    return torch.compile(function, **arguments)


def bound_method(function: Any, owner: Any) -> Any:
    return types.MethodType(function, owner)


def fill_tensor(tensor: Any, state: tuple[Any, list[Any], list[Any]]) -> None:
    tensor.grad, hooks, later_hooks = state
    for hook in hooks:
        tensor.register_hook(hook)
    for hook in later_hooks:
        tensor.register_post_accumulate_grad_hook(hook)


def live_rebuilders() -> dict[str, Any]:
    functions = live_scope, imported_again, typed_storage, compiled_again, bound_method, fill_tensor
    return rebuilders() | {function.__name__: function for function in (*functions, code_with)}


def bytes_in(memory: Any) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=memory.device).set_(memory)


def joined_memory(layout: dict[str, Any], pieces: list[Any]) -> Any:
    """A storage from the pieces of it that were saved. It is zero between them."""
    if layout["places"] is None:
        return pieces[0].untyped_storage()
    memory = torch.zeros(layout["size"], dtype=torch.uint8, device=layout["device"])
    for (start, sizes, strides), piece in zip(layout["places"], pieces, strict=True):
        memory.as_strided(sizes, strides, start - layout["start"]).copy_(piece)
    return memory.untyped_storage()


def register_lines(name: str, kept: dict[int, str], headers: dict[int, str]) -> None:
    """For tracebacks and `inspect`, unless the file still has them. Another copy may have more."""
    lines = dict(enumerate(linecache.getlines(name), 1))
    if all(lines.get(number) == line for number, line in kept.items()):
        return
    earlier = {} if os.path.isfile(name) else {n: line for n, line in lines.items() if line.strip()}
    lines = headers | earlier | kept
    text = [lines.get(number, "\n") for number in range(1, max(lines) + 1)]
    linecache.cache[name] = sum(map(len, text)), None, text, name


class LiveCopy:
    """Loading one puts the session's changes to modules in place."""

    def __init__(self, stem: str) -> None:
        with open(stem + ".pickle", "rb") as file:
            facts, body = pickle.load(file)
        sys.path[:0] = [folder for folder in facts["path"] if folder not in sys.path]
        for name, excerpt in facts["lines"].items():
            register_lines(name, *excerpt)
        pieces = torch.load(stem + ".pt", weights_only=True)
        memories = list(map(joined_memory, facts["layouts"], pieces))

        class Reader(pickle.Unpickler):
            def persistent_load(self, key: Any) -> Any:
                if not isinstance(key, tuple):
                    return facts["sources"][key] if isinstance(key, int) else live_rebuilders()[key]
                if len(key) == 1:
                    return memories[key[0]]
                number, offset, itemsize = key
                return max(0, offset - facts["layouts"][number]["start"] // itemsize)

        reader = Reader(io.BytesIO(body))
        self.facts, self.memories = facts, memories
        self.value, patches, _registered = reader.load(), reader.load(), reader.load()
        self.objects: dict[int, Any] = reader.memo.copy()
        handles = torch.utils.hooks.RemovableHandle  # A new hook must not replace a copied one.
        handles.next_id = max(handles.next_id, 1 << 30)
        patched = vars(sys).setdefault("patched_for", set())
        for owner, name, patch in patches:
            if not isinstance(owner, type | types.ModuleType):
                object.__setattr__(owner, name, patch)
            elif stem not in patched:  # A second time would make Dynamo compile again.
                setattr(owner, name, patch)
        patched.add(stem)

    def adopted_target(self) -> dict[str, Any]:
        """Puts the session's settings in force too."""
        facts, (target, configs) = self.facts, self.value
        if facts["gpu"] is not None:
            torch.cuda.set_device(facts["gpu"])
        if facts["device"].type != "cpu":
            torch.set_default_device(facts["device"])
        if "attention_order" in facts["switches"]:
            settle_attention_order()
        set_switches(facts["switches"])
        torch.set_grad_enabled(facts["grad"])
        for (group, name), value in configs.items():
            setattr(importlib.import_module(CONFIG_MODULES[group]), name, value)
        return dict(target, _autocast=facts["autocast"])


""")"""
