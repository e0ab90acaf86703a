R"""(script_side: one process of a script that runs as one side of a report, step by step."""

import contextlib
import functools
import inspect
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ...capture.detail.checkout import checkout_in_force, loaded_code
from ...capture.detail.replayable import mark_float_arguments
from ...capture.detail.script_hook import Hook
from ...capture.detail.script_recorder import ScriptRecorder
from ...capture.detail.step_function import is_named, then_tell, watch_if_running
from ...python.detail.remarks import remarks
from ...torch.detail.cache_keys import safely_cached
from ...torch.detail.compile_sites import CompileSites, in_compiled_form
from ...torch.detail.dynamo import entering_first
from ...torch.detail.script_watch import seconds_compiling, watching_autocast, watching_graphs
from ...torch.detail.script_watch import unseen_by_dynamo, watching_loaders, watching_losses
from ...torch.detail.vector_probes import probing_once
from .checksum import checksum_of
from .generators import generators_text, set_generators
from .script_link import ScriptLink
from .script_results import Evaluations, step_result
from .script_state import Groups, all_of_kind, named_like, pack_groups, shake_weights, unpack_groups
from .script_updates import Updates
from .step_meter import StepMeter
from .step_state import is_dense

# The source that comes with this one sets them.
side_settings: dict[str, Any] = {}


class ScriptSide(ScriptRecorder):
    """Its role is a Role in step_question.hpp."""

    def __init__(self, hook: Hook) -> None:
        self.role, self.step_name = hook.role, side_settings["step"]
        self.compiles = self.role not in ("eager", "shaken", "plain")
        self.records = self.role in ("own", "other")
        self.meter, self.steps = StepMeter(), 0
        self.link, self.evaluations = ScriptLink(hook.folder, self), Evaluations()
        self.sites = CompileSites(side_settings["compiler"], None)
        self.running: list[dict[str, Any]] = []  # The arguments of the sites that it is in.
        self.seeks_step, self.draws, self.entered_a_site = bool(self.step_name), False, False
        self.began_apart = False  # Its first step had other weights than the other side's.
        self.dtypes: set[torch.dtype] = set()
        self.first: dict[str, torch.Tensor] | None = None  # The weights before any update.
        super().__init__(hook)
        self.sites.original, self.sites.stack = hook.original_compile, self.watch
        self.updates = Updates(self.before_update, None if self.step_name else self.end_step)

    def compiling_contexts(self) -> list[Any]:
        return [safely_cached(), probing_once(), side_settings["context"]()]

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        contexts = [
            *self.compiling_contexts(),
            watching_losses(self.add_loss),
            *watching_loaders(self.add_wait),
        ]
        if not self.compiles:
            contexts.append(watching_autocast(self.dtypes.add))
        with contextlib.ExitStack() as stack:
            self.watch_on_events = stack.enter_context(contextlib.ExitStack())
            if self.records:
                self.watch_on_events.enter_context(self.events.watching())
                contexts.append(watching_graphs(mark_float_arguments, self.recorded_if_own))
            for context in contexts:
                stack.enter_context(context)
            yield

    def add_loss(self, loss: torch.Tensor, scale: Any) -> None:
        self.meter.losses.append((loss, scale))

    def add_wait(self, seconds: float, batch: Any) -> None:
        self.meter.add_wait(seconds, batch)

    def recorded_if_own(self, module: torch.fx.GraphModule, compiled: Any) -> Any:
        """PyTorch compiles some operators by itself."""
        if not self.running:
            return compiled
        own = {key: self.running[-1].get(key) for key in ("backend", "mode", "options", "dynamic")}
        return self.recorded(module, {k: v for k, v in own.items() if v is not None}, compiled)

    def publish(self) -> None:
        """Only between steps, where it costs them no time."""

    def add_optimizer(self, optimizer: Any) -> None:
        if not self.steps:
            self.updates.expected.add(optimizer)

    def compile(self, model: Any, options: dict[str, Any], place: str) -> Any:
        if self.sites.own is not None or options.get("disable"):
            return self.sites.compile(model, options, place)
        if self.compiles:
            with entering_first(functools.partial(self.enter_site, options)):
                made = self.sites.compile(model, options, place)
        else:
            made = in_compiled_form(model, self.uncompiled)
        code = getattr(model, "__code__", None)
        if not (self.step_name and code and is_named(self.step_name, code, model.__module__)):
            return self.noting_results(made)
        self.seeks_step = False
        return functools.wraps(made)(then_tell(made, torch.compiler.disable(self.end_step)))

    def noting_results(self, made: Any) -> Any:
        """An evaluation or a teacher's pass may not show in the loss."""
        if isinstance(made, torch.nn.Module):
            made.forward = self.noting_results(made.forward)
        if not inspect.isfunction(made):
            return made
        is_compiling, add = torch.compiler.is_compiling, torch.compiler.disable(self.add_result)

        def run(*args: Any, **kwargs: Any) -> Any:
            if is_compiling():
                return made(*args, **kwargs)
            before = self.meter, len(self.meter.losses), len(self.updates.done)
            result = made(*args, **kwargs)
            add(made, result, before)
            return result

        return functools.wraps(made)(unseen_by_dynamo(run))

    def add_result(self, site: Any, result: Any, before: Any) -> None:
        """Unless the call has trained, or is inside another, which the other side may inline."""
        now = self.meter, len(self.meter.losses), len(self.updates.done)
        if now == before and not self.running and not self.updates.depth:
            self.evaluations.add(site, result)

    def compile_forward(self, forward: Any) -> Any:
        return self.compile(forward, {}, "--module")

    def uncompiled(self, function: Any) -> Any:
        def run(*args: Any, **kwargs: Any) -> Any:
            if torch.compiler.is_compiling():
                return function(*args, **kwargs)
            leave = self.enter_site({})
            self.meter.inputs = self.meter.inputs or (args, kwargs)
            before = self.steps < 2 and not self.draws and generators_text()
            try:
                result = function(*args, **kwargs)
            finally:
                leave()
            self.draws = self.draws or bool(before and before != generators_text())
            return result

        return functools.update_wrapper(run, function, updated=())

    def enter_site(self, options: dict[str, Any]) -> Callable[[], Any]:
        """Gives what is to follow the call."""
        if not self.steps and os.path.exists(self.asked_to_park):  # Later, a step's end is near.
            self.park()
        if self.role == "shaken" and not self.entered_a_site:
            shake_weights(all_of_kind(torch.nn.Parameter), side_settings["jitter"])
        if not self.entered_a_site and checkout_in_force():
            self.updates.state.note_buffers()
        self.entered_a_site = True
        if self.seeks_step:
            tell = torch.compiler.disable(self.end_step)
            self.seeks_step = not watch_if_running(self.step_name, tell)
        self.running.append(options)
        return self.running.pop

    def before_update(self) -> None:
        if self.first is not None:
            return
        weights = self.updates.state.groups()["weights"] if self.role == "own" else {}
        self.first = {name: weight.detach().clone() for name, weight in weights.items()}
        if self.role == "eager" and not self.steps:  # It has run ahead of the other side so far.
            self.link.pause({"is_end": False, "draws": self.draws, "roundoff": self.roundoff()})

    def roundoff(self) -> float:
        """Of the coarsest arithmetic that it is seen to use."""
        weights = list(self.updates.state.weights.values())
        for module in self.updates.state.modules.values():
            weights += module.parameters()
        dtypes = self.dtypes | {weight.dtype for weight in weights if weight.is_floating_point()}
        if any(weight.is_cuda for weight in weights):
            convolves = any(weight.dim() > 2 for weight in weights)
            backends: Any = torch.backends
            precisions = [backends.cuda.matmul, *[backends.cudnn.conv] * convolves]
            dtypes |= {torch.float16 for one in precisions if one.fp32_precision == "tf32"}
        return max((torch.finfo(d).eps / 2 for d in dtypes if d.itemsize > 1), default=0)

    def end_step(self, result: Any = None) -> None:
        record = self.meter.finish()
        self.outputs, odd = step_result(result)
        if self.meter.loss is not None:
            self.outputs = {"loss": self.meter.loss} | self.outputs
        self.outputs |= self.evaluations.tensors()
        odd += filter(None, [self.updates.state.uncompared()])
        doubts = [f"{what}, which was not compared" for what in odd]
        if self.evaluations.has_empty:
            doubts.append("a compiled call has no result, so it was not compared")
        if self.evaluations.has_skipped and result is None:
            doubts.append("it evaluates in each step, so only two such calls a step were compared")
        if self.evaluations.folded:
            record |= {"slowed": True, "peak": None}
        self.steps, on_gpu = self.steps + 1, torch.cuda.is_initialized()
        record |= {
            "generators": generators_text(),
            "draws": self.draws,
            "began_apart": self.began_apart,
            "roundoff": self.roundoff(),
            "uncompared": next(iter(doubts), ""),
            "notes": remarks.notes,
            "device": f"cuda:{torch.cuda.current_device()}" if on_gpu else "cpu",
            "compile_seconds": seconds_compiling(),
            "loaded": loaded_code() if self.steps == 1 else {},
            "compiling": self.events.compile_facts(),
        }
        if self.steps == 1 and self.role in ("own", "eager") and checkout_in_force():
            record |= self.updates.state.untrained()
        if self.records and (record["time"]["compiled"] or len(self.graphs) > self.sent):
            self.send()
        if self.events.given_up:  # While it is watched, Dynamo is asked about each call again.
            self.watch_on_events.close()
        self.given, self.profiles = Groups(), False
        self.link.pause(record)
        self.updates.begin()
        self.evaluations.begin(had_result=result is not None)
        self.updates.given, self.outputs = self.given.pop("gradients", {}), {}
        self.first = {}
        self.meter = StepMeter(self.profiles)

    def ready(self, profiles: bool, keeps: bool) -> None:
        """For the next step."""
        self.profiles, self.updates.keeps = profiles, keeps

    def take_generators(self, states: str) -> None:
        set_generators(states)

    def pack(self, lends: bool) -> str:
        groups = {"outputs": self.outputs, "gradients": self.updates.gradients}
        groups |= self.updates.state.groups() | {"first": self.first or {}}
        if self.role not in ("own", "eager"):  # Their updates are from gradients of their own.
            groups |= {"weights": {}, "moments": {}}
        return pack_groups(groups, lends)

    def digest(self) -> str:
        """Of all that the step has given, whatever its names."""
        groups = [self.outputs, self.updates.gradients, *self.updates.state.groups().values()]
        tensors = (tensor for group in groups for tensor in group.values() if is_dense(tensor))
        return "".join(sorted(map(checksum_of, tensors)))

    def follow(self, packed: str) -> None:
        """Takes the state in which the other side began the step that is to come."""
        own, weights = self.updates.state.groups(), self.updates.state.weights
        trained = {f"gradient of {name}": w for name, w in weights.items() if w.requires_grad}
        given = named_like(unpack_groups(packed), own | {"gradients": trained})
        if not self.steps:
            theirs = given.get("weights", {}).items()
            pairs = [(own["weights"][name], w) for name, w in theirs if name in own["weights"]]
            self.began_apart = any(a.shape == b.shape and not a.equal(b.to(a)) for a, b in pairs)
        self.updates.state.take(given)
        if self.role == "shaken" and "weights" in given:
            shake_weights(weights.values(), side_settings["jitter"])
        # Each goes to its device now, and not while the step is timed.
        devices = {f"gradient of {name}": weight.device for name, weight in weights.items()}
        gradients = {
            name: gradient.to(devices.get(name.rstrip("'"), gradient.device), copy=True)
            for name, gradient in given.get("gradients", {}).items()
        }
        self.given = {"gradients": gradients}
        if not self.steps:
            self.updates.given = gradients

    def wind_up(self) -> None:
        self.send()
        self.hook.offer_classes(torch.nn.Module)


""")"""
