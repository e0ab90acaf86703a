"""Counts the false verdicts of a spec against itself, with each side in a process of its own.

Any verdict of faster or slower is false. It exits with 1 if there is over 1 in 100.
"""

import argparse
import collections
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any


def layers(width: int, rows: int) -> Any:
    import torch

    device = "cuda" if torch.cuda.is_available() else "cpu"
    block = torch.nn.Linear, lambda *_: torch.nn.LayerNorm(width), lambda *_: torch.nn.SiLU()
    model = torch.nn.Sequential(*(make(width, width) for _ in range(4) for make in block))
    return model.to(device), (torch.randn(rows, width, device=device),)


def small() -> Any:
    """On a GPU, the host is its limit."""
    return layers(256, 16)


def large() -> Any:
    return layers(2048, 4096)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fxbench")
    parser.add_argument("model", choices=["small", "large"])
    parser.add_argument("--spec", default="inductor")
    parser.add_argument("--reports", type=int, default=2)
    parser.add_argument("--targets", type=int, default=10, help="in each report")
    parser.add_argument("--copies", type=int, default=5, help="beside each target's baseline")
    options = parser.parse_args()
    specs = ",".join(f"copy{i}={options.spec}" for i in range(options.copies + 1))
    flags = ["--specs", specs, "--timers", "wall", "--no-graphs", "--no-check", "-q"]
    names = [f"{options.model}{i}" for i in range(options.targets)]
    text = Path(__file__).read_text() + "".join(
        f"def {n}(): return {options.model}()\n" for n in names
    )
    runs = []
    for _ in range(options.reports):
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "targets.py")).write_text(text)
            command = [options.fxbench, "report", *(f"{file}:{name}" for name in names), *flags]
            subprocess.run([*command, "-o", f"{folder}/out"], check=True, stdout=subprocess.DEVNULL)
            found = json.loads(Path(folder, "out/report.json").read_text())["runs"]
            runs += [run for run in found if run["spec"] != "copy0"]
        verdicts = collections.Counter(run["verdict"] for run in runs)
        ratios = sorted(run["ratio"] for run in runs)
        span = f"from {ratios[0]:.3f} to {ratios[-1]:.3f}"
        print(f"so far {dict(verdicts)}, with ratios {span}", flush=True)
    return int(verdicts["faster"] + verdicts["slower"] > len(runs) / 100)


if __name__ == "__main__":
    sys.exit(main())
