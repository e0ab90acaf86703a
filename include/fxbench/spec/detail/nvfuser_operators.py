R"""(nvfuser_operators: spells each primitive operator as a call of nvFuser's."""

import itertools
import math
from typing import Any

import torch

from ...python.detail.remarks import Skip
from ...torch.detail.internals import Private

NVFUSER_TYPES = {
    torch.bool: "Bool",
    torch.int32: "Int32",
    torch.int64: "Int",
    torch.float8_e4m3fn: "Float8_e4m3fn",
    torch.float8_e5m2: "Float8_e5m2",
    torch.float16: "Half",
    torch.bfloat16: "BFloat16",
    torch.float32: "Float",
    torch.float64: "Double",
    torch.complex64: "ComplexFloat",
    torch.complex128: "ComplexDouble",
}

# Primitives with the same name and arguments in PyTorch and nvFuser.
NVFUSER_POINTWISE = """
    abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_not bitwise_or bitwise_xor
    ceil cos cosh div eq erf erfc exp exp2 expm1 floor fmod ge gt imag isfinite le lgamma log log10
    log1p log2 lt maximum minimum mul ne neg nextafter pow real reciprocal remainder round rsqrt
    sign signbit sin sinh sqrt sub tan tanh trunc
"""


def nvfuser_type(dtype: torch.dtype) -> str:
    if dtype not in NVFUSER_TYPES:
        raise Skip(f"nvFuser has no type for {dtype}")
    return f"DataType.{NVFUSER_TYPES[dtype]}"


def nvfuser_operand(value: Any) -> str:
    if isinstance(value, torch.fx.Node):
        return value.name
    kinds = {bool: "Bool", int: "Int", float: "Double", complex: "ComplexDouble"}
    plain = not isinstance(value, complex) and math.isfinite(value)
    text = repr(value) if plain else f'{type(value).__name__}("{value}")'
    return f"fd.define_scalar({text}, dtype=DataType.{kinds[type(value)]})"


def nvfuser_number(value: Any, dtype: torch.dtype) -> str:
    """The number as an element of such a tensor, for the operators that convert nothing."""
    if dtype.is_complex:
        return nvfuser_operand(complex(value))
    if dtype.is_floating_point:
        return nvfuser_operand(float(value))
    return nvfuser_operand(bool(value) if dtype == torch.bool else int(value))


def nvfuser_full(like: torch.Tensor, value: Any) -> str:
    number = nvfuser_number(value, like.dtype)
    return f"fd.ops.full({list(like.shape)}, {number}, {nvfuser_type(like.dtype)})"


def nvfuser_slice(tensor: torch.fx.Node, dim: int, cut: slice) -> str:
    ends = list(tensor.meta["val"].shape)
    starts = [0] * len(ends)
    starts[dim], end, _ = cut.indices(ends[dim])
    ends[dim] = max(end, starts[dim])
    return f"fd.ops.slice({tensor.name}, {starts}, {ends}, {[1] * len(ends)})"


def nvfuser_transposed(matrix: torch.fx.Node) -> str:
    if matrix.target is torch.ops.prims.transpose.default and matrix.args[1] in ([1, 0], (1, 0)):
        return str(matrix.args[0])
    return f"fd.ops.permute({matrix}, [1, 0])"


def nvfuser_expression(node: torch.fx.Node) -> str:
    """One decomposed node, as a call on `fd.ops`."""
    target: Any = node.target
    if node.op == "get_attr":  # A number that is assigned to a slice, for one.
        constant = getattr(node.graph.owning_module, target)
        if not isinstance(constant, torch.Tensor) or constant.numel() != 1:
            raise Skip("the graph holds a constant of several elements, and nvFuser has none")
        return nvfuser_full(constant, constant.item())
    if not isinstance(target, Private.ops.OpOverload):
        if getattr(target, "__name__", "") == "getitem":
            return f"{node.args[0]}[{node.args[1]}]"
        raise Skip(f"nvFuser has no counterpart of {getattr(target, '__name__', target)}")
    schema = target._schema.arguments
    args: list[Any] = [*node.args]
    args += [node.kwargs.get(known.name, known.default_value) for known in schema[len(args) :]]
    first = Private.pytree.tree_leaves(node.meta["val"])[0]
    shape, dtype = list(first.shape), nvfuser_type(first.dtype)
    if len(shape) > 8:
        raise Skip("nvFuser's tensors have at most 8 dimensions")
    if first is node.meta["val"] and not first.numel():
        return nvfuser_full(first, 0)
    x = args[0]
    if node.kwargs.get("generator") is not None:
        raise Skip("nvFuser draws only from the default generator")
    source = x.meta["val"] if isinstance(x, torch.fx.Node) else first

    def op(name: str, *given: Any) -> str:
        return f"fd.ops.{name}({', '.join(map(str, given))})"

    def draw(law: str, *parameters: float) -> str:
        return op(law, *(nvfuser_operand(float(p)) for p in parameters), shape, f"dtype={dtype}")

    def dims(given: Any) -> list[int]:
        return sorted(dim % source.dim() for dim in given or range(source.dim()))

    match target.name().split(".")[0].split("::"):
        case ["prims", "nextafter"] if first.itemsize < 4:
            pass
        case ["prims", name] if name in NVFUSER_POINTWISE.split():
            return op(name, *map(nvfuser_operand, node.args))
        case ["prims", "where"]:
            return op("cast", op("where", *map(nvfuser_operand, args)), dtype)
        case ["prims", "convert_element_type"]:
            return op("cast", x, dtype)
        case ["prims", "clone" | "view_of"] | ["aten", "detach" | "alias" | "lift_fresh_copy"]:
            return op("set", x)
        case ["prims", "sum" | "prod" | "amax" | "amin" as name]:
            return op(name.removeprefix("a"), x, dims(args[1])) if source.dim() else op("set", x)
        case ["prims", "var"] if args[2] in range(source.numel() + 1):
            return op("var", x, dims(args[1]), int(args[2]))
        case ["aten", "var_mean"] if (args[2] or 0) in range(source.numel() + 1) and source.dim():
            moments = op("var_mean", x, dims(args[1]), 1 if args[2] is None else int(args[2]))
            if not args[3]:
                return moments
            kept = [dim for dim in range(source.dim()) if dim not in dims(args[1])]
            return f"[{op('broadcast_in_dim', 'moment', shape, kept)} for moment in {moments}]"
        case ["prims", "broadcast_in_dim"]:
            return op("broadcast_in_dim", x, shape, list(args[2]))
        case ["prims", "transpose"]:
            return op("permute", x, list(args[1]))
        case ["prims", "squeeze"]:
            return op("squeeze", x, list(args[1]))
        case ["aten", "view" | "_unsafe_view"] if first.dtype == source.dtype:
            return op("reshape", x, shape) if shape else op("squeeze", x, dims(None))
        case ["aten", "slice"]:
            return nvfuser_slice(x, args[1], slice(*args[2:4]))
        case ["aten", "select"]:
            dim, at = args[1] % source.dim(), args[2] % source.shape[args[1]]
            return op("squeeze", nvfuser_slice(x, dim, slice(at, at + 1)), [dim])
        case ["aten", "split" | "split_with_sizes"]:
            ends = itertools.accumulate((p.shape[args[2]] for p in node.meta["val"]), initial=0)
            cuts = [nvfuser_slice(x, args[2], slice(*pair)) for pair in itertools.pairwise(ends)]
            return f"[{', '.join(cuts)}]"
        case ["aten", "cat"]:
            parts = ", ".join(op("cast", part, dtype) for part in x if part.meta["val"].numel())
            return op("cat", f"[{parts}]", args[1] % len(shape))
        case ["aten", "constant_pad_nd"]:
            return op("pad", x, list(args[1]), nvfuser_number(args[2], first.dtype))
        case ["aten", "index_select"] if shape:
            return op("index_select", x, args[2], args[1] % source.dim())
        case ["aten", "embedding"]:
            flat = op("reshape", args[1], [math.prod(shape[:-1])])
            return op("reshape", op("index_select", x, flat, 0), shape)
        case ["aten", "gather"] if source.dim() == len(shape) > 0 and all(
            shape[dim] == size or dim == args[1] % len(shape)
            for dim, size in enumerate(source.shape)
        ):
            index = op("cast", args[2], "DataType.Int")
            return op("take_along_axis", x, index, args[1] % len(shape))
        case ["aten", "mm" | "bmm"]:
            return op("matmul", x, args[1]) if source.numel() else nvfuser_full(first, 0)
        case ["aten", "addmm"]:
            return op("linear", args[1], nvfuser_transposed(args[2]), x)
        case ["aten", "full" | "full_like"]:
            return nvfuser_full(first, args[1])
        case ["aten" | "prims", "scalar_tensor"]:
            return nvfuser_full(first, x)
        case ["aten" | "prims", "empty" | "empty_permuted" | "empty_strided"]:
            return nvfuser_full(first, 0)
        case ["prims", "iota"]:
            return op("iota", *map(nvfuser_operand, args[:3]), dtype)
        case ["aten", "rand" | "rand_like"] if first.is_floating_point():
            return draw("uniform", 0, 1)
        case ["aten", "randn" | "randn_like"] if first.is_floating_point():
            return draw("normal", 0, 1)
        case ["aten", "uniform" | "normal_functional" as name] if first.is_floating_point():
            return draw(name.removesuffix("_functional"), *args[1:3])
        case ["prims", "normal"] if first.is_floating_point():
            return draw("normal", *args[1:3])
        case ["aten", "copy"]:
            given = args[1].meta["val"]
            kept = list(range(len(shape) - given.dim(), len(shape)))
            return op("broadcast_in_dim", op("cast", args[1], dtype), shape, kept)
    raise Skip(f"nvFuser has no counterpart of {target}")


""")"""
