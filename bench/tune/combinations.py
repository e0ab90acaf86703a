"""A search in plain PyTorch over the lossless switches of `tune`.

It times every combination of the switches that compile quickly. To the best of those it then adds
each kind of autotuning, both kinds, and the C++ wrapper. Crossing these with all of the quick ones
would take about 600 compilations for the five models, of a minute or more each.
"""

import itertools
import json
from pathlib import Path
from typing import Any

from pasted import CORES, take_turns  # type: ignore[import-not-found]

Names = tuple[str, ...]
INDUCTOR, DYNAMO = "torch._inductor.config.", "torch._dynamo.config."


def without_attention(name: str, *backends: str) -> str:
    lines = [f"torch.backends.cuda.enable_{backend}_sdp(False)" for backend in backends]
    return "\n".join([*lines, f"torch.compiler.config.cache_key_tag += {name!r}"])


LINES = {
    "scalar_outputs": DYNAMO + "capture_scalar_outputs = True",
    "dynamic_outputs": DYNAMO + "capture_dynamic_output_shape_ops = True",
    "static": DYNAMO + "automatic_dynamic_shapes = False",
    "dynamic": DYNAMO + "assume_static_by_default = False",
    "cuda_graphs": INDUCTOR + "triton.cudagraphs = True",
    "freezing": INDUCTOR + "freezing = True",
    "channels_last": "model.to(memory_format=torch.channels_last)",
    "keep_layout": INDUCTOR + "layout_optimization = False",
    "cudnn_benchmark": "torch.backends.cudnn.benchmark = True",
    "flash_attention": without_attention("flash_attention", "cudnn"),
    "efficient_attention": without_attention("efficient_attention", "cudnn", "flash"),
    "cudnn_attention": without_attention("cudnn_attention", "flash", "mem_efficient", "math"),
    "blocks": "for blocks in model.modules():\n"
    "    for block in blocks if isinstance(blocks, torch.nn.ModuleList) else ():\n"
    "        block.compile()",
    "cpp_wrapper": INDUCTOR + "cpp_wrapper = True",
    "max_autotune": INDUCTOR + "max_autotune = True",
    "coordinate_descent": INDUCTOR + "coordinate_descent_tuning = True",
}
# The quick switches that fit each model. Those with a bar between them exclude each other.
QUICK = {
    "whisper_encoder": "cuda_graphs freezing blocks"
    " flash_attention|efficient_attention|cudnn_attention",
    "gpt2_step": "cuda_graphs scalar_outputs dynamic_outputs",
    "bert_varying": "cuda_graphs freezing blocks static|dynamic",
    "resnet18": "cuda_graphs freezing cudnn_benchmark channels_last|keep_layout",
    "vit": "cuda_graphs freezing blocks",
}
SLOW = "max_autotune coordinate_descent"


def combinations(switches: str) -> list[Names]:
    """Without the empty one."""
    choices = (["", *family.split("|")] for family in switches.split())
    return [tuple(filter(None, names)) for names in itertools.product(*choices)][1:]


def code_of(names: Names, tuning: dict[str, Any]) -> str:
    compiles = [] if "blocks" in names else [tuning["plain_code"]]
    return "\n".join(["import torch._inductor.config", *(LINES[name] for name in names), *compiles])


def search(model: str, tuning: dict[str, Any], saved: Path) -> dict[Names, float]:
    """Each combination's time over that of plain torch.compile. It goes on from those `saved`."""
    known = json.loads(saved.read_text()) if saved.exists() else [((), 1)]
    ratios: dict[Names, float] = {tuple(names): ratio for names, ratio in known}

    def time_all(wanted: list[Names]) -> None:
        sets = [names for names in wanted if names not in ratios]
        for first in range(0, len(sets), CORES):
            some = sets[first : first + CORES]
            codes = [code_of(names, tuning) for names in some]
            plain, *times = take_turns(tuning, [tuning["plain_code"], *codes], "forkserver", 3)
            for names, own in zip(some, times, strict=True):
                ratios[names] = own / plain
                print(f"  {plain / own:.2f} {' + '.join(names)}", flush=True)
            saved.write_text(json.dumps(list(ratios.items())))

    quick = combinations(QUICK[model])
    time_all(quick)
    best = min([(), *quick], key=ratios.__getitem__)
    time_all([best + names for names in [*combinations(SLOW), ("cpp_wrapper",)]])
    return ratios
