"""Counts the targets for which `report --explain` gives a cure that was tried, or a line to change.

A target in which it finds nothing to mend is left out. It exits with 1 under 8 in 10.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

CURES = Path(__file__).parents[2] / "tests/models/cures.py"


def outcome(fxbench: str, target: str) -> tuple[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        command = [fxbench, "report", target, "-o", folder, "-q", "--explain", "--timers=wall"]
        text = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
        report = json.loads(Path(folder, "report.json").read_text())
    step = " ".join(text.partition("\nNext")[2].partition("\nSaved")[0].split())
    found = report.get("explanations", [])
    if "which was tried" in step:
        return "cure", step
    if step.startswith(("At ", "To compile sooner")):
        return "line", step
    return ("miss" if found else "nothing"), step


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fxbench")
    parser.add_argument("targets", nargs="+", help=f"such as {CURES.name}:step_counter")
    options = parser.parse_args()
    kinds = []
    for target in options.targets:
        kind, step = outcome(options.fxbench, target)
        kinds += [kind] * (kind != "nothing")
        print(target, kind, step, sep=" | ", flush=True)
    print(f"{kinds.count('cure')} cures and {kinds.count('line')} lines, of {len(kinds)}")
    return int(kinds.count("miss") > len(kinds) / 5)


if __name__ == "__main__":
    sys.exit(main())
