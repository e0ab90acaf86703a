R"""(pytest_file: benchmarks each spec and pass with pytest-benchmark."""

import warnings
from typing import Any

import pytest
import torch

from ...python.detail.remarks import Skip, forget_remarks, remarks
from ...subject.detail.harness import Harness
from ...subject.detail.values import missing_values, missing_values_note
from ...timer.detail.common import wait_for
from ...timer.detail.with_memory import peak_bytes


def compile_or_skip(compiler: Any, graph_module: Any, inputs: list[Any]) -> Any:
    forget_remarks()
    try:
        return compiler(graph_module, inputs)
    except Skip as reason:
        pytest.skip(str(reason))


def run_benchmark(
    benchmark: Any, harness: Harness, compiled: Any, phase: str, device: torch.device
) -> None:
    phases = harness.phases(compiled)
    if phase not in phases:
        pytest.skip(remarks.no_backward or "no output is differentiable")
    call, prepare = phases[phase]

    def setup() -> None:
        if prepare is not None:
            prepare()
        wait_for(device)

    def timed() -> None:
        call()
        wait_for(device)

    for name in missing_values:
        warnings.warn(missing_values_note(name), stacklevel=1)
        benchmark.extra_info["missing_values"] = name
    benchmark.group = phase
    benchmark.pedantic(timed, setup=setup, rounds=30, warmup_rounds=3)
    benchmark.extra_info["max_allocated_memory_MB"] = peak_bytes(call, prepare, device) / 2**20


""")"""
