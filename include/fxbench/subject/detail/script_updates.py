R"""(script_updates: stands between a script's backward pass and its optimizers."""

import weakref
from collections.abc import Callable
from typing import Any

import torch

from ...torch.detail.internals import Private
from ...torch.detail.script_watch import hook_optimizers, unseen_by_dynamo
from .script_state import ScriptState, weights_of
from .step_state import is_dense


class Updates:
    """Keeps the gradients that each optimizer gets, and puts those that are `given` in their place.

    It calls `ready` before an update, and `ended` once each optimizer has made one.
    """

    def __init__(self, ready: Callable[[], None], ended: Callable[[], None] | None) -> None:
        self.ready, self.ended, self.keeps = ready, ended, True
        self.takes = True  # Otherwise it only tells when a step has ended.
        self.state = ScriptState()
        self.expected: weakref.WeakSet[Any] = weakref.WeakSet()  # To take part in each step.
        self.gradients: dict[str, torch.Tensor] = {}
        self.lent: set[str] = set()  # Those of them that are the program's own tensors.
        self.depth = 0
        self.begin()
        hook_optimizers(self.before_step, self.after_step)

    def begin(self) -> None:
        # The copies serve again, so that they add nothing to a step's peak.
        self.spare = {name: own for name, own in self.gradients.items() if name not in self.lent}
        self.gradients, self.lent = {}, set()
        self.given: dict[str, torch.Tensor] = {}
        self.swapped: list[tuple[Any, Any]] = []
        self.done: list[Any] = []

    def before_step(self, optimizer: Any, args: Any, kwargs: Any) -> Any:
        self.depth += 1
        if self.depth > 1 or not self.takes:
            return None
        closure = args[1] if len(args) > 1 else kwargs.get("closure")
        take = torch.compiler.disable(self.take_gradients)
        if not callable(closure):
            take(optimizer)
            return None

        def then_take() -> Any:
            self.swap_back()  # It may be called again, with other weights.
            loss = closure()
            take(optimizer)
            return loss

        return args[:1], kwargs | {"closure": unseen_by_dynamo(then_take)}

    def take_gradients(self, optimizer: Any) -> None:
        self.state.add(optimizer)
        self.ready()
        if not self.keeps:
            return
        copies, owns = [], []
        for weight in weights_of(optimizer):
            if not is_dense(own := weight.grad):
                continue
            name = f"gradient of {self.state.names[id(weight)]}"
            while name in self.gradients:
                name += "'"
            given = self.given.get(name)
            copy: Any = self.spare.pop(name, None)
            if given is not None and (given.shape, given.dtype) == (own.shape, own.dtype):
                self.swapped.append((weight, own))
                weight.grad, self.gradients[name] = given.to(own.device), own
                self.lent.add(name)
                continue
            # The optimizer may write to it.
            fits = copy is not None and copy.shape == own.shape
            self.gradients[name] = copy if fits else torch.empty_like(own)
            copies.append(self.gradients[name])
            owns.append(own.detach())
        if copies:
            Private.copy_each(copies, owns)

    def swap_back(self) -> None:
        while self.swapped:
            weight, own = self.swapped.pop()
            weight.grad = own

    def after_step(self, optimizer: Any, *_: Any) -> None:
        self.depth -= 1
        if self.depth > 0:
            return
        self.swap_back()
        again = any(optimizer is one for one in self.done)
        self.done.append(optimizer)
        if self.ended and (again or set(self.expected) <= set(self.done)):
            self.expected = weakref.WeakSet(self.done)
            self.ended()
            return
        for name in self.lent:  # The program may zero them before the step ends.
            self.gradients[name] = self.gradients[name].clone()
        self.lent = set()


""")"""
