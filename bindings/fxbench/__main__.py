"""The fxbench program, as `fxbench` or `python -m fxbench`. Its workers start here too."""

import importlib
import json
import os
import signal
import sys
import threading

from . import _engine
from ._installed import command_for


def _prepare() -> None:
    os.environ["FXBENCH_PYTHON"] = sys.executable
    # These are the engine's, which removes them. Python's copy would reach a target's children.
    for name in [name for name in os.environ if name.startswith("FXBENCH_WORKER")]:
        os.putenv(name, os.environ.pop(name))
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)  # Python's handlers would wait for the engine to end.
    _engine.set_own_command(list(map(os.fsencode, command_for("main"))))


def _run(arguments: list[str]) -> None:
    sys.exit(_engine.run_program(list(map(os.fsencode, ["fxbench", *arguments]))))


def main() -> None:
    _prepare()
    _run(sys.argv[1:])


def main_while_input_lasts() -> None:
    """For a caller that holds the other end: the program stops when that closes it, or dies.

    The arguments come there as a line of JSON, so that the imports need not wait for them.
    """

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    _prepare()
    _engine.start_workers()
    if line := sys.stdin.readline():
        threading.Thread(target=watch, daemon=True).start()
        _run(json.loads(line))


def try_live_copy() -> None:
    """It waits for a byte. It leads a process group, which ends with it, or with its input."""
    caller = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(caller, 1)
        os.killpg(0, signal.SIGKILL)

    importlib.import_module("torch._dynamo")
    if os.read(caller, 1):
        threading.Thread(target=watch, daemon=True).start()
        _engine.live_function("try_live")(*sys.argv[1:])
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
