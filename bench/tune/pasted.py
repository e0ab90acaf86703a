"""Times a target with a tuning's lines and with plain torch.compile, in plain PyTorch.

Each runs in a process of its own, and they take turns. It exits with 1 if the gain that it finds
is more than 10% from the one that was promised.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SCRIPT = """\
import sys, time, torch
{before}
sys.path.append({folder!r})
built = __import__({module!r}).{function}()
built = built if isinstance(built, dict) else dict(callable=built[0], calls=[built[1]])
model, calls = built["callable"], built["calls"]
{after}
def once():
    start = time.perf_counter()
    for args in calls:
        torch.compiler.cudagraph_mark_step_begin()
        model(*args)
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start
for _ in sys.stdin:
    print(sorted(once() for _ in range(9))[4], flush=True)
"""


def plain_ratio(tuning: dict[str, Any], rounds: int = 30) -> float:
    """For a target whose calls leave no backward pass to be run."""
    file, _, function = tuning["target"].rpartition(":")
    names = {"folder": str(Path(file).parent), "module": Path(file).stem, "function": function}
    with tempfile.TemporaryDirectory() as folder:
        sides = []
        for i, code in enumerate((tuning["plain_code"], tuning["code"])):
            before, after = (code, "") if tuning["as_written"] else ("", code)
            script = Path(folder, f"side{i}.py")
            script.write_text(SCRIPT.format(before=before, after=after, **names))
            pipe = subprocess.PIPE
            sides.append(subprocess.Popen([sys.executable, script], stdin=pipe, stdout=pipe))

        def turn(side: subprocess.Popen[bytes]) -> float:
            assert side.stdin and side.stdout
            side.stdin.write(b"\n")
            side.stdin.flush()
            return float(side.stdout.readline())

        with sides[0], sides[1]:
            times = [[turn(side) for side in sides] for _ in range(rounds + 1)][1:]
    return statistics.median(tuned / plain for plain, tuned in times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="that `fxbench tune` wrote")
    (tuning,) = json.loads((parser.parse_args().folder / "report.json").read_text())["tunings"]
    if tuning["ratio"] is None:
        parser.error("it promises no gain")
    found = plain_ratio(tuning)
    print(f"promised {1 / tuning['ratio']:.2f} times faster, and a plain script is {1 / found:.2f}")
    return int(abs(tuning["ratio"] / found - 1) > 0.1)


if __name__ == "__main__":
    sys.exit(main())
