"""Where the package is, and whether it fits this torch. Importing it loads torch's libraries."""

import sys
from pathlib import Path

import torch

HOME = Path(__file__).parent

if (built_for := (HOME / "torch_version.txt").read_text()) != str(torch.__version__):
    raise ImportError(
        f"fxbench was built for torch {built_for}, and this is torch {torch.__version__}: build it"
        " again, with pip install --no-build-isolation --no-cache-dir --force-reinstall --no-deps."
    )


def include_dir() -> Path:
    """The folder that holds the C++ library's `fxbench/fxbench.hpp`."""
    return HOME / "include"


def cmake_dir() -> Path:
    """What to give CMake as `fxbench_DIR`, for `find_package(fxbench)`."""
    return HOME / "share/cmake/fxbench"


def command_for(function: str) -> list[str]:
    """Runs a function of `__main__`. Unlike `-m`, it imports nothing from the current folder."""
    code = "import sys; sys.path[:] = filter(None, sys.path); import fxbench.__main__ as program"
    return [sys.executable, "-uc", f"{code}; program.{function}()"]
