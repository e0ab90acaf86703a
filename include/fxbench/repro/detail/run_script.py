R"""(run_script: runs a short script as Python would."""

import json
import runpy

import torch

from ...torch.detail.configs import settings_restored


def run_short_script(path: str) -> str:
    """Gives the baseline's time and the spec's, if it takes times."""
    with settings_restored(), torch.enable_grad():
        left = runpy.run_path(path, run_name="__main__")
    return json.dumps([left.get("baseline_time", 0.0), left.get("compiled_time", 0.0)])


""")"""
