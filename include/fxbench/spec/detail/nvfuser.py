R"""(nvfuser: builds and runs a FusionDefinition."""

import importlib
from collections.abc import Callable
from typing import Any

import torch

from ...python.detail.remarks import Skip, remarks


def import_nvfuser(device: torch.device) -> Any:
    """The direct bindings if there are any, and otherwise the older ones."""
    if device.type != "cuda":  # Some releases cannot even be imported without one.
        raise Skip("nvFuser needs a graph that runs on a GPU")
    for name in ("nvfuser_direct", "nvfuser"):
        try:
            return importlib.import_module(name)
        except ImportError as error:
            if error.name != name:
                raise Skip(f"{name} does not load with this PyTorch: {error}") from None
    raise Skip(
        f"nvFuser is not installed; it must be built for PyTorch {torch.__version__}, "
        "as https://github.com/NVIDIA/Fuser describes"
    )


def build_fusion(nvfuser: Any, define: Callable[[Any, Any], Any], device: torch.device) -> Any:
    """`define` may return a function that turns the fusion's outputs into the graph's."""
    with nvfuser.FusionDefinition() as fd:
        finish = define(fd, nvfuser.DataType)

    def run(*args: Any) -> Any:
        inputs = [value for value in args if isinstance(value, torch.Tensor)]
        outputs = fd.execute(inputs, device=device.index)
        return finish(inputs, outputs) if finish else outputs

    return run


def compile_with_nvfuser(define: Callable[[Any, Any], Any], device: torch.device) -> Any:
    run = build_fusion(import_nvfuser(device), define, device)
    remarks.no_backward = "nvFuser has no autograd; backward passes are fusion regions of their own"
    return run


""")"""
