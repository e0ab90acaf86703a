R"""(real_compile: puts a spec under a real torch.compile."""

from collections.abc import Callable
from typing import Any

import torch

from ...capture.detail.live_tensors import overwrite, random_state, set_random_state
from ...torch.detail.configs import note_inductor_options
from ...torch.detail.dynamo import compiled_with, uncompiled_form
from ...torch.detail.internals import Private


def real_compile(function: Any, backend: Any = "inductor", mode: Any = None, **more: Any) -> Any:
    """torch.compile, with these arguments on top of those that the program itself gave it."""
    own = compiled_with(function)
    function = uncompiled_form(function)
    arguments: dict[str, Any] = {"dynamic": own.get("dynamic")} | more
    if backend != "inductor":
        if mode not in (None, "default"):  # Most backends take none.
            arguments["mode"] = mode
        return torch.compile(function, backend=backend, **arguments)
    options = dict(own.get("options") or {}) if "backend" not in own else {}
    options |= Private.mode_options(mode or "default") | arguments.pop("options", {})
    note_inductor_options(options)
    return torch.compile(function, options=options or None, **arguments)


def as_backend(compile_graph: Callable[..., Any]) -> Any:
    """A Dynamo backend from a spec's source, which wants real inputs and may fix their sizes."""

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
