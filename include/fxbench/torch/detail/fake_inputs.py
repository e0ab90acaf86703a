R"""(fake_inputs: stands in for the tracing state that Dynamo hands to a compiler."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from ...python.detail.remarks import remarks
from .subclasses import is_wrapper, part_names, parts_in


def symbolic_context(tensor: Any, source: Any) -> Any:
    from torch._dynamo.source import AttrSource
    from torch.fx.experimental import symbolic_shapes as shapes

    duck, static = shapes.DimDynamic.DUCK, shapes.DimDynamic.STATIC
    dynamic = getattr(tensor, "dynamic", ())
    sizes = [duck if dim in dynamic else static for dim in range(tensor.dim())]
    if is_wrapper(tensor):
        names = part_names(tensor)
        inner = {n: symbolic_context(getattr(tensor, n), AttrSource(source, n)) for n in names}
        return shapes.SubclassSymbolicContext(sizes, tensor_source=source, inner_contexts=inner)
    if tensor._base is None:
        return shapes.StatelessSymbolicContext(sizes)
    base: Any = shapes.StatelessSymbolicContext([static] * tensor._base.dim())
    return shapes.StatelessSymbolicContext(sizes, view_base_context=base)


def with_sizes(values: list[Any]) -> list[Any]:
    """All that a guard can read: of a tensor subclass, its parts and its own sizes."""
    outer = [size for value in values if is_wrapper(value) for size in value.shape]
    return [part for value in values for part in parts_in(value)] + outer


@contextlib.contextmanager
def like_dynamo(graph_module: torch.fx.GraphModule, inputs: list[Any]) -> Iterator[list[Any]]:
    """Yields fake inputs in which the sizes that were symbolic at capture are symbolic again."""
    from torch._dynamo.source import LocalSource
    from torch._subclasses import FakeTensorMode
    from torch.fx.experimental import symbolic_shapes as shapes

    environment = shapes.ShapeEnv()
    mode = FakeTensorMode(shape_env=environment)
    duck = shapes.DimDynamic.DUCK
    fakes: list[Any] = []
    # With these marks AOTAutograd learns which inputs are weights, as it does from Dynamo.
    graph_module.meta["dynamo_compile_id"] = None
    held = [*graph_module.named_parameters(), *graph_module.named_buffers()]
    vars(graph_module)["_param_name_to_source"] = {name: LocalSource(name) for name, _ in held}
    for node, value in zip(graph_module.graph.find_nodes(op="placeholder"), inputs, strict=True):
        source = node._dynamo_source = LocalSource(node.name)
        fake = value
        if isinstance(value, torch.Tensor):
            context = symbolic_context(value, source)
            fake = mode.from_tensor(value, source=source, symbolic_context=context)
            if getattr(value, "role", "argument") != "argument":
                node.meta["tensor_dict"] = {"_dynamo_static_input_type": "unguarded"}
        elif type(value) is int:
            symbol = environment.create_symbol(value, source, duck, positive=value >= 0 or None)
            fake = environment.create_symintnode(symbol, hint=value, source=source)
        fakes.append(fake)
    with torch._guards.tracing(torch._guards.TracingContext(mode)):
        yield fakes
    sized = with_sizes(fakes)
    remarks.dynamic = bool(shapes.free_symbols([f for f in sized if isinstance(f, SYMBOLIC)]))

    def serves(given: list[Any]) -> bool:
        both = zip(sized, with_sizes(given), strict=True)
        pairs = [(fake, value) for fake, value in both if isinstance(fake, SYMBOLIC)]
        holds: Any = environment.evaluate_guards_for_args
        return bool(holds(*zip(*pairs, strict=True), ignore_static=False))

    remarks.serves = serves if remarks.dynamic else None


SYMBOLIC = (torch.Tensor, torch.SymInt)


""")"""
