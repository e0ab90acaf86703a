R"""(as_backend: makes a Dynamo backend of a spec's source for graphs."""

from collections.abc import Callable
from typing import Any

import torch

from ...capture.detail.live_tensors import overwrite, random_state, set_random_state


def as_backend(compile_graph: Callable[..., Any]) -> Any:
    """The source wants real inputs, and may fix their sizes."""

    def backend(graph_module: Any, _examples: Any) -> Any:
        compiled: dict[Any, Any] = {}

        def run(*args: Any) -> Any:
            key = tuple(a.shape if isinstance(a, torch.Tensor) else a for a in args)
            if key not in compiled:
                compiled[key] = compile_on_copies(compile_graph, graph_module, args)
            return compiled[key](*args)

        return run

    return backend


def compile_on_copies(compile_graph: Callable[..., Any], graph_module: Any, args: Any) -> Any:
    """A spec may rewrite its graph and run it, which must leave the user's own as they were."""
    graph = torch.fx.Graph()
    graph.output(graph.graph_copy(graph_module.graph, {}))
    tensors = [a.data for a in args if isinstance(a, torch.Tensor)]
    saved = [(t, t.clone()) for t in tensors if 0 not in t.stride()]
    state = random_state()
    try:
        return compile_graph(torch.fx.GraphModule(graph_module, graph), list(args))
    finally:
        set_random_state(state)
        for tensor, values in saved:
            overwrite(tensor, values)


""")"""
