R"""(describe_inputs: describes a graph's arguments, with a tensor subclass as its parts."""

import functools
from typing import Any

import torch

from ...torch.detail.subclasses import is_wrapper, real_parts
from .describe_basics import Unsupported, identifier
from .describe_graph import symbolic_dims
from .describe_tensors import Tensors
from .names import Names


def role_of(tensor: torch.Tensor, static: bool) -> str:
    if isinstance(tensor, torch.nn.Parameter):
        return "parameter"
    return "buffer" if static else getattr(tensor, "role", "argument")


def dynamic_dims(tensor: torch.Tensor, example: Any) -> list[int]:
    """A replayed tensor has no example, and says so itself."""
    return list(getattr(tensor, "dynamic", ())) if example is None else symbolic_dims(example)


class InputList:
    """Fills `inputs`. `paths` has the argument that each is in, and the attributes to it."""

    def __init__(self, tensors: Tensors, names: Names) -> None:
        self.tensors, self.names = tensors, names
        self.inputs: list[dict[str, Any]] = []
        self.paths: dict[str, tuple[str, ...]] = {}
        self.indices: dict[int, tuple[Any, str]] = {}  # Jagged tensors match by their offsets.

    def add(self, name: str, value: Any, example: Any = None, static: bool = False) -> None:
        if is_wrapper(value):
            real = real_parts(value)
            if value.requires_grad and not real:
                raise Unsupported("no real numbers, and yet requires a gradient")
            trained = real[0] if value.requires_grad else None
            wrapper = self.wrapper((name,), value, example, role_of(value, static), trained)
            self.append(name, (name,), value=wrapper)
        elif isinstance(value, torch.Tensor):
            known = {"dynamic": dynamic_dims(value, example), "role": role_of(value, static)}
            self.append(name, (name,), tensor=self.tensors.describe(name, value) | known)
        else:
            self.append(name, (name,), value=self.names.encode(value))

    def append(self, name: str, path: tuple[str, ...], **given: Any) -> None:
        self.inputs.append({"name": name, "tensor": None, "value": None} | given)
        self.paths[name] = path

    def wrapper(self, path: Any, value: Any, example: Any, role: str, trained: Any) -> Any:
        keys, context = value.__tensor_flatten__()
        parts = []
        for key in keys:
            part = getattr(value, key)
            if not torch.is_tensor(part):
                parts += [key, self.names.encode_exactly(part)]
                continue
            describe = self.wrapper if is_wrapper(part) else self.part
            parts += [key, describe((*path, key), part, getattr(example, key, None), role, trained)]
        layout = (None, None) if value.is_nested else (tuple(value.shape), value.stride())
        rest = self.names.encode_exactly([context, *layout, role])
        rest.append(self.names.encode(tuple(dynamic_dims(value, example))))
        kind = {"name": self.names.spell(type(value))}
        return {"call": "Wrapper", "args": [kind, {"dict": parts}, *rest]}

    def part(self, path: Any, value: Any, example: Any, role: str, trained: Any) -> Any:
        """The first part with real numbers stands for a wrapper that requires a gradient."""
        if id(value) in self.indices:
            return {"node": self.indices[id(value)][1]}
        name = "__".join([path[0], *(identifier(key.strip("_")) for key in path[1:])])
        described = self.tensors.describe(name, value)
        if not value.is_floating_point() and not value.is_complex():
            self.indices[id(value)] = value, name
            role = "buffer"  # The check gives it no other values, which might not fit the rest.
        described |= {"dynamic": dynamic_dims(value, example), "role": role, "leaf": True}
        self.append(name, path, tensor=described | {"requires_grad": value is trained})
        return {"node": name}

    def live(self, name: str, arguments: dict[str, Any]) -> Any:
        """The input of that name, in these arguments or their examples."""
        first, *attributes = self.paths[name]
        return functools.reduce(getattr, attributes, arguments[first])


""")"""
