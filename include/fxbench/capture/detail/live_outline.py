R"""(live_outline: digests of values, by which two processes can tell whether they hold the same."""

import argparse
import collections
import contextvars
import ctypes
import enum
import functools
import hashlib
import itertools
import logging
import pathlib
import random
import sys
import threading
import types
from typing import Any

import torch

from ...torch.detail.internals import Private
from ...torch.detail.subclasses import parts_in
from .pickle_code import cell_state
from .reach import attributes_of

SHOWN_WHOLE = (
    *(type(None), float, complex, str, bytes, bytearray, range, slice, itertools.count),
    *(pathlib.PurePath, torch.dtype, torch.device, torch.layout, torch.memory_format),
)
MADE_OF_ATTRIBUTES = (
    *(torch.nn.Module, torch.optim.Optimizer, types.SimpleNamespace, argparse.Namespace),
    *(threading.local, collections.UserDict, collections.UserList, collections.ChainMap),
)
NOT_FOLLOWED = {"torch", "triton", "numpy", "fxbench", "fxbench_script", *sys.stdlib_module_names}


def is_followed(module_name: Any) -> bool:
    """The others keep much state for their own ends. PyTorch's settings go along by name."""
    return str(module_name).partition(".")[0] not in NOT_FOLLOWED


def is_followed_function(value: Any) -> bool:
    return type(value) is types.FunctionType and is_followed(value.__globals__.get("__name__"))


def tensor_digest(tensor: Any) -> str:
    digest = hashlib.sha256(repr((tensor.dtype, tensor.device, tensor.requires_grad)).encode())
    for part in parts_in(tensor):
        if part.is_meta or part.is_nested:
            continue
        digest.update(repr(part.shape).encode())
        pieces = [part.detach().int_repr() if part.is_quantized else part.detach()]
        if part.layout != torch.strided:
            sparse = pieces[0].to_sparse_coo()
            pieces = [sparse._indices(), sparse._values()]
        for piece in pieces:
            host = piece.cpu().resolve_conj().resolve_neg().contiguous()
            if host.numel():  # `numpy()` would forbid its owner to resize it.
                digest.update((ctypes.c_char * host.nbytes).from_address(host.data_ptr()))
    return digest.hexdigest()


def numpy_contents(numpy: Any, value: Any) -> list[Any]:
    kind = type(value)
    if issubclass(kind, numpy.memmap) and value.mode == "r":  # It may be larger than memory.
        return [str(value.filename), value.offset, value.shape]
    if issubclass(kind, numpy.ndarray | numpy.generic):
        data = value.tolist() if value.dtype.hasobject else hashlib.sha256(value.tobytes()).digest()
        return [str(value.dtype), value.shape, data]
    if hasattr(kind, "bit_generator"):
        return [value.bit_generator.state]
    return [value.get_state()] if kind.__name__ == "RandomState" else []


def callable_contents(value: Any) -> list[Any] | None:
    """None unless it is code, or a thin wrapper around code."""
    kind = type(value)
    if kind is types.CodeType:
        return [value.co_code, value.co_names, value.co_consts]
    if is_followed_function(value):
        cells = [cell_state(cell) for cell in value.__closure__ or ()]
        return [value.__defaults__, value.__kwdefaults__, cells, vars(value)]
    if kind in (types.FunctionType, functools._lru_cache_wrapper):
        return [value.__name__, vars(value).get("__wrapped__")]
    if kind is types.MethodType:  # That of `random.randint` must not bring its generator along.
        own = is_followed_function(value.__func__) or isinstance(value.__self__, torch.nn.Module)
        return [value.__func__, value.__self__ if own else None]
    if kind in (staticmethod, classmethod):
        return [value.__func__]
    if kind is property:
        return [value.fget, value.fset]
    if kind in (functools.partial, functools.partialmethod):
        return [value.func, value.args, value.keywords]
    if kind in (types.BuiltinFunctionType, types.MethodDescriptorType):
        return [value.__name__]
    if str(kind.__module__).startswith("triton."):
        return [attributes_of(value).get(name) for name in ("fn", "value")]
    return None


def contents_of(value: Any) -> list[Any]:
    """What it is made of, one step away. Empty for what has no value, such as a lock or a file."""
    kind = type(value)
    if (code := callable_contents(value)) is not None:
        return code
    if issubclass(kind, types.ModuleType | type):
        return [value.__name__.replace(".", "_")]
    if issubclass(kind, enum.Enum):
        return [value._name_]
    if issubclass(kind, torch.Tensor):
        return [tensor_digest(value), value.grad if value.is_leaf else None]
    if str(kind.__module__).startswith("numpy"):
        return numpy_contents(sys.modules["numpy"], value)
    if kind is random.Random:
        return [value.getstate()]
    if kind is torch.Generator:
        return [value.get_state()]
    if kind is contextvars.ContextVar:
        return [value.get(None)]
    if issubclass(kind, set | frozenset):
        return sorted(Outline(item).digest for item in value)
    if kind.__name__ == "OptimizedModule":
        return [value._orig_mod]
    items: list[Any] = []
    if issubclass(kind, dict):  # A subclass's own way may import or load things.
        items = [part for pair in dict.items(value) for part in pair]
    for base in (list, tuple, collections.deque):
        items += base.__iter__(value) if issubclass(kind, base) else ()
    is_own = is_followed(kind.__module__) and not issubclass(kind, logging.Filterer)
    if is_own or issubclass(kind, MADE_OF_ATTRIBUTES):
        items += [kind, *(part for pair in sorted(attributes_of(value).items()) for part in pair)]
    return items


class Outline:
    """Taking one changes nothing. `code` is the digest of its functions alone."""

    def __init__(self, value: Any) -> None:
        self.met: list[Any] = []  # Modules, classes and functions.
        digest, code = hashlib.sha256(), set()
        seen: dict[int, tuple[int, Any]] = {}
        left = [value]
        while left:
            kind = type(value := left.pop())
            if issubclass(kind, int):
                text = hex(value)
            elif issubclass(kind, SHOWN_WHOLE):
                text = repr(value)
            elif id(value) in seen:
                text = f"#{seen[id(value)][0]}"
            else:
                if kind not in (tuple, frozenset):  # Whether equal ones are one is up to Python.
                    seen[id(value)] = len(seen), value
                if issubclass(kind, types.ModuleType | type | types.FunctionType):
                    self.met.append(value)
                with Private.DisableTorchFunction():
                    contents = contents_of(value)
                text = str(len(contents))
                if kind is types.FunctionType:
                    own = is_followed_function(value)
                    text = Outline(value.__code__).digest if own else value.__code__.co_name
                    code.add(text)
                left += contents
            digest.update(f"{kind.__name__} {text};".encode(errors="backslashreplace"))
        self.digest: str = digest.hexdigest()
        self.code = hashlib.sha256(repr(sorted(code)).encode()).hexdigest()


""")"""
