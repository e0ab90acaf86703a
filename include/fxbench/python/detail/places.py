R"""(places: places in the user's source, as reports name them."""

import linecache
import sysconfig
import types
from collections.abc import Iterator
from typing import Any

NO_SOURCE = {"file": "", "line": 0, "code": ""}


def plain_text(text: str) -> str:
    return text.encode(errors="replace").decode()


def source_at(file: str, line: int) -> dict[str, Any]:
    code = linecache.getline(file, line).strip()
    return {"file": plain_text(file), "line": line, "code": plain_text(code)}


def is_library(file: str) -> bool:
    """Whether it is Python's own, or part of an installed package."""
    is_installed = "/site-packages/" in file or "/dist-packages/" in file
    return is_installed or file.startswith(sysconfig.get_path("stdlib") + "/")


def nested_code(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for value in code.co_consts:
        if isinstance(value, types.CodeType):
            yield from nested_code(value)


""")"""
