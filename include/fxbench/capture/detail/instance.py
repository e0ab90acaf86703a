R"""(instance: reads what a target's function returns."""

import contextlib
import dataclasses
import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

from ...python.detail.errors import BadInput
from ...torch.detail.internals import Private
from .calls import AutocastCall
from .reach import named_arguments, objects_in, tensors_in


def on_device(value: Any, device: str) -> Any:
    def move(tensor: torch.Tensor) -> torch.Tensor:
        moved = tensor.detach().to(device)
        same = moved.device == tensor.device
        return tensor if same else moved.requires_grad_(tensor.requires_grad)

    if not device:
        return value
    if isinstance(value, torch.nn.Module):
        return value.to(device)
    return Private.pytree.tree_map_only(torch.Tensor, move, value)


@dataclasses.dataclass
class Instance:
    """One build of a target. A rival is made only when it is asked for."""

    function: Any
    calls: list[tuple[Any, dict[str, Any]]]
    rivals: dict[str, Callable[[], Any]] = dataclasses.field(default_factory=dict)
    lossy: dict[str, torch.dtype] = dataclasses.field(default_factory=dict)  # By a rival's name.
    lease: Any = None  # Its own import of the file lasts as long as this.
    views: dict[int, torch.Tensor] = dataclasses.field(default_factory=dict)  # By an array's `id`.

    def arguments(self, i: int) -> dict[str, Any]:
        """By name. Each NumPy array of numbers in them stands there as a tensor on its memory."""
        named = named_arguments(self.function, *self.calls[i])
        numpy: Any = sys.modules.get("numpy")
        for name, array in objects_in(named, numpy.ndarray).items() if numpy else ():
            with contextlib.suppress(TypeError, ValueError):  # No tensor has its type or strides.
                if id(array) not in self.views and array.flags.writeable:
                    self.views[id(array)] = torch.from_numpy(array)
                named[name] = self.views.get(id(array))
        return named

    def roots(self) -> dict[str, Any]:
        """The arguments of all calls, and the callable."""
        roots: dict[str, Any] = {}
        for i in range(len(self.calls)):
            call = f"call {i + 1}'s " if len(self.calls) > 1 else ""
            roots |= {call + name: value for name, value in self.arguments(i).items()}
        return roots | {"self": self.function}

    def tensors(self) -> dict[str, torch.Tensor]:
        return tensors_in(self.roots())


def read_call(entry: Any, who: str) -> tuple[Any, dict[str, Any]]:
    args, kwargs = entry, {}
    if isinstance(entry, dict) and entry.keys() <= {"args", "kwargs"}:
        args, kwargs = entry.get("args", ()), entry.get("kwargs", {})
    if isinstance(args, tuple | list) and isinstance(kwargs, dict):
        return args, kwargs
    raise BadInput(
        f"each of the calls of {who} must be a tuple of arguments, such as (x,), or a dictionary"
        f' with "args" and "kwargs"; one is a {type(entry).__name__}'
    )


def read_built(built: Any, who: str, device: str) -> Instance:
    """From what a target's function returns."""
    if isinstance(built, tuple | list) and len(built) in (2, 3) and callable(built[0]):
        padded: tuple[Any, ...] = (*built, {})
        model, args, kwargs = padded[:3]
        if isinstance(args, tuple | list) and isinstance(kwargs, dict):
            built = {"callable": model, "calls": [{"args": args, "kwargs": kwargs}]}
    if not isinstance(built, dict):
        parts = built if isinstance(built, tuple | list) else [built]
        raise BadInput(
            f"{who} must give (callable, args), (callable, args, kwargs) or a dictionary, with args"
            f" a tuple or list; it gave ({', '.join(type(part).__name__ for part in parts[:5])})"
        )
    calls, rivals = built.get("calls"), built.get("rivals") or {}
    keys = "callable", "calls", "rivals", "lossy"
    if unknown := [key for key in built if key not in (*keys, "_autocast")]:
        raise BadInput(f"{who} gives the key {unknown[0]!r}; the keys are {', '.join(keys)}")
    if not callable(built.get("callable")):
        raise BadInput(f'{who} must give a function or module as "callable"')
    if not isinstance(calls, tuple | list) or not calls:
        raise BadInput(f'{who} must give "calls" as a list with the arguments of at least one call')
    named = isinstance(rivals, dict) and all(name and isinstance(name, str) for name in rivals)
    if not named or not all(map(callable, rivals.values())):
        raise BadInput(f'{who} must give "rivals" as a dictionary from names to callables')
    lossy, short = built.get("lossy") or {}, (torch.float16, torch.bfloat16)
    if not isinstance(lossy, dict) or not all(n in rivals and t in short for n, t in lossy.items()):
        raise BadInput(
            f'{who} must give "lossy" as a dictionary from the names of rivals to torch.float16 or'
            " torch.bfloat16"
        )
    calls = on_device([read_call(entry, who) for entry in calls], device)
    for i, call in enumerate(calls if built.get("_autocast") else ()):
        calls[i] = AutocastCall(call)
        calls[i].dtypes = built["_autocast"]
    return Instance(
        on_device(built["callable"], device),
        calls,
        {name: functools.partial(on_device, rival, device) for name, rival in rivals.items()},
        lossy,
    )


""")"""
