R"""(script_state: finds the tensors that a script trains, by names that each run gives alike."""

import gc
import json
from collections.abc import Iterable
from typing import Any

import torch

from ...capture.detail.live_tensors import overwrite
from .checksum import checksum_of
from .parcel import pack_tensors, unpack_tensors
from .rival_weights import weights_by_name
from .step_state import is_dense, optimizer_state

Groups = dict[str, dict[str, torch.Tensor]]  # Named tensors, by what they are.


def pack_groups(groups: Groups, lends: bool, path: str = "") -> str:
    tensors = [tensor for group in groups.values() for tensor in group.values()]
    names = {key: list(group) for key, group in groups.items()}
    return json.dumps([pack_tensors(tensors, lends, path), names])


def unpack_groups(packed: str, on_host: bool = False) -> Groups:
    path, names = json.loads(packed)
    coming = iter(unpack_tensors(path, on_host))
    return {key: {name: next(coming) for name in group} for key, group in names.items()}


def named_like(groups: Groups, others: Groups) -> Groups:
    """What another version calls by another name is known by its order and its form."""
    found: Groups = {}
    for key, group in groups.items():
        like = others.get(key, {}) if key != "outputs" else {}
        spare = [(name, t.shape, t.dtype) for name, t in like.items() if name not in group]
        found[key] = {}
        for name, tensor in group.items():
            fits = [one for one in spare if one[1:] == (tensor.shape, tensor.dtype)]
            is_renamed = name not in like and fits
            found[key][spare.pop(spare.index(fits[0]))[0] if is_renamed else name] = tensor
    return found


def all_of_kind(kind: type) -> list[Any]:
    """`isinstance` would run the code of each lazy proxy."""
    return [value for value in gc.get_objects() if issubclass(type(value), kind)]


def weights_of(optimizer: Any) -> list[Any]:
    return [weight for group in optimizer.param_groups for weight in group["params"]]


def shake_weights(weights: Iterable[torch.Tensor], share: float) -> None:
    """Each value gets another rounding error, which is the same on every rank."""
    for weight in filter(is_dense, weights):
        if weight.is_floating_point() and weight.element_size() > 1:
            generator = torch.Generator(weight.device).manual_seed(weight.numel())
            wide = weight.detach().to(torch.promote_types(weight.dtype, torch.float32))
            factor = torch.empty_like(wide).uniform_(1 - share, 1 + share, generator=generator)
            overwrite(weight, factor.mul_(wide))


class ScriptState:
    """The weights of the script's optimizers, and the buffers of the modules that hold those."""

    def __init__(self) -> None:
        self.names: dict[int, str] = {}
        self.weights: dict[str, torch.Tensor] = {}
        self.modules: dict[str, torch.nn.Module] = {}  # By what their tensors' names begin with.
        self.optimizers: list[Any] = []
        self.first_sums: dict[int, str] = {}  # Of each buffer, by its `id`.

    def note_buffers(self) -> None:
        """Before the first step, when it is not yet known which modules are trained."""
        tables = (vars(module).get("_buffers", {}) for module in all_of_kind(torch.nn.Module))
        self.first_sums = {id(b): checksum_of(b) for t in tables for b in t.values() if is_dense(b)}

    def untrained(self) -> dict[str, Any]:
        """Checksums of the buffers that are as they were noted, and of the frozen weights."""
        noted = {n: b for n, b in self.groups()["buffers"].items() if id(b) in self.first_sums}
        sums = {name: checksum_of(buffer) for name, buffer in noted.items()}
        same = [name for name in noted if sums[name] == self.first_sums[id(noted[name])]]
        weights = (weight for module in self.modules.values() for weight in module.parameters())
        frozen = [checksum_of(w) for w in weights if id(w) not in self.names and is_dense(w)]
        return {
            "constants": [{"name": name, "version": sums[name]} for name in same],
            "frozen": sorted(frozen),
        }

    def add(self, optimizer: Any) -> None:
        if not any(optimizer is known for known in self.optimizers):
            self.optimizers.append(optimizer)
        new = {id(w): w for w in weights_of(optimizer) if id(w) not in self.names}
        if new:
            self.name_by_modules(new)
        for weight in new.values():
            self.weights[self.names.setdefault(id(weight), f"weight {len(self.weights)}")] = weight

    def name_by_modules(self, new: dict[int, Any]) -> None:
        modules = [module for module in all_of_kind(torch.nn.Module) if "_modules" in vars(module)]
        inner = {id(part) for module in modules for part in module._modules.values()}
        places, holders = {key: i for i, key in enumerate(new)}, []
        for module in (module for module in modules if id(module) not in inner):
            own = {id(weight): name for name, weight in weights_by_name(module).items()}
            if held := [places[key] for key in own if key in places]:
                holders.append(((-len(held), min(held), list(own.values())), own, module))
        for _, own, module in sorted(holders, key=lambda holder: holder[0]):
            unnamed = [key for key in own if key in new and key not in self.names]
            if unnamed and not any(module is known for known in self.modules.values()):
                self.modules[f"model{len(self.modules) + 1}." if self.modules else ""] = module
            start = next((key for key, known in self.modules.items() if known is module), "")
            self.names |= {key: start + own[key] for key in unnamed}

    def groups(self) -> Groups:
        buffers = {
            start + name.replace("_orig_mod.", ""): buffer
            for start, module in self.modules.items()
            for name, buffer in module.named_buffers()
        }
        moments: dict[str, torch.Tensor] = {}
        for optimizer in self.optimizers:
            moments = optimizer_state(optimizer, self.names) | moments
        groups = {"weights": self.weights, "buffers": buffers, "moments": moments}
        return {key: {n: t for n, t in own.items() if is_dense(t)} for key, own in groups.items()}

    def take(self, given: Groups) -> None:
        for key, group in self.groups().items():
            for name in group.keys() & given.get(key, {}).keys():
                overwrite(group[name], given[key][name])

    def uncompared(self) -> str:
        """The first weight that is more than a block of memory, with its type."""
        odd = ((name, weight) for name, weight in self.weights.items() if not is_dense(weight))
        return next((f"{name} is a {type(weight).__name__}" for name, weight in odd), "")


""")"""
