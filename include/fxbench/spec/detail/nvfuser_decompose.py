R"""(nvfuser_decompose: reduces a graph to nvFuser's operators, and moves its writes to the end."""

from typing import Any

import torch

from ...torch.detail.internals import Private

# ATen operators that are not decomposed, since nvFuser has them or would do worse with the parts.
NVFUSER_WHOLE = """
    _unsafe_view cat copy_ embedding full index_select rand randn scalar_tensor select split
    split_with_sizes var_mean view
"""

# These too are kept. They take nothing but a shape and a type from their first argument.
NVFUSER_SHAPED = "copy full_like normal_functional rand_like randn_like uniform"


def lower_slice(
    x: torch.Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Any:
    """nvFuser's slices have no step, so this folds the dimension and takes one column."""
    dim %= x.dim()
    size = x.shape[dim]
    taken = range(size)[start:end:step]
    count = len(taken)
    if step == 1:
        return NotImplemented
    if count < 2:
        return x.narrow(dim, taken.start if count else 0, count)
    first = max(min(taken.start, size - count * step), 0)
    window = pad_dimension(x, dim, -first, first + count * step - size)
    folded = window.reshape(*x.shape[:dim], count, step, *x.shape[dim + 1 :])
    return folded.select(dim + 1, taken.start - first)


def pad_dimension(x: torch.Tensor, dim: int, before: int, after: int) -> torch.Tensor:
    return pad_or_cut(x, [0, 0] * (x.dim() - dim - 1) + [before, after], 0)


def pad_or_cut(x: torch.Tensor, widths: list[int], value: Any) -> torch.Tensor:
    for i, (before, after) in enumerate(zip(widths[::2], widths[1::2], strict=True)):
        if min(before, after) < 0:
            start = max(-before, 0)
            x = x.narrow(-1 - i, start, x.shape[-1 - i] - start + min(after, 0))
    widths = [max(width, 0) for width in widths]
    return torch.constant_pad_nd(x, widths, value) if any(widths) else x


def lower_pad(x: torch.Tensor, widths: list[int], value: Any = 0) -> Any:
    """A negative width becomes a slice."""
    return pad_or_cut(x, widths, value) if min(widths, default=0) < 0 else NotImplemented


def positions_along(x: torch.Tensor, dim: int) -> torch.Tensor:
    positions = torch.arange(x.shape[dim], device=x.device)
    for _ in x.shape[dim + 1 :]:
        positions = positions.unsqueeze(-1)
    return positions


def lower_slice_scatter(
    x: torch.Tensor,
    part: torch.Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> torch.Tensor:
    """It reads `x` element by element, so the result can overwrite `x` in the same kernel."""
    dim %= x.dim()
    size = x.shape[dim]
    taken = range(size)[start:end:step]
    if not taken:
        return x.clone()
    part = part.to(x.dtype)
    index = positions_along(x, dim)
    inside = (index >= taken.start) & (index <= taken[-1])
    if step > 1 and len(taken) > 1:
        inside = inside & (torch.fmod(index - taken.start, step) == 0)
        part = pad_dimension(part.unsqueeze(dim + 1), dim + 1, 0, step - 1).flatten(dim, dim + 1)
    part = pad_dimension(part, dim, taken.start, size - taken.start - part.shape[dim])
    return torch.where(inside, part, x)


def lower_select_scatter(x: torch.Tensor, part: torch.Tensor, dim: int, index: int) -> torch.Tensor:
    dim, index = dim % x.dim(), index % x.shape[dim]
    return lower_slice_scatter(x, part.unsqueeze(dim), dim, index, index + 1)


def lower_scatter(x: torch.Tensor, dim: int, index: torch.Tensor, value: Any) -> Any:
    """One element of each row, as in the backward pass of a classifier's loss."""
    if not x.dim() or index.shape != x.narrow(dim, 0, min(x.shape[dim], 1)).shape:
        return NotImplemented
    return x.masked_fill(positions_along(x, dim % x.dim()) == index, value)


def lower_addmm(bias: Any, a: Any, b: Any, *, beta: Any = 1, alpha: Any = 1) -> Any:
    """PyTorch's own decomposition would multiply half-precision matrices in float32."""
    if beta == alpha == 1 and a.dim() == 2 and a.numel() and bias.shape == b.shape[1:]:
        return NotImplemented  # This is nvFuser's `linear`.
    product = a @ b if alpha == 1 else a @ b * alpha
    return torch.add(product, bias, alpha=beta) if beta else product


def lower_bernoulli(x: torch.Tensor, p: Any = None, *, generator: Any = None) -> Any:
    if generator is not None:
        return NotImplemented
    drawn = torch.rand(x.shape, dtype=torch.float32, device=x.device)
    return (drawn < (x if p is None else p)).to(x.dtype)


def lower_dropout(x: torch.Tensor, p: float, train: bool | None) -> tuple[Any, Any]:
    if train is False:
        return x.clone(), torch.ones_like(x, dtype=torch.bool)
    kept = torch.rand(x.shape, dtype=torch.float32, device=x.device) < 1 - p
    return x * kept * (1 / (1 - p) if p < 1 else 0.0), kept


def lower_var_mean(x: torch.Tensor, *args: Any, **options: Any) -> Any:
    if x.itemsize >= 4:
        return NotImplemented
    moments = torch.ops.aten.var_mean.correction(x.float(), *args, **options)
    return tuple(moment.to(x.dtype) for moment in moments)


def declare_running_statistics(x: Any, weight: Any, bias: Any, mean: Any, *rest: Any) -> Any:
    if mean is None:
        return NotImplemented
    return torch.ops.aten._native_batch_norm_legit(x, weight, bias, mean, *rest)


def hidden_writes() -> dict[Any, Any]:
    """Replaces the operators that write to an argument without saying so in their schema."""
    aten = torch.ops.aten
    table: dict[Any, Any] = Private.get_decompositions([aten.cudnn_batch_norm])
    return table | {aten.native_batch_norm.default: declare_running_statistics}


def nvfuser_decompositions() -> dict[Any, Any]:
    aten = torch.ops.aten
    whole = {*NVFUSER_WHOLE.split(), *NVFUSER_SHAPED.split()}
    table = {
        operator: parts
        for operator, parts in Private.decompositions.items()
        if operator.name().split("::")[-1].split(".")[0] not in whole
    }
    return table | {
        aten.addmm.default: lower_addmm,
        aten.baddbmm.default: lower_addmm,
        aten.bernoulli.default: lower_bernoulli,
        aten.bernoulli.p: lower_bernoulli,
        aten.bernoulli.Tensor: lower_bernoulli,
        aten.constant_pad_nd.default: lower_pad,
        aten.native_dropout.default: lower_dropout,
        aten.scatter.value: lower_scatter,
        aten.select_scatter.default: lower_select_scatter,
        aten.slice.Tensor: lower_slice,
        aten.slice_scatter.default: lower_slice_scatter,
        aten.var_mean.correction: lower_var_mean,
    }


def input_writes(graph: torch.fx.Graph) -> list[Any]:
    """The nodes that give inputs their last values. A decomposed graph has no other writes."""
    copies = graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default)
    return [node for node in copies if node.args[0].op == "placeholder" and not node.users]


def decompose_for_nvfuser(traced: torch.fx.GraphModule, tensors: list[Any]) -> torch.fx.Graph:
    """`traced` holds ATen operators, none of which has `hidden_writes`."""
    # Autocast's casts are in the graph by now.
    with torch.no_grad(), Private.DisableAutocast():
        trace = Private.make_fx
        pure = trace(torch.func.functionalize(traced), tracing_mode="fake")(*tensors)
        graph: torch.fx.Graph = trace(pure, nvfuser_decompositions(), "fake")(*tensors).graph
    for node in graph.nodes:
        name = node.target.name() if isinstance(node.target, Private.ops.OpOverload) else ""
        if name.removeprefix("aten::").split(".")[0] in NVFUSER_SHAPED.split():
            node.update_arg(0, None)
    graph.eliminate_dead_code()
    return graph


""")"""
