R"""(cuda_graph: captures a callable and its backward pass as CUDA graphs."""

from collections.abc import Callable
from typing import Any

import torch

from ...capture.detail.calls import compact, flat_outputs, is_differentiable
from ...capture.detail.private_memory import make_private
from ...python.detail.remarks import Skip, remarks
from ...subject.detail.harness import Harness
from ...torch.detail.subclasses import values_of


def require_fresh_replay(
    harness: Harness, eager: Callable[[], Any], replay: Callable[[], Any]
) -> None:
    """A replay must see changed inputs. It does not if a value was read on the host."""
    inputs = [compact(t.data) for t in harness.tensors if t.is_floating_point()]
    inputs = [t for t in inputs if t.element_size() > 1 and t.nbytes <= 1 << 24]
    for tensor in inputs:
        make_private(tensor)
    saved = [t.clone() for t in inputs]
    results = []
    for call in (eager, replay):
        harness.restore()
        for tensor, values in zip(inputs, saved, strict=True):
            tensor.copy_(values * 0.5)
        torch.manual_seed(0)
        outputs = map(values_of, flat_outputs(call()))
        results.append([t.detach().cpu().to(torch.complex128) for t in outputs])
    for tensor, values in zip(inputs, saved, strict=True):
        tensor.copy_(values)
    for pair in zip(*results, strict=True):
        expected, actual = (t.where(t.abs() < 1e30, 0) for t in pair)
        if (actual - expected).norm() > 0.05 * expected.norm():
            raise RuntimeError("the CUDA graph's replay does not follow changed inputs")


def capture_cuda_graph(function: Any, inputs: list[Any], device: torch.device) -> Any:
    if device.type != "cuda":
        raise Skip("CUDA graphs need a GPU, and this runs on the CPU")
    harness = Harness(inputs)
    cuda: Any = torch.cuda
    forward, backward, stream = cuda.CUDAGraph(), cuda.CUDAGraph(), cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for tensor in harness.tensors:
            if not tensor.is_leaf:  # Renews its autograd node, which remembers its stream.
                torch.autograd.graph.increment_version(tensor)
        for _ in range(3):
            harness.restore()
            outputs = flat_outputs(function(*inputs))
            differentiable = any(map(is_differentiable, outputs)) and not remarks.no_backward
            if differentiable:
                harness.backward(outputs)
        harness.restore()
    with torch.cuda.graph(forward, stream=stream):
        outputs = flat_outputs(function(*inputs))
    if differentiable:
        with torch.cuda.graph(backward, pool=forward.pool(), stream=stream):
            gradients = harness.backward(outputs)

    def replay(*_: Any) -> list[torch.Tensor]:
        forward.replay()
        return outputs

    def replay_backward(_: Any) -> Any:
        backward.replay()
        return gradients

    require_fresh_replay(harness, lambda: function(*inputs), replay)
    harness.restore()
    remarks.backward = replay_backward
    return replay


""")"""
