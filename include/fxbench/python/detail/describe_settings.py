R"""(Finds the settings in which the program differs from PyTorch's defaults."""

import functools
import importlib
import os
import re
import warnings
from typing import Any
from unittest import mock

import torch

from ...graph.detail.settings import CONFIG_MODULES
from ...graph.detail.switches import is_own_attention_order, read_switches
from .describe_basics import plain_text
from .names import Names
from .pickle_code import pickle_code

# Switches that a graph names only where they have another value than this.
USUAL_SWITCHES = {
    "math_attention_reduction": False,
    "mha_fast_path": True,
    "fp16_accumulation": False,
    "fp16_split_k": True,
    "bf16_split_k": True,
    "blas": "cublas",
    "linalg": "default",
    "cudnn_benchmark_limit": 10 if torch.backends.cudnn.is_available() else None,
    "onednn": True,
    "onednn_deterministic": False,
    "nnpack": True,
    "opt_einsum": torch.backends.opt_einsum.is_available(),
    "opt_einsum_strategy": "auto" if torch.backends.opt_einsum.is_available() else None,
    "fill_uninitialized": True,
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


def describe_switches() -> dict[str, Any]:
    now = read_switches()
    engines = torch.backends.quantized.supported_engines
    engine = "x86" if "x86" in engines else now["quantized_engine"]
    usual = USUAL_SWITCHES | {"quantized_engine": engine}
    if is_own_attention_order(now["attention_order"]):
        del now["attention_order"]
    if not now["opt_einsum"]:
        del now["opt_einsum_strategy"]  # It cannot be set then.
    for name in ("fp32_precision", "cuda_precision", "onednn_precision"):
        del now[name]  # The precision of each kind of operation shows what they come to.
    # Two older switches set these precisions too.
    matmul = {"high": "tf32", "medium": "bf16"}.get(now["matmul_precision"], "ieee")
    cudnn = "tf32" if now["cudnn_tf32"] else "ieee"
    implied = {"cuda_matmul": matmul.replace("bf16", "tf32"), "cuda_conv": cudnn, "cuda_rnn": cudnn}
    implied |= {"onednn_matmul": matmul, "onednn_conv": "ieee", "onednn_rnn": "ieee"}
    for kind, precision in implied.items():
        name = f"{kind}_precision"
        now[name], usual[name] = now[name].replace("none", "ieee"), precision
        if kind.startswith("onednn") and not torch.cpu._is_amx_fp16_supported():
            now[name] = precision if {now[name], precision} == {"tf32", "ieee"} else now[name]
    return {name: value for name, value in now.items() if name not in usual or value != usual[name]}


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


def is_plain_value(value: Any) -> bool:
    if type(value) in (list, tuple, dict):
        return all(map(is_plain_value, value.items() if isinstance(value, dict) else value))
    return value is None or type(value) in (bool, int, float, str, torch.dtype, torch.device)


def describe_value(value: Any) -> dict[str, Any]:
    if type(value) is set and is_plain_value(items := sorted(value, key=repr)):
        return {"value": {"call": "set", "args": [Names().encode(items)]}}
    return {"value": Names().encode(value)} if is_plain_value(value) else pickle_code(value)


def describe_settings(
    configs: dict[tuple[str, str], Any],
    backend: Any = "inductor",
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    dynamic: bool | None = None,
) -> dict[str, Any]:
    """The keys that a graph's `ambient` gains. All but `configs` are torch.compile's arguments."""
    values, named = dict(configs), ""
    options = {key.replace("-", "_"): value for key, value in (options or {}).items()}
    options.pop("guard_filter_fn", None)  # It only decides when to compile again.
    if dynamic is not None:
        values["compile", "dynamic"] = dynamic
        for key in ("assume_static_by_default", "automatic_dynamic_shapes")[: 1 if dynamic else 2]:
            values.pop(("dynamo", key), None)  # This is how torch.compile carries it out.
    if backend != "inductor":
        named = backend if isinstance(backend, str) else getattr(backend, "__name__", "")
        given = [f"mode={mode}"] * (mode not in (None, "default")) + list(options)
        named = (named or type(backend).__name__) + (f" ({', '.join(given)})" if given else "")
    elif mode not in (None, "default"):
        values["compile", "mode"] = mode
    else:
        values |= {("options", key): value for key, value in options.items()}
    settings = [
        {"group": group, "name": name}
        | ({"lost": "the aoti spec stands for it"} if name == "use_aoti" else describe_value(value))
        for (group, name), value in sorted(values.items(), key=lambda item: item[0])
    ]
    return {"settings": settings, "backend": plain_text(named)}


""")"""
