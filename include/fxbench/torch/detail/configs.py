R"""(configs: reads and restores the config modules of PyTorch's compilers."""

import contextlib
import contextvars
import copy
import functools
import importlib
import os
import re
import sys
import warnings
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch

from ...python.detail.remarks import remarks
from .internals import Private, internal
from .switches import switched

CONFIG_MODULES = {
    "inductor": "torch._inductor.config",
    "functorch": "torch._functorch.config",
    "dynamo": "torch._dynamo.config",
    "compiler": "torch.compiler.config",
    "shapes": "torch.fx.experimental._config",
}


# These steer logs, caches, worker processes and facts of this machine, and not the code made.
HOUSEKEEPING = re.compile(
    r"trace\..*|_.*_ignore(_prefix)?|_?(repro|profile|extended_debug|pgo|worker|quiesce|log)_.*"
    r"|(.*\.)?(debug|verbose|cprofile|.*_dir|.*_dir_root|.*_path|.*logpath|cxx|cuda_cxx|repro_level)"
    r"|.*(graph|autotune|autograd|remote|local)_cache(_.*)?|force_disable_caches|cache_key_tag|job_id"
    r"|.*_pgo|.*logg(ing_functions|er_methods)|compile_threads|verbose_progress|suppress_errors"
    r"|cpp\.vec_isa_ok"
)


ENVIRONMENT_NAME = re.compile(r"[\"']([A-Z][A-Z0-9_]+)[\"']")


def config_entries(group: str) -> dict[str, Any]:
    entries: dict[str, Any] = internal(CONFIG_MODULES[group])._config
    return entries


def override_of(entry: Any) -> Any:
    """What a config's entry was set to. Newer PyTorch keeps that for each thread."""
    held = entry.user_override
    return held.get() if isinstance(held, contextvars.ContextVar) else held


@contextlib.contextmanager
def settings_restored() -> Iterator[None]:
    """Undoes what the user's code inside it does to the configs and switches."""
    from torch.utils._config_module import _UNSET_SENTINEL

    def overrides() -> Iterator[tuple[tuple[Any, str], Any]]:
        for module in filter(None, map(sys.modules.get, CONFIG_MODULES.values())):
            yield from (((module, name), override_of(e)) for name, e in module._config.items())

    def copied(value: Any) -> Any:
        return copy.copy(value) if isinstance(value, list | set | dict) else value

    before = {place: copied(value) for place, value in overrides()}
    try:
        with switched({}):
            yield
    finally:
        for place, value in overrides():
            if value is not (old := before.get(place, _UNSET_SENTINEL)):
                torch.utils._config_module.ConfigModule.__setattr__(*place, old)


@functools.cache
def config_defaults(name: str) -> dict[str, Any]:
    """The module reads environment variables into its defaults, so this runs it without them."""
    module: Any = importlib.import_module(name)
    loader = module.__spec__.loader
    fresh: dict[str, Any] = {"__name__": name, "__file__": module.__file__}
    # A build server sets CI, which is a fact of the machine and no choice of the program's.
    hidden = set(ENVIRONMENT_NAME.findall(loader.get_source(name))) - {"CI"}
    hidden = {key for key in os.environ if key in hidden or key.startswith("TORCHINDUCTOR_")}
    saved = {key: os.environ.pop(key) for key in hidden}
    try:
        with mock.patch("torch.utils._config_module.install_config_module"):
            exec(loader.get_code(name), fresh)
    finally:
        os.environ.update(saved)
    defaults = {}
    for key, entry in module._config.items():
        if entry.alias is None and not HOUSEKEEPING.fullmatch(key):
            first, *rest = key.split(".")
            value = functools.reduce(getattr, rest, fresh.get(first, entry.default))
            defaults[key] = getattr(value, "default", value)
    return defaults


def changed_configs() -> dict[tuple[str, str], Any]:
    """Each value by its group and name."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # Of those that are deprecated.
        return {
            (group, key): value
            for group, name in CONFIG_MODULES.items()
            for key, default in config_defaults(name).items()
            if (value := getattr(importlib.import_module(name), key, default)) != default
        }


def note_inductor_options(options: dict[str, Any]) -> None:
    """Sets the remarks that follow from them, on top of the config."""
    config = Private.inductor_config
    remarks.private_memory = bool(options.get("triton.cudagraphs", config.triton.cudagraphs))
    remarks.same_random = bool(options.get("fallback_random", config.fallback_random))


""")"""
