R"""(variables: notices the variables that a program sets after we have imported PyTorch for it."""

import builtins
import contextlib
import functools
import importlib
import os
import re
import sys
from collections.abc import Iterator
from typing import Any

from .configs import CONFIG_MODULES, ENVIRONMENT_NAME

# These are read when torch itself is loaded. Set any later, they do nothing for the program either.
READ_WITH_TORCH = re.compile(
    r"(OMP|GOMP|MKL|OPENBLAS)_.*|ATEN_CPU_CAPABILITY|CUDA_VISIBLE_DEVICES|PYTORCH_.*ALLOC_CONF"
)
READ_WITH_COMPILERS = re.compile(r"(TORCHDYNAMO|TORCHINDUCTOR|TORCH_COMPILE)_.*|TRITON_INTERPRET")


class NeedsVariables(BaseException):
    """Its text has a line NAME=value for each. The worker then starts again, with those."""


def allow_restart() -> None:
    vars(sys)["fxbench_may_restart"] = True


@functools.cache
def names_in_configs() -> set[str]:
    modules: list[Any] = list(map(importlib.import_module, CONFIG_MODULES.values()))
    texts = (module.__spec__.loader.get_source(module.__name__) for module in modules)
    return {name for text in texts for name in ENVIRONMENT_NAME.findall(text)}


class LateVariables:
    def __init__(self) -> None:
        self.before = dict(os.environ)
        self.before_torch: dict[str, str] | None = None

    @contextlib.contextmanager
    def watching_imports(self) -> Iterator[None]:
        usual = builtins.__import__

        def watched(name: str, *args: Any, **kwargs: Any) -> Any:
            if self.before_torch is None and name.partition(".")[0] == "torch":
                self.before_torch, builtins.__import__ = dict(os.environ), usual
            return usual(name, *args, **kwargs)

        builtins.__import__ = watched
        try:
            yield
        finally:
            if builtins.__import__ is watched:
                builtins.__import__ = usual

    def missed(self) -> dict[str, str]:
        """Those that PyTorch would have read, had the program imported it."""

        def new_in(values: Any) -> Iterator[tuple[str, str]]:
            changed = ((n, v) for n, v in values.items() if self.before.get(n) != v)
            return ((n, v) for n, v in changed if not n.endswith("_DIR") and "\n" not in v)

        early = os.environ if self.before_torch is None else self.before_torch
        found = {name: value for name, value in new_in(early) if READ_WITH_TORCH.fullmatch(name)}
        for name, value in new_in(os.environ):
            if READ_WITH_COMPILERS.fullmatch(name) or name in names_in_configs():
                found[name] = value
        return found

    def require_in_force(self) -> str:
        """Gives the names of those that are not, if this process cannot start again."""
        missed = self.missed()
        if missed and hasattr(sys, "fxbench_may_restart"):
            raise NeedsVariables("\n".join(map("=".join, missed.items())))
        return ", ".join(missed)


""")"""
