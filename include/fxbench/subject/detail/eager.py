R"""(eager: turns a graph back into the code that its user wrote."""

import re
from typing import Any

import torch
import torch.utils.checkpoint

from ...python.detail.remarks import remarks
from ...torch.detail.internals import Private


def as_autograd_function(
    forward: Any,
    backward: Any,
    non_differentiable_idx: list[int],
    saved_for_backward_idx: list[int],
) -> Any:
    class Custom(torch.autograd.Function):
        @staticmethod
        def forward(ctx: Any, *args: Any) -> Any:
            outputs, saved = forward(*args)
            ctx.save_for_backward(*(saved[i] for i in saved_for_backward_idx))
            ctx.rest = [None if i in saved_for_backward_idx else v for i, v in enumerate(saved)]
            if non_differentiable_idx:
                ctx.mark_non_differentiable(*(outputs[i] for i in non_differentiable_idx))
            return outputs

        @staticmethod
        def backward(ctx: Any, *gradients: Any) -> Any:
            saved = list(ctx.rest)
            for i, tensor in zip(saved_for_backward_idx, ctx.saved_tensors, strict=True):
                saved[i] = tensor
            return backward(*gradients, *saved)

    def apply_custom(*args: Any) -> Any:
        function: Any = Custom
        return function.apply(*args)

    return apply_custom


def as_nested_region(forward: Any) -> Any:
    @torch.compiler.nested_compile_region
    def region(*args: Any) -> Any:
        return forward(*args)

    def call_region(*args: Any) -> Any:  # FX would look for `region` among PyTorch's own names.
        return region(*args)

    return call_region


def with_blocks(body: list[str]) -> list[str]:
    """Rewrites each pair of autocast nodes in generated code as a `with` block."""
    lines, depth = [], 0
    for line in "".join(body).splitlines():
        entered = re.match(r"(\w+) = torch\.amp\.autocast_mode\._enter_autocast(\(.*?\))", line)
        if entered:
            lines += [f"{'    ' * depth}with torch.autocast{entered[2]}:\n"]
            lines += [f"{'    ' * (depth + 1)}{entered[1]} = None\n"]
            depth += 1
        elif depth and re.match(r"\w+ = torch\.amp\.autocast_mode\._exit_autocast\(", line):
            depth -= 1
        else:
            lines.append(f"{'    ' * depth}{line}\n")
    return lines


def as_written(graph_module: torch.fx.GraphModule) -> Any:
    """Replaces Dynamo's stand-ins, which cannot be traced again and differ in cost from the user's.

    Its checkpoint node recomputes nothing, its autograd function defines a class in each call, and
    its nested region is traced in each call.
    """
    for module in reversed(list(graph_module.modules())):
        if not isinstance(module, torch.fx.GraphModule):
            continue
        regions: dict[str, Any] = {}
        transforms = 0  # Those of torch.func, which refuse an autograd function of our form.
        for node in module.graph.nodes:
            name = getattr(node.target, "__name__", "")
            transforms += name.endswith("_increment_nesting") - name.endswith("_decrement_nesting")
            if name == "tag_activation_checkpoint":
                node.target = torch.utils.checkpoint.checkpoint
                node.kwargs = {**node.kwargs, "use_reentrant": False}
            elif name == "invoke_subgraph":
                region = node.args[0].target
                regions.setdefault(region, as_nested_region(getattr(module, region).forward))
                node.target, node.args = regions[region], node.args[2:]
            elif name == "autograd_function_apply" and not transforms:
                extra = dict(node.kwargs)
                kinds = ("non_differentiable", "saved_for_backward")
                places = [extra.pop(f"{kind}_idx") for kind in kinds]
                if not any(extra.values()):
                    bodies = [getattr(module, body.target).forward for body in node.args[:2]]
                    node.target = as_autograd_function(*bodies, *places)
                    node.args, node.kwargs = node.args[2:], {}
        module.graph.on_generate_code(lambda _: with_blocks)
        module.recompile()
    return graph_module.forward


def as_launch(kernel_idx: int, constant_args_idx: int) -> Any:
    kernel: Any = Private.kernel_table.get_kernel(kernel_idx)
    constants = Private.kernel_table.get_constant_args(constant_args_idx)
    configs = [config.all_kwargs() for config in getattr(kernel, "configs", ())]
    if len(configs) == 1:  # Dynamo puts options such as `num_warps` into an autotuner.
        kernel, constants = kernel.fn, constants | configs[0]
    choices = [config.kwargs.items() for config in getattr(kernel, "configs", ())]

    def launch(grids: list[Any], arguments: dict[str, Any]) -> None:
        def chosen(meta: dict[str, Any]) -> Any:
            return next(g for g, c in zip(grids, choices, strict=True) if c <= meta.items())

        kernel[chosen if len(grids) > 1 else grids[0]](**arguments, **constants)

    return launch


def uncompiled(graph_module: torch.fx.GraphModule) -> Any:
    """Dynamo's node for a Triton kernel also goes: it compiles its grid anew in each call."""
    remarks.compiles = False
    graphs = [m.graph for m in graph_module.modules() if isinstance(m, torch.fx.GraphModule)]
    for node in (node for graph in graphs for node in graph.nodes):
        given = node.kwargs
        launches = getattr(node.target, "__name__", "") == "triton_kernel_wrapper_mutation"
        if launches and not given["tma_descriptor_metadata"]:
            node.target = as_launch(given["kernel_idx"], given["constant_args_idx"])
            node.args, node.kwargs = (given["grid"], given["kwargs"]), {}
    return as_written(graph_module)


""")"""
