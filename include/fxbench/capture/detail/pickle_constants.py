R"""(pickle_constants: tells a pickle of code alone from one with the program's constants."""

import functools
import types
from typing import Any

import torch

from .unpickle import empty_function

# Python puts these into a class or a function. They are names, and text of its source.
ABOUT_CODE = (
    *("__name__", "__qualname__", "__module__", "__doc__", "__annotations__", "__slots__"),
    *("__firstlineno__", "__static_attributes__"),
)


def is_constant(value: Any, depth: int = 8) -> bool:
    """Whether it is or holds a number or a text. The pickler meets other objects one by one."""
    if type(value) in (list, tuple, set, frozenset, dict):
        items = value.items() if type(value) is dict else value
        return depth == 0 or any(is_constant(item, depth - 1) for item in items)
    return type(value) in (int, float, str, bytes, bytearray)


def has_constant_member(members: dict[str, Any]) -> bool:
    return any(is_constant(value) for name, value in members.items() if name not in ABOUT_CODE)


def function_brings_constants(source: str, used: dict[str, Any], members: dict[str, Any]) -> bool:
    members, head = dict(members), source.partition("\n")[0]
    defaults = [*(members.pop("__defaults__") or ())]
    defaults += (members.pop("__kwdefaults__") or {}).values()
    if any(is_constant(value) and f"={value!r}" not in head for value in defaults):
        return True
    return has_constant_member(used) or has_constant_member(members)


def is_bare_instance(obj: Any) -> bool:
    """Whether its dictionary is all that a pickle keeps of it."""
    special = {"__reduce__", "__reduce_ex__", "__getstate__", "__getnewargs__", "__getnewargs_ex__"}
    *own, _object = type(obj).__mro__
    is_pythons = all(kind.__module__ != "builtins" for kind in own) and hasattr(obj, "__dict__")
    return is_pythons and not any(
        special & set(vars(kind)) or vars(kind).get("__slots__") for kind in own
    )


def brings_constants(obj: Any, reduced: Any) -> bool:
    """`reduced` is what CodePickler makes of `obj`. What is not known to be code counts as data."""
    home = str(type(obj).__module__)
    if home.startswith("triton."):  # Its own numbers are sizes of blocks, and the like.
        return type(obj).__name__ == "constexpr" and is_constant(obj.value)
    if reduced is not NotImplemented:
        state = reduced[2] if len(reduced) > 2 else {}
        if reduced[0] is empty_function:
            return function_brings_constants(reduced[1][0], *state[:2])
        if isinstance(obj, type) and len(reduced) > 2:
            is_plain_class = reduced[0] is type(obj) and type(state) is dict
            return not is_plain_class or has_constant_member(state)
        return type(state) is dict and has_constant_member(state)
    if isinstance(obj, types.MethodType | types.BuiltinMethodType):
        return is_constant(obj.__self__)
    if isinstance(obj, functools.partial):
        return is_constant(obj.args) or has_constant_member(obj.keywords | vars(obj))
    named = type, types.FunctionType, types.MethodDescriptorType, functools._lru_cache_wrapper
    if isinstance(obj, (*named, torch.dtype, torch.device, torch.Size)):
        return False
    if any(kind.__name__ == "Placement" for kind in type(obj).__mro__):
        return False
    return not is_bare_instance(obj) or has_constant_member(vars(obj))


""")"""
