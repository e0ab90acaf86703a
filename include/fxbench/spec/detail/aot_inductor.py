R"""(Exports a graph and compiles it ahead of time."""

import os
import tempfile
from typing import Any

import torch

from ...graph.detail.state import Skip, flat_outputs, remarks
from ...graph.detail.wrappers import is_wrapper
from ...program.detail.eager import as_written


def aoti_package(graph_module: torch.fx.GraphModule, inputs: list[Any], folder: str) -> str:
    """The path of a package that takes the tensor inputs. Other inputs are fixed in it."""

    if any(map(is_wrapper, inputs)):
        raise Skip("AOTInductor takes no tensor subclass as an input")
    function = as_written(graph_module)

    class OnTensors(torch.nn.Module):
        def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
            given = iter(tensors)
            arguments = [next(given) if isinstance(v, torch.Tensor) else v for v in inputs]
            return tuple(flat_outputs(function(*arguments)))

    tensors = tuple(value.detach() for value in inputs if isinstance(value, torch.Tensor))
    with torch.no_grad():
        program = torch.export.export(OnTensors(), tensors, strict=False)
        path = os.path.join(folder, "model.pt2")
        return str(torch._inductor.aoti_compile_and_package(program, package_path=path))


def compile_with_aoti(graph_module: torch.fx.GraphModule, inputs: list[Any]) -> Any:
    import torch._inductor.codecache  # The loader needs it, and does not import it.

    with tempfile.TemporaryDirectory() as folder:
        path = aoti_package(graph_module, inputs, folder)
        loader = torch._inductor.aoti_load_package(path, run_single_threaded=True).loader
    remarks.no_backward = "AOTInductor compiles for inference only"
    tensors = [value.detach() for value in inputs if isinstance(value, torch.Tensor)]
    return lambda *_: loader.run(tensors)


""")"""
