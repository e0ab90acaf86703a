R"""(aot_inductor: exports a graph and compiles it ahead of time."""

import os
import tempfile
from typing import Any

import torch

from ...capture.detail.calls import flat_outputs
from ...python.detail.remarks import Skip, graph_contexts, remarks
from ...subject.detail.arguments import CallArguments, call_arguments
from ...subject.detail.eager import as_written
from ...torch.detail.internals import Private
from ...torch.detail.subclasses import is_wrapper


def aoti_package(graph_module: torch.fx.GraphModule, inputs: list[Any], folder: str) -> str:
    """The path of a package that takes the plain tensors. Other inputs are fixed in it."""
    arguments = call_arguments(inputs)
    if graph_contexts or any(is_wrapper(v) and v.role == "argument" for v in arguments):
        raise Skip("AOTInductor takes a tensor subclass only as a weight, and on one rank")
    function = as_written(graph_module)
    names = [name for name, value in arguments.named.items() if torch.is_tensor(value)]

    class OnTensors(torch.nn.Module):
        def forward(self, *tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
            given = CallArguments(arguments.named | dict(zip(names, tensors, strict=True)))
            outputs = flat_outputs(function(*given))
            if any(map(is_wrapper, outputs)):
                raise Skip("AOTInductor cannot return a tensor subclass")
            return tuple(outputs)

    tensors = tuple(tensor.detach() for tensor in arguments.tensors)
    with torch.no_grad():
        program = torch.export.export(OnTensors(), tensors, strict=False)
        path = os.path.join(folder, "model.pt2")
        return str(Private.aoti_compile(program, package_path=path))


def compile_with_aoti(graph_module: torch.fx.GraphModule, inputs: list[Any]) -> Any:
    _ = Private.code_cache  # The loader needs it, and does not import it.
    with tempfile.TemporaryDirectory() as folder:
        path = aoti_package(graph_module, inputs, folder)
        loader = Private.aoti_load(path, run_single_threaded=True).loader
    remarks.no_backward = "AOTInductor compiles for inference only"
    tensors = [tensor.detach() for tensor in call_arguments(inputs).tensors]
    return lambda *_: loader.run(tensors)


""")"""
