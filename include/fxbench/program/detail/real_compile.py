R"""(Puts a spec under a real torch.compile."""

import collections
import contextlib
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
import torch._dynamo

from ...graph.detail.state import remarks
from ...python.detail.targets import compiled_with, overwrite, random_state, set_random_state
from ...python.detail.targets import uncompiled_form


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
    options |= torch._inductor.list_mode_options(mode or "default") | arguments.pop("options", {})
    config = torch._inductor.config
    remarks.private_memory = bool(options.get("triton.cudagraphs", config.triton.cudagraphs))
    remarks.same_random = bool(options.get("fallback_random", config.fallback_random))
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


class DynamoShare:
    """One side's part of Dynamo's state. Sides that run the same code would otherwise use up each
    other's recompilations, and make each other's sizes dynamic.
    """

    def __init__(self, everyones: collections.Counter[Any]) -> None:
        from torch._dynamo.types import FrameAction, FrameExecStrategy

        self.everyones = everyones  # The compilations of each frame.
        self.own: collections.Counter[Any] = collections.Counter()
        self.sizes_seen: Any = None
        anew = FrameExecStrategy(FrameAction.DEFAULT, FrameAction.DEFAULT)
        for code in filter(None, (ref() for ref in torch._dynamo.convert_frame.input_codes.seen)):
            torch._C._dynamo.eval_frame.set_code_exec_strategy(code, anew)

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        frames, pgo = torch._dynamo.convert_frame, torch._dynamo.pgo
        original = frames.exceeds_recompile_limit

        def exceeds_own_limit(cache_size: Any, compile_id: Any) -> Any:
            frame = compile_id.frame_id
            limit = torch._dynamo.config.recompile_limit + self.everyones[frame] - self.own[frame]
            with torch._dynamo.config.patch(recompile_limit=limit):
                answer = original(cache_size, compile_id)
            if not answer[0]:
                self.everyones[frame] += 1
                self.own[frame] += 1
            return answer

        with (
            mock.patch.object(frames, "exceeds_recompile_limit", exceeds_own_limit),
            mock.patch.object(pgo, "_CODE_STATE", self.sizes_seen),
        ):
            try:
                yield
            finally:
                self.sizes_seen = pgo._CODE_STATE


""")"""
