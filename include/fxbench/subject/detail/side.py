R"""(side: one instance of a target, as a spec makes it run."""

import contextlib
import dataclasses
import json
import math
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch

from ...capture.detail.calls import is_differentiable, is_plain, make_call
from ...capture.detail.checkout import loaded_code
from ...capture.detail.live_tensors import overwrite, write_values
from ...capture.detail.private_memory import make_private
from ...capture.detail.reach import objects_in, routes_to_tensors, tensors_in
from ...python.detail.errors import BadInput
from ...python.detail.remarks import Remarks, Skip, remarks
from ...torch.detail.cache_keys import safely_cached
from ...torch.detail.compile_sites import CompileSites
from ...torch.detail.dynamo import DynamoShare, graphs_run_by
from ...torch.detail.events import Events
from ...torch.detail.internals import Private
from ...torch.detail.machine import bytes_set_aside
from ...torch.detail.tampering import TorchFunctions
from .checksum import checksum_of
from .counterparts import find_counterparts, possible_constants, stand_in_for
from .gradients import Backward, cut_histories
from .no_dropout import WithoutDropout
from .replay import start_autograd
from .results import result_leaves
from .rival_weights import pair_weights
from .whole import WholeRun


def as_its_owner_compiles(function: Any) -> Any:
    return torch.compile(function)


def dynamo_was_asked() -> bool:
    return bool(Private.counters["frames"]["total"])


class Side:
    """`compiler` is None for eager and for a rival. `bind` must follow, once it has its values."""

    def __init__(
        self,
        whole: WholeRun,
        compiler: Callable[[Any], Any] | None = None,
        rival: str = "",
        dropout: bool = True,
    ) -> None:
        self.whole, self.compiler, self.rival, self.dropout = whole, compiler, rival, dropout
        self.is_eager = compiler is None and not rival
        at_sites = as_its_owner_compiles if rival else None if whole.wraps else compiler
        self.sites = CompileSites(at_sites, whole.places)
        shares = not self.is_eager and not whole.alone
        self.dynamo = DynamoShare(whole.compilations) if shares else None
        self.events, self.graphs, self.watched = Events(), 0, not self.is_eager
        self.remarks = Remarks()
        self.history: list[int] = []  # Of its calls.
        self.losses: list[float | None] = []  # Of its first calls, if they are training steps.
        self.seconds = 0.0  # That those took which may have compiled.
        self.backwards: dict[int, Backward] = {}
        self.constants: list[str] = []  # Those that differ from the other version's.
        self.routes: dict[int, dict[int, Any]] = {}  # To each call's roots.
        with self.surroundings(), self.counting_time(only_compiling=True):
            self.instance = whole.build()
        self.sites.entered = False
        self.lossy = self.instance.lossy.get(rival)
        own = whole.roundoff if whole.alone else 0.0
        self.roundoff = torch.finfo(self.lossy).eps / 2 if self.lossy else own

    @property
    def made(self) -> int:
        return len(self.history)

    @contextlib.contextmanager
    def surroundings(self) -> Iterator[None]:
        """For all of the program's code, since building it may call what it compiles."""
        with contextlib.ExitStack() as stack:
            vars(remarks).update(vars(self.remarks))
            stack.callback(lambda: vars(self.remarks).update(vars(remarks)))
            stack.enter_context(safely_cached(self.whole.file.title if self.whole.file else ""))
            stack.enter_context(self.sites.in_force(self.is_eager))
            if self.dynamo:
                stack.enter_context(self.dynamo.entered())
            if self.watched:
                stack.enter_context(self.events.watching())
                stack.callback(self.count_graphs, Private.counters["stats"]["unique_graphs"])
            yield

    def count_graphs(self, before: int) -> None:
        self.graphs += Private.counters["stats"]["unique_graphs"] - before

    @contextlib.contextmanager
    def ambient(self) -> Iterator[None]:
        """For the calls."""
        dropout: Any = contextlib.nullcontext() if self.dropout else WithoutDropout()
        with self.surroundings(), self.whole.file.grad_mode(), dropout:
            yield

    @contextlib.contextmanager
    def counting_time(self, only_compiling: bool = False) -> Iterator[None]:
        start, frames = time.perf_counter(), Private.counters["frames"]["total"]
        try:
            yield
        finally:
            if not only_compiling or Private.counters["frames"]["total"] != frames:
                self.seconds += time.perf_counter() - start

    def own_tensors(self) -> dict[str, torch.Tensor]:
        """In another version than eager's, those that have a counterpart there, by its names."""
        if not self.whole.foreign:
            return self.instance.tensors()
        return find_counterparts(self.instance.tensors(), self.whole.outline[0], self.whole.sums)

    def unlike_the_first(self) -> list[str]:
        """The tensors that the seeds have not made equal to those of eager's process."""
        sums, tensors = self.whole.sums, self.own_tensors().items()
        return [n for n, t in tensors if n in sums and is_plain(t) and checksum_of(t) != sums[n]]

    def in_need_of_values(self) -> list[str]:
        """A mask or a table that this version computes in another way is a change, and stays."""
        if not self.whole.foreign:
            return self.unlike_the_first()
        own = self.own_tensors()
        unlike = {id(own[name]): name for name in self.unlike_the_first()}
        suspects = {n: t for n, t in possible_constants(self.instance).items() if id(t) in unlike}
        if suspects:
            # If no weight or input differs, the same numbers were drawn, so only code can be why.
            plain = sum(not isinstance(t, torch.nn.Parameter) for t in suspects.values())
            seeds = contextlib.nullcontext() if plain == len(unlike) else self.whole.file.reseeded()
            self.constants = [unlike[id(suspects[name])] for name in self.repeated(suspects, seeds)]
        names = [name for name in self.unlike_the_first() if name not in self.constants]
        if names:
            more = f" and {len(names) - 1} more" if len(names) > 1 else ""
            self.whole.notes.append(f"it was given the other version's values of {names[0]}{more}")
        return names

    def repeated(self, tensors: dict[str, torch.Tensor], seeds: Any) -> list[str]:
        """Those that are the same in a second instance. All, if there can be none."""
        sums = {name: checksum_of(tensor) for name, tensor in tensors.items()}
        with contextlib.suppress(BadInput), seeds:
            other = possible_constants(Side(self.whole).instance)
            return [n for n in sums if n in other and checksum_of(other[n]) == sums[n]]
        return list(sums)

    def take_values(self, names: list[str], values: list[Any]) -> None:
        tensors = self.own_tensors()
        for name, given in zip(names, values, strict=True):
            if given is not None:
                overwrite(tensors[name], given)

    def make_rival(self, may_patch: bool) -> Any:
        functions = None if may_patch else TorchFunctions()
        with self.surroundings():
            rival = self.instance.rivals[self.rival]()
        if functions and (change := functions.undo()):
            raise Skip(f"it {change}, and here it has no process of its own")
        return rival

    def bind(self, may_patch: bool = False) -> None:
        instance, whole = self.instance, self.whole
        tensors, function = whole.tensors_of(instance), instance.function
        paired: dict[int, torch.Tensor] = {}
        self.unpaired: list[str] = []
        if whole.foreign:
            found, forms = self.own_tensors(), whole.outline[0]
            tensors = {n: found[n] if n in found else stand_in_for(f) for n, f in forms.items()}
            self.unpaired = [name for name in forms if name not in found]
        if self.rival:
            function = self.make_rival(may_patch or whole.alone)
            paired = pair_weights(instance.function, function, bool(whole.file.kernel_bench))
            reached = tensors_in({"": [function, instance.calls, instance.views]})
            own = {*map(id, reached.values()), *paired}
            self.unpaired = [name for name, tensor in tensors.items() if id(tensor) not in own]
        self.find_reach(tensors)
        self.tensors = {name: paired.get(id(tensor), tensor) for name, tensor in tensors.items()}
        cut_histories([tensor for tensor in self.tensors.values() if tensor.requires_grad])
        self.trained = {name for name, tensor in self.tensors.items() if tensor.requires_grad}
        leaves = {name: t for name, t in self.tensors.items() if t.requires_grad and t.is_leaf}
        self.without_grad = {name: t for name, t in leaves.items() if t.grad is None}
        self.back_up()
        parts = objects_in({"": [function, instance.calls]}, torch.nn.Module | torch.Generator)
        self.find_buffers([part for part in parts.values() if isinstance(part, torch.nn.Module)])
        self.generators = [part for part in parts.values() if isinstance(part, torch.Generator)]
        self.calls = instance.calls
        self.instance = dataclasses.replace(instance, function=function)
        self.given = self.instance.tensors()  # What its own function and calls held at first.
        self.given_ids = set(map(id, self.given.values()))
        self.sizes = {name: list(t.shape) for name, t in self.given.items() if is_plain(t)}
        gpus = [tensor.device for tensor in tensors.values() if tensor.is_cuda]
        self.device = gpus[0] if gpus else torch.device("cpu")
        start_autograd(self.device)
        with self.surroundings():
            wrapper = self.compiler if whole.wraps else None
            self.run = self.sites.wrap(wrapper, function) if wrapper else function
            self.sites.note_options()
        if not self.is_eager:
            self.instance.rivals = {}  # They hold memory.

    def find_reach(self, tensors: dict[str, torch.Tensor]) -> None:
        """Which of them each call can read: its own arguments, and what the callable holds."""
        names = {id(tensor): name for name, tensor in tensors.items()}

        def named(roots: dict[str, Any]) -> list[str]:
            return [names[id(t)] for t in tensors_in(roots).values() if id(t) in names]

        self.held = named({"self": self.instance.function})
        self.passed = [named(self.instance.arguments(i)) for i in range(len(self.instance.calls))]
        if self.whole.foreign:
            _, self.held, self.passed = self.whole.outline
        passed = {name for names in self.passed for name in names}
        fixed = torch.nn.Parameter  # It is a weight, even as an argument.
        self.arguments = [t for n in passed if is_plain(t := tensors[n]) and type(t) is not fixed]

    def find_buffers(self, modules: list[torch.nn.Module]) -> None:
        """A call that binds one anew has as good as written to it."""
        names = {id(tensor): name for name, tensor in self.tensors.items()}
        self.buffers = {
            names[id(tensor)]: (module._buffers, key)
            for module in modules
            if isinstance(getattr(module, "_buffers", None), dict)  # TorchScript's is not.
            for key, tensor in module._buffers.items()
            if id(tensor) in names
        }

    def as_bound_now(self, name: str) -> torch.Tensor:
        table, key = self.buffers.get(name, ({}, ""))
        now = table.get(key)
        return now if now is not None and is_plain(now) else self.tensors[name]

    def bind_as_at_first(self, names: Iterable[str]) -> None:
        for name in self.buffers.keys() & names:
            table, key = self.buffers[name]
            table[key] = self.tensors[name]

    def back_up(self) -> None:
        """`restore` then goes back to the present values."""
        written = [self.tensors[name] for name in self.whole.written if name in self.tensors]
        for tensor in written:
            make_private(tensor)
        self.backups = [(tensor, tensor.detach().clone()) for tensor in written]

    def restore(self) -> None:
        self.bind_as_at_first(self.whole.written)
        for tensor, values in self.backups:
            write_values(tensor, values)

    def reach_of(self, i: int) -> dict[str, torch.Tensor]:
        return {name: self.tensors[name] for name in (*self.passed[i], *self.held)}

    def inputs_of(self, i: int) -> dict[str, torch.Tensor]:
        return {n: self.as_bound_now(n) for n, t in self.reach_of(i).items() if is_plain(t)}

    def without_arrays(self, tensors: Iterable[torch.Tensor]) -> list[torch.Tensor]:
        """The calls would not see NumPy's arrays in another type."""
        arrays = set(map(id, self.instance.views.values()))
        return [tensor for tensor in tensors if is_plain(tensor) and id(tensor) not in arrays]

    def inputs_in(self, first: int, last: int) -> list[torch.Tensor]:
        passed = [name for names in self.passed[first : last + 1] for name in names]
        return self.without_arrays(map(self.tensors.__getitem__, dict.fromkeys(passed + self.held)))

    def trained_in(self, i: int) -> dict[str, torch.Tensor]:
        return {name: tensor for name, tensor in self.reach_of(i).items() if name in self.trained}

    def call(self, i: int) -> Any:
        if remarks.private_memory:
            torch.compiler.cudagraph_mark_step_begin()
        self.history.append(i)
        try:
            return make_call(self.run, self.calls[i])
        except Private.BackendFailed as error:
            if type(error.inner_exception).__name__ == "Skip":
                raise Skip(str(error.inner_exception)) from None
            raise

    def roots_among(self, i: int, outputs: list[torch.Tensor]) -> dict[int, torch.Tensor]:
        present = (k for k in self.whole.roots[i] if k < len(outputs))
        return {k: outputs[k] for k in present if is_differentiable(outputs[k])}

    def roots_in(self, i: int, result: Any) -> dict[int, torch.Tensor]:
        """This is timed, so it takes the way that it found the first time."""
        with contextlib.suppress(LookupError, AttributeError, TypeError):
            roots = {}
            for k, route in self.routes[i].items():
                roots[k] = result
                for get in route:
                    roots[k] = get(roots[k])
            if all(map(is_differentiable, roots.values())):
                return roots
        leaves = [leaf for _, leaf in result_leaves(result) if isinstance(leaf, torch.Tensor)]
        roots, routes = self.roots_among(i, leaves), routes_to_tensors(result)
        self.routes[i] = {k: routes.get(id(root)) for k, root in roots.items()}
        return roots

    def backward_of(self, i: int, roots: list[torch.Tensor]) -> Backward:
        """It gives the gradients of the tensors that are `trained_in` the call."""
        if i not in self.backwards:
            self.backwards[i] = Backward(roots, list(self.trained_in(i).values()))
        return self.backwards[i]

    def backward_from(self, i: int, roots: dict[int, torch.Tensor]) -> None:
        if roots:
            store = self.whole.output_gradients[i]
            outputs, seeds = list(roots.values()), [store.of(k, y) for k, y in roots.items()]
            self.backward_of(i, outputs).run(outputs, seeds)

    def mark_as_new(self) -> None:
        """A cache must get no credit for arguments that only a benchmark leaves unchanged."""
        torch.autograd.graph.increment_version(self.arguments)

    def run_both(self) -> None:
        self.mark_as_new()
        for i in range(len(self.calls)):
            result = self.call(i)
            if self.whole.roots.get(i):
                self.backward_from(i, self.roots_in(i, result))
            del result

    def run_forward(self) -> None:
        self.mark_as_new()
        for i in range(len(self.calls)):
            self.call(i)

    def prepare_backward(self) -> None:
        self.restore()
        self.mark_as_new()
        self.pending = [self.roots_in(i, self.call(i)) for i in range(len(self.calls))]

    def run_backward(self) -> None:
        for i, roots in enumerate(self.pending):
            self.backward_from(i, roots)

    def offer(self, use: Callable[..., Any], run: str, prepare: str) -> Any:
        """To a timer's source. `run` and `prepare` name methods, and the second may be empty."""
        with self.ambient():
            return use(getattr(self, run), getattr(self, prepare, None), self.device)

    def make_round(self, backward: bool) -> bool:
        """Makes all of the calls, and says whether Dynamo compiled."""
        # While it is watched, it is asked again and again about a function that it has given up.
        before = self.progress()
        with self.ambient(), self.counting_time(only_compiling=True):
            self.restore()
            (self.run_both if backward else self.run_forward)()
        return self.progress() != before

    def progress(self) -> int:
        watched = self.watched and not self.events.unwatched
        events = self.events.compilations.total() + len(self.events.found)
        return int(events if watched else Private.counters["frames"]["total"])

    def stop_watching(self) -> bool:
        """Says whether Dynamo has yet to give up a function in its own way."""
        was_watched, self.watched = self.watched, False
        return was_watched and bool(self.events.given_up)

    def age(self, calls: int, backward: bool = False) -> None:
        """Makes the calls in their order, until there were so many."""
        while self.made + len(self.calls) <= calls:
            self.make_round(backward)
        with self.ambient():
            self.restore()
            for i in range(calls - self.made):
                self.call(i)

    def growth(self) -> str:
        """Of a tensor that calls replace by a larger one, as they do a cache of keys."""
        for name, now in self.instance.tensors().items():
            first = self.sizes.setdefault(name, list(now.shape)) if is_plain(now) else None
            if first is not None and now.numel() > math.prod(first):
                return f"{name} grew from {first} to {list(now.shape)}"
        return ""

    def growth_so_far(self, backward: bool) -> str:
        """It takes one more round to tell of a tensor that is new."""
        known, grew = len(self.sizes), self.growth()
        if grew or len(self.sizes) == known:
            return grew
        self.make_round(backward)
        return self.growth()

    def count_cached_graphs(self) -> None:
        """In the caller's process, Dynamo may have compiled all of them before."""
        if self.dynamo and self.sites.uses_dynamo and not self.graphs:
            self.graphs = graphs_run_by(lambda: self.make_round(backward=False))

    def traits(self) -> str:
        """As TargetTraits in target_records.hpp."""
        notes = [*(() if self.rival else self.remarks.notes), *self.whole.notes]
        compiles = self.sites.uses_dynamo and not self.rival
        if compiles and Private.dynamo_config.suppress_errors:
            notes.append("the program sets suppress_errors, so what fails to compile runs as it is")
        if self.lossy:
            notes.append(f"it is declared lossy, so it is judged by the limits of {self.lossy}")
        traits = {"notes": notes, "seconds": self.seconds, "losses": self.losses}
        traits |= {key: getattr(self.remarks, key) for key in ("private_memory", "same_random")}
        traits |= {"no_backward": self.remarks.no_backward, "calls": len(self.calls)}
        traits["loaded"] = loaded_code()
        if compiles:
            traits |= {"graphs": self.graphs, "events": self.events.all(self.whole.file.home())}
            set_aside = bytes_set_aside() if self.remarks.private_memory else None
            traits["compiling"] = self.events.compile_facts() | {"set_aside_bytes": set_aside}
        return json.dumps(traits)


""")"""
