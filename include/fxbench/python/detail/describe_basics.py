R"""(What every part of a graph's description uses."""

import keyword
import re
import sysconfig
from typing import Any

import torch

NO_SOURCE = {"file": "", "line": 0, "code": ""}


class Unsupported(Exception):
    """Names something that a graph file cannot hold."""


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def plain_text(text: str) -> str:
    return text.encode(errors="replace").decode()


def identifier(name: str) -> str:
    """An ASCII identifier that differs for different names."""
    name = re.sub(r"[^A-Za-z0-9_]", lambda match: f"_u{ord(match[0]):x}_", name)
    return name + "_" if keyword.iskeyword(name) else name


def is_installed(module: Any) -> bool:
    file = getattr(module, "__file__", None)
    return file is None or "-packages" in file or file.startswith(sysconfig.get_path("stdlib"))


def is_script(module: str) -> bool:
    """Whether it is the captured script, or code that was copied from a live session.

    multiprocessing gives the script a second name.
    """
    return module in ("__main__", "__mp_main__") or module.startswith("__live_")


""")"""
