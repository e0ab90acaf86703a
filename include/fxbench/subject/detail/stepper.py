R"""(stepper: has eager make a training step from the very state in which a side began it."""

import contextlib
import dataclasses
import json
import math
from collections.abc import Iterator
from typing import Any

import torch

from ...capture.detail.live_tensors import overwrite, seed_everything
from .in_float64 import in_float64
from .observer import Observer
from .step_state import Arrivals, Bookmark, has_iterator, is_dense, numbers_in
from .step_state import optimizer_state, optimizers_among, own_objects


@dataclasses.dataclass
class Start:
    """How a side began a step, and the gradients that it got on the way."""

    history: list[int]  # Its calls so far.
    numbers: dict[str, tuple[float, float]]  # As they were at first, and as they are.
    values: dict[str, torch.Tensor]
    gradients: dict[str, list[torch.Tensor]] = dataclasses.field(default_factory=dict)

    def outline(self) -> str:
        counts = {name: len(own) for name, own in self.gradients.items()}
        return json.dumps([self.history, self.numbers, list(self.values), counts])

    def tensors(self) -> list[torch.Tensor]:
        return [*self.values.values(), *(one for own in self.gradients.values() for one in own)]


def start_from(outline: str, tensors: list[torch.Tensor]) -> Start:
    history, numbers, names, counts = json.loads(outline)
    coming = iter(tensors)
    values = {name: next(coming) for name in names}
    gradients = {name: [next(coming) for _ in range(count)] for name, count in counts.items()}
    return Start(history, numbers, values, gradients)


class Stepper:
    """A side `lead`s, and an instance of eager's `follow`s. Then both `add_state`."""

    def __init__(self, observer: Observer) -> None:
        self.observer, self.side = observer, observer.side
        self.first_numbers = numbers_in(self.objects()) if self.side.whole.steps else {}
        self.forget()

    def forget(self) -> None:
        self.start, self.arrivals = Start([], {}, {}), Arrivals({})
        self.leads = False
        self.mark: tuple[Bookmark, int] | None = None
        self.began_alike = True  # As far as eager can tell, it has all of the side's state.

    def objects(self) -> dict[str, Any]:
        return own_objects(self.side.instance.roots())

    def paired(self) -> dict[str, torch.Tensor]:
        unpaired = set(self.side.unpaired)
        return {name: t for name, t in self.side.tensors.items() if name not in unpaired}

    def late_state(self, objects: dict[str, Any]) -> dict[str, torch.Tensor]:
        """What the calls have made: the optimizers' state, each `grad`, and any other tensor."""
        side, paired = self.side, self.paired()
        names = {id(tensor): name for name, tensor in paired.items()}
        state: dict[str, Any] = {}
        for optimizer in optimizers_among(objects):
            state = optimizer_state(optimizer, names) | state
        state |= {f"{name}.grad": t.grad for name, t in paired.items() if t.is_leaf}
        given = {t.untyped_storage().data_ptr() for t in side.given.values() if is_dense(t)}
        for name, tensor in objects.items():
            is_new = is_dense(tensor) and tensor.untyped_storage().data_ptr() not in given
            if is_new and name not in side.buffers and id(tensor) not in side.given_ids:
                state[name] = tensor
        return {name: tensor for name, tensor in state.items() if is_dense(tensor)}

    def state(self, objects: dict[str, Any]) -> dict[str, torch.Tensor]:
        names = self.side.whole.written & self.paired().keys()
        return {name: self.side.as_bound_now(name) for name in names} | self.late_state(objects)

    @contextlib.contextmanager
    def in_float64(self, i: int, jitter: float, draws: Any) -> Iterator[None]:
        """What the step makes meanwhile has the wrong type to be kept."""
        inputs = self.side.without_arrays(self.side.inputs_of(i).values())
        state = self.late_state(self.objects()).values()
        try:
            with in_float64(inputs, jitter, draws, state):
                yield
        finally:
            self.go_back()

    def lead(self) -> None:
        objects = self.objects()
        now, first = numbers_in(objects), self.first_numbers
        numbers = {name: (first[name], now[name]) for name in first.keys() & now.keys()}
        values = {name: t.detach().clone() for name, t in self.state(objects).items()}
        self.start, self.leads = Start(list(self.side.history), numbers, values), True

    def repeat(self) -> None:
        """For a side, which then makes its last step again."""
        for name, tensor in self.state(self.objects()).items():
            if name in self.start.values:
                overwrite(tensor, self.start.values[name])

    def catch_up(self, start: Start) -> None:
        """Makes the calls that the side has made, for the sake of Python's state."""
        side = self.side
        with side.ambient():
            for i in start.history[side.made :]:
                if side.made < len(side.calls):
                    seed_everything(1000 * i)
                if i == 0:
                    side.restore()
                with contextlib.suppress(Exception):  # That has been judged already.
                    side.call(i)

    def follow(self, start: Start) -> None:
        """Where the side has no such tensor, `start` gets this one's, for those who follow next."""
        objects = self.objects()
        self.start, self.leads, self.began_alike = start, False, not has_iterator(objects)
        for name, tensor in self.state(objects).items():
            if name in start.values and start.values[name].shape == tensor.shape:
                overwrite(tensor, start.values[name])
            else:
                start.values[name], self.began_alike = tensor.detach().clone(), False
        now = numbers_in(objects)
        for name, (first, theirs) in start.numbers.items():
            if self.first_numbers.get(name) == first and now.get(name) != theirs:
                self.began_alike &= math.isclose(now.get(name, math.nan), theirs, rel_tol=1e-6)

    def has_moving_numbers(self) -> bool:
        now = numbers_in(self.objects())
        return any(now.get(name) != first for name, first in self.first_numbers.items())

    def set_mark(self) -> None:
        self.mark = Bookmark(self.objects()), self.side.made

    def go_back(self) -> bool:
        """To the mark. Says whether that can be all the way."""
        if self.mark:
            self.mark[0].go_back()
            del self.side.history[self.mark[1] :]
        return not has_iterator(self.objects())

    def forward(self, i: int, seed: int = 0) -> None:
        self.arrivals = Arrivals({} if self.leads else self.start.gradients)
        with self.arrivals.watching(self.paired()):
            self.observer.forward(i, seed)
        if self.leads:
            # A rival may split its batch in its own way.
            found, rival = self.arrivals.found.items(), self.side.rival
            self.start.gradients = {n: own for n, own in found if len(own) == 1 or not rival}

    def add_state(self, eagers: str = "") -> str:
        """To the call's outputs. A side passes in what this gave for eager, and adds the same."""
        objects, gradients = self.objects(), self.arrivals.sums()
        state = self.late_state(objects)
        own = [[name for name in self.side.tensors if name in gradients], list(state)]
        weights, names = json.loads(eagers) if eagers else own
        state = {name: one for name, one in objects.items() if is_dense(one)} | state
        observer, paired = self.observer, self.paired()
        for name in weights:  # None stands for zeros, if it has run backward at all.
            comparable = bool(gradients) and name in paired
            observer.add_state(f"gradient of {name}", gradients.get(name), comparable)
        observer.inner_gradients = len(weights)
        optimizers = optimizers_among(objects)
        usual = optimizers and all(type(o).__module__.startswith("torch.") for o in optimizers)
        for name in names:
            # PyTorch's own optimizers agree on what their state is called.
            due = usual and name.partition(" of ")[2] in paired
            if name in state or not due:
                observer.add_state(name, state.get(name), comparable=name in state)
        self.arrivals = Arrivals({})
        return json.dumps(own)


""")"""
