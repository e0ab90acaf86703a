R"""(describe_basics: what every part of a graph's description uses."""

import keyword
import re
from typing import Any

import torch

from ...python.detail.places import is_library


class Unsupported(Exception):
    """Names something that a graph file cannot hold."""


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def identifier(name: str) -> str:
    """An ASCII identifier that differs for different names."""
    name = re.sub(r"[^A-Za-z0-9_]", lambda match: f"_u{ord(match[0]):x}_", name)
    return name + "_" if keyword.iskeyword(name) else name


def is_installed(module: Any) -> bool:
    file = getattr(module, "__file__", None)
    return file is None or is_library(file)


def is_script(module: str) -> bool:
    """Whether it is the captured script, or code that was copied from a live session.

    multiprocessing gives the script a second name.
    """
    return module in ("__main__", "__mp_main__") or module.startswith("__live_")


""")"""
