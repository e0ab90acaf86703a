R"""(arguments: puts a graph's arguments together, with each tensor subclass for its parts."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import torch


@dataclasses.dataclass
class Wrapper:
    """An input that is put together from others. `parts` names them, or holds inner wrappers
    and objects.
    """

    kind: Any
    parts: dict[str, Any]
    context: Any
    size: tuple[int, ...] | None  # None for a jagged tensor, whose parts say it.
    stride: tuple[int, ...] | None
    role: str = "argument"
    dynamic: tuple[int, ...] = ()

    def names(self) -> Iterator[str]:
        for part in self.parts.values():
            if isinstance(part, str | Wrapper):
                yield from [part] if isinstance(part, str) else part.names()

    def build(self, named: dict[str, Any]) -> Any:
        parts = dict(self.parts)
        for key, part in self.parts.items():
            if isinstance(part, Wrapper):
                parts[key] = part.build(named)
            elif isinstance(part, str):
                tensor = parts[key] = named[part]
                if tensor.requires_grad:  # That is for its wrapper.
                    parts[key] = tensor.detach()
                    vars(parts[key]).update(vars(tensor))
        size = None if self.size is None else torch.Size(self.size)
        wrapper = self.kind.__tensor_unflatten__(parts, self.context, size, self.stride)
        mutated = any(getattr(named[name], "mutated", False) for name in self.names())
        vars(wrapper).update(mutated=mutated, role=self.role, dynamic=self.dynamic)
        return wrapper


class CallArguments(list[Any]):
    """What a graph is called with: its `named` inputs, with each wrapper in place of its parts."""

    def __init__(self, named: dict[str, Any]) -> None:
        self.named, wrappers = named, {}
        holders: dict[Any, Any] = {}
        for name, recipe in named.items():
            if isinstance(recipe, Wrapper):
                wrapper = wrappers[name] = recipe.build(named)
                wrapper._is_param = recipe.role == "parameter"
                wrapper.requires_grad_(any(named[part].requires_grad for part in recipe.names()))
                holders |= dict.fromkeys(recipe.names(), wrapper)
        super().__init__(wrappers.get(n, value) for n, value in named.items() if n not in holders)
        plain = {name: value for name, value in named.items() if torch.is_tensor(value)}
        self.tensors = list(plain.values())
        # Where each one's gradient is taken, if it requires one.
        self.holders = [holders.get(name, tensor) for name, tensor in plain.items()]


def call_arguments(inputs: Iterable[Any]) -> CallArguments:
    if isinstance(inputs, CallArguments):
        return inputs
    return CallArguments({str(i): v for i, v in enumerate(inputs)})


""")"""
