R"""(script_link: the line from one process of a script to the report that it is a side of."""

import contextlib
import json
import multiprocessing
import os
import signal
import socket
from collections.abc import Iterator
from typing import Any

import torch

from ...capture.detail.script_recorder import flush_output
from .parcel import drop_parcel
from .plain_side import answer_plainly


@contextlib.contextmanager
def children_stopped() -> Iterator[None]:
    """A loader's workers would fill their queues while the other side has its turn."""

    def send(number: int) -> None:
        for child in children:
            with contextlib.suppress(OSError):
                os.kill(child, number)

    children = [child.pid for child in multiprocessing.active_children() if child.pid]
    send(signal.SIGSTOP)
    yield
    send(signal.SIGCONT)


class ScriptLink:
    """Requests are expressions over `side`. It connects when it first waits."""

    def __init__(self, folder: str, side: Any) -> None:
        self.folder, self.side = folder, side
        self.stream: Any = None

    def pause(self, record: dict[str, Any]) -> None:
        """Answers requests until it is told to go on. If fxbench has gone, so does this process."""
        if self.stream is None:
            folder = os.open(self.folder, os.O_PATH)  # A socket's name must be short.
            with socket.socket(socket.AF_UNIX) as link:
                link.connect(f"/proc/self/fd/{folder}/steps")
                self.stream = link.makefile("rw", encoding="utf-8")
            os.close(folder)
        world = torch.distributed
        if world.is_available() and world.is_initialized():
            record |= {"rank": world.get_rank(), "ranks": world.get_world_size()}
        flush_output()
        with children_stopped():
            print(json.dumps(record), file=self.stream, flush=True)
            for line in self.stream:
                if line == "go\n":
                    drop_parcel()
                    return
                reply = answer_plainly(json.loads(line), {"side": self.side})
                print(json.dumps(reply), file=self.stream, flush=True)
        os._exit(1)


""")"""
