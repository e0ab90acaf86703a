"""Prints how much of each result's time has a source line, from a report made with --explain.

It exits with 1 if the share is under 98% on a GPU or 90% on the CPU, or if the kernels of the rows
are more than 3% from the `cupti` time.
"""

import argparse
import collections
import json
import sys
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    report = json.loads((parser.parse_args().folder / "report.json").read_text())
    times: dict[tuple[str, ...], dict[str, float]] = {}
    for row in report["lines"]:
        key: tuple[str, ...] = (row["graph"], row["spec"], row["phase"])
        times.setdefault(key, collections.defaultdict(float))[row["kind"]] += row["time_s"]
    cupti: dict[tuple[str, ...], float] = {
        (row["graph"], row["spec"], row["phase"]): row["median_s"]
        for row in report["results"]
        if row["timer"] == "cupti" and row["status"] == "ok"
    }
    misses = 0 if times else 1
    for key, kinds in times.items():
        kernels = kinds["line"] + kinds["kernel"]
        share = kinds["line"] / (kernels if key in cupti else sum(kinds.values()))
        words = f"{' '.join(key)}: {share:.1%} has a line"
        misses += share < (0.98 if key in cupti else 0.9)
        if key in cupti:
            words += f"; the rows are {kernels / cupti[key]:.1%} of the cupti time"
            misses += abs(kernels / cupti[key] - 1) > 0.03
        print(words)
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
