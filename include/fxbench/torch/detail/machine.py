R"""(machine: what a worker asks about its versions, its GPUs and their memory."""

import contextlib
import gc
import importlib.metadata
import json
import os
import platform
import re

import torch

from ...python.detail.remarks import Skip
from .internals import Private, internal


def gpu_facts() -> str:
    gpus = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return json.dumps([{"name": gpu.name, "bytes": gpu.total_memory} for gpu in gpus])


def gpu_memory_figure(key: str) -> int:
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    return sum(torch.cuda.memory_stats(gpu).get(key, 0) for gpu in gpus)


def bytes_set_aside() -> int | None:
    """In the allocator's private pools, which CUDA graphs work in."""
    if not torch.cuda.is_initialized() or torch.cuda.get_allocator_backend() != "native":
        return None
    segments = torch.cuda.memory_snapshot()
    return sum(one["total_size"] for one in segments if any(one["segment_pool_id"])) or None


def compile_serially(serial: bool) -> None:
    config = Private.inductor_config
    config.compile_threads = 1 if serial else config.decide_compile_threads()


def share_assembler() -> None:
    """Has this process use the ptxas of Inductor's pool, which is PyTorch's own if it has one.

    With Triton's, it misses the kernels that the pool has cached for the autotuner, and compiles
    them again one at a time. That takes ResNet-18 many minutes.
    """
    with contextlib.suppress(Skip):
        internal("torch._inductor.runtime.compile_tasks._set_triton_ptxas_path")()
        internal("triton.backends.nvidia.compiler.get_ptxas_version").cache_clear()


def begin_side(serial: bool) -> int:
    """Gives the number of its process."""
    if serial:
        compile_serially(True)
    return os.getpid()


def finish_gpu() -> None:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()


def collect_garbage() -> None:
    gc.collect()


def give_back_memory(only_if_short: bool = False) -> int:
    """Other processes need what PyTorch keeps for later calls. Gives the bytes still held."""
    if not torch.cuda.is_initialized():
        return 0
    spare = torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    if not only_if_short or (spare > 1 << 28 and 2 * spare > torch.cuda.mem_get_info()[0]):
        torch.cuda.empty_cache()
    return gpu_memory_figure("reserved_bytes.all.current")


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
