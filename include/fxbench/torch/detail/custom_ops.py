R"""(custom_ops: rebuilds custom operators and Triton kernels in PyTorch's tables."""

import inspect
from typing import Any

import torch

from ...python.detail.remarks import Skip
from .internals import Private


def operator_named(name: str, _imported: Any) -> Any:
    return Private.custom_operators[name]


def operator_parts(op: Any) -> tuple[Any, list[str]]:
    """The `state` for `fill_operator`, and the names of its tags."""
    kernels = {
        device: inspect.getclosurevars(inspect.unwrap(wrapper)).nonlocals["fn"]
        for device, wrapper in op._backend_fns.items()
    }
    parts = ("_init_fn", "_abstract_fn", "_setup_context_fn", "_backward_fn")
    casts = {kind: getattr(op, f"_autocast_{kind}_dtype", None) for kind in ("cpu", "cuda")}
    casts |= getattr(op, "_autocast_dtype", {})  # Where newer PyTorch keeps them.
    attributes = {name: getattr(op, name) for name in parts}
    rules = {"_vmap_fn": op._vmap_fn, "_torch_dispatch_fns": op._torch_dispatch_fns}
    rules["_disabled_kernel"] = set(op._disabled_kernel)
    state = attributes | {name: rule for name, rule in rules.items() if rule}, kernels, casts
    return state, [tag.name for tag in ([op._tags] if hasattr(op._tags, "name") else op._tags)]


def empty_operator(name: str, schema: str, tags: list[str], origin: str) -> Any:
    """An operator lasts as long as the process, so graphs from one `origin` share it."""
    op: Any = Private.custom_operators.get(name)
    if op is None:
        namespace, base = name.split("::")
        op = torch.library.CustomOpDef(
            namespace, base, schema, lambda: None, [getattr(torch.Tag, tag) for tag in tags]
        )
        op.saved_from = origin
    if getattr(op, "saved_from", "") != origin:
        raise Skip(f"another program has defined {name} too; report on the two one at a time")
    return op


def fill_operator(op: Any, state: tuple[dict[str, Any], dict[Any, Any], dict[str, Any]]) -> None:
    parts, kernels, casts = state
    if op._backend_fns:
        return
    if vmap := parts.pop("_vmap_fn", None):
        op.register_vmap(vmap)
    for subclass, rule in parts.pop("_torch_dispatch_fns", {}).items():
        op.register_torch_dispatch(subclass, rule)
    vars(op).update(parts)
    for device, kernel in kernels.items():
        op.register_kernel(device, kernel)
    for device, dtype in casts.items():
        if dtype:
            op.register_autocast(device, dtype)


def jit_kernel(function: Any, annotations: dict[str, Any], kind: Any, options: Any) -> Any:
    function.__annotations__ = annotations
    return kind(function, **options)


def kernel_index(kernel: Any) -> int:
    return int(Private.kernel_table.add_kernel(kernel))


def constants_index(constants: dict[str, Any]) -> int:
    return int(Private.kernel_table.add_constant_args(constants))


""")"""
