R"""(short: tries a short script, and spells out values for it."""

import json
import re
import runpy
from typing import Any

import torch

from ...capture.detail.calls import compact
from ...torch.detail.configs import settings_restored


def run_short_script(path: str) -> str:
    """As Python would. Gives the baseline's time and the spec's, if it takes times."""
    with settings_restored(), torch.enable_grad():
        left = runpy.run_path(path, run_name="__main__")
    return json.dumps([left.get("baseline_time", 0.0), left.get("compiled_time", 0.0)])


def small_values(inputs: Any, most: int = 128) -> str:
    """The values of small inputs. Each has the fewest digits that give it back."""
    found = {}
    for name, tensor in inputs.named.items():
        if type(tensor) in (torch.Tensor, torch.nn.Parameter) and compact(tensor).numel() <= most:
            flat = compact(tensor.detach()).cpu().flatten()
            short = flat.is_floating_point() and flat.element_size() < 8
            texts = map(str, flat.float().numpy() if short else flat.tolist())
            found[name] = [re.sub("-?inf|nan", r'float("\g<0>")', text) for text in texts]
    return json.dumps(found)


""")"""
