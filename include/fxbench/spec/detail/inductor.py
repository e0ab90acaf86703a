R"""(inductor: calls Inductor directly. Dynamo would trace and split the graph a second time."""

import functools
from typing import Any

import torch

from ...python.detail.remarks import remarks
from ...subject.detail.ambient import user_settings
from ...subject.detail.replay import as_first_compiled
from ...torch.detail.configs import note_inductor_options
from ...torch.detail.fake_inputs import like_dynamo
from ...torch.detail.internals import Private


def hold_weights(graph_module: torch.fx.GraphModule, inputs: list[Any]) -> list[int]:
    """Freezing folds only a module's own weights. Gives the places of the inputs that are left."""
    graph, left = graph_module.graph, []
    placeholders = graph.find_nodes(op="placeholder")
    first = next(node for node in graph.nodes if node.op != "placeholder")
    for i, (node, value) in enumerate(zip(placeholders, inputs, strict=True)):
        if getattr(value, "role", "argument") == "argument" or value.mutated or value.dynamic:
            left.append(i)
            continue
        if isinstance(value, torch.nn.Parameter):
            graph_module.register_parameter(f"held{i}", value)
        else:
            graph_module.register_buffer(f"held{i}", value)
        with graph.inserting_before(first):
            node.replace_all_uses_with(graph.get_attr(f"held{i}"))
        graph.erase_node(node)
    graph_module.recompile()
    return left


def compile_with_inductor(
    graph_module: torch.fx.GraphModule, inputs: list[Any], mode: str | None, config: dict[str, Any]
) -> Any:
    patches = user_settings.inductor_options(mode) | config
    note_inductor_options(patches)
    return as_first_compiled(functools.partial(run_inductor, patches), graph_module, inputs)


def run_inductor(
    patches: dict[str, Any], graph_module: torch.fx.GraphModule, inputs: list[Any]
) -> Any:
    freezes = patches.get("freezing", Private.inductor_config.freezing)
    if not freezes or torch.is_grad_enabled():
        with like_dynamo(graph_module, inputs) as fakes:
            return Private.compile_fx(graph_module, fakes, config_patches=patches)
    places = hold_weights(graph_module, inputs)

    def free(args: Any) -> list[Any]:
        return [args[i] for i in places]

    with like_dynamo(graph_module, free(inputs)) as fakes:
        compiled: Any = Private.compile_fx(graph_module, fakes, config_patches=patches)
    if serves := remarks.serves:
        remarks.serves = lambda given: serves(free(given))
    return lambda *args: compiled(*free(args))


""")"""
