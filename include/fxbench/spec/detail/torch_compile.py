R"""(torch_compile: runs torch.compile on the graph, and says if Dynamo broke it up or gave up."""

import functools
from typing import Any

import torch

from ...python.detail.remarks import Skip, remarks
from ...subject.detail.ambient import user_settings
from ...subject.detail.eager import as_written
from ...subject.detail.replay import as_first_compiled, graph_names
from ...torch.detail.configs import note_inductor_options
from ...torch.detail.dynamo import noting_symbols
from ...torch.detail.internals import Private
from ...torch.detail.subclasses import parts_in


def compile_arguments(backend: str, mode: str | None = None, **given: Any) -> dict[str, Any]:
    """torch.compile's arguments: the program's own, with those that the spec names on top."""
    arguments = {"backend": backend, "dynamic": user_settings.values("compile").get("dynamic")}
    remarks.takes_arguments = True
    if backend == "inductor":
        arguments["options"] = options = user_settings.inductor_options(mode)
        note_inductor_options(options)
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

    graph.output(graph.call_function(Private.allow_in_graph(whole_graph), tuple(inputs)))
    return torch.fx.GraphModule({}, graph).forward


def compile_with_dynamo(graph_module: torch.fx.GraphModule, inputs: list[Any], **given: Any) -> Any:
    return as_first_compiled(functools.partial(run_dynamo, given), graph_module, inputs)


def run_dynamo(given: dict[str, Any], graph_module: torch.fx.GraphModule, inputs: list[Any]) -> Any:
    options = compile_arguments(**given)
    config: Any = torch.compiler.config
    varying = [config.dynamic_sources]
    placeholders = graph_module.graph.find_nodes(op="placeholder")
    for node, value in zip(placeholders, inputs, strict=True):
        if getattr(value, "role", "") == "buffer":
            Private.mark_static_address(value, guard=False)
        if options["dynamic"] is not False:
            varying += [f"L['{node.target}']"] if type(value) is int else []
            for tensor in (value, *parts_in(value)):
                for dim in getattr(tensor, "dynamic", ()):
                    Private.mark_dynamic(tensor, dim)
    counters = Private.counters
    breaks, graphs = counters["graph_break"].copy(), counters["stats"]["unique_graphs"]
    traceable = is_traceable(graph_module)
    compiled = torch.compile((as_written if traceable else as_one_call)(graph_module), **options)
    # An error in the compiler must not turn into a run in eager mode. An operator whose result
    # depends on data is in the graph only if the program allowed that.
    allowed = {"capture_scalar_outputs": True, "capture_dynamic_output_shape_ops": True}
    with (
        Private.dynamo_config.patch(allowed | {"suppress_errors": False}),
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
