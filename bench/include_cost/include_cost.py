"""Times a unit that includes only the umbrella against one that includes only torch/torch.h."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
from pathlib import Path

UMBRELLA = "fxbench/fxbench.hpp"
BASELINE = "torch/torch.h"
TARGET = 0.7


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compile_seconds(command: list[str], header: str) -> float:
    """Processor time, which other work on the machine disturbs less than it does elapsed time."""
    before = children_seconds()
    subprocess.run(
        [*command, "-c", "-x", "c++", "-", "-o", os.devnull],
        input=f"#include <{header}>\n".encode(),
        env=os.environ | {"CCACHE_DISABLE": "1"},
        check=True,
    )
    return children_seconds() - before


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="a file with the compile command's words")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    command = [word for word in arguments.command.read_text().splitlines() if word]

    samples: dict[str, list[float]] = {UMBRELLA: [], BASELINE: []}
    for _ in range(arguments.rounds):
        for header, seconds in samples.items():
            seconds.append(compile_seconds(command, header))

    print(subprocess.check_output([command[0], "--version"], text=True).splitlines()[0])
    medians = {header: statistics.median(seconds) for header, seconds in samples.items()}
    for header, seconds in samples.items():
        print(f"{header:20} {medians[header]:5.1f} s  ({min(seconds):.1f} to {max(seconds):.1f})")
    ratio = medians[UMBRELLA] / medians[BASELINE]
    print(f"{'ratio':20} {ratio:5.2f}    (target: at most {TARGET})")
    return int(ratio > TARGET)


if __name__ == "__main__":
    sys.exit(main())
