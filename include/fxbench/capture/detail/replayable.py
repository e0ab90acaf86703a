R"""(replayable: frees a graph of what only Dynamo's own caller could give it."""

from collections.abc import Sequence
from typing import Any

import torch

from ...torch.detail.internals import Private
from .calls import is_differentiable
from .describe_basics import Unsupported
from .unpickle import member_named


def is_float_argument(node: torch.fx.Node) -> bool:
    """Dynamo passes a float that has varied as a tensor, whose item the graph then takes."""
    return node.op == "placeholder" and "float_as_tensor" in node.meta


def mark_float_arguments(module: torch.fx.GraphModule) -> None:
    """Only while Dynamo compiles do the nodes say which they are."""
    for node in module.graph.find_nodes(op="placeholder"):
        passed = getattr(node.meta.get("grapharg"), "pass_arg_as_tensor", False)
        only_read = all(user.target == "item" for user in node.users)
        if passed and only_read and node.meta["example_value"].dtype == torch.float64:
            node.meta["float_as_tensor"] = True


def is_stream_work(node: torch.fx.Node) -> bool:
    """Finds a stream or an event, or orders work by them. Dynamo's graph never switches streams."""
    if node.op == "call_method" and node.target in ("wait_stream", "wait_event", "record_event"):
        return True
    lookup = getattr(node.target, "__name__", "") == "get_external_object_by_index"
    return lookup or (node.op == "call_function" and str(node.target).startswith("streams."))


def uses_streams(module: torch.fx.GraphModule) -> bool:
    return any("stream" in node.meta.get("custom", {}) for node in module.graph.nodes) or any(
        is_stream_work(node) and node.users for node in module.graph.nodes
    )


def is_ragged_size(node: torch.fx.Node) -> bool:
    """An argument that stands for the lengths of a jagged tensor's rows."""
    value: Any = node.meta.get("example_value")
    symbol = node.op == "placeholder" and isinstance(value, torch.SymInt)
    return symbol and Private.is_nested_int(value.node.hint)


def read_ragged_size(graph: torch.fx.Graph, size: torch.fx.Node, copies: dict[Any, Any]) -> Any:
    wanted = str(size.meta["example_value"])
    for node in size.graph.find_nodes(op="placeholder"):
        for dim, extent in enumerate(getattr(node.meta["example_value"], "shape", ())):
            if str(extent) == wanted:
                return graph.call_method("size", (copies[node], dim))
    raise Unsupported("the size of a jagged tensor that is no input")


def is_dead_end(node: torch.fx.Node) -> bool:
    """An output that is a view made under no_grad. Compilers would give it a history."""
    value = node.meta.get("example_value")
    silent = torch.is_tensor(value) and value.requires_grad and not is_differentiable(value)
    return silent and node.op != "placeholder" and any(user.op == "output" for user in node.users)


def replayable(
    module: torch.fx.GraphModule, args: Sequence[Any]
) -> tuple[torch.fx.GraphModule, list[Any]]:
    """The graph and its arguments, with floats as constants and held tensors as the last inputs."""
    held: dict[str, torch.Tensor] = {}
    for node in module.graph.nodes:
        if is_stream_work(node) and not all(map(is_stream_work, node.users)):
            raise Unsupported("a stream or an event as a value, or a wait for one on the host")
        if node.op == "get_attr":
            value = member_named(module, node.target)
            if isinstance(value, torch.Tensor):
                held[node.name] = value
    kinds = is_float_argument, is_stream_work, is_dead_end, is_ragged_size
    if not held and not any(kind(node) for node in module.graph.nodes for kind in kinds):
        return module, list(args)
    given = dict(zip(module.graph.find_nodes(op="placeholder"), args, strict=True))
    given |= {node: value.item() for node, value in given.items() if is_float_argument(node)}
    given |= dict.fromkeys(filter(is_ragged_size, given))
    graph = torch.fx.Graph()
    copies: dict[torch.fx.Node, Any] = {}
    for node in sorted(
        module.graph.nodes, key=lambda n: (n.op != "placeholder", n.name not in held)
    ):
        if node.op == "output":
            for end in filter(is_dead_end, node.all_input_nodes):
                copies[end] = graph.call_method("detach", (copies[end],))
                copies[end].meta = end.meta
        for size in filter(is_ragged_size, node.all_input_nodes):
            copies[size] = read_ragged_size(graph, size, copies)
        if floats := list(filter(is_float_argument, node.all_input_nodes)):
            copies[node] = given[floats[0]]
        elif not is_stream_work(node):
            lifted = node.name in held
            copy = graph.placeholder(node.name) if lifted else graph.node_copy(node, copies.get)
            copies[node], copy.meta = copy, node.meta
    return torch.fx.GraphModule(module, graph), [*given.values(), *held.values()]


""")"""
