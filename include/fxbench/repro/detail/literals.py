R"""(literals: spells out the values of small inputs."""

import json
import re
from typing import Any

import torch

from ...capture.detail.calls import compact


def small_values(inputs: Any, most: int = 128) -> str:
    """Each has the fewest digits that give it back."""
    found = {}
    for name, tensor in inputs.named.items():
        if type(tensor) in (torch.Tensor, torch.nn.Parameter) and compact(tensor).numel() <= most:
            flat = compact(tensor.detach()).cpu().flatten()
            short = flat.is_floating_point() and flat.element_size() < 8
            texts = map(str, flat.float().numpy() if short else flat.tolist())
            found[name] = [re.sub("-?inf|nan", r'float("\g<0>")', text) for text in texts]
    return json.dumps(found)


""")"""
