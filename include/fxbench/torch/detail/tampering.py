R"""(tampering: notices when a program replaces PyTorch's own functions."""

import inspect
from typing import Any

import torch

from ...python.detail.places import is_library
from .internals import internal

ABSENT = object()


def watched_holders() -> dict[str, Any]:
    modules = torch, torch.nn, torch.nn.functional, torch.linalg, torch.fft, torch.special
    named: dict[str, Any] = {m.__name__: m for m in (*modules, torch.cuda, torch.autograd)}
    classes = {f"torch.nn.{name}": c for name, c in vars(torch.nn).items() if inspect.isclass(c)}
    return named | classes | {"torch.Tensor": torch.Tensor}


def hook_tables() -> list[dict[Any, Any]]:
    return [
        internal("torch.nn.modules.module._global_forward_hooks"),
        internal("torch.nn.modules.module._global_forward_pre_hooks"),
    ]


class TorchFunctions:
    """Those of PyTorch's public modules and classes, as they are when it is made."""

    def __init__(self) -> None:
        self.holders = watched_holders()
        self.before = {name: dict(vars(holder)) for name, holder in self.holders.items()}
        self.hooks = [set(hooks) for hooks in hook_tables()]

    def is_a_librarys_patch(self, new: Any) -> bool:
        """Such as Dynamo makes. One of PyTorch's functions under another's name is not."""
        code = getattr(getattr(new, "__func__", new), "__code__", None)
        installed = code and (is_library(code.co_filename) or "<fxbench/" in code.co_filename)
        moved = any(new is old for known in self.before.values() for old in known.values())
        return bool(installed) and not moved

    def replaced(self) -> list[tuple[str, str]]:
        """Each one's holder and name."""
        found = []
        for path, holder in self.holders.items():
            bases = holder.__mro__[1:] if inspect.isclass(holder) else ()
            for name, new in list(vars(holder).items()):
                old = self.before[path].get(name, ABSENT)
                if new is old or (path, name) == ("torch", "compile"):
                    continue
                inherited = old is ABSENT and any(name in vars(base) for base in bases)
                was_code = callable(old) or (inherited and callable(new))
                if was_code and not self.is_a_librarys_patch(new):
                    found.append((path, name))
        return found

    def undo(self) -> str:
        """Says what was changed. Empty if nothing was."""
        changes = []
        for path, name in self.replaced():
            changes.append(f"replaces {path}.{name}")
            if name in self.before[path]:
                setattr(self.holders[path], name, self.before[path][name])
            else:
                delattr(self.holders[path], name)
        for hooks, known in zip(hook_tables(), self.hooks, strict=True):
            for key in hooks.keys() - known:
                changes.append("hooks every module")
                del hooks[key]
        return changes[0] if changes else ""


""")"""
