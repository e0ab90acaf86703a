"""Sets `tune` against the search of combinations.py, on a GPU.

For each model it must come within 5% of that search's best, in at most 15 compilations and 5
minutes, and plain PyTorch must get the promised gain within 10%. It exits with 1 otherwise.
Tunings and searches that OUTPUT holds already are not made again.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from combinations import QUICK, code_of, search  # type: ignore[import-not-found]
from pasted import plain_ratios  # type: ignore[import-not-found]

MODELS = Path(__file__).with_name("models.py")


def tune(fxbench: str, model: str, folder: Path) -> dict[str, Any]:
    """With the `seconds` that it took."""
    if not (folder / "seconds").exists():
        start = time.monotonic()
        command = [fxbench, "tune", f"{MODELS}:{model}", "-o", str(folder), "--overwrite"]
        subprocess.run([*command, "--for=295s"], check=True, stdout=sys.stderr)
        (folder / "seconds").write_text(str(time.monotonic() - start))
    tuning: dict[str, Any] = json.loads((folder / "report.json").read_text())["tunings"][0]
    return tuning | {"seconds": float((folder / "seconds").read_text())}


def meets_targets(model: str, found: dict[str, Any], output: Path) -> bool:
    ratios = search(model, found, output / f"{model}-search.json")
    # The best of many flatters itself, so the leaders are timed again, in new processes.
    leaders = sorted(ratios, key=ratios.__getitem__)[:3]
    codes = [found["code"] or found["plain_code"], *(code_of(names, found) for names in leaders)]
    own, *others = plain_ratios(found, codes)
    least, best = min(zip(others, leaders, strict=True))
    promised = found["ratio"] or 1
    print(
        f"{model}: tune promised a speed-up of {1 / promised:.2f}, and plain PyTorch gets"
        f" {1 / own:.2f}. The best of {len(ratios)} combinations gets {1 / least:.2f}:"
        f" {' + '.join(best) or 'nothing'}",
        flush=True,
    )
    is_quick = found["compilations"] <= 15 and found["seconds"] <= 300
    is_confirmed = found["verified"] or not found["code"]
    return is_quick and is_confirmed and own <= 1.05 * least and abs(promised / own - 1) <= 0.1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fxbench")
    parser.add_argument("output", type=Path)
    parser.add_argument("models", nargs="*", default=list(QUICK))
    options = parser.parse_args()
    missed = False
    for model in options.models:
        cache = (options.output / f"{model}-cache").absolute()  # Each model starts cold.
        os.environ["FXBENCH_CACHE"] = str(cache)
        found = tune(options.fxbench, model, options.output / model)
        print(
            f"{model}: tune finds {' + '.join(found['switches']) or 'nothing'}, from"
            f" {found['compilations']} compilations in {found['seconds']:.0f} s",
            flush=True,
        )
        missed |= not meets_targets(model, found | {"cache": str(cache)}, options.output)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
