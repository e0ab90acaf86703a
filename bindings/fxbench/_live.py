"""Gives the models and backends of this session names that the program can take."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib
import inspect
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from . import _engine
from ._installed import command_for

Backend = Callable[..., Any]
Specs = Sequence[str | Backend] | Mapping[str, str | Backend]

_CACHE_VARIABLE = "TORCHINDUCTOR_CACHE_DIR"


@functools.cache
def _saver() -> Callable[..., None]:
    """It needs Dynamo, whose import would leave a variable in the session's environment."""
    was_set = _CACHE_VARIABLE in os.environ
    try:
        importlib.import_module("torch._dynamo")
        return _engine.live_function("save_live")
    finally:
        if not was_set:
            os.environ.pop(_CACHE_VARIABLE, None)


def session_variables() -> dict[str, str]:
    return {"OMP_NUM_THREADS": str(torch.get_num_threads())}


class _Tryout:
    """Runs the copy in new processes. The first one does its imports while the copy is saved."""

    def __init__(self, stem: Path, stack: contextlib.ExitStack) -> None:
        self.stem, self.stack, self.answer = stem, stack, stem.parent.with_name("reads.json")
        self.errors = stack.enter_context(tempfile.TemporaryFile(dir=self.answer.parent))  # noqa: SIM115
        self.waiting = [self._start()]

    def _start(self) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(
            [*command_for("try_live_copy"), self.stem, self.answer],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self.errors,
            env=os.environ | session_variables(),
            start_new_session=True,
        )
        self.stack.enter_context(process)
        self.stack.callback(lambda: self._end(process) if process.returncode is None else None)
        return process

    def _end(self, process: subprocess.Popen[bytes]) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)

    def reads(self, _stem: str) -> Any:
        """What the copy reads there."""
        self.answer.unlink(missing_ok=True)
        process = self.waiting.pop() if self.waiting else self._start()
        assert process.stdin
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(b".")
        status = process.wait()
        self._end(process)
        with contextlib.suppress(FileNotFoundError):
            return json.loads(self.answer.read_bytes())
        self.errors.seek(0)
        last = self.errors.read().decode(errors="replace").strip().rpartition("\n")[2]
        how = signal.strsignal(-status) if status < 0 else f"status {status}"
        raise ValueError(f"the callable ends its process in eager mode ({how}). {last}".strip())


def name_of(function: object) -> str:
    function = getattr(function, "_orig_mod", getattr(function, "func", function))
    name = getattr(function, "__name__", type(function).__name__)
    return re.sub(r"\W", "", name, flags=re.ASCII) or "function"


def live_target(
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: Mapping[str, Any] | None,
    calls: Sequence[Any] | None,
    rivals: Mapping[str, Callable[..., Any]] | None,
) -> dict[str, Any]:
    """As a target's function would return it."""
    if calls is not None and (args or kwargs):
        raise TypeError("pass the arguments of one call, or calls, and not both")
    entries = []
    for call in [{"args": args, "kwargs": kwargs or {}}] if calls is None else calls:
        entry = {"args": call} if isinstance(call, tuple | list) else call
        if not isinstance(entry, dict) or not entry.keys() <= {"args", "kwargs"}:
            raise TypeError('each of calls is a tuple, or a dictionary with "args" and "kwargs"')
        entries.append({"args": entry.get("args", ()), "kwargs": dict(entry.get("kwargs", {}))})
    return {"callable": function, "calls": entries, "rivals": dict(rivals or {})}


def _calling_module() -> object:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return frame and sys.modules.get(frame.f_globals.get("__name__", ""))


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            while block := file.read(1 << 24):
                digest.update(block)
    return digest.hexdigest()[:12]


class Copies:
    """The copies for one report, in its folder. Each goes by its contents, so a run can resume."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.made: list[Path] = []

    def _save(self, value: object, names: list[str], is_target: bool) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        stem = "_live" if is_target else "_backends"
        with tempfile.TemporaryDirectory(prefix="live-new-", dir=self.folder) as scratch:
            new = Path(scratch, "new")
            new.mkdir(mode=0o700)
            with contextlib.ExitStack() as stack:
                reads = _Tryout(new / stem, stack).reads if is_target else None
                _saver()(value, str(new / stem), _calling_module(), reads)
            text = _engine.live_file_text(names, is_target)
            (new / f"{stem}.py").touch(mode=0o600)
            (new / f"{stem}.py").write_text(text, encoding="utf-8")
            place = self.folder / f"live-{_digest(new)}"
            if not place.exists():
                self.made.append(new.rename(place))
        return place / f"{stem}.py"

    def target(self, target: dict[str, Any]) -> str:
        name = "the_" + name_of(target["callable"])
        return f"{self._save(target, [name], is_target=True)}:{name}"

    def specs(self, specs: Specs) -> list[str]:
        pairs = list(specs.items()) if isinstance(specs, Mapping) else [("", s) for s in specs]
        backends = {f"backend_{i}": spec for i, (_, spec) in enumerate(pairs) if callable(spec)}
        file = backends and self._save(list(backends.values()), list(backends), is_target=False)
        texts = []
        for i, (label, spec) in enumerate(pairs):
            if callable(spec):
                texts.append(f"{label or name_of(spec)}={file}:backend_{i}")
            elif isinstance(spec, str):
                texts.append(f"{label}={spec}" if label else spec)
            else:
                raise TypeError(f"a spec is a name or a Dynamo backend, and not {spec!r}")
        return texts

    def remove_unused(self, report_written: bool, arguments: Sequence[str]) -> None:
        """Those of a report that this one has replaced, or else those that were made for it."""
        patterns = "live-" + "[0-9a-f]" * 12, "live-new-" + "?" * 8  # A kill leaves the second.
        found = (path for pattern in patterns for path in self.folder.glob(pattern))
        earlier = (path for path in found if path.name not in " ".join(arguments))
        for path in earlier if report_written else self.made:
            shutil.rmtree(path, ignore_errors=True)
