"""Times a report on 30 tiny targets and on 300, and gives the peak memory of each.

It exits with 1 if the larger takes over 12 times as long, or a quarter more memory in any process.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROBLEM = """import torch
class Model(torch.nn.Module):
    def forward(self, x):
        return x.sin() + 1
def get_inputs():
    return [torch.randn({size})]
def get_init_inputs():
    return []
"""


def seconds_and_mib(fxbench: str, count: int) -> tuple[float, float]:
    """Each target has a size of its own, so that no graph borrows another's times."""
    with tempfile.TemporaryDirectory() as folder:
        for i in range(count):
            Path(folder, f"p{i}.py").write_text(PROBLEM.format(size=8 + i))
        flags = ["--specs", "eager,again=eager", "--timers", "wall", "--budget", "5ms", "-q"]
        command = [fxbench, "report", folder, "-o", f"{folder}/out", "--device", "cpu", *flags]
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fxbench")
    fxbench, found = parser.parse_args().fxbench, []
    for count in (30, 300):
        found.append(seconds_and_mib(fxbench, count))
        print(f"{count} targets: {found[-1][0]:.1f} s, {found[-1][1]:.0f} MiB", flush=True)
    (few_seconds, few_mib), (seconds, mib) = found
    return int(seconds > 12 * few_seconds or mib > 1.25 * few_mib)


if __name__ == "__main__":
    sys.exit(main())
