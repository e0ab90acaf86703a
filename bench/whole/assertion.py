"""Times a test that calls assert_no_slower_than, beside the same test in plain PyTorch.

Each runs in a new Python, with warm caches. It needs the package fxbench, and exits with 1 if the
assertion takes over 1.5 times as long.
"""

import importlib
import subprocess
import sys
import time
from typing import Any

import torch


class Lora(torch.nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.frozen = torch.nn.Linear(width, width).requires_grad_(False)
        self.down = torch.nn.Linear(width, 8, bias=False)
        self.up = torch.nn.Linear(8, width, bias=False)

    def forward(self, x: torch.Tensor) -> Any:
        return torch.nn.functional.gelu(self.frozen(x) + 2 * self.up(self.down(x)))


def plain_test(model: torch.nn.Module, x: torch.Tensor) -> None:
    from torch.utils.benchmark import Timer

    trained = [weight for weight in model.parameters() if weight.requires_grad]

    def step(run: Any) -> Any:
        y = run(x)
        return y, torch.autograd.grad(y, trained, torch.ones_like(y))

    sides = model, torch.compile(model)
    torch.testing.assert_close(*map(step, sides), rtol=1e-3, atol=1e-3)
    timers = (Timer("step(run)", globals={"step": step, "run": run}) for run in sides)
    eager, compiled = (timer.blocked_autorange(min_run_time=0.5).median for timer in timers)
    assert compiled < 3 * eager


def our_test(model: torch.nn.Module, x: torch.Tensor) -> None:
    importlib.import_module("fxbench").assert_no_slower_than(model, x, tolerance=2)


def seconds_of(test: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, __file__, test], check=True)
    return time.perf_counter() - start


def main() -> int:
    if len(sys.argv) > 1:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        model = torch.nn.Sequential(*(Lora(256) for _ in range(4))).to(device)
        globals()[sys.argv[1]](model, torch.randn(64, 256, device=device))
        return 0
    # The first round fills the caches.
    plain, ours = (min(seconds_of(test) for _ in range(3)) for test in ("plain_test", "our_test"))
    print(f"plain {plain:.1f} s, the assertion {ours:.1f} s: {ours / plain:.2f} (at most 1.5)")
    return int(ours > 1.5 * plain)


if __name__ == "__main__":
    sys.exit(main())
