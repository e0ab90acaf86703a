"""Gives the models and backends of this session names that the program can take."""

from __future__ import annotations

import functools
import hashlib
import inspect
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _engine

Backend = Callable[..., Any]
Specs = Sequence[str | Backend] | Mapping[str, str | Backend]

_saver = functools.cache(_engine.live_saver)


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
        if path.suffix == ".unproven":  # Two runs on a GPU differ in their last digits.
            continue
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
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            new = Path(scratch, "new")
            new.mkdir()
            _saver()(value, str(new / stem), _calling_module(), is_target)
            text = _engine.live_file_text(names, is_target)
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
        pattern = "live-" + "[0-9a-f]" * 12
        earlier = (
            path for path in self.folder.glob(pattern) if path.name not in " ".join(arguments)
        )
        for path in earlier if report_written else self.made:
            shutil.rmtree(path, ignore_errors=True)
