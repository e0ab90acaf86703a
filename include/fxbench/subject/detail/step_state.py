R"""(step_state: the state that a training step keeps, in tensors and in Python."""

import collections
import contextlib
import functools
import sys
import types
from collections.abc import Iterator
from typing import Any

import torch

from ...capture.detail.calls import is_plain
from ...capture.detail.reach import held_by, objects_in
from ...python.detail.places import is_library, nested_code

TABLES: Any = dict | list | collections.deque
LINKS: Any = tuple | types.FunctionType | types.MethodType | functools.partial
TRAINING: Any = (
    *(torch.nn.Module, torch.optim.Optimizer, torch.optim.lr_scheduler.LRScheduler),
    *(torch.amp.GradScaler, types.SimpleNamespace),
)


def is_programs_own(value: Any) -> bool:
    """Not so for a library's logger, loader or connection, whose state is that library's affair."""
    if isinstance(value, (TABLES, LINKS, TRAINING)):
        return True
    home = type(value).__module__ or ""
    file = getattr(sys.modules.get(home), "__file__", None) or ""
    return home.partition(".")[0] not in sys.stdlib_module_names and not is_library(file)


def own_objects(roots: dict[str, Any]) -> dict[str, Any]:
    return objects_in(roots, object, is_programs_own)


def is_dense(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and is_plain(value)


def optimizers_among(objects: dict[str, Any]) -> list[Any]:
    return [value for value in objects.values() if isinstance(value, torch.optim.Optimizer)]


def optimizer_state(optimizer: Any, names: dict[int, str]) -> dict[str, torch.Tensor]:
    """`names` has each weight's, by its `id`."""
    return {
        f"the optimizer's {key} of {names[id(weight)]}": value
        for weight, table in getattr(optimizer, "state", {}).items()
        if id(weight) in names and isinstance(table, dict)
        for key, value in table.items()
        if isinstance(value, torch.Tensor)
    }


def numbers_in(objects: dict[str, Any]) -> dict[str, float]:
    """Counters, rates and the like, by name."""
    owners = ((path, owner) for path, owner in objects.items() if is_programs_own(owner))
    held = (pair for path, owner in owners for pair in held_by(path, owner))
    return {name: value for name, value in held if type(value) in (int, float)}


def has_iterator(objects: dict[str, Any]) -> bool:
    """Nobody can tell where one stands, or put it back."""
    return any(isinstance(value, Iterator) for value in objects.values())


class Bookmark:
    """How the program's own objects are bound now. It holds no tensor's values."""

    def __init__(self, objects: dict[str, Any]) -> None:
        self.tables: list[tuple[Any, Any]] = []
        self.cells: list[tuple[Any, Any]] = []
        self.variables: list[tuple[dict[str, Any], dict[str, Any]]] = []
        found = objects.values()
        self.grads = [(t, t.grad) for t in found if isinstance(t, torch.Tensor) and t.is_leaf]
        self.generators = [(g, g.get_state()) for g in found if isinstance(g, torch.Generator)]
        for value in filter(is_programs_own, found):
            if isinstance(value, types.FunctionType):
                self.add_function(value)
            elif not isinstance(value, LINKS):
                self.add_tables(value, getattr(value, "__dict__", None))
            if isinstance(value, torch.optim.Optimizer):
                self.add_tables(value.state, *value.state.values())

    def add_tables(self, *tables: Any) -> None:
        for table in (table for table in tables if isinstance(table, TABLES)):
            self.tables.append((table, dict(table) if isinstance(table, dict) else list(table)))

    def add_function(self, function: types.FunctionType) -> None:
        if is_library(function.__code__.co_filename):
            return
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # The variable is not yet set.
                self.cells.append((cell, cell.cell_contents))
        scope = function.__globals__
        names = (name for part in nested_code(function.__code__) for name in part.co_names)
        self.variables.append((scope, {name: scope[name] for name in names if name in scope}))

    def go_back(self) -> None:
        for table, items in self.tables:
            # Some kinds of dictionary refuse any change.
            with contextlib.suppress(Exception):
                if isinstance(table, dict):
                    for key in table.keys() - items.keys():
                        del table[key]
                    for key, item in items.items():
                        if table.get(key, self) is not item:
                            table[key] = item
                elif list(map(id, table)) != list(map(id, items)):
                    table.clear()
                    table.extend(items)
        for cell, value in self.cells:
            cell.cell_contents = value
        for scope, values in self.variables:
            scope.update(values)
        for tensor, gradient in self.grads:
            tensor.grad = gradient
        for generator, state in self.generators:
            generator.set_state(state)


class Arrivals:
    """The gradients that backward brings to each weight, while the program itself runs it.

    Each is replaced by the one that is `given`, so that both sides update from the same.
    """

    def __init__(self, given: dict[str, list[torch.Tensor]]) -> None:
        self.given = given
        self.found: dict[str, list[torch.Tensor]] = {}

    def take(self, name: str, gradient: Any) -> Any:
        if gradient is None:
            return None
        own, given = self.found.setdefault(name, []), self.given.get(name, [])
        own.append(gradient.detach().clone())
        usual = is_plain(gradient) and not gradient.requires_grad
        if not (given and usual and given[0].shape == gradient.shape):
            return None
        if len(own) > len(given):  # The other side got their sum at once.
            return torch.zeros_like(gradient)
        return torch.empty_like(gradient).copy_(given[len(own) - 1])

    @contextlib.contextmanager
    def watching(self, weights: dict[str, Any]) -> Iterator[None]:
        take = torch.compiler.disable(self.take)
        with contextlib.ExitStack() as stack:
            for name, weight in weights.items():
                if weight.requires_grad and weight.is_leaf:
                    if weight._backward_hooks is None:  # Even an empty table costs time.
                        stack.callback(setattr, weight, "_backward_hooks", None)
                    stack.enter_context(weight.register_hook(functools.partial(take, name)))
            yield

    def sums(self) -> dict[str, Any]:
        return {name: sum(own[1:], own[0]) for name, own in self.found.items()}


""")"""
