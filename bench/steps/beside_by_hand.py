"""Reports on gpt2.py as a script, and runs it by hand in eager mode and compiled.

Each starts with empty caches. It needs a GPU, and exits with 1 if a step's time is over 5% from the
script's own, or if the report takes over 1.5 times as long as the two runs by hand.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCRIPT = Path(__file__).with_name("gpt2.py")


def run_cold(*command: str | Path) -> tuple[float, str]:
    with tempfile.TemporaryDirectory() as cache:
        caches = {"TORCHINDUCTOR_CACHE_DIR": cache, "TRITON_CACHE_DIR": f"{cache}/triton"}
        variables = os.environ | caches | {"FXBENCH_CACHE": cache}
        start = time.perf_counter()
        printed = subprocess.check_output(command, env=variables, text=True)
        return time.perf_counter() - start, printed


def main() -> int:
    fxbench, output = sys.argv[1:]
    took, text = run_cold(fxbench, "report", "--no-graphs", "-o", output, "--", SCRIPT)
    print(text)
    runs = json.loads(Path(output, "report.json").read_text())["runs"]
    by_hand, missed = 0.0, False
    for run, flags in zip(runs, (["--eager"], []), strict=True):
        seconds, printed = run_cold(sys.executable, SCRIPT, *flags)
        by_hand, own = by_hand + seconds, float(printed.split()[-1])
        missed |= abs(run["median_s"] / own - 1) > 0.05
        print(f"{run['spec']}: {1e3 * run['median_s']:.2f} ms, and {1e3 * own:.2f} ms by hand")
    print(f"the report takes {took:.0f} s, and both by hand {by_hand:.0f} s")
    return missed or took > 1.5 * by_hand


if __name__ == "__main__":
    sys.exit(main())
