R"""(Adds to the keys of Inductor's caches what PyTorch leaves out of them."""

import contextlib
import functools
import hashlib
import os
import sys
import types
import uuid
from collections.abc import Iterator
from typing import Any

import torch

from .caches import own_caches, replaced
from .switches import read_switches

# Where Inductor keeps what a program can add to or replace: modules, and their tables.
COMPILER_TABLES = {
    "torch._inductor.lowering": ("lowerings",),
    "torch._inductor.decomposition": ("decompositions",),
}
PATTERN_MODULES = "torch._inductor.fx_passes."
PASS_CONFIGS = ("torch._inductor.config", "torch._functorch.config")
UNKEYED_SWITCHES = ("attention", "mha_", "onednn", "opt_einsum")


def code_in(value: Any, seen: set[int]) -> Iterator[Any]:
    """The code objects and the names that make up a function, with what it closes over."""
    if isinstance(value, str | torch._ops.OperatorBase | torch._ops.OpOverloadPacket):
        yield str(value)
    elif id(value) not in seen:
        seen.add(id(value))
        parts: list[Any] = []
        if isinstance(value, types.FunctionType):
            yield value.__code__
            with contextlib.suppress(ValueError):  # A cell may be empty.
                parts += (cell.cell_contents for cell in value.__closure__ or ())
        elif isinstance(value, functools.partial):
            parts = [value.func, *value.args, *value.keywords.values()]
        elif isinstance(value, types.MethodType):
            parts = [value.__func__]
        elif callable(value) and not isinstance(value, type):
            parts = [type(value).__call__]
        for part in parts:
            yield from code_in(part, seen)


def is_foreign(part: Any) -> bool:
    """Whether it is code from neither PyTorch nor Python itself."""
    homes = os.path.dirname(torch.__file__) + os.sep, functools.__file__, contextlib.__file__
    return isinstance(part, types.CodeType) and not part.co_filename.startswith(homes)


def compiler_entries() -> Iterator[tuple[str, Any]]:
    """Lowerings and decompositions. Inductor adds fallbacks as it goes, so those are left out."""
    for module, names in COMPILER_TABLES.items():
        for name in names:
            for operator, function in getattr(sys.modules.get(module), name, {}).items():
                inner = getattr(function, "__wrapped__", function)
                if not hasattr(inner, "_is_fallback_handler"):
                    yield f"{name} {getattr(operator, '__qualname__', operator)}", function


def pattern_functions() -> Iterator[Any]:
    """Inductor adds its own patterns as it goes, so only foreign ones may count."""
    kind = getattr(sys.modules.get("torch._inductor.pattern_matcher"), "PatternMatcherPass", ())
    for name, module in list(sys.modules.items()):
        for value in list(vars(module).values()) if name.startswith(PATTERN_MODULES) else ():
            held = value.values() if isinstance(value, dict) else [value]
            for one in value if isinstance(value, list) else held:
                for entries in one.patterns.values() if isinstance(one, kind) else ():
                    yield from (part for entry in entries for part in vars(entry).values())


def has_passes() -> bool:
    """Whether a setting holds code. PyTorch knows some by name alone, and others not at all."""
    for module in filter(None, map(sys.modules.get, PASS_CONFIGS)):
        for value in (getattr(module, name) for name in module._config):
            if any(map(callable, value if isinstance(value, list | tuple) else [value])):
                return True
    return False


def custom_operator_files() -> set[str]:
    """A cached graph holds what their fake and backward functions gave."""
    seen: set[int] = set()
    return {
        code.co_filename
        for definition in list(torch._library.custom_ops.OPDEFS.values())
        for function in vars(definition).values()
        for code in filter(is_foreign, code_in(function, seen))
    }


def unkeyed_state() -> str:
    """It is new each time if the program has put code into the compiler, which could do anything."""
    entries = [(name, list(code_in(function, set()))) for name, function in compiler_entries()]
    seen: set[int] = set()
    patterns = (part for function in pattern_functions() for part in code_in(function, seen))
    tabled = (part for _, parts in entries for part in parts)
    if has_passes() or any(map(is_foreign, [*patterns, *tabled])):
        return uuid.uuid4().hex
    state = sorted(
        f"{name} {[p if isinstance(p, str) else (p.co_name, p.co_firstlineno) for p in parts]}"
        for name, parts in entries
    )
    state += [
        f"{name}={value}"
        for name, value in read_switches().items()
        if any(word in name for word in UNKEYED_SWITCHES)
    ]
    for device in ("cpu", "cuda"):
        state.append(str(torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device)))
    digest = hashlib.sha256(repr(state).encode())
    for path in sorted(custom_operator_files()):
        try:
            with open(path, "rb") as file:
                digest.update(file.read())
        except OSError:
            return uuid.uuid4().hex
    return digest.hexdigest()


class CompleteTag(str):
    """A key is a pickle, so it gets the state at the very moment that its graph is compiled."""

    def __reduce__(self) -> Any:
        return str, (self + unkeyed_state(),)

    def __deepcopy__(self, _known: Any) -> "CompleteTag":
        return self


@contextlib.contextmanager
def safely_cached(owner: str = "") -> Iterator[None]:
    """For whatever may compile. Caches that others share are left alone too."""
    inductor = sys.modules.get("torch._inductor.config")
    tag = CompleteTag(torch.compiler.config.cache_key_tag)
    remote = dict.fromkeys(("fx_graph_remote_cache", "autotune_remote_cache"), False)
    with contextlib.ExitStack() as stack:
        stack.enter_context(own_caches(owner))
        stack.enter_context(replaced(torch.compiler.config, {"cache_key_tag": tag}))
        if any(getattr(inductor, name, False) for name in remote):
            stack.enter_context(replaced(inductor, remote))
        yield


""")"""
