"""Counts how often `--against` catches a planted slowdown, and how often it fails the same code.

The slowdown is a few more layers, and the tolerance is half of it. Each trial is a target with
processes of its own, whose verdict is printed as it comes. It exits with 1 if it catches fewer than
19 in 20, or fails the same code more than once in 100.
"""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

MODEL = Path(__file__).with_name("model.py").read_text()
# The layers before and after, their width, the timer and the tolerance.
CASES = {
    "kernels": (33, 34, 1024, "cupti", 0.015),
    "host": (27, 30, 32, "wall", 0.05),
    "cpu": (9, 10, 256, "wall", 0.05),
}


def write_version(folder: Path, layers: int, width: int, count: int) -> None:
    folder.mkdir()
    text = re.sub(r"(?m)^LAYERS, WIDTH = .*", f"LAYERS, WIDTH = {layers}, {width}", MODEL)
    copies = (f"\n\ndef trial{i}():\n    return build()\n" for i in range(count))
    (folder / "model.py").write_text(text + "".join(copies))


def changes(options: argparse.Namespace, count: int, planted: bool) -> list[dict[str, Any]]:
    before, after, width, timer, rtol = CASES[options.case]
    with tempfile.TemporaryDirectory() as scratch:
        old, new = Path(scratch, "old"), Path(scratch, "new")
        write_version(old, before, width, count)
        write_version(new, after if planted else before, width, count)
        command = [options.fxbench, "report", *(f"model.py:trial{i}" for i in range(count))]
        command += [f"--against={old}", f"--specs={options.spec}", f"--timers={timer}"]
        command += [f"--rtol={rtol}", "--output=out", "--no-check"]  # More layers, other results.
        subprocess.run(command, cwd=new, check=True, stdout=subprocess.DEVNULL)
        runs = json.loads((new / "out/report.json").read_text())["runs"]
    return [run["change"] for run in runs if not run.get("other")]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fxbench", type=lambda path: str(Path(path).absolute()))
    parser.add_argument("case", choices=CASES)
    parser.add_argument("--spec", default="inductor")
    parser.add_argument("--planted", type=int, default=20)
    parser.add_argument("--same", type=int, default=100)
    options = parser.parse_args()
    missed = False
    for planted, count in ((True, options.planted), (False, options.same)):
        if not count:
            continue
        found = changes(options, count, planted)
        ratios = sorted(change["ratio"] for change in found)
        slower, open_ = (sum(c["verdict"] == v for c in found) for v in ("slower", "inconclusive"))
        print(
            f"{options.case}, {'planted' if planted else 'the same code'}: {slower} of {count}"
            f" slower, {open_} inconclusive; ratios {ratios[0]:.3f} to {ratios[-1]:.3f},"
            f" {statistics.median(ratios):.3f} at the median",
            flush=True,
        )
        missed |= slower < 0.95 * count if planted else slower > count / 100
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
