"""Sets `tune` against an exhaustive search over its own lossless switches, and a plain script.

For each model it must come within 5% of that search's best, in at most 15 compilations and 5
minutes, and a plain script must get the promised gain within 10%. It exits with 1 otherwise.
Without --only, an exhaustive search can take hundreds of compilations.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

MODELS = Path(__file__).with_name("models.py")
PASTED = MODELS.with_name("pasted.py")
FIVE = ["whisper_encoder", "gpt2_step", "bert_varying", "resnet18", "vit"]


def tune(fxbench: str, model: str, folder: Path, *flags: str) -> dict[str, Any]:
    command = [fxbench, "tune", f"{MODELS}:{model}", "-o", str(folder), "--overwrite", *flags]
    subprocess.run(command, check=True, stdout=sys.stderr)
    tuning: dict[str, Any] = json.loads((folder / "report.json").read_text())["tunings"][0]
    return tuning


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fxbench")
    parser.add_argument("output", type=Path)
    parser.add_argument("models", nargs="*", default=FIVE)
    parser.add_argument("--only", help="the switches of the exhaustive search; by default all")
    parser.add_argument("--for", dest="limit", default="600m", help="for each exhaustive search")
    parser.add_argument("--no-exhaustive", action="store_true")
    options = parser.parse_args()
    missed = False
    for model in options.models:
        with tempfile.TemporaryDirectory() as cache:
            os.environ["FXBENCH_CACHE"] = cache  # Each model starts cold.
            start = time.monotonic()
            found = tune(options.fxbench, model, options.output / model, "--for=5m")
            ratio = found["ratio"] or 1
            words = f"{model}: {' + '.join(found['switches']) or 'nothing'} at {ratio:.3f}"
            words += (
                f", in {found['compilations']} compilations and {time.monotonic() - start:.0f} s"
            )
            missed |= found["compilations"] > 15 or bool(found["code"] and not found["verified"])
            if found["ratio"]:
                command = [sys.executable, str(PASTED), str(options.output / model)]
                script = subprocess.run(command, stdout=subprocess.PIPE, text=True)
                words += f"; {script.stdout.strip()}"
                missed |= script.returncode != 0
            if not options.no_exhaustive:
                flags = ["--exhaustive", f"--for={options.limit}"]
                flags += [f"--only={options.only}"] if options.only else []
                best = tune(options.fxbench, model, options.output / f"{model}-all", *flags)
                words += f"; the best of {best['compilations']} is {best['ratio'] or 1:.3f}"
                words += f" ({best['stopped']})" if best["stopped"] else ""
                missed |= ratio > 1.05 * (best["ratio"] or 1) or bool(best["stopped"])
        print(words, flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
