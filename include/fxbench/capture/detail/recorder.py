R"""(recorder: the Dynamo backend that records graphs."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ...torch.detail.configs import changed_configs
from ...torch.detail.events import Events
from ...torch.detail.internals import Private
from .account import GraphClock
from .describe_settings import describe_settings
from .record import Recording
from .replayable import mark_float_arguments
from .seen_sizes import SizeNotes


class Recorder:
    """A Dynamo backend that runs each graph as it is, and describes it at its first call."""

    def __init__(self, values: str) -> None:
        self.values = values
        self.graphs: list[dict[str, Any]] = []
        self.events = Events()
        self.clock = GraphClock()
        self.recording = True

    def values_folder(self) -> str:
        return self.values

    def publish(self) -> None:
        """Called whenever a graph is added or counted."""

    def in_place_of(self, **arguments: Any) -> dict[str, Any]:
        """Arguments for torch.compile that record, and keep the program's own with each graph.

        Dynamo compares them, so it compiles again just where it would have.
        """
        own = {k: arguments.pop(k) for k in ("backend", "mode", "options") if k in arguments}
        options = {"own": own | {"dynamic": arguments.get("dynamic")}}
        return arguments | {"backend": self.backend, "options": options}

    def backend(
        self, module: torch.fx.GraphModule, _inputs: Any, options: Any = None
    ) -> Callable[..., Any]:
        mark_float_arguments(module)
        return self.recorded(module, options["own"] if options else {}, module.forward)

    def recorded(
        self, module: torch.fx.GraphModule, own: dict[str, Any], forward: Any
    ) -> Callable[..., Any]:
        """`forward` runs the graph, and `own` has the program's arguments of torch.compile."""
        graph: dict[str, Any] = {}
        sizes: list[SizeNotes] = []
        configs = changed_configs()
        breaks = self.events.take_breaks()
        code = self.events.compiling[-1] if self.events.compiling else None

        def run(*args: Any) -> Any:
            if not self.recording:
                return self.clock.call(forward, *args)
            if code:
                self.events.compiled_calls[code] += 1
            if graph:
                graph["calls"] += 1
                sizes[0].note(args)
                self.publish()
                return forward(*args)
            recording = Recording(module, args, self.values_folder())
            recording.graph["ambient"] |= describe_settings(changed_configs() | configs, **own)
            outputs = forward(*args)
            graph.update(recording.finish(), breaks=breaks, function=self.events.name_of(code))
            sizes.append(SizeNotes(graph, module, recording.inputs))
            self.graphs.append(graph)
            self.publish()
            return outputs

        return run

    def calls(self) -> list[int]:
        return [graph["calls"] for graph in self.graphs]

    def settle(self, calls: Callable[[], None]) -> list[int]:
        """Repeats the first calls until Dynamo stops compiling. Gives the graphs that they outgrow.

        Of the graphs that appear on the way, only those that the last round runs are kept.
        """
        first, recompiled = self.calls(), False
        for _ in range(32):
            before, compilations = self.calls(), self.events.compilations.total()
            try:
                calls()
            except Exception:  # A callable need not take its calls twice.
                last = first
                break
            last = [n - old for n, old in itertools.zip_longest(self.calls(), before, fillvalue=0)]
            if self.events.compilations.total() == compilations:
                break
            recompiled = True
        kept = []
        counts = itertools.zip_longest(first, last, [0] * len(self.graphs), fillvalue=0)
        for graph, (early, late, _) in zip(self.graphs, counts, strict=True):
            graph["calls"] = (late or early) if recompiled else early
            if early or late:
                kept.append((graph, late))
            elif graph["values_file"]:
                os.remove(graph["values_file"])
        self.graphs = [graph for graph, _ in kept]
        return [i for i, (_, late) in enumerate(kept) if recompiled and not late]

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        Private.reset_dynamo()
        try:
            with self.events.watching():
                yield
        finally:
            Private.reset_dynamo()
            if self.graphs:
                last = self.graphs[-1]["breaks"]
                last.extend(found for found in self.events.take_breaks() if found not in last)


""")"""
