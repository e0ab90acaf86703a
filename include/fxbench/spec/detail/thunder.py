R"""(thunder: runs Thunder on the graph, and says what part of the work is not Thunder's."""

import importlib
from typing import Any

import torch

from ...python.detail.remarks import Skip, remarks
from ...subject.detail.thunder_split import import_thunder, split_for_thunder, summarise_reasons
from ...subject.detail.thunder_split import thunder_executors, thunder_segments
from ...torch.detail.subclasses import is_wrapper


def note_foreign_segments(compiled: Any, info: Any) -> None:
    segments = thunder_segments(info)
    total = sum(len(segment["nodes"]) for segment in segments)
    foreign: dict[str, list[dict[str, Any]]] = {}
    for segment in segments:
        if segment["name"].startswith("inductor"):
            # The splitter leaves a segment as it is if Inductor cannot take it.
            eager = isinstance(getattr(compiled, segment["name"]), torch.fx.GraphModule)
            foreign.setdefault("in eager mode" if eager else "under Inductor", []).append(segment)
    for how, group in foreign.items():
        count = sum(len(segment["nodes"]) for segment in group)
        share = "the whole graph" if count == total else f"{count} of {total} nodes"
        why = summarise_reasons([reason for segment in group for reason in segment["reasons"]])
        remarks.notes.append(f"{share} ran {how}, not under Thunder: {why}")


def note_missing_fusion(info: Any, executors: list[Any], on_gpu: bool) -> None:
    thunder = import_thunder()
    if not info.thunder_compiled_fns:
        return
    # torchcompile_cat and torchcompile_xentropy take only regions with those operators.
    general = [
        executor
        for executor in executors
        if isinstance(executor, thunder.extend.FusionExecutor)
        and not getattr(executor, "required_ops", None)
        and (on_gpu or executor.name != "nvfuser")
    ]
    if not general:
        remarks.notes.append(
            "Thunder had no general fusion executor, so it calls PyTorch's operators one by one; "
            "use nvFuser on a GPU, or thunder:executors=torchcompile"
        )


def thunder_transforms(paths: list[str], on_gpu: bool) -> list[Any]:
    made = []
    for path in paths:
        module, _, name = path.rpartition(".")
        if name == "CUDAGraphTransform":
            if not on_gpu:
                raise Skip("CUDA graphs need a graph whose inputs are on a GPU")
            remarks.private_memory = True
        made.append(getattr(importlib.import_module(module), name)())
    return made


def thunder_backend(executors: list[str], transforms: list[str]) -> Any:
    """The Dynamo backend that thunderfx uses."""
    made = thunder_transforms(transforms, torch.cuda.is_initialized())
    return import_thunder().dynamo.ThunderCompiler(
        executors=thunder_executors(executors), transforms=made
    )


def compile_with_thunder(
    graph_module: torch.fx.GraphModule,
    inputs: list[Any],
    executors: list[str],
    transforms: list[str],
) -> Any:
    """`transforms` are the dotted names of classes."""
    chosen = thunder_executors(executors)
    if any(is_wrapper(value) and type(value).__name__ != "DTensor" for value in inputs):
        raise Skip("Thunder takes no tensor subclass but DTensor")
    on_gpu = any(isinstance(value, torch.Tensor) and value.is_cuda for value in inputs)
    made = thunder_transforms(transforms, on_gpu)
    if not any(getattr(value, "dynamic", ()) for value in inputs):
        # thunderfx leaves the checks of static inputs to Dynamo's guards, which are not timed.
        prologue = importlib.import_module("thunder.transforms.extraction_only_prologue_transform")
        made.append(prologue.ExtractionOnlyPrologueTransform(skip_check_on_input_tensors=True))
    compiled, info = split_for_thunder(graph_module, inputs, executors=chosen, transforms=made)
    # Thunder specialises on the sizes that it is called with.
    remarks.dynamic = remarks.dynamic and not info.thunder_compiled_fns
    note_foreign_segments(compiled, info)
    note_missing_fusion(info, chosen, on_gpu)
    return compiled.forward


""")"""
