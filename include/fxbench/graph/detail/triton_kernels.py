R"""(Rebuilds Triton kernels, and enters them in the table where PyTorch's nodes look them up."""

from typing import Any


def jit_kernel(function: Any, annotations: dict[str, Any], kind: Any, options: Any) -> Any:
    function.__annotations__ = annotations
    return kind(function, **options)


def kernel_index(kernel: Any) -> int:
    from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table

    return kernel_side_table.add_kernel(kernel)


def constants_index(constants: dict[str, Any]) -> int:
    from torch._higher_order_ops.triton_kernel_wrap import kernel_side_table

    return kernel_side_table.add_constant_args(constants)


""")"""
