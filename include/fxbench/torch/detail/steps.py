R"""(steps: lists the steps that PyTorch's compiler takes, and switches some of them off."""

import ast
import contextlib
import json
import os
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

from .configs import config_entries, override_of, settings_restored
from .internals import around, patched

OBSERVER = "torch.fx.passes.graph_transform_observer.GraphTransformObserver"


def literal_of(value: Any) -> str:
    """Empty if it has none."""
    with contextlib.suppress(ValueError, SyntaxError):
        ast.literal_eval(repr(value))
        return json.dumps(value) if isinstance(value, str) else repr(value)
    return ""


@contextlib.contextmanager
def forced_settings(settings: dict[str, dict[str, Any]]) -> Iterator[None]:
    """They win over the program's own, as a last word among torch.compile's options would."""
    # A cached result would skip the very steps that are in question.
    uncached = {"fx_graph_cache": False, "fx_graph_remote_cache": False}
    options = settings.get("inductor", {}) | uncached
    with contextlib.ExitStack() as stack:
        stack.enter_context(settings_restored())
        for group, values in (settings | {"inductor": options}).items():
            entries = config_entries(group)
            for name, value in values.items():
                stack.enter_context(mock.patch.object(entries[name], "env_value_force", value))
        # With other options, Dynamo does not reuse what it compiled without them.
        changes = "torch._inductor.compiler_bisector.CompilerBisector.get_config_change"
        stack.enter_context(patched(changes, {"inductor": options}.get))
        yield


@contextlib.contextmanager
def with_remedy(prelude: str, settings: str) -> Iterator[None]:
    """Runs the lines that the user would paste. `settings` may use what they define."""
    from torch._inductor import decomposition, lowering

    with (
        settings_restored(),
        mock.patch.dict(decomposition.fast_random_decomps()),
        mock.patch.dict(decomposition.decompositions),
        mock.patch.dict(lowering.lowerings),
    ):
        scope = {"torch": torch}
        exec(prelude, scope)
        with forced_settings(eval(settings, scope)):
            yield


@contextlib.contextmanager
def listing_steps(path: str, given: list[tuple[str, str]]) -> Iterator[None]:
    """Writes a line for each at once, since the compiler may crash. `given` has the groups and
    names of the program's settings.
    """
    from torch.fx.experimental import proxy_tensor
    from torch.utils._config_module import _UNSET_SENTINEL

    def note(kind: str, name: Any, **more: str) -> None:
        if not os.path.exists(path):  # A backend that was imported meanwhile keeps our hook.
            return
        with open(path, "a", encoding="utf-8") as file:
            print(json.dumps({"kind": kind, "name": str(name)} | more), file=file)

    def note_setting(group: str, name: str, is_given: bool) -> None:
        entry = config_entries(group).get(name)
        if entry is None or entry.alias or entry.env_value_force is not _UNSET_SENTINEL:
            return
        usual, value = entry.env_value_default, override_of(entry)
        usual = entry.default if usual is _UNSET_SENTINEL else usual
        if literal_of(usual) and (is_given or (value is not _UNSET_SENTINEL and value != usual)):
            code = getattr(value, "__qualname__", type(value).__name__) if callable(value) else ""
            note("setting", name, group=group, value=literal_of(usual), code=code)

    def note_options(*_: Any, config_patches: Any = None, **__: Any) -> None:
        for name, value in (config_patches or {}).items():
            note("option", name, value=literal_of(value))

    def note_settings(*_: Any, **__: Any) -> None:
        note("inductor", "")
        for name in config_entries("inductor"):
            note_setting("inductor", name, is_given=False)

    def note_decomposition(mode: Any, op: Any, *_: Any) -> None:
        shared: Any = vars(proxy_tensor).get("CURRENT_DECOMPOSITION_TABLE")
        table = getattr(mode, "decomposition_table", shared)  # Newer PyTorch has one for each mode.
        if op in table and isinstance(op, torch._ops.OpOverload):
            note("decomposition", op)

    def note_lowering(_graph: Any, target: Any, *_: Any) -> None:
        if isinstance(target, torch._ops.OpOverload) and not target.is_view:
            note("lowering", target)

    def note_change(usual: Any, observer: Any, function: Any) -> Any:
        old, new = str(observer.gm.graph), None
        try:
            result = usual(observer, function)
            new = str(observer.gm.graph)
        finally:
            if old != new and "custom" not in observer.passname:  # Those are settings.
                note("pass", observer.passname)
        return result

    def before(path: str, hook: Callable[..., object]) -> Any:
        return around(path, lambda usual, *a, **named: (hook(*a, **named), usual(*a, **named))[1])

    for group, name in given:
        note_setting(group, name, is_given=True)
    with (
        forced_settings({}),
        before("torch._inductor.compile_fx.compile_fx", note_options),
        before("torch._inductor.compile_fx._compile_fx_main", note_settings),
        before("torch.fx.experimental.proxy_tensor.maybe_handle_decomp", note_decomposition),
        before("torch._inductor.graph.GraphLowering.call_function", note_lowering),
        around(f"{OBSERVER}.apply_gm_pass", note_change),
        around(f"{OBSERVER}.apply_graph_pass", note_change),
    ):
        yield


""")"""
