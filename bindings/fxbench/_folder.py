"""The folder of a report that was given none, which lasts as long as something holds it."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

_PREFIX = "fxbench-report-"
_MARK = ".temporary"  # Its session holds a lock on this file.
_held: weakref.WeakValueDictionary[str, TemporaryFolder] = weakref.WeakValueDictionary()


def _remove(path: Path, mark: int, owner: int) -> None:
    if os.getpid() == owner:  # Not in a fork.
        if (path / _MARK).exists():
            shutil.rmtree(path, ignore_errors=True)
        os.close(mark)


def _remove_abandoned() -> None:
    """Those of sessions that were killed, as a notebook's kernel is."""
    for mark in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/{_MARK}"):
        with contextlib.suppress(OSError):
            if mark.parent.lstat().st_uid == os.getuid():
                with mark.open("r+b") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(mark.parent)


class TemporaryFolder:
    """Copies of it are itself. A pickle of it holds nothing."""

    def __init__(self) -> None:
        _remove_abandoned()
        self.path = Path(tempfile.mkdtemp(prefix=_PREFIX))
        mark, name = tempfile.mkstemp(dir=self.path)
        with contextlib.suppress(OSError):  # Without locks, no other session gets one either.
            fcntl.flock(mark, fcntl.LOCK_EX)
        os.rename(name, self.path / _MARK)
        self.remove = weakref.finalize(self, _remove, self.path, mark, os.getpid())
        _held[os.path.realpath(self.path)] = self

    @staticmethod
    def at(path: Path) -> TemporaryFolder | None:
        return _held.get(os.path.realpath(path))

    def keep(self) -> None:
        """For good, since a message names it."""
        (self.path / _MARK).unlink(missing_ok=True)

    def __deepcopy__(self, _: object) -> TemporaryFolder:
        return self

    def __reduce__(self) -> Any:
        return type(None), ()
