R"""(errors: turns a Python exception into a short message."""

import re
import sys
import traceback
import types

from .places import is_library
from .private_text import message_without_data
from .remarks import words_for_lack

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
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith("<") and not is_library(frame.filename):
            message += f" (at {frame.filename}:{frame.lineno})"
            break
    if isinstance(error, ModuleNotFoundError):
        message += f"; the Python that ran is {sys.executable}"
    return message.encode(errors="replace").decode()


def lacking_in_torch(error: BaseException) -> str:
    """Empty unless one of fxbench's own modules asked PyTorch for a name that it does not have."""
    error = getattr(error, "inner_exception", error)  # Dynamo wraps what a backend raises.
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.name != "__getattr__"]
    if not frames or not frames[-1].filename.startswith("<fxbench/"):
        return ""
    if type(error).__name__ == "Skip":
        return str(error) if frames[-1].name == "place_of" else ""
    if isinstance(error, ImportError) and (error.name or "").startswith("torch"):
        named = re.search(r"import name '(\w+)'", str(error))
        return words_for_lack(f"{error.name}.{named[1]}" if named else str(error.name))
    if isinstance(error, AttributeError) and error.name:
        is_module = isinstance(error.obj, types.ModuleType)
        kind = error.obj if isinstance(error.obj, type) else type(error.obj)
        path = vars(error.obj)["__name__"] if is_module else f"{kind.__module__}.{kind.__name__}"
        if path.partition(".")[0] == "torch" and (is_module or error.name.startswith("_")):
            return words_for_lack(f"{path}.{error.name}")
    return ""


""")"""
