"""What the check costs.

python bench/check/cost.py build/bin/fxbench            peak memory of a mismatch on 400 MB
python bench/check/cost.py build/bin/fxbench TARGET     a report's time with and without it
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def pointwise() -> Any:
    import torch

    return (lambda x: x * 3), (torch.randn(100_000_000),)


def product() -> Any:
    import torch

    return (lambda x, w: x @ w), (torch.randn(8, 10_000), torch.randn(10_000, 10_000))


def layers() -> Any:
    """Its gradients are as large as its inputs, and only they are wrong."""
    import torch

    model = torch.nn.Sequential(*(torch.nn.Linear(2500, 2500) for _ in range(16)))
    return model, (torch.randn(8, 2500),)


def wrong(module: Any, _inputs: Any) -> Any:
    def run(*args: Any) -> Any:
        (y,) = module(*args)
        if not y.requires_grad:
            return (y.mul_(1.1),)
        y.register_hook(lambda gradient: gradient * 1.1)
        return (y,)

    return run


def high_water_marks(pid: int) -> list[int]:
    """The peak resident bytes of a process and of each of its descendants."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        tasks = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return []
    own = [1024 * int(line.split()[1]) for line in status.splitlines() if line.startswith("VmHWM")]
    return own + [
        peak for child in " ".join(tasks).split() for peak in high_water_marks(int(child))
    ]


def run_report(fxbench: str, *arguments: str) -> tuple[float, int, str]:
    """With cold caches. Gives its seconds, its largest process's peak, and its count of results."""
    with tempfile.TemporaryDirectory() as folder, open(f"{folder}/text", "w+") as text:
        caches = {"FXBENCH_CACHE": f"{folder}/cache"}
        command = [fxbench, "report", "-q", "-o", f"{folder}/out", *arguments]
        start, peak = time.monotonic(), 0
        with subprocess.Popen(command, env=os.environ | caches, stdout=text) as report:
            while report.poll() is None:
                peak = max([peak, *high_water_marks(report.pid)])
                time.sleep(0.05)
        text.seek(0)
        counts = next((line.strip() for line in text if line.startswith("Results:")), "It failed.")
        return time.monotonic() - start, peak, counts


def main() -> None:
    fxbench, *rest = sys.argv[1:]
    if rest and not rest[0].startswith("-"):
        without, _, _ = run_report(fxbench, *rest, "--no-check")
        seconds, _, counts = run_report(fxbench, *rest)
        print(
            f"{without:.1f} s without, {seconds:.1f} s with: {seconds / without - 1:+.1%}. {counts}"
        )
        return
    for name in ("pointwise", "product", "layers"):
        flags = ["--specs", f"eager,wrong={__file__}:wrong", "--timers", "wall", "--budget", "1ms"]
        seconds, peak, counts = run_report(fxbench, f"{__file__}:{name}", *flags, *rest)
        print(f"{name}: {peak / 1e9:.2f} GB in {seconds:.0f} s. {counts}", flush=True)


if __name__ == "__main__":
    main()
