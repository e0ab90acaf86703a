R"""(environment: the versions and hardware."""

import importlib.metadata
import platform
import re

import torch


def installed(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return ""


def environment(gpu: int) -> list[str]:
    with open("/proc/cpuinfo", encoding="utf-8") as file:
        cpu = re.search(r"^model name\s*: (.*)", file.read(), re.MULTILINE)
    return [
        platform.python_version(),
        str(torch.__version__),
        torch.version.cuda or "",
        installed("triton"),
        installed("lightning-thunder"),
        torch.cuda.get_device_name(gpu) if gpu < torch.cuda.device_count() else "",
        cpu[1] if cpu else platform.machine(),
        str(torch.get_num_threads()),
    ]


""")"""
