"""Targets whose settings matter only on a GPU."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

HELD = []


def attention_order():
    query = torch.randn(2, 4, 256, 64, device="cuda", dtype=torch.bfloat16)
    attend = torch.nn.functional.scaled_dot_product_attention
    attend(query, query, query)
    order = ["EFFICIENT_ATTENTION", "FLASH_ATTENTION", "CUDNN_ATTENTION", "MATH"]
    HELD.append(sdpa_kernel([getattr(SDPBackend, name) for name in order], set_priority=True))
    HELD[-1].__enter__()
    return (lambda q, k, v: attend(q, k, v, is_causal=True)), (query, query.clone(), query.clone())


def reduce_overhead():
    function = torch.compile(lambda x: x.sin() + 1, mode="reduce-overhead")
    return function, (torch.randn(1024, device="cuda"),)


def softmax_chain():
    """Twenty short kernels, each of which can start early under `triton.enable_pdl`."""

    def run(x):
        for _ in range(10):
            x = x.softmax(0).softmax(1) * 512
        return x

    return run, (torch.randn(512, 512, device="cuda"),)
