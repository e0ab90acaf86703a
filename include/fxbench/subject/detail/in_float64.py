R"""(in_float64: runs a real callable in float64."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from ...torch.detail.internals import Private
from .narrow_draws import NarrowDraws, NotedDraws

# Rounding to fp8 is meant, so that stays.
WIDER = dict.fromkeys((torch.float16, torch.bfloat16, torch.float32), torch.float64)
WIDER[torch.complex64] = torch.complex128


def widened(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(WIDER.get(tensor.dtype, tensor.dtype))


class Widening(Private.TorchDispatchMode):  # type: ignore[misc, valid-type]
    """Undoes the program's own casts, and widens the tensors that were not found beforehand."""

    def __init__(self) -> None:
        super().__init__()
        self.usual_dtype, self.widens = torch.get_default_dtype(), True

    def switch(self, widens: bool) -> None:
        self.widens = widens
        torch.set_default_dtype(torch.float64 if widens else self.usual_dtype)

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        self.switch(widens=False)
        try:
            yield
        finally:
            self.switch(widens=True)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        def widen(value: Any) -> Any:
            if isinstance(value, torch.dtype):
                return WIDER.get(value, value)
            narrow = isinstance(value, torch.Tensor) and value.dtype in WIDER
            return value.to(WIDER[value.dtype]) if narrow and not keeps_memory else value

        if not self.widens:
            return func(*args, **(kwargs or {}))
        keeps_memory = func.is_view or func._schema.is_mutable
        args, kwargs = Private.pytree.tree_map(widen, (args, kwargs or {}))
        return func(*args, **kwargs)


@contextlib.contextmanager
def in_float64(
    tensors: list[torch.Tensor], jitter: float, draws: NotedDraws | None, steady: Any = ()
) -> Iterator[None]:
    """Each value is off by a random share of up to `jitter`, but whole numbers may be indices.

    The `draws` are made in their own types. The `steady` tensors are only widened.
    """
    unmoved = set(map(id, steady))
    tensors = list({id(tensor): tensor for tensor in (*tensors, *steady)}.values())
    narrow = [(t, t.data) for t in tensors if t.dtype in WIDER]
    memories: dict[Any, torch.Tensor] = {}
    widening = Widening()
    try:
        for tensor, data in narrow:
            key = data.untyped_storage().data_ptr(), data.dtype
            if key not in memories:
                memory = data.new_empty(0).set_(data.untyped_storage()).to(WIDER[data.dtype])
                if jitter and not memory.is_complex() and id(tensor) not in unmoved:
                    generator = torch.Generator(data.device).manual_seed(len(memories))
                    for piece in memory.split(1 << 22):
                        factor = torch.empty_like(piece).uniform_(-1, 1, generator=generator)
                        piece.mul_(factor.mul_(jitter).masked_fill_(piece == piece.round(), 0) + 1)
                memories[key] = memory
            tensor.data = memories[key].as_strided(data.shape, data.stride(), data.storage_offset())
        widening.switch(widens=True)
        drawing: Any = draws and NarrowDraws(draws, widening.paused, widened)
        with widening, drawing or contextlib.nullcontext():
            yield
    finally:
        widening.switch(widens=False)
        for tensor, data in narrow:
            tensor.data = data


""")"""
