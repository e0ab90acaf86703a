R"""(live_trim: cuts storages and source files down to the parts that a copy needs."""

import ast
import contextlib
import dataclasses
import linecache
from collections.abc import Iterator, Sequence
from typing import Any

from .live_load import bytes_in

KEPT_ALIGNMENT = 512  # In bytes: that of CUDA's allocator, and more than any kernel asks for.
BytePlace = tuple[int, tuple[int, ...], tuple[int, ...]]  # A start, sizes and strides, in bytes.


def end_of_place(place: BytePlace) -> int:
    start, sizes, strides = place
    return start + 1 + sum((n - 1) * stride for n, stride in zip(sizes, strides, strict=True))


@dataclasses.dataclass
class UsedMemory:
    """A storage, and the bytes of it that the copied tensors see."""

    number: int
    memory: Any
    is_whole: bool = False
    views: set[BytePlace] = dataclasses.field(default_factory=set)

    def add_view(self, first: int, sizes: Sequence[int], strides: Sequence[int], item: int) -> None:
        if 0 in sizes:
            return
        steps = [(1, item)]  # Dimensions that touch or overlap become one.
        for stride, size in sorted(zip((s * item for s in strides), sizes, strict=True)):
            inner, count = steps[-1]
            if stride % inner == 0 and stride <= inner * count:
                steps[-1] = inner, count + (size - 1) * stride // inner
            elif size > 1:
                steps.append((stride, size))
        apart, counts = zip(*reversed(steps), strict=True)
        self.views.add((first * item, counts, apart))

    def places(self) -> list[BytePlace] | None:
        """None for all of it."""
        runs: list[list[int]] = []
        for start, (size,), _ in sorted(view for view in self.views if len(view[1]) == 1):
            if runs and start <= runs[-1][1]:
                runs[-1][1] = max(runs[-1][1], start + size)
            else:
                runs.append([start, start + size])
        if self.is_whole or runs == [[0, self.memory.nbytes()]]:
            return None
        return [(start, (end - start,), (1,)) for start, end in runs] + [
            view
            for view in sorted(self.views)
            if len(view[1]) > 1
            if not any(start <= view[0] and end_of_place(view) <= end for start, end in runs)
        ]

    def saved(self) -> tuple[dict[str, Any], list[Any]]:
        """The arguments of `joined_memory`."""
        data, places = bytes_in(self.memory), self.places()
        if places is None:
            return {"start": 0, "places": None}, [data]
        start = min((place[0] for place in places), default=0) // KEPT_ALIGNMENT * KEPT_ALIGNMENT
        end = max(map(end_of_place, places), default=0)
        end += -end % 16  # It can then be viewed as any type.
        layout = {"start": start, "places": places, "size": end - start, "device": data.device}
        views = (data.as_strided(sizes, strides, first) for first, sizes, strides in places)
        return layout, [view.to("cpu", copy=True) for view in views]


def statements_in(node: ast.AST) -> Iterator[ast.stmt]:
    """Those of its blocks, one level down."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from statements_in(child)


def first_line_of(node: Any) -> int:
    return int([*getattr(node, "decorator_list", ()), node][0].lineno)


def source_excerpt(file: str, first_lines: set[int]) -> tuple[dict[int, str], dict[int, str]]:
    """The lines of the functions that start on these, and block headers with which they parse.

    A lambda brings its statement along.
    """
    lines = linecache.getlines(file)
    kept: dict[int, str] = {}
    headers: dict[int, str] = {}

    def wanted_in(node: ast.AST) -> int:
        kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
        return sum(isinstance(n, kinds) and first_line_of(n) in first_lines for n in ast.walk(node))

    def keep(node: Any) -> None:
        inner = [child for child in statements_in(node) if wanted_in(child)]
        on_its_line = any(child.lineno == node.lineno for child in inner)
        if on_its_line or wanted_in(node) > sum(map(wanted_in, inner)):
            kept.update((n, lines[n - 1]) for n in range(first_line_of(node), node.end_lineno + 1))
            return
        if any(child.col_offset > node.col_offset for child in inner):  # An `elif` is not.
            headers[node.lineno] = lines[node.lineno - 1][: node.col_offset] + "if True:\n"
        for child in inner:
            keep(child)

    with contextlib.suppress(SyntaxError):  # The file has been edited since.
        for statement in filter(wanted_in, ast.parse("".join(lines)).body):
            keep(statement)
    return kept, headers


""")"""
