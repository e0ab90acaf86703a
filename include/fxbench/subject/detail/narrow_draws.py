R"""(narrow_draws: has a run in float64 draw the numbers that the program does in its own types."""

from collections.abc import Callable
from typing import Any

import torch

from ...torch.detail.internals import Private
from .generators import generators_text


def tensor_places(leaves: list[Any]) -> list[int]:
    return [i for i, leaf in enumerate(leaves) if isinstance(leaf, torch.Tensor)]


class NotedDraws(torch.overrides.TorchFunctionMode):
    """Notes the dtypes of each call that draws, by its function and the generators before it."""

    def __init__(self) -> None:
        super().__init__()
        self.dtypes: dict[Any, dict[int, list[torch.dtype]]] = {}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        before = generators_text()
        result = func(*args, **(kwargs or {}))
        if before != generators_text() and tensor_places(Private.pytree.tree_leaves(result)):
            leaves = Private.pytree.tree_leaves((args, kwargs or {}))
            dtypes = [leaves[i].dtype for i in tensor_places(leaves)]
            self.dtypes.setdefault(func, {})[hash(before)] = dtypes
        return result


class BothPassesInside(torch.autograd.Function):
    """Runs `call` on the tensors, and later its backward pass, inside the context `inside()`."""

    @staticmethod
    def forward(ctx: Any, inside: Any, call: Any, *tensors: torch.Tensor) -> Any:
        ctx.inside = inside
        ctx.leaves = [t.detach().requires_grad_(t.requires_grad) for t in tensors]
        with inside(), torch.enable_grad():
            ctx.results = call(ctx.leaves)
        outputs = tuple(result.detach() for result in ctx.results)
        pairs = zip(outputs, ctx.results, strict=True)
        ctx.mark_non_differentiable(*(y for y, result in pairs if not result.requires_grad))
        return outputs

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        pairs = [pair for pair in zip(ctx.results, gradients, strict=True) if pair[0].requires_grad]
        roots, seeds = zip(*pairs, strict=True)
        with ctx.inside():
            torch.autograd.backward(roots, seeds)
        return None, None, *(leaf.grad for leaf in ctx.leaves)


class NarrowDraws(torch.overrides.TorchFunctionMode):
    """Makes the `noted` calls in their own dtypes, inside `narrow()`, and `widen`s the results."""

    def __init__(self, noted: NotedDraws, narrow: Any, widen: Callable[[Any], Any]) -> None:
        super().__init__()
        self.dtypes, self.narrow, self.widen = noted.dtypes, narrow, widen

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        dtypes = self.dtypes[func].get(hash(generators_text())) if func in self.dtypes else None
        if dtypes is None:
            return func(*args, **(kwargs or {}))
        leaves, form = Private.pytree.tree_flatten((args, kwargs or {}))
        places, made = tensor_places(leaves), dict[str, Any]()

        def call(tensors: list[torch.Tensor]) -> list[torch.Tensor]:
            given = list(leaves)
            for i, tensor, dtype in zip(places, tensors, dtypes, strict=True):
                given[i] = tensor.to(dtype, copy=True)
            own_args, own_kwargs = Private.pytree.tree_unflatten(given, form)
            result = func(*own_args, **own_kwargs)
            results, made["form"] = Private.pytree.tree_flatten(result)
            made.update(results=results, in_place=bool(args) and result is own_args[0])
            return [self.widen(results[i]) for i in tensor_places(results)]

        apply: Any = BothPassesInside.apply
        wide = iter(apply(self.narrow, call, *(leaves[i] for i in places)))
        if made["in_place"]:
            return args[0].copy_(next(wide))
        results = [next(wide) if torch.is_tensor(one) else one for one in made["results"]]
        return Private.pytree.tree_unflatten(results, made["form"])


""")"""
