R"""(nvfuser_memory: gives a fusion eager's views, and eager's writes to inputs."""

from typing import Any

import torch

from ...python.detail.remarks import Skip
from .nvfuser_operators import NVFUSER_POINTWISE

# What nvFuser may carry out by changing strides.
NVFUSER_VIEWS = """
    _unsafe_view alias broadcast_in_dim clone copy detach getitem select slice split
    split_with_sizes squeeze transpose view view_of
"""

# These too, if they keep the number of elements. A cast may be undone by a later one.
NVFUSER_IDLE = "amax amin cat constant_pad_nd convert_element_type prod sum"

NVFUSER_ELEMENTWISE = NVFUSER_POINTWISE + " clone convert_element_type copy where"


def primitive_name(node: torch.fx.Node) -> str:
    return getattr(node.target, "__name__", "").split(".")[0]


def storage_key(tensor: torch.Tensor) -> int:
    if tensor.layout != torch.strided:
        raise Skip("nvFuser has only dense tensors")
    return int(tensor.untyped_storage()._cdata)


def is_packed(tensor: torch.Tensor) -> bool:
    """Whether its elements lie side by side, in some order."""
    expected = 1
    for stride, size in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if size != 1 and stride != expected:
            return False
        expected *= size
    return expected > 0


def view_text(view: torch.Tensor, base: torch.Tensor, name: str) -> str:
    if view.dtype != base.dtype or view.is_conj() != base.is_conj() or view.is_neg():
        raise Skip("the graph returns a view that reads memory as other numbers")
    offset = view.storage_offset() - base.storage_offset()
    if (view.shape, view.stride(), offset) == (base.shape, base.stride(), 0):
        return name
    start = f"{name}.storage_offset() + {offset}"
    return f"{name}.as_strided({list(view.shape)}, {list(view.stride())}, {start})"


def plan_outputs(inputs: list[Any], outputs: list[Any]) -> tuple[list[Any], list[str]]:
    """The tensors for the fusion to make, and each output in terms of those and of the inputs."""
    bases = {storage_key(tensor): (tensor, f"inputs[{i}]") for i, tensor in enumerate(inputs)}
    made: list[Any] = []
    texts = []
    for output in outputs:
        key = storage_key(output)
        group = [other for other in outputs if storage_key(other) == key]
        if key not in bases and len(group) > 1:
            for whole in [*group, *(other._base for other in group if other._base is not None)]:
                if is_packed(whole) and whole.nbytes == whole.untyped_storage().nbytes():
                    bases[key] = whole, f"outputs[{len(made)}]"
                    made.append(whole)
                    break
        if key in bases:
            texts.append(view_text(output, *bases[key]))
        else:
            texts.append(f"outputs[{len(made)}]")
            made.append(output)
    return made, texts


def memory_source(node: torch.fx.Node) -> torch.fx.Node:
    """The earliest value whose memory nvFuser might return for this one."""
    while True:
        name, sources = primitive_name(node), node.all_input_nodes
        if name in NVFUSER_IDLE.split():
            size = node.meta["val"].numel()
            sources = [source for source in sources if source.meta["val"].numel() == size]
        elif name not in NVFUSER_VIEWS.split():
            return node
        if not sources:
            return node
        node = sources[0]


def maybe_expanded(graph: torch.fx.Graph) -> set[torch.fx.Node]:
    """The values in which nvFuser may keep one element for a whole dimension."""
    found: set[Any] = set()
    for node in graph.nodes:
        name, value = primitive_name(node), node.meta.get("val")
        inherited = [source in found for source in node.all_input_nodes]
        if node.op == "placeholder":
            expanded = 0 in value.stride()
        elif name == "broadcast_in_dim":
            expanded = any(inherited) or value.numel() > node.args[0].meta["val"].numel()
        elif name in NVFUSER_ELEMENTWISE.split():
            ranked = [source for source in node.all_input_nodes if source.meta["val"].dim()]
            expanded = bool(ranked) and found.issuperset(ranked)
        else:
            expanded = any(inherited) and name not in ("addmm", "bmm", "mm")
        if expanded:
            found.add(node)
    return found


def needs_own_memory(value: torch.fx.Node, others: list[torch.fx.Node]) -> bool:
    """Whether nvFuser could return a view of an input, or of one of the `others`."""
    source = memory_source(value)
    return source.op == "placeholder" or source in map(memory_source, others)


def can_write_in_place(place: torch.fx.Node, value: torch.fx.Node) -> bool:
    """Whether only `value` reads the old elements, each for its own position.

    Any other read could come after the write, in another thread or another kernel.
    """
    shape = place.meta["val"].shape
    readers = {place}
    for node in place.graph.nodes:
        sources = readers.intersection(node.all_input_nodes) - {value}
        if not sources or (primitive_name(node) == "copy_" and node.args == (place, value)):
            continue
        elementwise = primitive_name(node) in NVFUSER_ELEMENTWISE.split()
        if not elementwise or node.meta["val"].shape != shape:
            return False
        readers.add(node)
    # nvFuser 0.2.36 can write to an input with other strides as if it were contiguous.
    return bool(place.meta["val"].is_contiguous())


""")"""
