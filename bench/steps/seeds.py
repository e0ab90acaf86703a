"""Reports on right training steps for many seeds. It exits with 1 unless all are `fully` right.

Each has 20 steps of tests/program/whole/steps.py, with BatchNorm, dropout and clipping.
"""

import argparse
import collections
import itertools
import json
import subprocess
import sys
from pathlib import Path

STEPS = Path(__file__).absolute().parents[2] / "tests/program/whole"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fxbench")
    parser.add_argument("output", type=Path)
    parser.add_argument("--seeds", type=int, default=20)
    options, flags = parser.parse_known_args()
    text, names = f"import sys\nsys.path.append({str(STEPS)!r})\nimport steps\n", []
    kinds = itertools.product(range(options.seeds), ("sgd", "adamw"), (False, True))
    for seed, optimizer, autocast in kinds:
        names.append(f"{optimizer}_{'bfloat16' if autocast else 'float32'}_{seed}")
        settings = f"{optimizer=}, {autocast=}, {seed=}, batch_norm=True, dropout=0.1"
        text += f"def {names[-1]}(): return steps.training({settings})\n"
    options.output.mkdir(parents=True)
    (file := options.output / "targets.py").write_text(text)
    command = [options.fxbench, "report", *(f"{file}:{name}" for name in names), *flags]
    command += ["-o", options.output, "--no-graphs", "--timers", "wall", "--budget", "20ms"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    counts: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for run in json.loads((options.output / "report.json").read_text())["runs"]:
        if run["spec"] != "eager":
            verdict = run["checked"] if run["status"] == "ok" else run["status"]
            counts[run["target"].rpartition(":")[2].rpartition("_")[0]][verdict] += 1
    for kind, found in counts.items():
        print(kind, dict(found))
    return any(set(found) != {"fully"} for found in counts.values())


if __name__ == "__main__":
    sys.exit(main())
