"""Targets that differ only in what PyTorch's cache keys leave out."""

import torch
from torch._inductor import lowering


def sine(x):
    return torch.sin(x)


def plain():
    return sine, (torch.zeros(8),)


def swapped_lowering():
    lowering.lowerings[torch.ops.aten.sin.default] = lowering.lowerings[torch.ops.aten.cos.default]
    return plain()


def own_pattern():
    from torch._inductor.fx_passes.post_grad import pass_patterns
    from torch._inductor.pattern_matcher import Arg, CallFunction, register_graph_pattern

    pattern = CallFunction(torch.ops.aten.sin.default, Arg())

    @register_graph_pattern(pattern, pass_dict=pass_patterns[1])
    def to_cosine(match, _x):
        match.output_node().target = torch.ops.aten.cos.default

    return plain()


def under(dtype):
    torch.set_autocast_enabled("cpu", True)
    torch.set_autocast_dtype("cpu", dtype)
    return torch.matmul, (torch.randn(8, 8), torch.randn(8, 8))


def bf16():
    return under(torch.bfloat16)


def fp16():
    return under(torch.float16)


def two_threads():
    torch.set_num_threads(2)
    return plain()
