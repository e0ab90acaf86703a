R"""(Notes how a live target's calls behave, and undoes what they do to tensors."""

import collections
import contextlib
import inspect
import math
import random
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_leaves

from ...graph.detail.settings import settings_restored
from ...graph.detail.wrappers import parts_in
from .reach import result_leaves

SAME_SIZE = 0.02  # Two runs on a GPU may add in other orders, and then choose otherwise.


@contextlib.contextmanager
def seeded_for_now() -> Iterator[None]:
    sources: list[Any] = [(random.getstate, random.setstate, random.seed)]
    if numpy := sys.modules.get("numpy"):
        sources.append((numpy.random.get_state, numpy.random.set_state, numpy.random.seed))
    gpus = torch.cuda.default_generators if torch.cuda.is_initialized() else ()
    sources += [(g.get_state, g.set_state, g.manual_seed) for g in (torch.default_generator, *gpus)]
    with contextlib.ExitStack() as stack:
        for get, put, seed in sources:
            stack.callback(put, get())
            seed(0)
        yield


def dense_tensors(values: Any) -> Iterator[Any]:
    for part in (part for leaf in tree_leaves(values) for part in parts_in(leaf)):
        usual = type(part) in (torch.Tensor, torch.nn.Parameter) and part.layout == torch.strided
        if usual and not part.is_meta and not torch._C._functorch.is_functorch_wrapped_tensor(part):
            yield part


def outline_tensor(tensor: Any) -> tuple[str, float]:
    """Its type and sizes, and the norm of its real numbers."""
    real = any(part is tensor for part in dense_tensors(tensor)) and tensor.is_floating_point()
    norm = float(tensor.detach().norm()) if real and tensor.itemsize > 1 else 0.0
    sizes = "" if tensor.is_nested else list(tensor.shape)
    return f"{str(tensor.dtype).removeprefix('torch.')}{sizes}", norm


def bytes_in(memory: Any) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=memory.device).set_(memory)


class Conduct(torch.overrides.TorchFunctionMode):
    """Counts operators, and copies each tensor that was there before to the host.

    `saved` has the storages that went along with the target. Any other comes from a module.
    """

    def __init__(self, saved: set[int]) -> None:
        self.saved = saved
        self.operators: collections.Counter[str] = collections.Counter()
        self.imported: list[tuple[str, float]] = []
        self.made: set[int] = set()
        self.memories: dict[int, tuple[Any, torch.Tensor]] = {}
        self.tensors: dict[int, tuple[Any, Any, Any, int]] = {}

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        for tensor in dense_tensors((args, kwargs)):
            self.keep(tensor)
        result = func(*args, **(kwargs or {}))
        self.made |= {t.untyped_storage()._cdata for t in dense_tensors(result)} - {*self.memories}
        if isinstance(result, torch.Tensor):
            dtype = str(result.dtype).removeprefix("torch.")
            self.operators[f"{getattr(func, '__name__', 'call')} in {dtype}"] += 1
        return result

    def keep(self, tensor: Any) -> None:
        memory = tensor.untyped_storage()
        if memory._cdata in self.made or id(tensor) in self.tensors:
            return
        gradient = tensor.grad if tensor.is_leaf else None
        version = 0 if tensor.is_inference() else tensor._version
        self.tensors[id(tensor)] = tensor, tensor.data, gradient, version
        if memory._cdata not in self.memories:
            self.memories[memory._cdata] = memory, bytes_in(memory).to("cpu", copy=True)
            self.imported += [outline_tensor(tensor)] if memory._cdata not in self.saved else []
        for part in dense_tensors(gradient):
            self.keep(part)

    def undo(self) -> None:
        for memory, values in self.memories.values():
            now = bytes_in(memory)[: len(values)]
            if not torch.equal(now.cpu(), values):
                now.copy_(values)
        for tensor, data, gradient, version in self.tensors.values():
            if not tensor.is_quantized and not tensor.is_set_to(data):
                tensor.data = data
            if tensor.is_leaf and tensor.grad is not gradient:
                tensor.grad = gradient
            if not tensor.is_inference():  # A backward pass may still be waiting for it.
                torch._C._autograd._unsafe_set_version_counter((tensor,), (version,))


def conduct_of(target: dict[str, Any], saved: set[int], held: Any = ()) -> dict[str, Any]:
    """Of one eager run of its calls. `held` are tensors that it may write to unseen."""
    watch = Conduct(saved)
    for tensor in dense_tensors(held):
        watch.keep(tensor)
    results: list[tuple[str, float]] = []
    with contextlib.ExitStack() as stack:
        stack.callback(watch.undo)
        stack.enter_context(settings_restored())
        stack.enter_context(torch.set_grad_enabled(torch.is_grad_enabled()))
        stack.enter_context(seeded_for_now())
        stack.enter_context(torch.compiler.set_stance("force_eager"))
        for call in target["calls"]:
            with watch:
                result = target["callable"](*call["args"], **call["kwargs"])
                result = list(result) if inspect.isgenerator(result) else result
            for path, leaf in result_leaves(result):
                if isinstance(leaf, torch.Tensor):
                    form, norm = outline_tensor(leaf)
                    results.append((f"{path} {form}".strip(), norm))
    return {"operators": dict(watch.operators), "imported": watch.imported, "results": results}


def other_conduct(session: dict[str, Any], here: dict[str, Any]) -> str:
    """Empty if the two are alike."""
    expected, found = (collections.Counter(each["operators"]) for each in (session, here))
    if expected != found:
        sides = {"only in the session": expected - found, "only here": found - expected}
        parts = [
            f"{side}: " + ", ".join(f"{count} {name}" for name, count in counts.most_common(3))
            for side, counts in sides.items()
            if counts
        ]
        return f"runs other operators ({'; '.join(parts)})"
    kinds = {"imported": "finds other tensors in its modules", "results": "gives other results"}
    for kind, words in kinds.items():
        if len(session[kind]) != len(here[kind]):
            return f"{words} ({len(here[kind])}, and {len(session[kind])} in the session)"
        for (form, norm), (own_form, own) in zip(session[kind], here[kind], strict=True):
            close = math.isclose(norm, own, rel_tol=SAME_SIZE, abs_tol=1e-6)
            if form != own_form or not (close or (math.isnan(norm) and math.isnan(own))):
                theirs = f"{form} of norm {norm:.4g} in the session"
                return f"{words} ({own_form} of norm {own:.4g}, and {theirs})"
    return ""


""")"""
