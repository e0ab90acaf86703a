"""The fxbench program, as `fxbench` or `python -m fxbench`. Its workers start here too."""

import os
import signal
import sys
import threading

from . import _engine
from ._installed import command_for


def main() -> None:
    os.environ["FXBENCH_PYTHON"] = sys.executable
    # These are the engine's, which removes them. Python's copy would reach a target's children.
    for name in [name for name in os.environ if name.startswith("FXBENCH_WORKER")]:
        os.putenv(name, os.environ.pop(name))
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)  # Python's handlers would wait for the engine to end.
    arguments = list(map(os.fsencode, ["fxbench", *sys.argv[1:]]))
    sys.exit(_engine.run_program(arguments, list(map(os.fsencode, command_for("main")))))


def main_while_input_lasts() -> None:
    """For a caller that holds the other end: the program stops when that closes it, or dies."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
    main()


def try_live_copy() -> None:
    """It leads a process group, which ends with it, or with its input."""
    caller = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(caller, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
    _engine.live_function("try_live")(*sys.argv[1:])
    os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    main()
