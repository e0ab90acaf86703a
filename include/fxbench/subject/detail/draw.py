R"""(draw: rebuilds input tensors from their descriptions."""

import base64
import math
import os
import zlib
from typing import Any

import torch

from ...capture.detail.calls import compact
from .values import missing_values, private_value


def fill(out: torch.Tensor, seed: int, rule: str, **given: Any) -> None:
    generator = torch.Generator(out.device).manual_seed(seed)

    def chance(share: float) -> torch.Tensor:
        return torch.rand(out.shape, generator=generator, device=out.device) < share

    data = base64.b64decode(given.get("data" if rule == "packed" else "exact", ""))
    if rule == "packed" or (data and len(data) == out.nbytes):
        data = zlib.decompressobj().decompress(data, out.nbytes + 1) if rule == "packed" else data
        if len(data) != out.nbytes:
            raise ValueError(f"packed values do not inflate to their tensor's {out.nbytes} bytes")
        raw = torch.frombuffer(bytearray(data), dtype=torch.uint8)
        out.copy_(raw.view(out.dtype).view(out.shape))
        return
    if out.is_complex():
        fill(torch.view_as_real(out), seed, rule, **given)
    elif out.is_floating_point() and out.element_size() == 1:  # fp8 has few kernels of its own.
        wide = torch.empty_like(out, dtype=torch.float32)
        fill(wide, seed, rule, **given)
        out.copy_(wide)
    elif rule == "constant":
        out.fill_(given["value"])
    elif rule == "listed":
        out.copy_(torch.tensor(given["values"], dtype=out.dtype, device="cpu").view(out.shape))
    elif rule == "integers":
        end = min(given["high"] + 1, 2**63 - 1)
        drawn = torch.randint(
            given["low"], end, (out.numel(),), generator=generator, device=out.device
        )
        if given["sorted"]:
            drawn = drawn.sort().values
            drawn[0], drawn[-1] = given["low"], given["high"]
        out.copy_(drawn.view(out.shape))
    elif rule == "choice":
        out.fill_(given["low"]).masked_fill_(chance(given["share"]), given["high"])
    else:
        out.normal_(given["mean"], given["std"], generator=generator)
        out.clamp_(given["low"], given["high"])
    if not out.is_floating_point() or out.element_size() == 1:
        return
    rare = {"neg_inf": "-inf", "pos_inf": "inf", "nan": "nan", "zero": "0", "neg_zero": "-0"}
    for key, value in rare.items():
        if given.get(key, 0) * out.numel() > len(given.get(f"{key}_at", ())) + 0.5:
            out.masked_fill_(chance(given[key]), float(value))
    for key, value in rare.items():
        for place in given.get(f"{key}_at", ()):
            index = [place // math.prod(out.shape[d + 1 :]) % n for d, n in enumerate(out.shape)]
            out[tuple(index)] = float(value)


class Storage:
    """Memory that one input views, or that several share."""

    def __init__(
        self,
        size: int,
        device: str,
        pinned: bool = False,
        shared: bool = False,
        whole: tuple[Any, ...] = (),
    ) -> None:
        """`whole` is the dtype, size and stride of an input that covers it, if there is one."""
        memory = torch.zeros(size, dtype=torch.uint8, device=device, pin_memory=pinned)
        self.memory = memory.untyped_storage()
        self.shared, self.whole = shared, whole
        self.bases: dict[tuple[torch.dtype, bool], torch.Tensor] = {}

    def alias(self, dtype: torch.dtype, *layout: Any) -> torch.Tensor:
        """A tensor on this memory that autograd knows nothing about."""
        return torch.empty(0, dtype=dtype, device=self.memory.device).set_(self.memory, *layout)

    def tensor(
        self,
        dtype: torch.dtype,
        size: tuple[int, ...],
        stride: tuple[int, ...],
        offset: int,
        values: dict[str, Any],
        grad: str | None = None,
        mutated: bool = False,
        role: str = "argument",
        dynamic: tuple[int, ...] = (),
    ) -> torch.Tensor:
        """`grad` is "leaf", or "computed" for a result of earlier differentiable work."""
        tensor = self.alias(dtype, offset, size, stride)
        if tensor.numel() > 0 and not tensor.is_meta:
            if "private" in values:
                values = private_value(values["private"], values) | {"seed": values["seed"]}
            fill(compact(tensor), **values)
        if self.shared:
            # AOTAutograd needs aliased inputs to be views of one base.
            key = (dtype, grad == "computed")
            if key not in self.bases:
                flat = [(len(self.memory) // dtype.itemsize,)]
                layout = self.whole[1:] if self.whole[:1] == (dtype,) else flat
                base = self.bases[key] = self.alias(dtype, 0, *layout)
                if grad == "computed":
                    base.copy_(base.clone().requires_grad_())
            tensor = self.bases[key]
            if (dtype, size, stride) != self.whole or hasattr(tensor, "role"):
                tensor = tensor.as_strided(size, stride, offset)
        elif grad == "computed" and mutated:
            tensor.copy_(tensor.clone().requires_grad_())
        elif grad == "computed":
            tensor = tensor.requires_grad_().as_strided(size, stride, offset)
        if role == "parameter":
            tensor = torch.nn.Parameter(tensor, requires_grad=grad is not None)
        elif grad == "leaf":
            tensor = tensor.detach().requires_grad_()
        vars(tensor).update(mutated=mutated, role=role, dynamic=dynamic)
        return tensor


def load_values(inputs: dict[str, Any], path: str) -> None:
    """Replaces the drawn values with the real ones."""
    if os.path.basename(path) in missing_values:
        return
    saved = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
    for name, tensor in inputs.items():
        if name in saved:
            compact(tensor.data).copy_(saved[name].view(tensor.dtype).view(compact(tensor).shape))


""")"""
