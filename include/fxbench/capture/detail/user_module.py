R"""(user_module: imports a target's file, and again where its globals hold state."""

import functools
import inspect
import os
import random
import re
import sys
import uuid
from collections.abc import Iterator
from typing import Any

import torch

from ...python.detail.errors import BadInput, describe_error
from .imports import defines_operators, import_file, packages_around
from .live_tensors import seed_everything
from .reach import tensors_in


def module_name(path: str) -> str:
    """A file with a relative import is part of its package. Any other stands alone."""
    name = re.sub(r"\W|^(?=\d)", "_", os.path.splitext(os.path.basename(path))[0], flags=re.ASCII)
    with open(path, "rb") as file:
        relative = re.search(rb"^\s*from\s+\.", file.read(), re.MULTILINE)
    return ".".join([*packages_around(path), name]) if relative else name


def load_user_file(path: str, name: str, anew: bool = False) -> Any:
    path = os.path.abspath(path)
    try:
        name = name or module_name(path)
        if anew:  # Dynamo remembers which module each name stood for.
            name += f"_{uuid.uuid4().hex[:8]}"
        while name in sys.stdlib_module_names or (
            name in sys.modules and getattr(sys.modules[name], "__file__", None) != path
        ):
            name += "_"
        return import_file(name, path)
    except (Exception, SystemExit) as error:
        raise BadInput(f"cannot import {path}: {describe_error(error)}") from None


def globals_of(module: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("__")}


def outline_of(module: Any) -> dict[str, Any]:
    """It changes when one of the file's globals is bound anew, or grows."""
    return {
        name: (id(value), len(value) if isinstance(value, list | dict | set) else 0)
        for name, value in globals_of(module).items()
    }


def holds_state(module: Any) -> bool:
    """Whether a global of the file is a model, a tensor, a cache or a source of values."""
    data = {name: v for name, v in globals_of(module).items() if not inspect.isfunction(v)}
    kinds = torch.nn.Module, torch.Generator, random.Random, Iterator, functools._lru_cache_wrapper
    return any(isinstance(value, kinds) for value in data.values()) or bool(tensors_in(data))


class UserModule:
    """`name` is the module's, if the user gave that and no path."""

    def __init__(self, path: str, name: str) -> None:
        self.first = load_user_file(path, name)
        self.outline = outline_of(self.first)
        self.imports_again = not defines_operators(self.first)

    def apart(self) -> Any:
        """A new import of the file, if instances would otherwise share state in its globals."""
        module = self.first
        if self.imports_again and (outline_of(module) != self.outline or holds_state(module)):
            seed_everything(0)
            try:
                return load_user_file(module.__file__, module.__name__, anew=True)
            except BadInput:
                self.imports_again = False
        return module


""")"""
