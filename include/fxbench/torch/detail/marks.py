R"""(marks: leaves a mark in the profiler's trace before each node, for the work that follows."""

from collections.abc import Iterator

import torch

from ...python.detail.remarks import remarks

# The bodies of other operators are traced, not run.
RUN_THEIR_BODIES = ("tag_activation_checkpoint", "autograd_function_apply", "invoke_subgraph")


def named_calls(module: torch.fx.GraphModule, path: str) -> Iterator[tuple[str, torch.fx.Node]]:
    """Nodes go by their body and place, as `body.#3`, since printing may have renamed them."""
    calls = [node for node in module.graph.nodes if node.op.startswith("call_")]
    return ((f"{path}#{i}", node) for i, node in enumerate(calls))


def new_site(nodes: dict[str, float]) -> int:
    """`nodes` share its time in proportion to their weights."""
    remarks.sites.append({"nodes": list(nodes), "weights": list(nodes.values())})
    return len(remarks.sites) - 1


def mark_site(site: int) -> None:
    """Autograd's next sequence number tells which backward functions the site makes."""
    autograd = torch._C._autograd
    name = f"fxbench {site} {autograd._get_sequence_nr()}"
    autograd._record_function_with_args_exit(autograd._record_function_with_args_enter(name))


def with_marks(module: torch.fx.GraphModule, path: str = "") -> torch.fx.GraphModule:
    graph, bodies = module.graph, set()
    for name, node in named_calls(module, path):
        with graph.inserting_before(node):
            graph.call_function(mark_site, (new_site({name: 1}),))
        if node.op == "call_module":
            bodies.add(str(node.target))
        elif getattr(node.target, "__name__", "") in RUN_THEIR_BODIES:
            bodies |= {str(used.target) for used in node.all_input_nodes if used.op == "get_attr"}
    for body in sorted(bodies):
        with_marks(getattr(module, body), f"{path}{body}.")
    if not path:
        with graph.inserting_before(graph.output_node()):
            graph.call_function(mark_site, (-1,))
    module.recompile()
    return module


""")"""
