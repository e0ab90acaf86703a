R"""(calls: calls a function as its program did, and reads the tensors that go in and out."""

import inspect
from typing import Any

import torch


def each_call_in(function: Any, autocast: dict[str, torch.dtype], grad: bool | None) -> Any:
    """Gives each call its own autocast region and, unless `grad` is None, its own grad mode.

    One region around many calls would cache the weights' casts, and would cover backward too.
    """
    wrapped = (
        function if grad is None else (torch.enable_grad if grad else torch.no_grad)()(function)
    )
    for device, dtype in autocast.items():
        wrapped = torch.autocast(device, dtype)(wrapped)
    return wrapped


def is_differentiable(output: torch.Tensor) -> bool:
    """A view that was made under no_grad requires a gradient, but leads nowhere."""
    return output.requires_grad and not (output.is_leaf and output._base is not None)


def flat_outputs(outputs: Any) -> list[torch.Tensor]:
    """Every tensor and number in a call's result, as tensors."""
    if isinstance(outputs, dict):
        outputs = list(outputs.values())
    if isinstance(outputs, list | tuple):
        return [tensor for item in outputs for tensor in flat_outputs(item)]
    if isinstance(outputs, int | float | complex):
        return [torch.tensor(outputs)]
    return [outputs] if isinstance(outputs, torch.Tensor) else []


class AutocastCall(tuple[Any, dict[str, Any]]):
    """One that a live session makes inside an autocast region, and so outside torch.compile."""

    dtypes: dict[str, torch.dtype]


def make_call(function: Any, call: tuple[Any, dict[str, Any]]) -> Any:
    if isinstance(call, AutocastCall):
        return each_call_in(make_call, call.dtypes, None)(function, (*call,))
    result = function(*call[0], **call[1])
    return list(result) if inspect.isgenerator(result) else result


def compact(tensor: torch.Tensor) -> torch.Tensor:
    """The same elements with broadcast dimensions cut to one, so that it can be written to."""
    for dim, (size, stride) in enumerate(zip(tensor.shape, tensor.stride(), strict=True)):
        if stride == 0 and size > 1:
            tensor = tensor.narrow(dim, 0, 1)
    return tensor


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether its values can be read and written as a block of memory."""
    usual = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    return usual and not (tensor.is_quantized or tensor.is_nested or tensor.is_meta)


""")"""
