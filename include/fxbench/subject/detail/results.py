R"""(results: takes a call's result apart into what can be compared."""

import collections
import dataclasses
import datetime
import enum
import math
import numbers
import pathlib
import sys
import types
import uuid
from collections.abc import Iterator
from typing import Any

import torch

from ...capture.detail.reach import attribute_path, attributes_of, tensors_in

# Equal values of these print alike.
PRINTED: Any = (
    *(str, bytes, bytearray, type(None), numbers.Number, enum.Enum, range, slice, uuid.UUID),
    *(pathlib.PurePath, datetime.date, datetime.timedelta, torch.dtype, torch.device),
)
Leaves = Iterator[tuple[str, Any]]


@dataclasses.dataclass
class Uncompared:
    kind: str


def number_leaf(value: Any) -> Any:
    """A float is judged as a float32, which it most often came from, if it is in that range."""
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return hex(value)
    wide = isinstance(value, float) and (0 < abs(value) < 1e-45 or 3.5e38 < abs(value) < math.inf)
    return torch.tensor(value, dtype=torch.float64 if wide else None)


def printed(value: Any) -> str | None:
    """None unless the text stands for the value, in any process and any import of its file."""
    if isinstance(value, tuple | set | frozenset):
        parts = list(map(printed, value))
        texts = [part for part in parts if part is not None]
        ordered = texts if isinstance(value, tuple) else sorted(texts)
        return f"({', '.join(ordered)})" if len(texts) == len(parts) else None
    if isinstance(value, type):
        return value.__qualname__
    return repr(value) if isinstance(value, PRINTED) else None


def dictionary_leaves(value: dict[Any, Any], path: str, within: tuple[int, ...]) -> Leaves:
    """In the order of their keys, so that the order of insertion does not count."""
    named = []
    for i, (key, item) in enumerate(value.items()):
        text = printed(key)
        inner = attribute_path(path, key) if type(key) is str else f"{path}[{text or f'#{i}'}]"
        named.append((inner, item))
    for inner, item in sorted(named, key=lambda pair: pair[0]):
        yield from result_leaves(item, inner, within)


def is_shown(owner: Any, name: str) -> bool:
    """Whether the attribute is public, or may be read by a property or by the owner's own `==`."""
    kind: Any = type(owner)
    return name[0] != "_" or hasattr(kind, name.lstrip("_")) or kind.__eq__ is not object.__eq__


def object_leaves(value: Any, path: str, within: tuple[int, ...]) -> Leaves:
    """All of its tensors, and the plain values in its public attributes."""
    tensors, attributes = tensors_in({path: value}), attributes_of(value)
    for name in sorted(tensors):
        yield from tensor_leaves(tensors[name], name)
    held = set(map(id, tensors.values()))
    if not attributes or type(value).__module__.partition(".")[0] in sys.stdlib_module_names:
        yield path, Uncompared(type(value).__name__)
        return
    public = {n: v for n, v in attributes.items() if is_shown(value, n) and not callable(v)}
    yield from (pair for pair in dictionary_leaves(public, path, within) if id(pair[1]) not in held)


def result_leaves(value: Any, path: str = "", within: tuple[int, ...] = ()) -> Leaves:
    """Tensors, arrays and numbers as tensors, and the rest as text, None or `Uncompared`."""
    numpy: Any = sys.modules.get("numpy")
    if id(value) in within:
        return
    within = *within, id(value)
    if isinstance(value, torch.Tensor):
        yield from tensor_leaves(value, path)
    elif isinstance(value, str | bytes | None):
        yield path, value
    elif isinstance(value, int | float | complex) and not isinstance(value, enum.Enum):
        yield path, number_leaf(value)
    elif numpy and isinstance(value, numpy.ndarray | numpy.generic):
        if value.dtype.kind in "biufc":
            yield path, torch.from_numpy(numpy.array(value, value.dtype.newbyteorder("=")))
        else:
            yield from result_leaves(value.tolist(), path, within)
    elif isinstance(value, dict | types.SimpleNamespace):
        items = value if isinstance(value, dict) else vars(value)
        yield from dictionary_leaves(items, path, within)
    elif isinstance(value, list | tuple | collections.deque):
        for i, item in enumerate(value):
            yield from result_leaves(item, f"{path}[{i}]", within)
    elif (text := printed(value)) is not None:
        yield path, text
    elif callable(value) or len(within) > 32:
        yield path, Uncompared(type(value).__name__)
    elif dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            name = attribute_path(path, field.name)
            yield from result_leaves(getattr(value, field.name, None), name, within)
    else:
        yield from object_leaves(value, path, within)


def tensor_leaves(tensor: Any, path: str) -> Leaves:
    if tensor.layout != torch.jagged:
        yield path, tensor
        return
    yield path, tensor.values()
    yield attribute_path(path, "offsets"), tensor.offsets()
    if tensor.lengths() is not None:
        yield attribute_path(path, "lengths"), tensor.lengths()


""")"""
