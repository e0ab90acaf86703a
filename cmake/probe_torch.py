"""Prints, as one line of JSON, what CMake needs to know about this Python's torch."""

import importlib.util
import json
import re
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

import torch


def package_dirs(name: str) -> list[Path]:
    spec = importlib.util.find_spec(name)
    return [Path(folder) for folder in (spec and spec.submodule_search_locations) or []]


def folder_with(header: str, folders: Iterable[Path]) -> str:
    return next((str(folder) for folder in folders if (folder / header).is_file()), "")


def cuda_library(name: str, major: str) -> Path | None:
    """The copy that torch has loaded, or else the packaged one that it would load on demand."""
    pattern = re.compile(rf"lib{name}(-[0-9a-f]+)?\.so\.{major}(\.|$)")
    maps = Path("/proc/self/maps").read_text().splitlines()
    loaded = [Path(line[line.index("/") :]) for line in maps if "/" in line]
    packaged = [path for root in package_dirs("nvidia") for path in sorted(root.glob("*/lib/*"))]
    return next((path for path in loaded + packaged if pattern.match(path.name)), None)


def cuda_facts(version: str) -> dict[str, str]:
    facts = {"cuda_version": version}
    for name, header in (("cudart", "cuda_runtime_api.h"), ("cupti", "cupti.h")):
        library = cuda_library(name, version.partition(".")[0]) if version else None
        facts[name] = str(library or "")
        facts[f"{name}_include"] = folder_with(
            header, [library.parent.parent / "include"] if library else []
        )
    # The runtime's headers include crt/, which torch's own requirements bring only inside Triton.
    folders = [path for root in package_dirs("nvidia") for path in sorted(root.glob("*/include"))]
    folders += [root / "backends/nvidia/include" for root in package_dirs("triton")]
    facts["crt_include"] = folder_with("crt/host_defines.h", folders)
    return facts


def static_python() -> str:
    """If this Python has the interpreter linked in, a CMake list of its archive and its needs."""
    archive = Path(*sysconfig.get_config_vars("LIBPL", "LIBRARY"))
    if "/libpython" in Path("/proc/self/maps").read_text() or not archive.is_file():
        return ""
    needs = " ".join(filter(None, sysconfig.get_config_vars("MODLIBS", "LIBS", "SYSLIBS")))
    return ";".join([str(archive), *dict.fromkeys(needs.split())])


def main() -> None:
    root = Path(torch.__file__).parent
    includes = [root / "include", Path(sys.prefix) / "include"]
    includes += [folder / "include" for folder in package_dirs("pybind11")]
    facts = {
        "python": sys.executable,
        "version": str(torch.__version__),
        "static_python": static_python(),
        "root": str(root),
        "cxx11_abi": str(int(torch.compiled_with_cxx11_abi())),
        "pybind11_include": folder_with("pybind11/embed.h", includes),
        **cuda_facts(torch.version.cuda or ""),
    }
    print("\n" + json.dumps(facts))


if __name__ == "__main__":
    main()
