R"""(machine: what a worker asks about its GPUs and their memory."""

import gc
import json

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


""")"""
