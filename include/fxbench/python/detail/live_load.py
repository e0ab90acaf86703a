R"""(Loads what was copied from a live session. Each load gives objects and globals of its own."""

import importlib
import io
import json
import linecache
import os
import pickle
import sys
import types
import uuid
from typing import Any

import torch

from ...graph.detail.settings import CONFIG_MODULES
from ...graph.detail.state import each_call_in, import_file
from ...graph.detail.switches import set_switches, settle_attention_order
from ...graph.detail.unpickle import rebuilders
from .live_conduct import conduct_of, other_conduct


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
    return rebuilders() | {function.__name__: function for function in functions}


def load_live(stem: str) -> tuple[dict[str, Any], Any]:
    """The facts of the session, and the value. It puts the session's patches in place."""
    with open(stem + ".pickle", "rb") as file:
        facts, body = pickle.load(file)
    sys.path[:0] = [folder for folder in facts["path"] if folder not in sys.path]
    for name, lines in facts["lines"].items():
        linecache.cache.setdefault(name, (sum(map(len, lines)), None, lines, name))
    memories = torch.load(stem + ".pt", weights_only=True)

    class Reader(pickle.Unpickler):
        def persistent_load(self, key: Any) -> Any:
            if isinstance(key, tuple):
                return memories[key[0]].untyped_storage()
            return facts["sources"][key] if isinstance(key, int) else live_rebuilders()[key]

    reader = Reader(io.BytesIO(body))
    value, patches, _registered = reader.load(), reader.load(), reader.load()
    facts["memories"] = {memory.untyped_storage()._cdata for memory in memories}
    patched = vars(sys).setdefault("patched_for", set())
    if stem not in patched:  # A second time would make Dynamo compile again.
        patched.add(stem)
        for owner, name, patch in patches:
            setattr(owner, name, patch)
    return facts, value


def adopt_session(facts: dict[str, Any], configs: dict[tuple[str, str], Any]) -> None:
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


def new_live_target(stem: str) -> tuple[dict[str, Any], set[int]]:
    """With the storages that were loaded for it."""
    facts, (target, configs) = load_live(stem)
    adopt_session(facts, configs)
    return dict(target, _autocast=facts["autocast"]), facts["memories"]


def require_same_conduct(stem: str, expected: list[dict[str, Any]]) -> None:
    """`expected` is of the session's two runs. By the second, both have filled their caches."""
    for session in expected:
        target, saved = new_live_target(stem)
        run = each_call_in(conduct_of, target["_autocast"], None)
        if not (other := other_conduct(session, run(target, saved))):
            return
        if not other_conduct(expected[-1], run(target, saved)):  # The copy has caches of its own.
            return
        del target
    raise RuntimeError(
        f"in a new process it {other}. It depends on something that cannot be copied, such as a"
        " change to an imported module. Pass the model itself, or build it in a function of a file"
        ' and name that, as in "model.py:build"'
    )


def build_live(stem: str) -> dict[str, Any]:
    """The first build must behave as the session's program did."""
    if os.path.exists(stem + ".unproven"):
        with open(stem + ".unproven", encoding="utf-8") as file:
            require_same_conduct(stem, json.load(file))
        os.remove(stem + ".unproven")
    return new_live_target(stem)[0]


""")"""
