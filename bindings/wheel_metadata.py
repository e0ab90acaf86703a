"""Tells scikit-build-core which torch the wheel needs: the one that it is built against."""

import importlib.metadata
import os
import shutil
from collections.abc import Mapping
from typing import Any


def dynamic_metadata(_settings: Mapping[str, Any], _project: Mapping[str, Any]) -> dict[str, Any]:
    try:
        torch = importlib.metadata.version("torch")
    except importlib.metadata.PackageNotFoundError:
        raise SystemExit(
            "fxbench is built against your own torch: install torch and scikit-build-core,"
            " then give pip --no-build-isolation."
        ) from None
    if not shutil.which((os.environ.get("CXX") or "c++").split()[0]):
        raise SystemExit("fxbench needs a C++20 compiler: install g++, or name one in CXX.")
    # An index knows no "+cu130". The package compares that part when it is imported.
    return {"dependencies": [f"torch=={torch.partition('+')[0]}"]}
