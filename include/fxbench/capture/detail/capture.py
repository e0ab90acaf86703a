R"""(capture: asks Dynamo for graphs."""

import contextlib
import functools
import gc
import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ...python.detail.errors import BadInput, describe_error, lacking_in_torch
from ...python.detail.places import NO_SOURCE, source_at
from ...torch.detail.caches import own_caches
from ...torch.detail.configs import settings_restored
from ...torch.detail.dynamo import compiled_with, uncompiled_form
from .account import Accountant
from .calls import is_plain, make_call
from .instance import Instance
from .live_tensors import make_reset
from .recorder import Recorder
from .targets import TargetFile, load_exported


def make_calls(function: Any, instance: Instance) -> None:
    for call in instance.calls:
        make_call(function, call)


def make_eager_calls(instance: Instance) -> None:
    with torch.compiler.set_stance("force_eager"):
        make_calls(instance.function, instance)


def describe_instance(instance: Instance, found: dict[str, Any]) -> None:
    tensors = instance.tensors().values()
    memories = {t.untyped_storage().data_ptr(): t.untyped_storage() for t in tensors if is_plain(t)}
    on_gpu = torch.cuda.memory_allocated() if torch.cuda.is_initialized() else 0
    held = max(on_gpu, sum(memory.nbytes() for memory in memories.values()))
    found["facts"] |= {"rivals": list(instance.rivals), "held_bytes": held, "working_bytes": held}
    found["summary"]["device"] = next((str(t.device) for t in tensors if t.is_cuda), "cpu")


def home_of(file: TargetFile) -> dict[str, Any]:
    """The line at which the target's own function begins."""
    code = getattr(getattr(file.module, file.function, None), "__code__", None)
    return source_at(code.co_filename, code.co_firstlineno) if code else NO_SOURCE


def trace(recorder: Recorder, file: TargetFile, found: dict[str, Any], account: bool) -> None:
    """Fills `found`, and passes on what the first calls raise."""
    instance = file.build()
    describe_instance(instance, found)
    reset = make_reset(list(instance.tensors().values()))
    arguments = recorder.in_place_of(**compiled_with(instance.function))
    compiled = torch.compile(uncompiled_form(instance.function), **arguments)
    traced = functools.partial(make_calls, compiled, instance)

    def again() -> None:
        reset()
        traced()

    with file.grad_mode(), recorder.watching():
        traced()
        found["outgrown"] = recorder.settle(again)
        found["summary"]["events"] = events = recorder.events.all(home_of(file))
        found["facts"]["unwatched"] = recorder.events.unwatched
        recorder.recording = False
        if not account:
            return
        eager = functools.partial(make_eager_calls, instance)
        try:
            accounted = Accountant(eager, traced, reset, recorder.clock).account()
            found["summary"] |= accounted | {"events": events + accounted["events"]}
        except Exception as error:  # A callable need not take its calls twice.
            if why := lacking_in_torch(error):
                found["summary"]["reason"] = f"the share of its time in graphs is skipped: {why}"
        trains = torch.is_grad_enabled() and any(
            tensor.requires_grad for tensor in instance.tensors().values()
        )
    if torch.cuda.is_initialized():
        found["facts"]["working_bytes"] = (2 if trains else 1.5) * torch.cuda.max_memory_allocated()


def capture_callable(
    recorder: Recorder, file: TargetFile, found: dict[str, Any], account: bool
) -> None:
    try:
        with own_caches(file.title):
            trace(recorder, file, found, account)
        return
    except (Exception, SystemExit) as error:
        if why := lacking_in_torch(error):
            raise BadInput(f"it cannot be captured: {why}") from None
        compiled = describe_error(error)
    found["summary"]["events"] = recorder.events.all(home_of(file))
    found["facts"]["reached"] = "built"
    gc.collect()
    instance = file.build()  # The failed call may have left the first one in any state.
    try:
        with own_caches(file.title), file.grad_mode():
            make_eager_calls(instance)
    except (Exception, SystemExit) as error:
        raise BadInput(f"the callable fails in eager mode: {describe_error(error)}") from None
    found["facts"]["reached"] = "eager"
    raise BadInput(f"the callable runs in eager mode but not under torch.compile: {compiled}")


def capture_exported(recorder: Recorder, file: TargetFile, found: dict[str, Any]) -> None:
    program, args, kwargs = load_exported(file.path, file.device)
    inputs = program._graph_module_flat_inputs(args, kwargs)
    describe_instance(Instance(program.graph_module, [(inputs, {})]), found)
    try:
        with file.grad_mode():
            recorder.backend(program.graph_module, inputs)(*inputs)
    except Exception as error:
        raise BadInput(f"the exported program raised {describe_error(error)}") from None


@contextlib.contextmanager
def capturing() -> Iterator[dict[str, Any]]:
    """Yields the keys of a Captured, to fill in. Afterwards the model's memory is free."""
    try:
        with settings_restored(), torch.set_grad_enabled(torch.is_grad_enabled()):
            yield {"summary": {}, "facts": {}}
    finally:
        torch.clear_autocast_cache()
        gc.collect()
        if torch.cuda.is_initialized():
            with contextlib.suppress(RuntimeError):  # The program's own error says more.
                torch.cuda.empty_cache()


def capture_target(load: Callable[[], TargetFile], values: str, account: bool) -> str:
    recorder, file = Recorder(values), None
    with capturing() as found:
        try:
            file = load()
            if file.module is None:
                capture_exported(recorder, file, found)
            else:
                capture_callable(recorder, file, found, account)
        except BadInput as error:
            found["summary"] |= {"status": "failed", "reason": str(error)}
            found["facts"].setdefault("reached", "nothing")
            recorder.graphs.clear()
        finally:
            # Its globals may hold the model. It stays only if a graph calls into it.
            needed = [i["module"] for graph in recorder.graphs for i in graph["imports"]]
            if file and file.module and file.module.__name__ not in needed:
                sys.modules.pop(file.module.__name__, None)
            graphs = recorder.graphs
            del file, recorder
    return json.dumps(found | {"graphs": graphs})


""")"""
