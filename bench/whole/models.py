"""Models at the sizes that people run. They need a GPU."""

from collections.abc import Callable
from typing import Any

import torch

Built = tuple[Callable[..., Any], tuple[torch.Tensor, ...]]


def llama_train() -> Built:
    import transformers

    config = transformers.LlamaConfig(
        num_hidden_layers=8,
        hidden_size=2048,
        intermediate_size=5632,
        num_attention_heads=32,
        num_key_value_heads=8,
        vocab_size=32000,
        use_cache=False,
    )
    with torch.device("cuda"):
        model = transformers.LlamaForCausalLM(config).bfloat16()
    ids = torch.randint(0, 32000, (4, 1024), device="cuda")
    return lambda ids: model(ids, labels=ids).loss, (ids,)


def resnet50_amp() -> Built:
    import torchvision

    model = torchvision.models.resnet50().cuda().to(memory_format=torch.channels_last)

    def run(x: torch.Tensor) -> Any:
        with torch.autocast("cuda", torch.bfloat16):
            return model(x)

    images = torch.randn(64, 3, 224, 224, device="cuda")
    return run, (images.to(memory_format=torch.channels_last),)


def bert_small_batch() -> Built:
    import transformers

    model = transformers.BertModel(transformers.BertConfig(num_hidden_layers=6))
    model = model.cuda().half().eval().requires_grad_(False)
    ids = torch.randint(0, 30000, (1, 128), device="cuda")
    return lambda ids: model(ids).last_hidden_state, (ids,)


class Routed(torch.nn.Module):
    """A mixture of experts with a Python loop, as most of them are first written."""

    def __init__(self) -> None:
        super().__init__()
        self.gate = torch.nn.Linear(512, 8)
        self.experts = torch.nn.ModuleList(
            torch.nn.Sequential(
                torch.nn.Linear(512, 1024), torch.nn.GELU(), torch.nn.Linear(1024, 512)
            )
            for _ in range(8)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        weight, choice = self.gate(x).softmax(-1).max(-1)
        out = torch.zeros_like(x)
        for i, expert in enumerate(self.experts):
            rows = (choice == i).nonzero()[:, 0]
            if len(rows):
                out.index_add_(0, rows, expert(x[rows]) * weight[rows, None])
        return out


def routed_experts() -> Built:
    return Routed().cuda(), (torch.randn(4096, 512, device="cuda"),)


def small_llama(layers: int) -> Any:
    import transformers

    config = transformers.LlamaConfig(
        num_hidden_layers=layers,
        hidden_size=1024,
        intermediate_size=2816,
        num_attention_heads=16,
        vocab_size=32000,
    )
    with torch.device("cuda"):
        return transformers.LlamaForCausalLM(config).bfloat16()


def generate_static() -> Built:
    """The forward pass is compiled, and the loop around it is not."""
    model = small_llama(4).eval().requires_grad_(False)
    model.generation_config.update(
        pad_token_id=0, eos_token_id=None, cache_implementation="static", disable_compile=True
    )
    model.forward = torch.compile(model.forward, fullgraph=True)

    def generate(ids: torch.Tensor) -> Any:
        mask = torch.ones_like(ids)
        return model.generate(ids, attention_mask=mask, max_new_tokens=8, do_sample=False)

    return generate, (torch.randint(1, 32000, (1, 32), device="cuda"),)


def block_by_block() -> Built:
    model = small_llama(8)
    for block in model.model.layers:
        block.compile()
    ids = torch.randint(0, 32000, (8, 1024), device="cuda")
    return lambda ids: model(ids, labels=ids, use_cache=False).loss, (ids,)
