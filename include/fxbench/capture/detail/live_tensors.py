R"""(live_tensors: puts live tensors and random number generators back as they were."""

import contextlib
import random
import sys
from collections.abc import Callable
from typing import Any

import torch

from .calls import compact, is_plain
from .private_memory import is_borrowed, make_private

RESET_BYTES = 1 << 28  # Positions and counters are small, and the model may fill the GPU.


def write_values(tensor: torch.Tensor, values: torch.Tensor) -> None:
    """For a tensor that is known to be private."""
    if tensor.shape == values.shape:
        with torch.inference_mode(tensor.is_inference()):
            compact(tensor.data).copy_(compact(values) if 0 in tensor.stride() else values)


def overwrite(tensor: torch.Tensor, values: torch.Tensor) -> None:
    """No file or other process sees it."""
    if is_borrowed(tensor):
        with contextlib.suppress(RuntimeError):  # Not every pair of types can be compared.
            if torch.equal(tensor, values):
                return
        make_private(tensor)
    write_values(tensor, values)


def seed_everything(seed: int) -> None:
    torch.manual_seed(seed)
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)


def make_reset(tensors: list[torch.Tensor]) -> Callable[[], None]:
    """What puts the smaller tensors back as they are now, so that calls can be repeated."""
    saved, room = [], RESET_BYTES
    for tensor in sorted(filter(is_plain, tensors), key=lambda tensor: tensor.nbytes):
        if (room := room - tensor.nbytes) >= 0:
            saved.append((tensor, tensor.detach().clone()))

    def reset() -> None:
        seed_everything(0)
        for tensor, values in saved:
            overwrite(tensor, values)

    return reset


def random_state() -> tuple[Any, ...]:
    numpy = sys.modules.get("numpy")
    gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else None
    return torch.get_rng_state(), gpus, random.getstate(), numpy and numpy.random.get_state()


def set_random_state(state: tuple[Any, ...]) -> None:
    torch.set_rng_state(state[0])
    if state[1] is None:
        torch.cuda.manual_seed_all(torch.initial_seed())
    else:
        torch.cuda.set_rng_state_all(state[1])
    random.setstate(state[2])
    if state[3]:
        sys.modules["numpy"].random.set_state(state[3])


""")"""
