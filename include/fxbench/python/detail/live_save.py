R"""(Copies a model or a backend out of a live session, into files that a report can name."""

import copyreg
import gc
import inspect
import io
import json
import linecache
import marshal
import os
import pickle
import sys
import types
from collections.abc import Iterator
from typing import Any

import torch

from ...graph.detail.switches import is_own_attention_order, read_switches
from ...graph.detail.unpickle import empty_function, fill_function
from .describe_basics import Unsupported, is_installed
from .describe_settings import changed_configs
from .errors import describe_error
from .live_load import compiled_again, imported_again, live_rebuilders, live_scope
from .live_load import operators_called, read_live, typed_storage
from .pickle_code import CodePickler, function_attributes, is_program
from .targets import compiled_with


class Deferred:
    """It comes back as the result of this call."""

    def __init__(self, function: Any, *args: Any) -> None:
        self.call = function, args

    def __reduce__(self) -> Any:
        return self.call


class LivePickler(CodePickler):
    """The same Python will load it, so code goes as bytecode, which keeps its file and lines."""

    def __init__(self, file: Any, caller: Any) -> None:
        super().__init__(file)
        self.caller = caller
        self.rebuilders = list(live_rebuilders().values())
        self.memories: dict[int, Any] = {}
        self.lines: dict[str, list[str]] = {}
        self.homes = dict.fromkeys([torch, torch.nn.functional])  # Of what goes by name.

    def is_copied(self, module: Any) -> bool:
        return is_program(module) or (module is self.caller and not is_installed(module))

    def persistent_id(self, obj: Any) -> Any:
        if type(obj) is torch.UntypedStorage:
            return (self.memories.setdefault(obj._cdata, (len(self.memories), obj))[0],)
        return super().persistent_id(obj)

    def reducer_override(self, obj: Any) -> Any:
        if type(obj) is torch.TypedStorage:
            return typed_storage, (obj._untyped_storage, obj.dtype)
        if isinstance(obj, types.CodeType):
            self.lines[obj.co_filename] = linecache.getlines(obj.co_filename)
            return marshal.loads, (marshal.dumps(obj, 2),)  # Later versions vary between calls.
        if isinstance(obj, types.MethodType):  # Its name may lead to another function.
            return Deferred(getattr, types, "MethodType"), (obj.__func__, obj.__self__)
        if isinstance(obj, types.ModuleType) and not is_program(obj):
            self.homes[obj] = None
            return imported_again, (obj.__name__, "" if is_installed(obj) else obj.__file__)
        if isinstance(obj, torch._dynamo.OptimizedModule):
            return compiled_again, (obj._orig_mod, compiled_with(obj))
        if inspect.isfunction(obj) and hasattr(obj, "get_compiler_config"):
            return compiled_again, (vars(obj)["_torchdynamo_orig_callable"], compiled_with(obj))
        if isinstance(obj, torch.nn.Module) and (
            obj._compiled_call_impl or torch.nn.utils.parametrize.is_parametrized(obj)
        ):  # Their own way drops the first, and refuses the second.
            return vars(copyreg)["__newobj__"], (type(obj),), vars(obj)
        if isinstance(obj, torch.Tensor) and type(obj).__name__ == "DTensor":
            raise Unsupported("it is sharded; record its script with fxbench capture")
        return super().reducer_override(obj)

    def reduce_definition(self, obj: Any) -> Any:
        for each in getattr(obj, "__mro__", [obj]):
            if not self.is_copied(home := sys.modules.get(each.__module__)):
                self.homes[home] = None
        return super().reduce_definition(obj)

    def saved_code(self, function: types.FunctionType, flags: int) -> Any:
        is_kernel = function in self.kernel_functions
        return super().saved_code(function, flags) if is_kernel else function.__code__

    def saved_scope(self, own: dict[str, Any]) -> Any:
        return Deferred(live_scope, own.get("__package__"))

    def reduce_function(self, function: types.FunctionType) -> Any:
        home = sys.modules.get(function.__globals__.get("__name__", ""))
        is_imported = not self.is_copied(home) and vars(home) is function.__globals__
        if not is_imported or function in self.kernel_functions:
            return super().reduce_function(function)
        empty = function.__code__, 0, Deferred(vars, home), (), function.__closure__
        state = function_attributes(function) | {"__module__": function.__module__}
        return empty_function, empty, ({}, state, ()), None, None, fill_function

    def is_patch(self, value: Any, home: Any) -> bool:
        """Whether it is code from the session, or from a package that `home` never mentions."""
        value = value.__func__ if type(value) in (staticmethod, classmethod) else value
        if type(value) is types.FunctionType:
            origin = value.__globals__.get("__name__", "")
        elif issubclass(type(value), type):
            origin = str(value.__module__)
        else:
            return False
        if origin in sys.modules and self.is_copied(sys.modules[origin]):
            return True
        package = origin.partition(".")[0]
        own = ("torch", home.__name__.partition(".")[0], *sys.stdlib_module_names)
        if package in own or origin not in sys.modules:
            return False
        return package not in "".join(linecache.getlines(vars(home).get("__file__") or ""))

    def patches(self) -> Iterator[tuple[Any, str, Any]]:
        """What has been put into the modules that the saved value uses, and into their classes."""
        for home in list(self.homes):
            if home.__name__.partition(".")[0] in sys.stdlib_module_names:
                continue  # Shells and debuggers patch these for themselves.
            classes = [value for value in vars(home).values() if issubclass(type(value), type)]
            for owner in (home, *(cls for cls in classes if cls.__module__ == home.__name__)):
                members = list(vars(owner).items())
                yield from ((owner, n, value) for n, value in members if self.is_patch(value, home))


def session_facts() -> dict[str, Any]:
    now = read_switches()
    if is_own_attention_order(now["attention_order"]):
        del now["attention_order"]
    kinds = filter(torch.is_autocast_enabled, ("cpu", "cuda"))
    return {
        "path": [os.path.abspath(folder) for folder in sys.path],
        "switches": now,
        "grad": torch.is_grad_enabled(),
        "autocast": {kind: torch.get_autocast_dtype(kind) for kind in kinds},
        "device": torch.get_default_device(),
        "gpu": torch.cuda.current_device() if torch.cuda.is_initialized() else None,
    }


def write_live(value: Any, stem: str, caller: Any) -> None:
    body = io.BytesIO()
    pickler = LivePickler(body, caller)
    pickler.dump(value)
    pickler.dump(list(pickler.patches()))
    facts = session_facts() | {"lines": pickler.lines, "sources": pickler.sources}
    with open(stem + ".pickle", "wb") as file:
        pickle.dump((facts, body.getvalue()), file)
    memories = (memory for _, memory in pickler.memories.values())
    tensors = [torch.empty(0, dtype=torch.uint8, device=m.device).set_(m) for m in memories]
    with open(stem + ".pt", "wb") as file:  # Given a name, torch hides why a write failed.
        torch.save(tensors, file)


def copy_of_live(value: Any, stem: str, caller: Any) -> Any:
    """Saves it, and loads it again."""
    try:
        write_live(value, stem, caller)
        with torch.inference_mode(False):
            return read_live(stem)[1]
    except (OSError, torch.OutOfMemoryError):
        raise
    except Exception as error:
        if isinstance(error.__context__, OSError):
            raise error.__context__ from None
        why = str(error) if isinstance(error, Unsupported) else describe_error(error)
        advice = 'Put it in a file, and name it as in "model.py:build"'
        raise TypeError(f"it cannot be copied to another process: {why}. {advice}") from error


def save_live(value: Any, stem: str, caller: Any, is_target: bool) -> None:
    """A target's copy runs once, so that another process can show that it runs the same."""
    modules, path = set(sys.modules), list(sys.path)
    try:
        copy = copy_of_live((value, changed_configs()) if is_target else value, stem, caller)
        if is_target:
            try:
                counts = operators_called(copy[0])
            except Exception as error:
                why = describe_error(error)
                raise ValueError(f"the callable fails in eager mode: {why}") from error
            with open(stem + ".unproven", "w", encoding="utf-8") as file:
                json.dump(counts, file)
    finally:
        copy, sys.path[:] = None, path
        for name in sys.modules.keys() - modules:
            if name.startswith("__live_"):
                del sys.modules[name]
        torch.clear_autocast_cache()
        gc.collect()
        if torch.cuda.is_initialized():
            torch.cuda.empty_cache()  # The workers need the room.


""")"""
