R"""(switches: the global switches of torch and torch.backends that can change which kernels run."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .internals import internal

Switch = tuple[Callable[[], Any], Callable[[Any], Any]]  # A getter and a setter.


def attribute_switch(owner: Any, name: str) -> Switch:
    return lambda: getattr(owner, name), lambda value: setattr(owner, name, value)


def library_switch(prefer: Callable[..., Any]) -> Switch:
    return lambda: str(prefer().name).lower(), prefer


def split_k_switch(dtype: str) -> Switch:
    matmul, name = torch.backends.cuda.matmul, f"allow_{dtype}_reduced_precision_reduction"
    return (
        lambda: getattr(matmul, name + "_split_k"),
        lambda value: setattr(matmul, name, (getattr(matmul, name), value)),
    )


def precision_switch(backend: str, operation: str) -> Switch:
    return (
        lambda: torch._C._get_fp32_precision_getter(backend, operation),
        lambda value: torch._C._set_fp32_precision_setter(backend, operation, value),
    )


def attention_order() -> list[str]:
    backend: Any = torch._C._SDPBackend
    return [backend(number).name for number in torch._C._get_sdp_priority_order()]


def set_attention_order(names: list[str]) -> None:
    torch._C._set_sdp_priority_order([int(getattr(torch._C._SDPBackend, name)) for name in names])


def settle_attention_order() -> None:
    """PyTorch overwrites the order at a process's first attention on a GPU. This is that one."""
    if torch.cuda.is_initialized():
        query = torch.empty(1, 1, 8, 8, dtype=torch.float16, device="cuda")
        with contextlib.suppress(RuntimeError):  # No enabled backend takes it.
            torch._fused_sdp_choice(query, query, query)


@functools.cache
def switches() -> dict[str, Switch]:
    """A switch may overwrite those after it, and never those before it."""

    def deterministic(value: bool) -> None:
        torch.use_deterministic_algorithms(value, warn_only=True)

    def set_nnpack(value: bool) -> None:
        backends.nnpack.set_flags(value)

    def matmul_precision() -> str:
        try:
            return torch.get_float32_matmul_precision()
        except RuntimeError:  # The getter refuses once the per-backend setting has been used.
            return "high" if cuda.matmul.fp32_precision == "tf32" else "highest"

    def cudnn_tf32() -> bool:
        try:
            return bool(cudnn.allow_tf32)
        except RuntimeError:
            return bool(cudnn.conv.fp32_precision == "tf32")

    backends: Any = torch.backends
    cuda, cudnn = backends.cuda, backends.cudnn
    known: dict[str, Switch] = {
        "fp32_precision": precision_switch("generic", "all"),
        "cuda_precision": precision_switch("cuda", "all"),
        "onednn_precision": precision_switch("mkldnn", "all"),
        "matmul_precision": (matmul_precision, torch.set_float32_matmul_precision),
        "default_dtype": (torch.get_default_dtype, torch.set_default_dtype),
        "deterministic": (torch.are_deterministic_algorithms_enabled, deterministic),
        "cudnn": attribute_switch(cudnn, "enabled"),
        "cudnn_benchmark": attribute_switch(cudnn, "benchmark"),
        "cudnn_deterministic": attribute_switch(cudnn, "deterministic"),
        "cudnn_tf32": (cudnn_tf32, attribute_switch(cudnn, "allow_tf32")[1]),
        "fp16_reduction": attribute_switch(cuda.matmul, "allow_fp16_reduced_precision_reduction"),
        "bf16_reduction": attribute_switch(cuda.matmul, "allow_bf16_reduced_precision_reduction"),
        "flash_attention": (cuda.flash_sdp_enabled, cuda.enable_flash_sdp),
        "efficient_attention": (cuda.mem_efficient_sdp_enabled, cuda.enable_mem_efficient_sdp),
        "cudnn_attention": (cuda.cudnn_sdp_enabled, cuda.enable_cudnn_sdp),
        "math_attention": (cuda.math_sdp_enabled, cuda.enable_math_sdp),
        "attention_order": (attention_order, set_attention_order),
        "math_attention_reduction": (
            cuda.fp16_bf16_reduction_math_sdp_allowed,
            cuda.allow_fp16_bf16_reduction_math_sdp,
        ),
        "mha_fast_path": (backends.mha.get_fastpath_enabled, backends.mha.set_fastpath_enabled),
        "fp16_accumulation": attribute_switch(cuda.matmul, "allow_fp16_accumulation"),
        "fp16_split_k": split_k_switch("fp16"),
        "bf16_split_k": split_k_switch("bf16"),
        "blas": library_switch(cuda.preferred_blas_library),
        "linalg": library_switch(cuda.preferred_linalg_library),
        "cudnn_benchmark_limit": attribute_switch(cudnn, "benchmark_limit"),
        "onednn": attribute_switch(backends.mkldnn, "enabled"),
        "onednn_deterministic": attribute_switch(backends.mkldnn, "deterministic"),
        "nnpack": (lambda: bool(torch._C._get_nnpack_enabled()), set_nnpack),
        "quantized_engine": attribute_switch(backends.quantized, "engine"),
        "opt_einsum": attribute_switch(backends.opt_einsum, "enabled"),
        "opt_einsum_strategy": attribute_switch(backends.opt_einsum, "strategy"),
        "fill_uninitialized": attribute_switch(
            internal("torch.utils.deterministic"), "fill_uninitialized_memory"
        ),
        **{
            f"{name}_{operation}_precision": precision_switch(backend, operation)
            for name, backend in (("cuda", "cuda"), ("onednn", "mkldnn"))
            for operation in ("matmul", "conv", "rnn")
        },
    }
    for name, (get, _) in list(known.items()):
        try:
            get()
        except AttributeError:  # This PyTorch has done away with it.
            del known[name]
    return known


def read_switches() -> dict[str, Any]:
    return {name: get() for name, (get, _) in switches().items()}


def set_switches(wanted: dict[str, Any]) -> None:
    for name, (get, put) in switches().items():
        if name in wanted and wanted[name] != get():
            put(wanted[name])


@contextlib.contextmanager
def switched(wanted: dict[str, Any]) -> Iterator[None]:
    if "attention_order" in wanted:
        settle_attention_order()
    before = read_switches()
    try:
        set_switches(wanted)
        yield
    finally:
        unasked = "attention_order" in before.keys() - wanted.keys()
        if unasked and is_own_attention_order(attention_order()):
            del before["attention_order"]
        set_switches(before)


def is_own_attention_order(names: list[str]) -> bool:
    """Whether it is PyTorch's first order, or the one that it picks on Hopper and Blackwell."""
    plain = ["FLASH_ATTENTION", "EFFICIENT_ATTENTION", "MATH"]
    return names[:4] == [*plain, "CUDNN_ATTENTION"] or (
        names[:4] == ["CUDNN_ATTENTION", *plain]
        and torch.cuda.is_initialized()
        and torch.cuda.get_device_capability()[0] in (9, 10)
    )


def programs_switches() -> dict[str, Any]:
    """Without an order of attention that PyTorch chose itself."""
    now = read_switches()
    if is_own_attention_order(now.get("attention_order", [])):
        del now["attention_order"]
    return now


""")"""
