"""The part of nvFuser's Python API that definitions use, computed by PyTorch.

It shows that a definition means what its graph does. It refuses what nvFuser 0.2.36 refuses, and
like nvFuser it widens half precision and returns a view wherever it can.
"""

import functools
import types

import torch
import torch._prims

DataType = types.SimpleNamespace(
    Bool=torch.bool,
    Int32=torch.int32,
    Int=torch.int64,
    Float8_e4m3fn=torch.float8_e4m3fn,
    Float8_e5m2=torch.float8_e5m2,
    Half=torch.float16,
    BFloat16=torch.bfloat16,
    Float=torch.float32,
    Double=torch.float64,
    ComplexFloat=torch.complex64,
    ComplexDouble=torch.complex128,
)

POINTWISE = """
    abs acos acosh add asin asinh atan atan2 atanh bitwise_and bitwise_not bitwise_or bitwise_xor
    ceil cos cosh eq erf erfc exp exp2 expm1 floor fmod ge gt imag isfinite le lgamma log log10
    log1p log2 lt maximum minimum mul ne neg nextafter pow real reciprocal remainder round rsqrt
    sign signbit sin sinh sqrt sub tan tanh trunc
"""


def require(condition, message):
    if not condition:
        raise RuntimeError(message)


def kind(dtype):
    return dtype == torch.bool, dtype.is_floating_point, dtype.is_complex


def widening(function):
    def widened(*args, **kwargs):
        args = [x.float() if is_narrow(x) else x for x in args]
        return function(*args, **kwargs)

    return widened


def is_narrow(x):
    return torch.is_tensor(x) and x.is_floating_point() and x.itemsize < 4


def pointwise(function):
    def apply(*args):
        dtype = torch.result_type(args[0], args[-1])
        return function(*(torch.as_tensor(x, dtype=dtype) for x in args))

    return widening(apply)


def divide(a, b):
    exact = a.is_floating_point() or a.is_complex()
    return torch.div(a, b, rounding_mode=None if exact else "trunc")


def reduction(function):
    def reduce(x, dims):
        require(dims, "No reduction axis specified")
        return function(x, dims)

    return reduce


def product(x, dims):
    return functools.reduce(torch.prod, sorted(dims, reverse=True), x)


def moments(function):
    def reduce(x, dims, correction):
        require(dims, "No reduction axis specified")
        require(isinstance(correction, int), "incompatible function arguments")
        require(correction >= 0, "correction must be non-negative")
        require(function is torch.var or not is_narrow(x), "variance_mean is not supported for")
        return widening(function)(x, dims, correction=correction)

    return reduce


def cut(x, starts, ends, steps):
    require(set(steps) == {1}, "All slice operation strides must be of const size 1")
    assert all(0 <= start <= end <= n for start, end, n in zip(starts, ends, x.shape, strict=True))
    return x[tuple(map(slice, starts, ends))]


def squeeze(x, dims):
    require(all(x.shape[dim] == 1 for dim in dims), "Can not squeeze non-broadcasting dimension")
    return x.squeeze(dims)


def pad(x, widths, value):
    same = kind(x.dtype) == kind(torch.tensor(value).dtype)
    require(same, "Tensor arg and pad value must have the same dtype")
    return torch.constant_pad_nd(x, widths, value)


def cat(parts, dim):
    require(parts, "No input tensor given")
    require(len({x.dtype for x in parts}) == 1, "Can't concatenate tensors with different data")
    return torch.cat(parts, dim)


def where(condition, a, b):
    require(condition.dtype == torch.bool, "Condition should be of DataType Bool")
    return torch.where(condition, a, b)


def of_one_type(function):
    def multiply(*args):
        require(len({x.dtype for x in args}) == 1, "Expected operands to have the same dtype")
        return function(*args)

    return multiply


def index_select(x, index, dim):
    require(index.dim() <= 1, "index_tv must be a 1d or scalar tensor")
    return x.index_select(dim, index)


def iota(length, start, step, dtype):
    same = kind(torch.tensor(start).dtype) == kind(dtype)
    require(same, "iota: start dtype does not match specified dtype argument")
    return (torch.arange(length) * step + start).to(dtype)


def random(fill):
    def draw(first, second, shape, dtype):
        require(dtype.is_floating_point, "Random distributions only create floating point types")
        return fill(torch.empty(shape, dtype=dtype), first, second)

    return draw


def stride_order(x, order):
    outward = sorted(range(x.dim()), key=order.__getitem__, reverse=True)
    return x.permute(outward).contiguous().permute([outward.index(d) for d in range(x.dim())])


OPERATORS = {name: pointwise(getattr(torch, name)) for name in POINTWISE.split()} | {
    "broadcast_in_dim": torch._prims.broadcast_in_dim,
    "cast": torch.Tensor.to,
    "cat": cat,
    "div": pointwise(divide),
    "full": lambda shape, value, dtype: torch.full(shape, value, dtype=dtype),
    "index_select": index_select,
    "iota": iota,
    "linear": of_one_type(torch.nn.functional.linear),
    "matmul": of_one_type(torch.matmul),
    "max": reduction(torch.amax),
    "min": reduction(torch.amin),
    "normal": random(torch.Tensor.normal_),
    "pad": pad,
    "permute": torch.permute,
    "prod": reduction(product),
    "reshape": torch.reshape,
    "set": lambda x: x,
    "slice": cut,
    "squeeze": squeeze,
    "stride_order": stride_order,
    "sum": reduction(torch.sum),
    "take_along_axis": torch.take_along_dim,
    "uniform": random(torch.Tensor.uniform_),
    "var": moments(torch.var),
    "var_mean": moments(torch.var_mean),
    "where": where,
}


class Value:
    """Computed at each `execute`, from that call's inputs."""

    def __init__(self, function, *args, **kwargs):
        self.function, self.args, self.kwargs = function, args, kwargs

    def __getitem__(self, index):
        if index > 1:
            raise IndexError(index)  # Only var_mean gives several.
        return Value(lambda pair: pair[index], self)


def compute(value, known):
    if isinstance(value, list):
        return [compute(item, known) for item in value]
    if not isinstance(value, Value):
        return value
    if value not in known:
        known[value] = value.function(*compute(list(value.args), known), **value.kwargs)
    return known[value]


class FusionDefinition:
    ops = types.SimpleNamespace(
        **{name: functools.partial(Value, function) for name, function in OPERATORS.items()}
    )

    def __init__(self):
        self.inputs, self.outputs = {}, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def define_tensor(self, *, sizes, strides, dtype, static_sizes, is_cpu):
        value = Value(None)
        self.inputs[value] = (tuple(sizes), tuple(strides), dtype)
        return value

    def define_scalar(self, value, dtype):
        return value

    def add_output(self, value, alias_input=None):
        require(isinstance(value, Value), "Non-TensorView outputs are not supported")
        known = alias_input is None or alias_input in self.inputs
        require(known, "alias source can only be a fusion input")
        self.outputs.append((value, alias_input))

    def execute(self, inputs, device=None):
        assert [(t.shape, t.stride(), t.dtype) for t in inputs] == list(self.inputs.values())
        require(self.outputs, "Fusion has no outputs")
        known = dict(zip(self.inputs, inputs, strict=True))
        with torch.no_grad(), torch.device("cpu" if device is None else device):
            # nvFuser may write to an input before it computes the other outputs.
            for value, alias in self.outputs:
                if alias is not None:
                    known[alias].copy_(compute(value, known))
            return [compute(value, known) for value, alias in self.outputs if alias is None]
