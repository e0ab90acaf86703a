R"""(Imports PyTorch and its compilers."""

import gc
import importlib
import os
import pkgutil
from collections.abc import Callable

from ...graph.detail.caches import own_caches


def import_compilers() -> None:
    for name in ("torch._dynamo", "torch._inductor.compile_fx"):
        importlib.import_module(name)


def warm_up_inductor() -> None:
    """Only what no setting of a program's can change: hashes of the packages, and imports."""
    from torch._inductor import codecache
    from torch._inductor.fx_passes import serialized_patterns
    from torch._inductor.runtime import triton_compat

    codecache.torch_key()
    if triton_compat.HAS_TRITON:
        triton_compat.triton_key()
    for module in pkgutil.iter_modules(serialized_patterns.__path__):
        importlib.import_module(f"{serialized_patterns.__name__}.{module.name}")
    for name in ("codegen.cpp", "codegen.cuda_combined_scheduling", "runtime.triton_helpers"):
        importlib.import_module(f"torch._inductor.{name}")


def for_forks(load: Callable[[], None]) -> None:
    # The imports ask whether there is a GPU. This has them ask NVML, and not CUDA.
    switch = "PYTORCH_NVML_BASED_CUDA_CHECK"
    before = os.environ.get(switch)
    os.environ[switch] = "1"
    gc.disable()  # Importing makes little garbage, and collecting takes a fifth of its time.
    try:
        with own_caches():
            load()
    finally:
        del os.environ[switch]
        if before is not None:
            os.environ[switch] = before
        gc.freeze()  # A fork's collections then neither visit these objects nor copy their pages.
        gc.enable()


""")"""
