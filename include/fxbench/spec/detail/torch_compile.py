R"""(Runs torch.compile on the graph, and says if Dynamo broke it up or gave up."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch

from ...graph.detail.settings import user_settings
from ...graph.detail.state import Skip, as_first_compiled, graph_names, remarks
from ...graph.detail.wrappers import parts_in
from ...program.detail.eager import as_written


def compile_arguments(backend: str, mode: str | None = None, **given: Any) -> dict[str, Any]:
    """torch.compile's arguments: the program's own, with those that the spec names on top."""
    import torch._inductor.config

    arguments = {"backend": backend, "dynamic": user_settings.values("compile").get("dynamic")}
    remarks.takes_arguments = True
    if backend == "inductor":
        arguments["options"] = options = user_settings.inductor_options(mode)
        remarks.private_memory = bool(
            options.get("triton.cudagraphs", torch._inductor.config.triton.cudagraphs)
        )
        remarks.same_random = options.get("fallback_random", torch._inductor.config.fallback_random)
    elif mode not in (None, "default"):  # Most other backends do not take one.
        arguments["mode"] = mode
    return arguments | given


def is_traceable(graph_module: torch.fx.GraphModule) -> bool:
    """Dynamo cannot read again what it made of flex_attention and Triton, nor kept functions."""
    graphs = [m.graph for m in graph_module.modules() if isinstance(m, torch.fx.GraphModule)]
    targets = [node.target for graph in graphs for node in graph.nodes]
    return not any(
        getattr(target, "__name__", "").startswith(("flex_attention", "triton_kernel_wrapper"))
        or any(target is kept for kept in graph_names.values())
        for target in targets
    )


def as_one_call(graph_module: torch.fx.GraphModule) -> Any:
    """Dynamo guards its inputs, and leaves the inside to AOTAutograd."""
    graph = torch.fx.Graph()
    inputs = [graph.node_copy(node) for node in graph_module.graph.find_nodes(op="placeholder")]

    def whole_graph(*args: Any) -> Any:
        return graph_module.forward(*args)

    graph.output(graph.call_function(torch._dynamo.allow_in_graph(whole_graph), tuple(inputs)))
    return torch.fx.GraphModule({}, graph).forward


@contextlib.contextmanager
def noting_symbols() -> Iterator[None]:
    """Sets `remarks.dynamic` if what Dynamo compiles has an input with a symbolic size."""
    from torch.fx.experimental.symbolic_shapes import free_symbols

    output_graph = torch._dynamo.output_graph.OutputGraph
    usual = output_graph.call_user_compiler

    def watched(self: Any, module: Any, *args: Any) -> Any:
        values = [n.meta.get("example_value") for n in module.graph.find_nodes(op="placeholder")]
        compiled = usual(self, module, *args)
        sized = [value for value in values if isinstance(value, torch.Tensor | torch.SymInt)]
        remarks.dynamic |= bool(free_symbols(sized))
        return compiled

    with mock.patch.object(output_graph, "call_user_compiler", watched):
        yield


def compile_with_dynamo(graph_module: torch.fx.GraphModule, inputs: list[Any], **given: Any) -> Any:
    return as_first_compiled(functools.partial(run_dynamo, given), graph_module, inputs)


def run_dynamo(given: dict[str, Any], graph_module: torch.fx.GraphModule, inputs: list[Any]) -> Any:
    from torch._dynamo.utils import counters

    options = compile_arguments(**given)
    config: Any = torch.compiler.config
    varying = [config.dynamic_sources]
    placeholders = graph_module.graph.find_nodes(op="placeholder")
    for node, value in zip(placeholders, inputs, strict=True):
        if getattr(value, "role", "") == "buffer":
            torch._dynamo.mark_static_address(value, guard=False)
        if options["dynamic"] is not False:
            varying += [f"L['{node.target}']"] if type(value) is int else []
            for tensor in (value, *parts_in(value)):
                for dim in getattr(tensor, "dynamic", ()):
                    torch._dynamo.maybe_mark_dynamic(tensor, dim)
    breaks, graphs = counters["graph_break"].copy(), counters["stats"]["unique_graphs"]
    traceable = is_traceable(graph_module)
    compiled = torch.compile((as_written if traceable else as_one_call)(graph_module), **options)
    # An error in the compiler must not turn into a run in eager mode. An operator whose result
    # depends on data is in the graph only if the program allowed that.
    allowed = {"capture_scalar_outputs": True, "capture_dynamic_output_shape_ops": True}
    with (
        torch._dynamo.config.patch(allowed | {"suppress_errors": False}),
        config.patch(dynamic_sources=",".join(filter(None, varying))),
        noting_symbols(),
    ):
        compiled(*inputs)
    reasons = [reason.strip().split("\n")[0] for reason in counters["graph_break"] - breaks]
    if counters["stats"]["unique_graphs"] == graphs:
        raise Skip("; ".join(["torch.compile compiled nothing and fell back to eager", *reasons]))
    remarks.notes += [f"torch.compile made a new graph break: {reason}" for reason in reasons]
    if remarks.dynamic:
        remarks.serves = lambda _inputs: True  # It has Dynamo's own guards.
    return compiled


""")"""
