R"""(counterparts: gives one version's tensors the names and the order of another version's."""

from typing import Any

import torch

from ...capture.detail.calls import is_plain
from ...capture.detail.instance import Instance
from ...capture.detail.reach import objects_in, tensors_in
from .checksum import checksum_of


def form_of(tensor: torch.Tensor) -> tuple[list[int], str, str, bool]:
    size = list(tensor.shape) if is_plain(tensor) else []
    return size, str(tensor.dtype).removeprefix("torch."), str(tensor.device), tensor.requires_grad


def find_counterparts(
    own: dict[str, torch.Tensor], forms: dict[str, Any], sums: dict[str, str]
) -> dict[str, torch.Tensor]:
    """By the other's names. One that was only renamed is known by the values that it was seeded."""
    found = {n: own[n] for n in forms if n in own and form_of(own[n])[:2] == forms[n][:2]}
    spare = [tensor for name, tensor in own.items() if name not in forms and is_plain(tensor)]
    for name in (name for name in forms if name not in own):
        for i, tensor in enumerate(spare):
            if form_of(tensor) == forms[name] and checksum_of(tensor) == sums.get(name):
                found[name] = spare.pop(i)
                break
    return found


def possible_constants(instance: Instance) -> dict[str, torch.Tensor]:
    """Neither inputs nor trained: those of the callable, and of the modules that it is given."""
    modules = objects_in({"": instance.calls}, torch.nn.Module).values()
    held = set(map(id, tensors_in({"": [instance.function, *modules]}).values()))
    tensors = instance.tensors().items()
    return {n: t for n, t in tensors if id(t) in held and is_plain(t) and not t.requires_grad}


def stand_in_for(form: Any) -> torch.Tensor:
    size, dtype, device, trained = form
    return torch.zeros(size, dtype=getattr(torch, dtype), device=device, requires_grad=trained)


""")"""
