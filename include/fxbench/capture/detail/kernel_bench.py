R"""(kernel_bench: builds the model, the inputs and the rival of a file in KernelBench's form."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch

from .instance import on_device
from .live_tensors import random_state, set_random_state
from .reach import tensors_in


def moves_whole(model: Any) -> bool:
    """Whether `to` moves all of its tensors. It leaves those that are not registered."""
    if not isinstance(model, torch.nn.Module):
        return False
    moved = set(map(id, [*model.parameters(), *model.buffers()]))
    return moved.issuperset(map(id, tensors_in({"": model}).values()))


class KernelBenchForm:
    """`seeded` is the state of the random numbers from which each model is drawn."""

    def __init__(self, device: str, seeded: tuple[Any, ...]) -> None:
        self.device, self.seeded = device, seeded
        self.drawn_on_device: dict[str, bool] = {}

    def draw(self, what: str, make: Callable[[], Any], suits: Callable[[Any], bool]) -> Any:
        """On the device if that works, since the host takes a second for each gigabyte.

        The first build decides for all, because the two draw other numbers.
        """
        state = random_state()
        if what not in self.drawn_on_device:
            self.drawn_on_device[what] = False
            # It may use what only the host has, such as NumPy.
            with contextlib.suppress(RuntimeError, TypeError), torch.device(self.device):
                if suits(made := make()):
                    self.drawn_on_device[what] = True
                    return made
            made = None
            set_random_state(state)
        with torch.device(self.device) if self.drawn_on_device[what] else contextlib.nullcontext():
            return make()

    def build_model(self, module: Any, kind: Any) -> Any:
        def make() -> Any:
            return kind(*module.get_init_inputs())

        set_random_state(self.seeded)
        # A rival counts on drawing the very same numbers.
        on_host = self.device == "cpu" or hasattr(module, "ModelNew")
        return on_device(make() if on_host else self.draw("model", make, moves_whole), self.device)

    def build(self, module: Any) -> tuple[Any, Any]:
        model = self.build_model(module, module.Model)
        return model, self.draw("inputs", module.get_inputs, lambda _: True)


""")"""
