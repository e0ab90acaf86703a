"""Calls compiled functions on tensor subclasses, and saves what plain PyTorch gives for each."""

import sys

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_map_only
from torchao.quantization import Int8WeightOnlyConfig, quantize_


class Tagged(torch.Tensor):
    """A user's own. Its tag decides what `neg` does, so it must come back too."""

    def __new__(cls, data, tag):
        return cls._make_wrapper_subclass(cls, data.shape, data.stride(), dtype=data.dtype)

    def __init__(self, data, tag):
        self.inner, self.tag = data, tag

    def __repr__(self):
        return f"Tagged({self.inner})"

    def __tensor_flatten__(self):
        return ["inner"], self.tag

    @staticmethod
    def __tensor_unflatten__(parts, tag, size, stride):
        return Tagged(parts["inner"], tag)

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        tag = next(value.tag for value in args if isinstance(value, Tagged))
        args, kwargs = tree_map_only(Tagged, lambda value: value.inner, (args, kwargs or {}))
        result = func(*args, **kwargs)
        if func is torch.ops.aten.neg.default:
            result = result * tag
        return tree_map_only(torch.Tensor, lambda value: Tagged(value, tag), result)


def own_subclass(x, y):
    return -(x * y).sin()


def writes_to_a_subclass(x):
    return x.mul_(2) + 1


def jagged(x, y):
    return F.gelu(layer(x)).values(), x * y


def ragged_size(x):
    return x.sin().view(3, x.size(1), 2, 4)


def quantised(x):
    return model(x).tanh().exp().sum(1)


def rows(*lengths, **options):
    return torch.nested.nested_tensor(
        [torch.randn(n, 8) for n in lengths], layout=torch.jagged, **options
    )


torch.manual_seed(0)
layer = nn.Linear(8, 8)
model = nn.Sequential(nn.Linear(64, 64), nn.GELU(), nn.Linear(64, 32), nn.Sigmoid())
quantize_(model[0], Int8WeightOnlyConfig())
quantize_(model[2], Int8WeightOnlyConfig(version=2))
model.requires_grad_(False)
batches = [rows(n, 2 * n, 5, requires_grad=True) for n in (3, 11, 12)]
calls = {
    own_subclass: [(Tagged(torch.randn(4, 8), 3).requires_grad_(), Tagged(torch.randn(4, 8), 3))],
    writes_to_a_subclass: [(Tagged(torch.randn(4, 8), 2),)],
    jagged: [(x, x.cos().detach()) for x in batches],
    ragged_size: [(rows(4, 2, 7),)],
    quantised: [(torch.randn(4, 64),)],
}
expected = {}
for function, arguments in calls.items():
    first = [x.clone() if function is writes_to_a_subclass else x for x in arguments[0]]
    result = function(*first)
    result = result[-1] if isinstance(result, tuple) else result
    plain = result.values() if result.is_nested else vars(result).get("inner", result)
    expected[function.__name__] = plain.detach().clone()
    for each in arguments:
        torch.compile(function)(*each)
torch.save(expected, sys.argv[1])
