R"""(ambient: puts the program's own settings in force, and says which it could not."""

import contextlib
import dataclasses
import importlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from ...capture.detail.imports import imported_files
from ...python.detail.remarks import graph_contexts, remarks
from ...torch.detail.cache_keys import safely_cached
from ...torch.detail.configs import CONFIG_MODULES, config_entries, settings_restored
from ...torch.detail.internals import Private
from ...torch.detail.switches import switched


@dataclasses.dataclass
class Setting:
    group: str  # A key of CONFIG_MODULES, "compile" for its arguments, or "options" for those.
    name: str
    value: Any = None
    load: Callable[[], Any] | None = None  # Makes the value, if that holds code.
    lost: str = ""  # Why it is not replayed.

    def title(self) -> str:
        return self.name if self.group == "compile" else f"{self.group}.{self.name}"

    def prepare(self) -> None:
        if self.lost:
            return
        group = "inductor" if self.group == "options" else self.group
        if group in CONFIG_MODULES and self.name not in config_entries(group):
            self.lost = "this PyTorch has no such setting"
        elif self.load is not None:
            try:
                with settings_restored():
                    self.value = self.load()
            except (Exception, SystemExit) as error:
                self.lost = f"loading it raised {type(error).__name__}: {error}".split("\n")[0]


class UserSettings:
    """The settings of the graph that is being run."""

    def __init__(self) -> None:
        self.all: list[Setting] = []
        self.backend = ""  # The one that the program gave torch.compile, if not Inductor.
        self.left_out: Sequence[str] = ()  # What the program does, and no replay of it.
        self.in_cuda_graph = False  # Another spec captures this one's work.

    def adopt(self, settings: Sequence[Setting], backend: str) -> None:
        if not self.all:
            self.all, self.backend = list(settings), backend
            for setting in self.all:
                setting.prepare()

    def values(self, group: str) -> dict[str, Any]:
        return {s.name: s.value for s in self.all if s.group == group and not s.lost}

    def inductor_options(self, mode: str | None) -> dict[str, Any]:
        """What torch.compile's `mode` or `options` came to. A spec's `mode` goes on top."""
        remarks.takes_arguments = True
        options = self.values("options")
        options |= Private.mode_options(
            mode or self.values("compile").get("mode", "default")
        )
        if self.in_cuda_graph and (self.values("inductor") | options).get("triton.cudagraphs"):
            options["triton.cudagraphs"] = False  # Captures do not nest.
        return options

    @contextlib.contextmanager
    def for_cuda_graph(self) -> Iterator[None]:
        self.in_cuda_graph = True
        try:
            yield
        finally:
            self.in_cuda_graph = False

    def relevant(self) -> list[Setting]:
        """Those that bear on the spec that compiled last."""
        return [
            setting
            for setting in self.all
            if remarks.compiles and (setting.group in CONFIG_MODULES or remarks.takes_arguments)
        ]

    def any_lost(self) -> bool:
        return any(setting.lost for setting in self.relevant())

    def notes(self) -> list[str]:
        relevant = self.relevant()
        kept = [s.title() + ("" if s.load else f"={s.value!r}") for s in relevant if not s.lost]
        notes = [f"it starts from the program's settings: {', '.join(kept)}"] if kept else []
        lost = [setting for setting in relevant if setting.lost]
        notes += [f"the program's {s.title()} is not replayed: {s.lost}" for s in lost]
        if self.backend and remarks.takes_arguments:
            notes.append(f"the program itself compiles with the backend {self.backend}")
        return [*self.left_out, *notes]


user_settings = UserSettings()


@contextlib.contextmanager
def global_state(
    grad: bool,
    inference: bool,
    settings: Sequence[Setting] = (),
    backend: str = "",
    left_out: Sequence[str] = (),
    **wanted: Any,
) -> Iterator[None]:
    user_settings.left_out = left_out
    user_settings.adopt(settings, backend)
    changes = {group: user_settings.values(group) for group in CONFIG_MODULES}
    with contextlib.ExitStack() as stack:
        stack.enter_context(torch.inference_mode(inference))
        stack.enter_context(torch.set_grad_enabled(grad))
        stack.enter_context(switched(wanted))
        for group, values in changes.items():
            if values:
                stack.enter_context(importlib.import_module(CONFIG_MODULES[group]).patch(values))
        stack.enter_context(safely_cached(" ".join(sorted(imported_files))))
        for context in graph_contexts:
            stack.enter_context(context())
        yield


""")"""
