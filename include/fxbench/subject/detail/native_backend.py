R"""(native_backend: makes a Dynamo backend of a spec in C++, with native_backend.hpp."""

import json
import weakref
from collections.abc import Callable
from typing import Any

import torch

from ...capture.detail.live_tensors import random_state, set_random_state, write_values
from ...capture.detail.record import Recording
from ...python.detail.remarks import Skip, remarks
from ...torch.detail.subclasses import is_wrapper
from .checksum import checksum_of

MOST_COPIES = 256  # Of one graph, for other weights or sizes, or for calls that await backward.


def is_weight(tensor: torch.Tensor) -> bool:
    return isinstance(tensor, torch.nn.Parameter) or hasattr(tensor, "_dynamo_static_input_type")


class Lease:
    """It lives as long as the call's backward pass may still run."""


class NativeCode:
    """One graph, compiled for these weights and sizes. Other inputs are copied in at each call."""

    def __init__(self, native: Callable[..., Any], module: Any, args: Any) -> None:
        if any(map(is_wrapper, args)):
            raise Skip("in a whole run, a spec in C++ takes no tensor subclass")
        tensors = [value for value in args if isinstance(value, torch.Tensor)]
        state = random_state()
        graph = Recording(module, args).finish()
        described = [entry["tensor"] for entry in graph["inputs"] if entry["tensor"]]
        if graph["unsupported"] or len(described) != len(tensors):
            raise Skip(graph["unsupported"] or "its inputs are not those that Dynamo passes")
        self.results = self.try_out(module, args, described)
        self.written = [i for i, entry in enumerate(described) if entry["mutated"]]
        self.copied = [i for i, tensor in enumerate(tensors) if not is_weight(tensor)]
        self.own = [t.detach() if is_weight(t) else copy_with_strides(t) for t in tensors]
        self.native = native
        self.lease: Callable[[], Lease | None] = lambda: None
        described_graph = json.dumps(graph | {"name": "graph"})
        self.number, no_backward, private, notes = native("compile", described_graph, self.own)
        remarks.private_memory |= private
        remarks.notes += [note for note in notes if note not in remarks.notes]
        remarks.no_backward = remarks.no_backward or no_backward
        self.differentiates = not no_backward and any(y is True for y in self.results)
        set_random_state(state)

    def try_out(self, module: Any, args: Any, described: list[dict[str, Any]]) -> list[Any]:
        """Marks the inputs that it writes to. For each output tensor, says if it has a gradient."""
        given = [v.clone() if isinstance(v, torch.Tensor) else v for v in args]
        tensors = [value for value in given if isinstance(value, torch.Tensor)]
        before = list(map(checksum_of, tensors))
        versions = [0 if t.is_inference() else t._version for t in tensors]
        outputs = module(*given)
        for entry, tensor, old, version in zip(described, tensors, before, versions, strict=True):
            counted = not tensor.is_inference() and tensor._version != version
            entry["mutated"] = counted or checksum_of(tensor) != old
        self.count = sum(y is not None for y in outputs)
        kinds = ((y, y.requires_grad if torch.is_tensor(y) else "a number") for y in outputs)
        return [None if y is None else kind for y, kind in kinds]

    def ask(self, what: str, given: list[Any], count: int) -> list[torch.Tensor]:
        answers = [torch.empty(0, device="cpu") for _ in range(count)]
        self.native(what, self.number, given, answers)
        return answers

    def forward(self, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        with torch.no_grad():
            for i in self.copied:
                write_values(self.own[i], tensors[i])
        outputs = self.ask("forward", [], self.count)
        with torch.no_grad():
            for i in (i for i in self.written if i in self.copied):
                tensors[i].copy_(self.own[i])
        return outputs

    def __call__(self, tensors: list[torch.Tensor]) -> list[Any]:
        trains = self.differentiates and torch.is_grad_enabled()
        with_history: Any = NativeCall.apply
        outputs = iter(with_history(self, *tensors) if trains else self.forward(tensors))
        return [
            None if kind is None else next(outputs) if type(kind) is bool else next(outputs).item()
            for kind in self.results
        ]


class NativeCall(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, code: NativeCode, *tensors: torch.Tensor) -> Any:
        ctx.code, ctx.lease = code, Lease()
        code.lease = weakref.ref(ctx.lease)
        with torch.enable_grad():
            outputs = code.forward(list(tensors))
        kinds = (kind for kind in code.results if kind is not None)
        pairs = zip(outputs, kinds, strict=True)
        ctx.mark_non_differentiable(*(y for y, kind in pairs if kind is not True))
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *gradients: torch.Tensor) -> Any:
        wanted = ctx.needs_input_grad[1:]
        found = iter(ctx.code.ask("backward", list(gradients), sum(wanted)))
        ctx.lease = None
        answers = [next(found) if needed else None for needed in wanted]
        return None, *(g if g is not None and g.numel() else None for g in answers)


def copy_with_strides(tensor: torch.Tensor) -> torch.Tensor:
    copy = tensor.new_empty_strided(tensor.shape, tensor.stride())
    write_values(copy, tensor.detach())
    return copy


def native_backend(native: Callable[..., Any]) -> Any:
    def backend(module: Any, _examples: Any) -> Any:
        compiled: dict[Any, list[NativeCode]] = {}

        def run(*args: Any) -> Any:
            tensors = [value for value in args if isinstance(value, torch.Tensor)]
            key = tuple(
                v if not isinstance(v, torch.Tensor) else v.data_ptr() if is_weight(v) else v.shape
                for v in args
            )
            for code in compiled.setdefault(key, []):
                if code.lease() is None:
                    return code(tensors)
            if sum(map(len, compiled.values())) == MOST_COPIES:
                raise Skip(f"one of its graphs would be compiled over {MOST_COPIES} times")
            compiled[key].append(code := NativeCode(native, module, args))
            return code(tensors)

        return run

    return backend


""")"""
