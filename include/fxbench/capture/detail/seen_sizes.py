R"""(seen_sizes: notes the sizes of every call of a graph."""

import bisect
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .describe_basics import Unsupported, identifier
from .describe_graph import example_of
from .describe_inputs import InputList
from .describe_tensors import Tensors
from .names import Names

DESCRIBED_SIZES = 24  # Each may hold as many token ids as the graph itself.
NEAR = 0.04  # A size within this share of a described one needs no description of its own.


def size_distance(one: dict[str, Any], other: dict[str, Any]) -> float:
    """The largest share by which an axis differs."""
    axes = zip(one["extents"], other["extents"], strict=True)
    return max(abs(math.asinh(a) - math.asinh(b)) for a, b in axes)


def is_only_element(number: torch.fx.Node) -> bool:
    """Whether it goes nowhere but into a new tensor or a list of indices: it is then no size."""

    def takes_element(user: torch.fx.Node) -> bool:
        name = getattr(user.target, "__name__", user.target)
        if name in ("getitem", "setitem"):
            index = user.args[1] if isinstance(user.args[1], tuple) else user.args[1:2]
            return any(isinstance(part, list) and number in part for part in index)
        return name in ("tensor", "as_tensor", "asarray", "new_tensor", "scalar_tensor")

    return all(map(takes_element, number.users))


class SizeNotes:
    """Fills the keys `sizes` and `other_sizes` of a graph, once it has seen two sizes."""

    def __init__(self, graph: dict[str, Any], module: Any, first: InputList) -> None:
        self.graph, self.first = graph, first
        self.seen: dict[tuple[int, ...], dict[str, Any]] = {}
        self.described: list[dict[str, Any]] = []
        self.varying: set[str] = set()
        self.axes: dict[str, tuple[str, int | None]] = {}  # An input, and its dimension if any.
        placeholders = [] if graph["unsupported"] else module.graph.find_nodes(op="placeholder")
        nodes = {identifier(node.name): node for node in placeholders}
        self.examples = {name: example_of(node) for name, node in nodes.items()}
        self.inputs = inputs = {each["name"]: each for each in graph["inputs"]}
        for name, each in inputs.items():
            is_argument = first.paths[name][0] in nodes
            for dim in each["tensor"]["dynamic"] if is_argument and each["tensor"] else ():
                self.varying.add(name)
                self.axes.setdefault(str(first.live(name, self.examples).shape[dim]), (name, dim))
        for name, node in nodes.items():
            # A length or a position may be passed as an integer. Strides are, too, but go unread.
            symbol = example_of(node)
            is_read = isinstance(symbol, torch.SymInt) and not is_only_element(node)
            if is_read and type(inputs[name]["value"]) is int and str(symbol) not in self.axes:
                self.varying.add(name)
                self.axes[str(symbol)] = name, None
        if self.axes:
            self.count(lambda n: (inputs[n]["tensor"] or {}).get("size", [inputs[n]["value"]]))
            self.described += self.seen.values()

    def describe_arguments(self, given: dict[str, Any]) -> dict[str, Any]:
        """Those of a later call, without its weights."""
        later = InputList(Tensors(keep_values=False), Names())
        for name, value in given.items():
            own = [self.inputs[n] for n, path in self.first.paths.items() if path[0] == name]
            tensors = [each["tensor"] for each in own if each["tensor"]]
            varies = any(tensor["role"] == "argument" or tensor["dynamic"] for tensor in tensors)
            # A float has become a constant, and a jagged size is read from its tensor.
            if varies or not isinstance(value, torch.Tensor | torch.SymInt):
                later.add(name, value, self.examples[name])
        known = {each["module"] for each in self.graph["imports"]} | set(self.inputs)
        if not known >= {*later.names.imports, *later.paths}:
            raise Unsupported("a tensor subclass of another form")
        for each in later.inputs:
            if first := self.inputs[each["name"]]["tensor"]:
                each["tensor"] |= {key: first[key] for key in ("mutated", "role")}
        return {"storages": later.tensors.storages, "inputs": later.inputs}

    def count(self, size_of: Callable[[str], Sequence[int]]) -> dict[str, Any]:
        """`size_of` gives an input's sizes, or an integer as its only one."""
        extents = tuple(size_of(name)[dim or 0] for name, dim in self.axes.values())
        if extents not in self.seen:
            elements = min(sum(abs(math.prod(size_of(name))) for name in self.varying), 2**62)
            self.seen[extents] = {"extents": extents, "elements": elements, "calls": 0}
        self.seen[extents]["calls"] += 1
        return self.seen[extents]

    def note(self, args: Sequence[Any]) -> None:
        """Of a later call, before it runs."""
        known = len(self.seen)
        if not known:
            return
        given = dict(zip(self.examples, args, strict=True))
        size = self.count(lambda n: getattr(live := self.first.live(n, given), "shape", [live]))
        if len(self.seen) > known:
            axes = [name + ("" if dim is None else f"[{dim}]") for name, dim in self.axes.values()]
            self.graph.setdefault("sizes", {"axes": axes, "seen": [self.described[0]]})
            self.graph["sizes"]["seen"].append(size)
        elif size["calls"].bit_count() > 1 or any(size is each for each in self.described):
            return  # One that has lost its description is weighed again as its calls double.
        if known > 1 and self.gap(size) < NEAR:
            return
        try:
            with torch.no_grad():
                size["arguments"] = self.describe_arguments(given)
        except Unsupported:
            return
        self.graph.setdefault("other_sizes", size["arguments"])
        self.described.append(size)
        if len(self.described) > DESCRIBED_SIZES:
            crowded = self.least_needed()
            self.described.remove(crowded)
            del crowded["arguments"]

    def least_needed(self) -> dict[str, Any]:
        """The one whose neighbours are closest together, with the fewest calls between them."""
        ordered = sorted(self.described[1:], key=lambda each: each["elements"])
        bounds = [each["elements"] for each in ordered]
        up_to = [0] * (len(bounds) + 1)
        for size in self.seen.values():
            up_to[bisect.bisect_left(bounds, size["elements"])] += size["calls"]

        def cost(i: int) -> float:
            calls: int = up_to[i] + up_to[i + 1]
            return calls * size_distance(ordered[i - 1], ordered[i + 1])

        return ordered[min(range(1, len(ordered) - 1), key=cost)]

    def gap(self, size: dict[str, Any]) -> float:
        """The distance to the nearest described size."""
        return min(size_distance(size, other) for other in self.described if other is not size)


""")"""
