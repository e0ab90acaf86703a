R"""(rival_weights: gives a rival the weights of the callable that it stands in for."""

import math
from collections.abc import Iterable
from typing import Any

import torch

from ...capture.detail.calls import is_plain
from ...capture.detail.live_tensors import overwrite
from ...capture.detail.reach import objects_in, tensors_in


def sum_of_squares(tensors: Iterable[torch.Tensor]) -> float:
    """The same for the same values, however they are ordered, split or joined."""
    floats = (t.detach() for t in tensors if t.is_floating_point())
    return sum(float(torch.linalg.vector_norm(t, dtype=torch.float64)) ** 2 for t in floats)


def equal_pairs(ours: list[torch.Tensor], theirs: list[torch.Tensor]) -> dict[int, torch.Tensor]:
    pairs = {}
    for a in ours:
        for i, b in enumerate(theirs):
            if (a.dtype, a.device) == (b.dtype, b.device) and torch.equal(a, b):
                pairs[id(a)] = theirs.pop(i)
                break
    return pairs


def weights_by_name(module: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Whichever of its parts are compiled."""
    named = (*module.named_parameters(), *module.named_buffers())
    return {name.replace("_orig_mod.", ""): tensor for name, tensor in named}


def pair_namesakes(function: Any, rival: Any) -> dict[int, torch.Tensor]:
    """A name alone proves little outside a module, so the values must be equal too."""
    ours, theirs = (tensors_in({"self": one}) for one in (function, rival))
    shared = set(map(id, ours.values())) & set(map(id, theirs.values()))
    pairs: dict[int, torch.Tensor] = {}
    for name in ours.keys() & theirs.keys():
        a, b = ours[name], theirs[name]
        if is_plain(a) and is_plain(b) and shared.isdisjoint((id(a), id(b))):
            pairs |= equal_pairs([a], [b])
    return pairs


def modules_in(function: Any) -> dict[str, dict[str, torch.Tensor]]:
    """The weights of each module that is part of no other."""
    modules = objects_in({"self": function}, torch.nn.Module)
    inner = {id(part) for module in modules.values() for part in module.children()}
    weights = {name: weights_by_name(m) for name, m in modules.items() if id(m) not in inner}
    return {name: own for name, own in weights.items() if own and all(map(is_plain, own.values()))}


def pair_modules(function: Any, rival: Any) -> dict[int, torch.Tensor]:
    """Modules that are built alike stand for one another, whatever their variables are called."""

    def form_of(weights: dict[str, torch.Tensor]) -> Any:
        return {name: (t.shape, t.dtype, t.requires_grad) for name, t in weights.items()}

    ours, theirs = modules_in(function), modules_in(rival)
    shared = set(map(id, tensors_in({"": function}).values()))
    shared &= set(map(id, tensors_in({"": rival}).values()))
    pairs = {}
    for name in sorted(ours, key=lambda name: name not in theirs):
        alike = [
            other
            for other, weights in theirs.items()
            if form_of(weights) == form_of(ours[name])
            if shared.isdisjoint(map(id, (*weights.values(), *ours[name].values())))
        ]
        for key, tensor in theirs.pop(name if name in alike else alike[0]).items() if alike else ():
            overwrite(tensor, ours[name][key].detach())
            pairs[id(ours[name][key])] = tensor
    return pairs


def pair_weights(model: Any, rival: Any, by_order: bool) -> dict[int, torch.Tensor]:
    """Copies the weights if they correspond. Returns the rival's tensor for each id."""
    if not isinstance(model, torch.nn.Module) or not isinstance(rival, torch.nn.Module):
        return pair_namesakes(model, rival) | pair_modules(model, rival)
    ours, theirs = weights_by_name(model), weights_by_name(rival)
    if ours.keys() <= theirs.keys():
        pairs = [(ours[name], theirs[name]) for name in ours]
    elif math.isclose(sum_of_squares(ours.values()), sum_of_squares(theirs.values()), rel_tol=1e-9):
        # The seed gave it the same weights already, perhaps transposed or in another order.
        return equal_pairs(list(ours.values()), list(theirs.values()))
    elif by_order and len(ours) == len(theirs):
        pairs = list(zip(ours.values(), theirs.values(), strict=True))
    else:
        return {}
    if any(a.shape != b.shape for a, b in pairs):
        return {}
    for a, b in pairs:
        overwrite(b, a.detach())
    return {id(a): b for a, b in pairs if a.dtype == b.dtype}


""")"""
