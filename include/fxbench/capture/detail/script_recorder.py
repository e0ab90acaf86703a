R"""(script_recorder: records one process of a script, and sends its graphs as they appear."""

import collections
import contextlib
import functools
import multiprocessing
import multiprocessing.util
import os
import sys
import time
import uuid
from collections.abc import Callable
from typing import Any

import torch

from ...torch.detail.dynamo import entering_first
from .record import TALLIED
from .recorder import Recorder
from .script_hook import Hook

SEND_SECONDS = 1.0  # Counts may be this much out of date when a process is killed.


def rank_folder() -> str:
    """Empty for a script's only process."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        if torch.distributed.get_world_size() > 1:
            return f"rank{torch.distributed.get_rank()}"
    elif os.environ.get("RANK", "").isdigit() and os.environ.get("WORLD_SIZE", "1") != "1":
        return f"rank{int(os.environ['RANK'])}"
    place: tuple[int, ...] = vars(multiprocessing.current_process())["_identity"]
    return f"rank{place[-1] - 1}" if place else ""


def flush_output() -> None:
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


class ScriptRecorder(Recorder):
    def __init__(self, hook: Hook) -> None:
        super().__init__(hook.values)
        self.hook = hook
        self.asked_to_park = os.path.join(hook.folder, "park")
        self.entered: collections.Counter[Any] = collections.Counter()
        self.watch = contextlib.ExitStack()
        self.watch.enter_context(self.watching())
        if self.events.unwatched:
            print(f"fxbench: {self.events.unwatched}", file=sys.stderr)
        self.pid = 0
        self.join_process()

    def join_process(self) -> None:
        """A forked child answers only for the graphs that appear in it."""
        if self.pid == os.getpid():
            return
        self.pid, self.process = os.getpid(), uuid.uuid4().hex
        self.graphs, self.sent, self.due = [], 0, 0.0
        self.hook.send(recording=self.pid)
        # Unlike atexit, this also runs in a child that multiprocessing forked.
        multiprocessing.util.Finalize(None, self.finish, exitpriority=0)

    def values_folder(self) -> str:
        self.join_process()
        return self.values and os.path.join(self.values, rank_folder())

    def compile(self, model: Any, options: dict[str, Any], _place: str) -> Any:
        key = id(getattr(model, "__self__", None)), id(getattr(model, "__code__", model))
        with entering_first(functools.partial(self.count_call, key)):
            return self.hook.original_compile(model, **self.in_place_of(**options))

    def compile_forward(self, forward: Any) -> Any:
        """Of a module class. Each instance is a callable of its own."""
        compiled = self.hook.original_compile(forward, **self.in_place_of())

        @functools.wraps(forward)
        def counted(module: Any, *args: Any, **kwargs: Any) -> Any:
            if not torch.compiler.is_compiling():
                self.count_call(id(module))
            return compiled(module, *args, **kwargs)

        return counted

    def count_call(self, key: Any) -> Callable[[], None]:
        """Parks at the first call too many, so that the last step has run whole."""
        self.join_process()
        self.entered[key] += 1
        if 0 < self.hook.calls < self.entered[key] or os.path.exists(self.asked_to_park):
            self.park()
        return lambda: None

    def park(self) -> None:
        """Waits to be killed. An exception would run the script's handlers, and its launcher on."""
        self.finish()
        flush_output()
        while True:
            self.hook.send(parked=self.pid)
            time.sleep(SEND_SECONDS)

    def publish(self) -> None:
        self.join_process()
        if len(self.graphs) > self.sent or time.monotonic() > self.due:
            self.send()

    def send(self) -> None:
        graphs, start = list(self.graphs), time.monotonic()
        self.hook.send(
            process=self.process,
            folder=rank_folder(),
            first=self.sent,
            graphs=graphs[self.sent :],
            tallies=[{key: graph[key] for key in TALLIED if key in graph} for graph in graphs],
            events=self.events.all(),
        )
        taken = time.monotonic() - start  # Sending gets at most a twentieth of the script's time.
        self.sent, self.due = len(graphs), start + max(SEND_SECONDS, 20 * taken)

    def finish(self) -> None:
        self.watch.close()
        self.send()


""")"""
