R"""(reach: finds the tensors that a callable holds, by the names its user knows."""

import collections
import contextlib
import functools
import inspect
import operator
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ...python.detail.places import is_library, nested_code

MOST_VISITS = 200_000  # A callable may also hold a whole data set.


def attribute_path(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def items_in(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """What a dictionary or a sequence holds."""
    if isinstance(value, dict):
        for i, (key, item) in enumerate(value.items()):
            named = isinstance(key, str)
            yield attribute_path(path, key) if named else f"{path}[{i}]", item
    elif isinstance(value, list | tuple | collections.deque):
        yield from ((f"{path}[{i}]", item) for i, item in enumerate(value))


def attributes_of(value: Any) -> dict[str, Any]:
    """Its own, with those in slots."""
    found = {}
    with contextlib.suppress(TypeError):
        found = dict(vars(value))
    for kind in type(value).__mro__:
        for name, slot in vars(kind).items() if "__slots__" in vars(kind) else ():
            if type(slot) is types.MemberDescriptorType:
                with contextlib.suppress(AttributeError):
                    found[name] = slot.__get__(value)
    return found


def compiled_original(value: Any) -> Any:
    """The function that torch.compile was given for this one, if it made it."""
    marks = vars(value) if isinstance(value, types.FunctionType) else {}
    is_own = marks.get("_torchdynamo_wrapper_id") == id(value)
    return marks.get("_torchdynamo_orig_callable") if is_own else None


def held_by(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """What a call through `value` can read, one step away."""
    yield from items_in(path, value)
    if isinstance(value, types.MethodType):
        yield from ((path, value.__self__), (path, value.__func__))
    elif isinstance(value, functools.partial):
        yield from ((path, value.func), (path, value.args), (path, value.keywords))
    elif isinstance(value, types.FunctionType):
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # The variable is not yet set.
                yield name, cell.cell_contents
        yield from ((path, value.__defaults__), (path, value.__kwdefaults__))
        if not is_library(value.__code__.co_filename):
            names = (name for part in nested_code(value.__code__) for name in part.co_names)
            yield from ((n, value.__globals__[n]) for n in names if n in value.__globals__)
    elif not isinstance(value, type | types.ModuleType):
        attributes = attributes_of(value)
        if isinstance(value, torch.nn.Module) and "dynamo_ctx" in attributes:
            yield path, value._orig_mod
            attributes = {name: v for name, v in attributes.items() if not callable(v)}
        if isinstance(value, torch.optim.Optimizer):  # Its state goes by the weights' names.
            attributes.pop("state", None)
        for name, item in attributes.items():
            if name != "_compiled_call_impl":
                inner = name in ("_parameters", "_buffers", "_modules")
                yield path if inner else attribute_path(path, name), item
        if callable(value):
            method = "forward" if isinstance(value, torch.nn.Module) else "__call__"
            yield path, getattr(type(value), method, None)


def tensors_in(roots: dict[str, Any]) -> dict[str, torch.Tensor]:
    return objects_in(roots, torch.Tensor)


def objects_in(
    roots: dict[str, Any], kind: Any, enters: Callable[[Any], bool] = lambda _: True
) -> dict[str, Any]:
    """Each one once, under its shortest name, in an order that is the same for equal roots.

    A name that leads through an optimizer comes last. It looks only inside what it `enters`.
    """
    found: dict[str, Any] = {}
    seen: dict[int, Any] = {}
    queue = collections.deque(roots.items())
    last: collections.deque[tuple[str, Any]] = collections.deque()
    while (queue or last) and len(seen) < MOST_VISITS:
        path, value = (queue or last).popleft()
        # Names and their order must not depend on the compiler.
        while (original := compiled_original(value)) is not None:
            value = original
        if id(value) in seen or isinstance(value, str | bytes | int | float | None):
            continue
        seen[id(value)] = value
        if isinstance(value, kind):
            name = path
            while name in found:
                name += "'"
            found[name] = value
        if isinstance(value, torch.optim.Optimizer):
            last.extend(held_by(path, value))
        elif not isinstance(value, torch.Tensor) and enters(value):
            held = list(held_by(path, value))
            # A step that adds nothing to the name makes it no longer.
            queue.extendleft(reversed([one for one in held if one[0] == path]))
            queue.extend(one for one in held if one[0] != path)
    return found


def routes_to_tensors(result: Any) -> dict[int, list[Any]]:
    """By each tensor's `id`, the getters that lead to it, with no walk over the rest."""
    routes: dict[int, list[Any]] = {}
    seen, waiting = set[int](), [(result, list[Any]())]
    while waiting and len(seen) < MOST_VISITS:
        value, route = waiting.pop()
        if id(value) in seen or isinstance(value, str | bytes | int | float | None):
            continue
        seen.add(id(value))
        if isinstance(value, torch.Tensor):
            routes[id(value)] = route
        elif isinstance(value, dict | list | tuple | collections.deque):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            waiting += ((item, [*route, operator.itemgetter(key)]) for key, item in items)
        elif not callable(value):
            named = attributes_of(value).items()
            waiting += ((item, [*route, operator.attrgetter(name)]) for name, item in named)
    return routes


def named_arguments(function: Any, args: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    try:
        signature = inspect.signature(getattr(function, "forward", function))
        return dict(signature.bind_partial(*args, **kwargs).arguments)
    except (TypeError, ValueError):
        return {"args": args, **kwargs}


""")"""
