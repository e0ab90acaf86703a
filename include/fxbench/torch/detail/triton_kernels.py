R"""(Rebuilds Triton kernels, and enters them in the table where PyTorch's nodes look them up."""

from typing import Any

from .internals import Private


def jit_kernel(function: Any, annotations: dict[str, Any], kind: Any, options: Any) -> Any:
    function.__annotations__ = annotations
    return kind(function, **options)


def kernel_index(kernel: Any) -> int:
    return int(Private.kernel_table.add_kernel(kernel))


def constants_index(constants: dict[str, Any]) -> int:
    return int(Private.kernel_table.add_constant_args(constants))


""")"""
