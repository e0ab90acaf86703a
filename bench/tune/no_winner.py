"""Counts the false winners of `tune` on a program that no setting helps.

It also gets switches that do nothing, and one that is fast and wrong. It exits with 1 if over 1 run
in 20 names a winner, or if the wrong switch ever passes.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

TARGET = f"{Path(__file__).with_name('models.py')}:nothing_helps"
# It leaves out half of each sum.
WRONG = "wrong: model = lambda a, b: a[:, : len(b) // 2] @ b[: len(b) // 2]"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fxbench")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--idle", type=int, default=3, help="switches that do nothing")
    options = parser.parse_args()
    flags = [f"--try={WRONG}", *(f"--try=idle{i}: pass" for i in range(options.idle))]
    winners = passed = 0
    for _ in range(options.runs):
        with tempfile.TemporaryDirectory() as folder:
            command = [options.fxbench, "tune", TARGET, "-o", folder, "-q", *flags]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            (tuning,) = json.loads(Path(folder, "report.json").read_text())["tunings"]
        trials = tuning["trials"]
        winners += bool(tuning["code"])
        passed += any(t["status"] != "mismatch" for t in trials if "wrong" in t["switches"])
        confirmations = sum(t["purpose"] == "confirm" for t in trials)
        print(tuning["switches"], f"{len(trials)} trials, {confirmations} to confirm", flush=True)
    print(f"{winners} winners in {options.runs} runs; the wrong switch passed in {passed}")
    return int(winners > options.runs / 20 or passed > 0)


if __name__ == "__main__":
    sys.exit(main())
