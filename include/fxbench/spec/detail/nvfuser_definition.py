R"""(nvfuser_definition: writes a graph as the text of an nvFuser FusionDefinition."""

from typing import Any

import torch

from ...capture.detail.calls import flat_outputs
from ...python.detail.remarks import Skip
from ...torch.detail.internals import Private
from ...torch.detail.subclasses import is_wrapper
from .nvfuser_decompose import decompose_for_nvfuser, hidden_writes, input_writes
from .nvfuser_memory import can_write_in_place, is_packed, maybe_expanded, needs_own_memory
from .nvfuser_memory import plan_outputs, storage_key
from .nvfuser_operators import nvfuser_expression, nvfuser_full, nvfuser_type


def trace_for_nvfuser(graph_module: Any, inputs: list[Any]) -> tuple[Any, list[Any], list[str]]:
    """A graph of primitives over the tensor inputs, and what `plan_outputs` gives for it."""
    made: list[Any] = []
    returned: list[str] = []

    def on_tensors(*given: torch.Tensor) -> list[torch.Tensor]:
        rest = iter(given)
        outputs = graph_module(*(next(rest) if isinstance(v, torch.Tensor) else v for v in inputs))
        leaves = Private.pytree.tree_leaves(outputs)
        if any(isinstance(leaf, int | float | complex) for leaf in leaves):
            raise Skip("the graph returns a number, and nvFuser returns only tensors")
        made[:], returned[:] = plan_outputs(list(given), flat_outputs(outputs))
        return list(made)

    tensors = [value.detach() for value in inputs if isinstance(value, torch.Tensor)]
    if any(map(is_wrapper, tensors)):
        raise Skip("nvFuser takes no tensor subclass")
    storages = [storage_key(tensor) for tensor in tensors]
    fakes = Private.fake_tensor
    try:
        with torch.no_grad():
            traced = Private.make_fx(on_tensors, hidden_writes(), "fake")(*tensors)
        graph = decompose_for_nvfuser(traced, tensors)
    except (fakes.DataDependentOutputException, fakes.DynamicOutputShapeException) as error:
        raise Skip(f"nvFuser has no counterpart of {error.func}") from None
    except Private.GuardOnData:
        raise Skip("the graph reads a tensor's value on the host, which a fusion cannot") from None
    except RuntimeError as error:  # nvFuser has had no part in it so far.
        cause = str(error).partition("\n")[0]
        raise Skip(f"PyTorch cannot reduce the graph to primitives: {cause}") from None
    places = list(graph.find_nodes(op="placeholder"))
    for write in input_writes(graph):
        if storages.count(storages[places.index(write.args[0])]) > 1:
            raise Skip("the graph writes to memory that two inputs share")
    return graph, made, returned


def nvfuser_input(value: torch.Tensor) -> str:
    return (
        f"fd.define_tensor(sizes={list(value.shape)}, strides={list(value.stride())}, "
        f"dtype={nvfuser_type(value.dtype)}, static_sizes=True, "
        f"is_cpu={value.is_cpu and value.dim() == 0})"
    )


def nvfuser_output(value: torch.fx.Node, like: torch.Tensor, fill: bool) -> str:
    """`value` with the type and the strides of `like`. With `fill`, every element is written."""
    text = str(value)
    if fill:
        text = f"fd.ops.mul({text}, {nvfuser_full(value.meta['val'], 1)})"
    # nvFuser widens what it computes from half precision, unless told otherwise.
    text = f"fd.ops.cast({text}, {nvfuser_type(like.dtype)})"
    if like.dim() < 2 or not is_packed(like):
        return f"fd.ops.set({text})"
    inward = sorted(range(like.dim()), key=lambda dim: (like.stride(dim), -dim))
    return f"fd.ops.stride_order({text}, {[inward.index(dim) for dim in range(like.dim())]})"


def nvfuser_definition(graph_module: torch.fx.GraphModule, inputs: list[Any]) -> str:
    """The text of `define_fusion(fd, DataType)`. Sizes and numbers are fixed as they are now."""
    graph, made, returned = trace_for_nvfuser(graph_module, inputs)
    places = list(graph.find_nodes(op="placeholder"))
    lines = [f"{node} = {nvfuser_input(node.meta['val'])}" for node in places]
    done = {*places, *input_writes(graph), graph.output_node()}
    lines += [f"{node} = {nvfuser_expression(node)}" for node in graph.nodes if node not in done]
    results = list(zip(graph.output_node().args[0], made, strict=True))
    expanded = maybe_expanded(graph)
    writes, copies = [], []
    for node in input_writes(graph):
        place, value = node.args[:2]
        if can_write_in_place(place, value):
            new = nvfuser_output(value, place.meta["val"], value in expanded)
            writes.append(f"fd.add_output({new}, alias_input={place})")
        else:
            copies.append(f"inputs[{places.index(place)}].copy_(outputs[{len(results)}])")
            results.append((value, place.meta["val"]))
    if not results and not writes:
        raise Skip("the graph only takes views of its inputs, which leaves nvFuser nothing to do")
    ends = [*(node.meta["val"] for node in places if node.meta["val"].dim()), *made]
    if len({tensor.device for tensor in ends}) > 1:
        raise Skip("the graph works on several devices, and a fusion on one")
    for i, (value, like) in enumerate(results):
        others = [other for other, _ in results[:i] + results[i + 1 :]]
        fill = needs_own_memory(value, others) or (value in expanded and is_packed(like))
        lines.append(f"fd.add_output({nvfuser_output(value, like, fill)})")
    lines += writes
    if copies or returned != [f"outputs[{i}]" for i in range(len(results))]:
        steps = [*copies, f"return [{', '.join(returned)}]"]
        lines += ["def finish(inputs, outputs):", *(f"    {step}" for step in steps)]
        lines.append("return finish")
    return "\n    ".join(["def define_fusion(fd, DataType):", *lines])


def nvfuser_function(graph_module: torch.fx.GraphModule, inputs: list[Any]) -> Any:
    scope: dict[str, Any] = {}
    exec(nvfuser_definition(graph_module, inputs), scope)
    return scope["define_fusion"]


""")"""
