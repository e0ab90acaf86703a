R"""(subclasses: takes tensor subclasses that wrap plain tensors apart, and reads their values."""

import functools
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import is_traceable_wrapper_subclass


def is_wrapper(value: Any) -> bool:
    return bool(is_traceable_wrapper_subclass(value))


def part_names(wrapper: Any) -> list[str]:
    """Of its tensors. Newer PyTorch also lists objects, such as a DTensor's mesh."""
    return [n for n in wrapper.__tensor_flatten__()[0] if torch.is_tensor(getattr(wrapper, n))]


def parts_in(value: Any) -> Iterator[Any]:
    """The plain tensors inside a wrapper, at any depth. Any other value stands for itself."""
    if not is_wrapper(value):
        yield value
        return
    for name in part_names(value):
        yield from parts_in(getattr(value, name))


def real_parts(wrapper: Any) -> list[torch.Tensor]:
    """Those that hold real numbers. A jagged tensor keeps lengths as sizes of empty ones."""
    parts = parts_in(wrapper)
    return [p for p in parts if p.numel() and (p.is_floating_point() or p.is_complex())]


def values_of(tensor: Any) -> Any:
    """What two results are compared by: a rank's shard, a jagged tensor's rows, and so on."""
    if not is_wrapper(tensor):
        return tensor
    if tensor.is_nested:
        return tensor._values.detach()
    parts = [part.detach() for part in parts_in(tensor)]
    if len(parts) == 1:
        return parts[0]
    if type(tensor).dequantize is not torch.Tensor.dequantize:
        return tensor.detach().dequantize()
    dtypes = (part.dtype for part in parts if part.itemsize > 1)
    dtype = functools.reduce(torch.promote_types, dtypes, tensor.dtype)
    return torch.cat([part.flatten().to(tensor.device, dtype) for part in parts])


def type_name(tensor: Any) -> str:
    """With a DTensor's placements. Only eager leaves the result of a collective wrapped."""
    name = type(tensor).__name__
    if type(tensor) is torch.nn.Parameter or name == "AsyncCollectiveTensor":
        return "Tensor"
    return name + (f"[{', '.join(map(str, tensor.placements))}]" if name == "DTensor" else "")


def with_parts(wrapper: Any, replaced: dict[int, torch.Tensor]) -> Any:
    """A wrapper of the same form. `replaced` has the new parts, by the `id` of the old."""
    if not is_wrapper(wrapper):
        return replaced.get(id(wrapper), wrapper)
    names, context = wrapper.__tensor_flatten__()
    parts = {name: with_parts(getattr(wrapper, name), replaced) for name in names}
    return type(wrapper).__tensor_unflatten__(parts, context, wrapper.shape, wrapper.stride())


def wrapper_gradient(output: Any, known: Any, seed: int) -> Any:
    """A random gradient for a wrapper. It keeps the numbers of `known`, if that has its sizes."""
    if known is not None and (known.shape, known.dtype) == (output.shape, output.dtype):
        return known
    like = output.detach()
    if type_name(like) == "Tensor":
        like = values_of(like)
    elif hasattr(like, "__coerce_tangent_metadata__"):  # A partial sum's gradient is whole.
        like = like.__coerce_tangent_metadata__()
    parts, drawn = real_parts(like), [] if known is None else real_parts(known)
    if [part.shape for part in drawn] != [part.shape for part in parts]:
        generator = torch.Generator(like.device).manual_seed(seed)
        drawn = [torch.randn(p.shape, generator=generator, device=like.device) for p in parts]
    fresh = [torch.empty_like(p).copy_(values) for p, values in zip(parts, drawn, strict=True)]
    return with_parts(like, dict(zip(map(id, parts), fresh, strict=True)))


""")"""
