R"""(check: judges a compiler's result beside eager's, as fxbench's check did."""

import math
from collections.abc import Callable
from typing import Any

import torch

from ...subject.detail.values import missing_values, say_it_matches
from ...torch.detail.internals import Private
from ...torch.detail.subclasses import is_wrapper, type_name, values_of

DRAWN_SHARE = 0.05  # Of a result's size. Rounding in bfloat16 stays below it.


class Observed:
    """What one call leaves behind. Make it from the live tensors, before any other call."""

    def __init__(self, outputs: list[Any], inputs: list[Any], gradients: list[Any]) -> None:
        self.live = {"output": list(outputs), "input": list(inputs), "gradient": list(gradients)}

    def values(self, group: str, index: int) -> Any:
        """A dense copy with complex numbers as pairs, or None."""
        tensor = self.live[group][index]
        if tensor is None:
            return None
        tensor = values_of(tensor)
        tensor = (tensor.values() if tensor.is_nested else tensor).detach().to_dense()
        tensor = tensor.resolve_conj().resolve_neg().clone()
        return torch.view_as_real(tensor) if tensor.is_complex() else tensor

    def form(self, group: str, index: int) -> str:
        tensor = self.live[group][index]
        layout = "" if tensor.layout == torch.strided or group == "gradient" else tensor.layout
        size = list(values_of(tensor).shape)
        return f"a {type_name(tensor)} {layout} of {tensor.dtype} {size} on {tensor.device}"


Observe = Callable[[int], Observed]  # Makes the call with a seed.


def unwritten_elements(expected: Observe, group: str, index: int) -> Any:
    """Where eager's result follows what fresh memory holds."""

    class Fill(Private.TorchDispatchMode):  # type: ignore[misc, valid-type]
        def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = op(*args, **(kwargs or {}))
            if "empty" in op.__name__:
                inexact = result.is_floating_point() or result.is_complex()
                result.fill_(math.nan if poison and inexact else poison)
            return result

    results = []
    for poison in (1, 0):  # noqa: B007
        with Fill():
            results.append(expected(0).values(group, index))
    a, b = results
    return a.isnan() & ~b.isnan() if a.is_floating_point() else a != b


def require_match(
    actual: Observe,
    expected: Observe,
    group: str,
    index: int,
    name: str,
    low: float = 0,
    high: float = math.inf,
    atol: float = 0,
    rtol: float = 0,
    unwritten: bool = False,
    **limit: float,
) -> None:
    """Exits with 1 if the tensor has another form than eager's, or is beyond a limit.

    Only the elements count whose magnitude in eager's result is from `low` to `high`.
    """
    eager = expected(0)
    count = len(eager.live[group])
    b: Any = eager.values(group, index) if index < count else None
    own = actual(0)
    if len(own.live[group]) != count:
        raise SystemExit(f"mismatch: {len(own.live[group])} {group}s, and eager gives {count}")
    a: Any = own.values(group, index) if index < count else None
    if a is None and b is None:
        say_it_matches()
        return
    if a is not None and b is not None and own.form(group, index) != eager.form(group, index):
        forms = f"{own.form(group, index)}, and eager's is {eager.form(group, index)}"
        raise SystemExit(f"mismatch: {name} is {' '.join(forms.split())}")
    a, b = (torch.zeros_like(b) if a is None else a), (torch.zeros_like(a) if b is None else b)
    unequal = None if b.is_floating_point() else a.long() != b.long()
    a, b = a.double(), b.double()
    magnitude = b.nan_to_num(0, 0, 0).abs()
    if missing_values and magnitude.numel():
        # The limits were set for the real values. These may be larger, and round by more.
        low, high, size = 0, math.inf, float(magnitude.square().mean().sqrt())
        atol, rtol = max(atol, DRAWN_SHARE * size), max(rtol, DRAWN_SHARE)
        scale = {"rms": size, "mean": size, "max": float(magnitude.max()), "differing": b.numel()}
        limit = {key: max(most, DRAWN_SHARE * scale.get(key, 0)) for key, most in limit.items()}
    counts = (magnitude >= low) & (magnitude < high)
    if unwritten:
        counts &= ~unwritten_elements(expected, group, index)
    finite = a.isfinite() & b.isfinite()
    error = (a - b).where(finite, 0).abs()
    if unequal is not None:  # Doubles cannot tell large integers apart.
        error = error.maximum(unequal.double())
    elements = max(int(counts.sum()), 1)
    error = error.where(counts, 0)
    found = {
        "rms": math.sqrt(float(error.square().sum()) / elements),
        "max": float(error.max()) if error.numel() else 0.0,
        "mean": float(error.sum()) / elements,
        "specials": int((counts & ~finite & (a != b) & ~(a.isnan() & b.isnan())).sum()),
        "differing": int((error > atol + rtol * magnitude).sum()),
    }
    for key, allowed in limit.items():
        print(f"{name} against eager, {key}: {found[key]:.6g} (limit {allowed:.6g})")
    if any(found[key] > allowed for key, allowed in limit.items()):
        raise SystemExit(f"mismatch: {name} differs from eager")
    say_it_matches()


def require_same_presence(
    actual: Observe, expected: Observe, group: str, index: int, name: str
) -> None:
    own, eager = (side(0).live[group][index] is None for side in (actual, expected))
    if own != eager:
        raise SystemExit(f"mismatch: {name} is None on one side, and a tensor on the other")
    say_it_matches()


def share_an_element(a: Any, b: Any) -> bool:
    def addresses(tensor: Any) -> Any:
        found = torch.tensor(tensor.data_ptr())
        for size, stride in zip(tensor.shape, tensor.stride(), strict=True):
            found = found[..., None] + torch.arange(size) * stride * tensor.element_size()
        return found

    def span(tensor: Any) -> tuple[int, int]:
        last = sum((n - 1) * step for n, step in zip(tensor.shape, tensor.stride(), strict=True))
        return tensor.data_ptr(), tensor.data_ptr() + (last + 1) * tensor.element_size()

    if any(is_wrapper(t) or t.layout != torch.strided or t.numel() == 0 for t in (a, b)):
        return False
    if a.device != b.device or span(a)[0] >= span(b)[1] or span(b)[0] >= span(a)[1]:
        return False
    if a.element_size() != b.element_size():
        return True
    return bool(torch.isin(addresses(a), addresses(b)).any())


def require_same_aliasing(
    actual: Observe, expected: Observe, group: str, index: int, name: str
) -> None:
    shared = []
    for observed in (actual(0), expected(0)):
        others = {"input": observed.live["input"], "output": observed.live["output"][:index]}
        shared.append(
            [
                f"{kind} {i}"
                for kind, tensors in others.items()
                for i, other in enumerate(tensors)
                if share_an_element(observed.live[group][index], other)
            ]
        )
    if shared[0] != shared[1]:
        own, eager = (", ".join(names) or "nothing" for names in shared)
        raise SystemExit(f"mismatch: {name} shares memory with {own}, and eager's with {eager}")
    say_it_matches()


""")"""
