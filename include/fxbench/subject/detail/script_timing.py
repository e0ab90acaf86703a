R"""(script_timing: one process of a script that is only timed, with next to no bookkeeping."""

import contextlib
from collections.abc import Iterator
from typing import Any

from ...capture.detail.script_hook import Hook
from ...torch.detail.script_watch import watching_loaders
from .generators import generators_text
from .script_side import ScriptSide, side_settings
from .step_meter import StepClock


class TimedSide(ScriptSide):
    """It waits after its first step, which all sides make at once, and then after each turn."""

    def __init__(self, hook: Hook) -> None:
        self.step_clock = StepClock()
        self.turn: list[dict[str, Any]] = []
        super().__init__(hook)
        self.updates.takes = False

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for context in *self.compiling_contexts(), *watching_loaders(self.add_wait):
                stack.enter_context(context)
            yield

    def add_wait(self, seconds: float, _batch: Any) -> None:
        self.step_clock.add_wait(seconds)

    def noting_results(self, made: Any) -> Any:
        return made

    def uncompiled(self, function: Any) -> Any:
        return super().uncompiled(function) if self.step_name else function

    def end_step(self, _result: Any = None) -> None:
        self.turn.append(self.step_clock.stop())
        self.steps += 1
        if len(self.turn) == side_settings["turn"] or self.steps in (1, side_settings["steps"]):
            self.link.pause({"turn": self.turn, "generators": generators_text()})
            self.turn = []
        self.updates.begin()
        self.step_clock = StepClock()


""")"""
