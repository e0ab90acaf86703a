R"""(script_watch: sees a script's loaders, losses, casts and graphs, and changes none."""

import copy
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.optim.optimizer import register_optimizer_step_pre_hook

from .dynamo import OUTPUT_GRAPH
from .internals import around, internal, patched


def unseen_by_dynamo(function: Any) -> Any:
    """Its own frame is never compiled. Those that it calls are as before."""
    internal("torch._dynamo.eval_frame.skip_code")(function.__code__)
    return function


def hook_optimizers(before: Any, after: Any) -> None:
    """Dynamo breaks its graph at each step in any case. The hooks add no break, and still run."""
    is_compiling = torch.compiler.is_compiling

    def untraced(hook: Any) -> Any:
        run = torch.compiler.disable(hook)
        return unseen_by_dynamo(lambda *args: None if is_compiling() else run(*args))

    unseen_by_dynamo(torch.optim.Optimizer.profile_hook_step(untraced))  # The code that calls them.
    register_optimizer_step_pre_hook(untraced(before))
    register_optimizer_step_post_hook(untraced(after))


def watching_loaders(visit: Callable[[float, Any], None]) -> list[Any]:
    """Contexts in which `visit` gets each wait for a DataLoader, with the batch if one came."""

    def watching(path: str, gives_batch: bool) -> Any:
        usual = internal(path)

        def timed(loader: Any) -> Any:
            start, batch = time.perf_counter(), None
            try:
                return (batch := usual(loader))
            finally:
                visit(time.perf_counter() - start, batch if gives_batch else None)

        return patched(path, unseen_by_dynamo(timed))

    return [
        watching("torch.utils.data.DataLoader.__iter__", False),
        watching("torch.utils.data.dataloader._BaseDataLoaderIter.__next__", True),
    ]


def watching_losses(visit: Callable[[torch.Tensor, Any], None]) -> Any:
    """A context in which `visit` gets each number that backward starts from, and its scale."""
    usual = torch.autograd.backward

    def note(loss: Any) -> None:
        if isinstance(loss, torch.Tensor) and loss.numel() == 1:
            is_product = loss.grad_fn is not None and loss.grad_fn.name() == "MulBackward0"
            factor: Any = getattr(loss.grad_fn, "_saved_other", None) if is_product else None
            # That of a GradScaler. A Python number would be a float64.
            scaled = factor is not None and factor.dtype == torch.float32 and not factor.dim()
            visit(loss.detach(), factor.clone() if scaled and not factor.requires_grad else 1)

    uncompiled = torch.compiler.disable(note)

    def backward(tensors: Any, *args: Any, **kwargs: Any) -> Any:
        uncompiled(tensors)
        return usual(tensors, *args, **kwargs)

    return patched("torch.autograd.backward", unseen_by_dynamo(backward))


def watching_autocast(visit: Callable[[torch.dtype], None]) -> Any:
    def enter(usual: Any, region: Any) -> Any:
        entered = usual(region)
        if torch.is_autocast_enabled(region.device):
            visit(torch.get_autocast_dtype(region.device))
        return entered

    return around("torch.amp.autocast_mode.autocast.__enter__", enter)


def watching_graphs(
    mark: Callable[[Any], None], wrap: Callable[[torch.fx.GraphModule, Any], Any]
) -> Any:
    """A context in which `wrap` gets each graph as Dynamo made it, and what the backend did."""

    def compile_graph(usual: Any, output: Any, module: Any, *args: Any) -> Any:
        mark(module)
        before = torch.fx.GraphModule(module, copy.deepcopy(module.graph))  # A backend may edit it.
        return wrap(before, usual(output, module, *args))

    return around(f"{OUTPUT_GRAPH}.call_user_compiler", compile_graph)


def seconds_compiling() -> float:
    return float(internal("torch._dynamo.utils.calculate_time_spent")()["total_wall_time"])


""")"""
