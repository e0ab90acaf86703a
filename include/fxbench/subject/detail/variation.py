R"""(variation: gives a side other values, and then other tensors, for the check after timing."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from ...capture.detail.calls import AutocastCall, is_plain
from ...capture.detail.live_tensors import overwrite
from ...capture.detail.reach import tensors_in
from .checksum import checksum_of
from .observer import Observer
from .other_values import write_other_values


def memory_of(tensor: torch.Tensor) -> int:
    return tensor.untyped_storage().data_ptr()


def set_aside(tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Copies, which wait on the host if they would crowd the GPU."""
    size = sum(tensor.nbytes for tensor in tensors.values() if tensor.is_cuda)
    crowds = size > 1 << 28 and size > torch.cuda.mem_get_info()[0] / 4
    return {n: t.detach().to("cpu" if crowds else t.device, copy=True) for n, t in tensors.items()}


class KeptOutputs:
    """Those of one more last call, and its gradients, to see whether later calls change them."""

    def __init__(self, observer: Observer, backward: bool) -> None:
        side, last = observer.side, len(observer.side.calls) - 1
        self.kept: list[tuple[tuple[str, int], torch.Tensor, str]] = []
        if side.remarks.private_memory:
            return
        side.restore()
        observer.skip_over(0, last, backward=False)
        observer.forward(last)
        if backward and observer.roots() and not side.whole.crowded:
            observer.backward(as_users=False)  # That may copy them.
        inputs = {memory_of(tensor) for tensor in side.inputs_of(last).values()}
        for group, tensors in (("output", observer.outputs), ("gradient", observer.gradients)):
            for k, y in enumerate(tensors):
                if y is not None and is_plain(y) and memory_of(y) not in inputs:
                    self.kept.append(((group, k), y.detach(), checksum_of(y)))
        observer.outputs, observer.gradients = [], []

    def overwritten(self) -> list[tuple[str, int]]:
        found = []
        for k, output, before in self.kept:
            with contextlib.suppress(RuntimeError):  # As an output of CUDA graphs then raises.
                if checksum_of(output) == before:
                    continue
            found.append(k)
        self.kept = []
        return found


class Variation:
    """It lasts until `end`. `weights` says whether those that are trained get other values too."""

    def __init__(self, observer: Observer, weights: bool) -> None:
        self.observer, self.side = observer, observer.side
        self.last = len(self.side.calls) - 1
        self.first: dict[str, torch.Tensor] = {}
        self.moved = contextlib.ExitStack()
        passed = {name for names in self.side.passed for name in names}
        with self.side.whole.file.grad_mode():
            trained = self.side.trained if weights and torch.is_grad_enabled() else set()
        plain = (name for name, tensor in self.side.tensors.items() if is_plain(tensor))
        free = (name for name in plain if name in passed or name in trained)
        self.free = {name: "argument" if name in passed else "weight" for name in free}
        self.side.whole.redraw_output_gradients()
        self.side.restore()

    def write(self, rotates: bool) -> None:
        tensors = {name: self.side.tensors[name] for name in self.free}
        self.first = set_aside(tensors)
        write_other_values(list(tensors.values()), list(self.free.values()), rotates)
        self.side.back_up()
        self.observer.opposite = True

    def movable(self) -> dict[int, str]:
        """The last call's own arguments that nothing else knows, by their `id`."""
        side = self.side
        args, kwargs = side.calls[self.last]
        given = [*args, *kwargs.values()]
        others = [value for value in given if not isinstance(value, torch.Tensor)]
        known = set(map(id, tensors_in({"": others}).values()))
        inputs = side.inputs_of(self.last)
        memories = list(map(memory_of, inputs.values()))
        return {
            id(tensor): name
            for name, tensor in inputs.items()
            if any(tensor is value for value in given) and id(tensor) not in known
            if type(tensor) is torch.Tensor and tensor.is_leaf and 0 not in tensor.stride()
            if name not in side.held and name not in side.whole.written
            if memories.count(memory_of(tensor)) == 1
            if not any(name in names for names in side.passed[: self.last])
        }

    @contextlib.contextmanager
    def in_other_tensors(self) -> Iterator[None]:
        """For the last call. Meanwhile, the tensors that they replace hold their first values."""
        side, names = self.side, self.movable()
        old = {name: side.tensors[name] for name in names.values()}
        new = {}
        for name, tensor in old.items():
            with torch.inference_mode(tensor.is_inference()):
                like = tensor.new_empty_strided(tensor.shape, tensor.stride())
                new[name] = like.copy_(tensor.detach()).requires_grad_(tensor.requires_grad)
            overwrite(tensor, self.first[name])

        def moved(value: Any) -> Any:
            return new[names[id(value)]] if id(value) in names else value

        call = side.calls[self.last]
        other: Any = tuple(map(moved, call[0])), {key: moved(v) for key, v in call[1].items()}
        if isinstance(call, AutocastCall):
            other = AutocastCall(other)
            other.dtypes = call.dtypes
        self.use(other, new)
        try:
            yield
        finally:
            self.use(call, old)
            for name, tensor in old.items():
                overwrite(tensor, new[name].detach())

    def use(self, call: Any, tensors: dict[str, torch.Tensor]) -> None:
        side = self.side
        side.calls[self.last] = call
        side.tensors |= tensors
        side.given_ids.update(map(id, tensors.values()))
        side.backwards.pop(self.last, None)

    def move(self) -> None:
        self.moved.enter_context(self.in_other_tensors())

    def end(self) -> None:
        self.moved.close()
        self.side.restore()
        for name, values in self.first.items():
            overwrite(self.side.tensors[name], values)
        self.side.back_up()
        self.first, self.observer.opposite, self.observer.one_root = {}, False, False


""")"""
