R"""(Loads what was copied from a live session. Each load gives objects and globals of its own."""

import collections
import contextlib
import importlib
import inspect
import io
import json
import linecache
import os
import pickle
import random
import sys
import types
import uuid
from collections.abc import Iterator
from typing import Any

import torch

from ...graph.detail.settings import CONFIG_MODULES
from ...graph.detail.state import each_call_in, import_file
from ...graph.detail.switches import set_switches, settle_attention_order
from ...graph.detail.unpickle import rebuilders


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


def live_rebuilders() -> dict[str, Any]:
    functions = live_scope, imported_again, typed_storage, compiled_again
    return rebuilders() | {function.__name__: function for function in functions}


def read_live(stem: str) -> tuple[dict[str, Any], Any, Any]:
    """The facts of the session, the value, and the patches to imported modules."""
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
    return facts, reader.load(), reader.load()


def load_live(stem: str) -> tuple[dict[str, Any], Any]:
    facts, value, patches = read_live(stem)
    patched = vars(sys).setdefault("patched_for", set())
    if stem not in patched:  # A second time would make Dynamo compile again.
        patched.add(stem)
        for owner, name, patch in patches:
            setattr(owner, name, patch)
    return facts, value


@contextlib.contextmanager
def seeded_for_now() -> Iterator[None]:
    sources: list[Any] = [(random.getstate, random.setstate, random.seed)]
    if numpy := sys.modules.get("numpy"):
        sources.append((numpy.random.get_state, numpy.random.set_state, numpy.random.seed))
    gpus = torch.cuda.default_generators if torch.cuda.is_initialized() else ()
    sources += [(g.get_state, g.set_state, g.manual_seed) for g in (torch.default_generator, *gpus)]
    with contextlib.ExitStack() as stack:
        for get, put, seed in sources:
            stack.callback(put, get())
            seed(0)
        yield


def operators_called(target: dict[str, Any]) -> collections.Counter[str]:
    """By an eager run of the target's calls, each with the type of its result."""
    counts: collections.Counter[str] = collections.Counter()

    class Counting(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = func(*args, **(kwargs or {}))
            if isinstance(result, torch.Tensor):
                name = getattr(func, "__name__", "call")
                counts[f"{name} in {str(result.dtype).removeprefix('torch.')}"] += 1
            return result

    with seeded_for_now(), torch.compiler.set_stance("force_eager"), Counting():
        for call in target["calls"]:
            if inspect.isgenerator(result := target["callable"](*call["args"], **call["kwargs"])):
                list(result)
    return counts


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


def new_live_target(stem: str) -> dict[str, Any]:
    facts, (target, configs) = load_live(stem)
    adopt_session(facts, configs)
    return dict(target, _autocast=facts["autocast"])


def require_same_operators(stem: str, expected: collections.Counter[str]) -> None:
    """The first call here may fill caches that the session had filled."""
    for _ in range(2):
        target = new_live_target(stem)
        if (found := each_call_in(operators_called, target["_autocast"], None)(target)) == expected:
            return
        del target
    sides = {"only in the session": expected - found, "only here": found - expected}
    parts = [
        f"{side}: " + ", ".join(f"{count} {name}" for name, count in counts.most_common(3))
        for side, counts in sides.items()
        if counts
    ]
    raise RuntimeError(
        f"it runs other operators in a new process ({'; '.join(parts)}). The session has changed a"
        " module that it imports, or that file has changed. Make the change in a function that"
        ' builds the model, and name that function, as in "model.py:build"'
    )


def build_live(stem: str) -> dict[str, Any]:
    """The first build shows that the copy is the session's program."""
    if os.path.exists(stem + ".unproven"):
        with open(stem + ".unproven", encoding="utf-8") as file:
            require_same_operators(stem, collections.Counter(json.load(file)))
        os.remove(stem + ".unproven")
    return new_live_target(stem)


""")"""
