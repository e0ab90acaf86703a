R"""(Turns a Python exception into a short message."""

import re
import sys
import sysconfig
import traceback

from .private_text import message_without_data

LIMIT = 600  # Compilers put whole graphs in their messages; the script shows the rest.


class BadInput(BaseException):
    """Its message is shown as it stands. The user's own handlers let it pass."""


class CannotWrite(BaseException):
    """As BadInput, but no fault of the target that is being captured."""


def describe_error(error: BaseException) -> str:
    """The exception's type and first paragraph, then the user's innermost line if there is one."""
    first, _, rest = message_without_data(error).strip().partition("\n\n")
    text = " ".join(first.split())
    # Inductor says only "C++ compile error", and gives the compiler's output further down.
    if diagnostic := re.search(r"^\S+:\d+: (?:fatal )?error: (.+)", rest, re.MULTILINE):
        text += f": {diagnostic[1]}"
    if len(text) > LIMIT:
        text = text[:LIMIT] + " ..."
    message = f"{type(error).__name__}: {text}" if text else type(error).__name__
    libraries = ("<", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(libraries) and "site-packages" not in frame.filename:
            message += f" (at {frame.filename}:{frame.lineno})"
            break
    if isinstance(error, ModuleNotFoundError):
        message += f"; the Python that ran is {sys.executable}"
    return message.encode(errors="replace").decode()


""")"""
