R"""(live_pickle: pickles a live session's code, its tensors, and its changes to modules."""

import copyreg
import dataclasses
import functools
import inspect
import linecache
import marshal
import operator
import sys
import types
import typing
from collections.abc import Iterator
from typing import Any

import torch

from ...torch.detail.dynamo import compiled_with
from ...torch.detail.internals import Private
from .describe_basics import Unsupported, is_installed
from .live_load import bound_method, code_with, compiled_again, fill_tensor, imported_again
from .live_load import live_rebuilders, live_scope, typed_storage
from .live_trim import UsedMemory
from .pickle_code import CodePickler, is_program
from .unpickle import empty_function, fill_function


def reduce_compiled(obj: Any) -> Any:
    """None unless it is what torch.compile returned. A decorator around that has its attributes."""
    frames = Private.eval_frame
    if isinstance(obj, frames.OptimizedModule):
        inner = None if isinstance(obj.dynamo_ctx, frames.DisableContext) else obj._orig_mod
    elif inspect.isfunction(obj) and obj.__globals__ is vars(frames):
        inner = vars(obj).get("_torchdynamo_orig_callable")
    else:
        return None
    if inner is None or not (arguments := compiled_with(obj)):
        return None
    return compiled_again, (inner, arguments)


def reduce_optimizer(optimizer: Any) -> Any:
    """Its own way leaves out its hooks, and what a subclass adds."""
    state = dict(vars(optimizer))
    if hasattr(state.get("step"), "_wrapped_by_lr_sched"):  # It holds a weak reference.
        del state["step"]
    return vars(copyreg)["__newobj__"], (type(optimizer),), state


def homes_of_marker(marker: object) -> Iterator[tuple[Any, str]]:
    """A module's `object()` is compared by `is`, so a copy would not do."""
    for name, module in sorted(sys.modules.copy().items()):
        if type(module) is types.ModuleType and not is_program(module):
            for key, value in list(vars(module).items()):
                if value is marker and name == module.__name__:
                    yield module, key


def global_hooks() -> Iterator[tuple[Any, str, Any]]:
    """Those for all modules, and for all optimizers."""
    for home in map(sys.modules.get, ("torch.nn.modules.module", "torch.optim.optimizer")):
        for name, value in vars(home).items():
            if name.startswith("_global_") and value not in (None, {}):
                yield home, name, value


@dataclasses.dataclass
class SavedKey:
    """Stays out of the pickle: `(number,)` for a storage, and more for an offset in it."""

    key: tuple[int, ...]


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
        self.memories: dict[int, UsedMemory] = {}
        self.first_lines: dict[str, set[int]] = {}  # Of the copied code, by its file.
        self.copied: list[Any] = []  # Functions and classes.
        self.class_names: list[str] = []
        # The modules of what goes by name.
        self.homes: dict[Any, None] = dict.fromkeys([torch, torch.nn.functional])

    def is_copied(self, module: Any) -> bool:
        return is_program(module) or (module is self.caller and not is_installed(module))

    def used(self, memory: Any) -> UsedMemory:
        return self.memories.setdefault(memory._cdata, UsedMemory(len(self.memories), memory))

    def persistent_id(self, obj: Any) -> Any:
        if type(obj) is torch.UntypedStorage:
            self.used(obj).is_whole = True
            return (self.used(obj).number,)
        return obj.key if type(obj) is SavedKey else super().persistent_id(obj)

    def with_own_elements(self, tensor: Any, rebuild: Any, args: Any) -> tuple[Any, Any]:
        """PyTorch's own way to rebuild it, with a storage that need hold no more than it sees."""
        if rebuild is Private.rebuild_subclass:
            inner, inner_args = self.with_own_elements(tensor, args[0], args[2])
            return rebuild, (inner, args[1], inner_args, *args[3:])
        views = ("_rebuild_tensor_v2", "_rebuild_tensor_v3", "_rebuild_qtensor")
        is_packed = tensor.dtype in (torch.quint4x2, torch.quint2x4)
        if getattr(rebuild, "__name__", "") not in views or is_packed:
            return rebuild, args
        storage, offset, sizes, strides, *rest = args
        is_typed = type(storage) is torch.TypedStorage
        used = self.used(storage._untyped_storage if is_typed else storage)
        used.add_view(offset, sizes, strides, itemsize := tensor.element_size())
        saved: Any = SavedKey((used.number,))
        saved = Deferred(typed_storage, saved, storage.dtype) if is_typed else saved
        return rebuild, (saved, SavedKey((used.number, offset, itemsize)), sizes, strides, *rest)

    def reduce_tensor(self, tensor: Any) -> Any:
        """PyTorch's own way leaves out its gradient and its hooks."""
        if type(tensor).__name__ == "DTensor":
            raise Unsupported("it is sharded; record its script with fxbench capture")
        if torch.nn.parameter.is_lazy(tensor):
            raise Unsupported("it has a lazy module that has no weights yet; call it once first")
        rebuild, args, *state = tensor.__reduce_ex__(4)
        reduced = self.with_own_elements(tensor, rebuild, args)
        tables = tensor._backward_hooks, tensor._post_accumulate_grad_hooks
        hooks, later = (list((table or {}).values()) for table in tables)
        if not tensor.is_leaf or (tensor.grad is None and not hooks and not later):
            return *reduced, *state
        if state:
            raise Unsupported(f"a {type(tensor).__name__} has a gradient or a hook")
        return *reduced, (tensor.grad, hooks, later), None, None, fill_tensor

    def reducer_override(self, obj: Any) -> Any:
        if type(obj) is torch.TypedStorage:
            return typed_storage, (obj._untyped_storage, obj.dtype)
        if isinstance(obj, types.CodeType):
            self.first_lines.setdefault(obj.co_filename, set()).add(obj.co_firstlineno)
            # Marshal's later versions vary between calls, and this one cannot hold a slice.
            bare = obj.replace(co_consts=(None,) * len(obj.co_consts))
            return code_with, (marshal.dumps(bare, 2), obj.co_consts)
        if isinstance(obj, types.MethodType):  # Its name may lead to another function.
            return bound_method, (obj.__func__, obj.__self__)
        if isinstance(obj, functools.cached_property):
            return functools.cached_property, (obj.func,), {"attrname": obj.attrname}
        if isinstance(obj, typing.TypeVar):
            return typing.TypeVar, (obj.__name__,)
        if isinstance(obj, types.ModuleType) and not is_program(obj):
            self.homes[obj] = None
            return imported_again, (obj.__name__, "" if is_installed(obj) else obj.__file__)
        if type(obj) is object:
            homes = (pair for pair in homes_of_marker(obj) if not self.is_copied(pair[0]))
            return next(((getattr, pair) for pair in homes), NotImplemented)
        if getattr(type(obj), "__getstate__", None) is torch.optim.Optimizer.__getstate__:
            return reduce_optimizer(obj)
        if compiled := reduce_compiled(obj):
            return compiled
        if isinstance(obj, torch.nn.Module) and (
            obj._compiled_call_impl or torch.nn.utils.parametrize.is_parametrized(obj)
        ):  # Their own way drops the first, and refuses the second.
            return vars(copyreg)["__newobj__"], (type(obj),), vars(obj)
        return self.reduce_tensor(obj) if torch.is_tensor(obj) else super().reducer_override(obj)

    def reduce_definition(self, obj: Any) -> Any:
        for each in getattr(obj, "__mro__", [obj]):
            if not self.is_copied(home := sys.modules.get(each.__module__)):
                self.homes[home] = None
        self.class_names += [str(obj)] if isinstance(obj, type) else []
        scope = obj.__globals__ if inspect.isfunction(obj) else {}
        home = sys.modules.get(scope.get("__name__", ""))
        if home and self.is_copied(home):  # It may have taken the name and place of another.
            reduced = self.reduce_function(obj)
        else:
            reduced = super().reduce_definition(obj)
        if reduced is not NotImplemented and reduced[0] is functools.lru_cache:
            decorator = Deferred(functools.lru_cache, *obj.cache_parameters().values())
            return operator.methodcaller("__call__", obj.__wrapped__), (decorator,)
        self.copied += [obj] if self.is_copied(sys.modules.get(obj.__module__)) else []
        return reduced

    def saved_attributes(self, function: types.FunctionType) -> dict[str, Any]:
        """Without those that a decorator took over from a compiled function."""
        saved = super().saved_attributes(function)
        if "get_compiler_config" not in saved:
            return saved
        return {k: v for k, v in saved.items() if "dynamo" not in k and k != "get_compiler_config"}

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
        state = self.saved_attributes(function) | {"__module__": function.__module__}
        return empty_function, empty, ({}, state, ()), None, None, fill_function

    def is_patch(self, value: Any, home: Any) -> bool:
        """Whether it is code from the session, or from a package that `home` never mentions."""
        value = value.__func__ if type(value) in (staticmethod, classmethod) else value
        value = value.func if type(value) in (functools.partial, functools.partialmethod) else value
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
        yield from global_hooks()
        for home in list(self.homes):
            if home.__name__.partition(".")[0] in sys.stdlib_module_names:
                continue  # Shells and debuggers patch these for themselves.
            classes = [value for value in vars(home).values() if issubclass(type(value), type)]
            for owner in (home, *(cls for cls in classes if cls.__module__ == home.__name__)):
                members = list(vars(owner).items())
                yield from ((owner, n, value) for n, value in members if self.is_patch(value, home))

    def registrations(self) -> Iterator[Deferred]:
        """Enter the copies into the tables in which the session's own are."""
        for obj in list(self.copied):
            if Private.is_allowed_in_graph(obj):
                yield Deferred(torch.compiler.allow_in_graph, obj)
            if node := Private.pytree.SUPPORTED_NODES.get(obj):
                nodes = Deferred(getattr, Private.pytree, "SUPPORTED_NODES")
                yield Deferred(operator.setitem, nodes, obj, node)
        # transformers notes which outputs a model can give when it is made, and not when loaded.
        models: Any = sys.modules.get("transformers.modeling_utils")
        if models in self.homes and (table := getattr(models, "_CAN_RECORD_REGISTRY", None)):
            used = {name: table[name] for name in self.class_names if name in table}
            yield Deferred(operator.ior, Deferred(getattr, models, "_CAN_RECORD_REGISTRY"), used)


""")"""
