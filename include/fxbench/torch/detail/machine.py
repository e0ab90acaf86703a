R"""(machine: what a worker asks about its versions, its GPUs and their memory."""

import gc
import importlib.metadata
import json
import platform
import re

import torch

from .internals import Private


def gpu_facts() -> str:
    gpus = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return json.dumps([{"name": gpu.name, "bytes": gpu.total_memory} for gpu in gpus])


def gpu_memory_figure(key: str) -> int:
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    return sum(torch.cuda.memory_stats(gpu).get(key, 0) for gpu in gpus)


def compile_serially(serial: bool) -> None:
    config = Private.inductor_config
    config.compile_threads = 1 if serial else config.decide_compile_threads()


def collect_garbage() -> None:
    gc.collect()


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
