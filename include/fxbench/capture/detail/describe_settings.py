R"""(describe_settings: finds the settings in which the program differs from PyTorch's defaults."""

from typing import Any

import torch

from ...python.detail.places import plain_text
from ...torch.detail.internals import Private
from ...torch.detail.switches import programs_switches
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


def describe_switches() -> dict[str, Any]:
    now = programs_switches()
    engines = torch.backends.quantized.supported_engines
    engine = "x86" if "x86" in engines else now["quantized_engine"]
    usual = USUAL_SWITCHES | {"quantized_engine": engine}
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
        if kind.startswith("onednn") and {now[name], precision} == {"tf32", "ieee"}:
            now[name] = now[name] if Private.has_amx_fp16() else precision
    return {name: value for name, value in now.items() if name not in usual or value != usual[name]}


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
