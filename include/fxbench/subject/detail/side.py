R"""(side: a target's real callable, as one side of a comparison runs it."""

import collections
import contextlib
import dataclasses
import gc
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ...capture.detail.calls import is_differentiable, is_plain, make_call
from ...capture.detail.instance import Instance
from ...capture.detail.live_tensors import make_reset, overwrite, random_state, seed_everything
from ...capture.detail.live_tensors import write_values
from ...capture.detail.private_memory import make_private
from ...capture.detail.reach import named_arguments, result_leaves, tensors_in
from ...capture.detail.targets import TargetFile
from ...python.detail.errors import BadInput, describe_error
from ...python.detail.remarks import Remarks, Skip, forget_remarks, remarks
from ...torch.detail.cache_keys import safely_cached
from ...torch.detail.caches import own_caches
from ...torch.detail.configs import settings_restored
from ...torch.detail.dynamo import DynamoShare
from ...torch.detail.internals import Private
from .gradients import Backward, cut_histories
from .harness import OutputGradients
from .replay import start_autograd
from .rival_weights import pair_weights


@contextlib.contextmanager
def changes_undone() -> Iterator[None]:
    """What building a target does to global settings lasts only as long as its run."""
    with settings_restored(), torch.set_grad_enabled(torch.is_grad_enabled()):
        yield


def kind_of(leaf: Any) -> str:
    """Text is the user's data, and stays out of messages."""
    return "a tensor" if torch.is_tensor(leaf) else "None" if leaf is None else "text"


class WholeRun:
    """What the sides of one target have in common. With `share`, that is one instance at a time."""

    def __init__(self, file: TargetFile, share: bool = False) -> None:
        self.file, self.share = file, share
        self.current: Instance | None = None
        self.first: Instance | None = None  # It serves all sides if no other can be built.
        self.notes: list[str] = []
        self.bound: list[Side] = []
        self.first_values: dict[str, torch.Tensor] = {}
        self.written: list[str] = []  # The tensors that eager's calls write to.
        self.roots: dict[int, list[int]] = {}  # The outputs of each call that backward starts from.
        self.output_gradients: dict[int, OutputGradients] = collections.defaultdict(OutputGradients)
        self.compilations: collections.Counter[Any] = collections.Counter()

    def build(self) -> Instance:
        """An instance that has not run, with the first one's values."""
        if self.share:
            self.current = None
            while self.bound:
                self.bound.pop().release()
            gc.collect()
        instance = self.new_instance()
        for name, tensor in instance.tensors().items():
            if name in self.first_values and is_plain(tensor):
                overwrite(tensor, self.first_values[name])
        if self.share:
            self.current = instance
        return instance

    def new_instance(self) -> Instance:
        try:
            instance = self.file.build(apart=not self.share)
        except BadInput as error:
            if self.first is None:
                raise
            self.notes = [f"all sides share one instance, since for a second one {error}"]
            return self.first
        if any(map(torch.nn.parameter.is_lazy, instance.tensors().values())):
            # Its weights come with its first call. If that raises, the check's first call will too.
            eager = torch.compiler.set_stance("force_eager")
            caches = own_caches(self.file.title)
            with contextlib.suppress(Exception), torch.no_grad(), eager, caches:
                make_call(instance.function, instance.calls[0])
        return instance

    def eager_fails_within(self, calls: int) -> bool:
        side = Side(self, lambda function: function)
        try:
            with side.ambient():
                side.age(calls)
        except Exception:
            return True
        return False

    def start_from(self, side: "Side", written: list[int]) -> None:
        """Later instances get this side's values, which must not have changed yet."""
        self.first = None if self.share else side.instance
        self.written = [side.names[i] for i in written]
        self.reset = make_reset([] if written else side.inputs)
        values = {name: t.detach() for name, t in zip(side.names, side.inputs, strict=True)}
        copies = {name: values[name].clone() for name in self.written}
        self.first_values = copies if self.share else values | copies
        side.backups = self.backups_in(values)

    def end_first_calls(self, wrote: bool) -> None:
        """If they wrote to tensors, a global model would share those with the next instance."""
        if wrote:
            self.reset()
            self.first_values = {}
        del self.reset  # It holds copies.

    def redraw_output_gradients(self) -> None:
        for store in self.output_gradients.values():
            for k, gradient in store.drawn.items():
                gradient.copy_(OutputGradients().of(k, gradient))

    def backups_in(self, tensors: dict[str, torch.Tensor]) -> list[Any]:
        for name in self.written:
            make_private(tensors[name])
        return [(tensors[name], self.first_values[name]) for name in self.written]


class Side:
    """One instance, as `compiler` makes it run. `inputs` are the tensors that calls can reach."""

    def __init__(self, whole: WholeRun, compiler: Callable[[Any], Any], rival: str = "") -> None:
        self.whole, self.compiler, self.rival = whole, compiler, rival
        self.dynamo = DynamoShare(whole.compilations)
        self.release()
        self.bind(whole.build())

    def release(self) -> None:
        self.run: Any = None
        self.instance: Any = None
        self.given: dict[str, torch.Tensor] = {}  # What its own function and calls held at first.
        self.made = 0  # Calls.
        self.calls: list[tuple[Any, dict[str, Any]]] = []
        self.inputs: list[torch.Tensor] = []
        self.differentiable: list[torch.Tensor] = []
        self.without_grad: dict[str, torch.Tensor] = {}
        self.backwards: dict[int, Backward] = {}
        self.outputs: list[torch.Tensor] = []
        self.backups: list[tuple[torch.Tensor, torch.Tensor]] = []

    def bind(self, instance: Instance) -> None:
        tensors, function = instance.tensors(), instance.function
        self.unpaired: list[str] = []
        if self.rival:
            with safely_cached(self.whole.file.title):
                function = instance.rivals[self.rival]()
            paired = pair_weights(instance.function, function, self.whole.file.kernel_bench)
            own = set(map(id, tensors_in({"": [function, instance.calls]}).values())) | {*paired}
            self.unpaired = [name for name, tensor in tensors.items() if id(tensor) not in own]
            tensors = {name: paired.get(id(tensor), tensor) for name, tensor in tensors.items()}
        self.names = [name for name, tensor in tensors.items() if is_plain(tensor)]
        self.inputs = [tensors[name] for name in self.names]
        self.gradient_names = [name for name, tensor in tensors.items() if tensor.requires_grad]
        self.differentiable = [tensors[name] for name in self.gradient_names]
        cut_histories(self.differentiable)
        leaves = {name: t for name, t in tensors.items() if t.requires_grad and t.is_leaf}
        self.without_grad = {name: t for name, t in leaves.items() if t.grad is None}
        self.backups = self.whole.backups_in(tensors)
        self.calls = instance.calls
        self.instance = dataclasses.replace(instance, function=function)
        self.given = self.instance.tensors()
        gpus = [tensor.device for tensor in tensors.values() if tensor.is_cuda]
        self.device = gpus[0] if gpus else torch.device("cpu")
        start_autograd(self.device)
        forget_remarks()
        self.run = self.compiler(function)
        self.compiles = self.run is not function
        if self.compiles or self.rival:
            self.instance.rivals = {}  # They hold memory.
        self.remarks = Remarks(**vars(remarks))
        self.whole.bound += [self] * self.whole.share

    @contextlib.contextmanager
    def ambient(self) -> Iterator[None]:
        if self.run is None:
            self.bind(self.whole.current or self.whole.build())
        with contextlib.ExitStack() as stack:
            vars(remarks).update(vars(self.remarks))
            stack.callback(lambda: vars(self.remarks).update(vars(remarks)))
            stack.enter_context(self.whole.file.grad_mode())
            stack.enter_context(safely_cached(self.whole.file.title))
            if self.compiles:
                stack.enter_context(self.dynamo.entered())
            elif not self.rival:
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            yield

    def freedoms(self, weights: bool) -> list[str]:
        """Which `inputs` the check may give other values: an "argument" or a trained "weight"."""
        arguments = set(map(id, tensors_in({"": self.calls}).values()))
        trains = weights and torch.is_grad_enabled()
        return [
            "argument" if id(t) in arguments else "weight" if trains and t.requires_grad else "none"
            for t in self.inputs
        ]

    def borrow_first_values(self) -> None:
        """Frees its own copy of each tensor that no call writes to."""
        for name, tensor in zip(self.names, self.inputs, strict=True):
            first = self.whole.first_values.get(name, tensor)
            forms = {(t.dtype, t.device, t.shape, t.stride()) for t in (first, tensor)}
            if name not in self.whole.written and len(forms) == 1:
                tensor.data = first.data

    def restore(self) -> None:
        for tensor, values in self.backups:
            write_values(tensor, values)

    def call(self, i: int) -> Any:
        if self.remarks.private_memory:
            torch.compiler.cudagraph_mark_step_begin()
        self.made += 1
        try:
            return make_call(self.run, self.calls[i])
        except Private.BackendFailed as error:
            if type(error.inner_exception).__name__ == "Skip":
                raise Skip(str(error.inner_exception)) from None
            raise

    def age(self, calls: int) -> None:
        """Makes whole rounds of calls, until there were at least so many."""
        while self.made < calls:
            self.restore()
            for i in range(len(self.calls)):
                self.call(i)

    def call_again(self, i: int) -> Any:
        try:
            return self.call(i)
        except (Skip, torch.OutOfMemoryError):
            raise
        except Exception as error:
            if (self.compiles or self.rival) and not self.whole.eager_fails_within(self.made):
                raise
            why = "it cannot be timed: its calls work, but fail when repeated, in eager mode too"
            raise Skip(f"{why}: {describe_error(error)}") from None

    def left_behind(self, i: int) -> list[tuple[str, torch.Tensor]]:
        """The tensors that a call put into its arguments, and the first call's `grad`s."""
        given = set(map(id, self.given.values()))
        held = tensors_in(named_arguments(self.instance.function, *self.calls[i]))
        left = {name: held[name] for name in sorted(held) if id(held[name]) not in given}
        for name, tensor in self.without_grad.items():
            if i == 0 and tensor.grad is not None:
                left[f"{name}.grad"] = tensor.grad
        return [(name, tensor.detach()) for name, tensor in left.items() if is_plain(tensor)]

    def forward(self, i: int, seed: int = 0) -> None:
        """One seeded call. It sets `outputs`, their names, `texts`, and the result's `form`."""
        seed_everything(seed + 1000 * i)
        self.seeded = self.generators()
        self.outputs = []
        for tensor in self.without_grad.values() if i == 0 else ():
            tensor.grad = None
        leaves = [*result_leaves(self.call(i)), *self.left_behind(i)]
        self.outputs = [leaf for _, leaf in leaves if isinstance(leaf, torch.Tensor)]
        self.output_names = [path for path, leaf in leaves if isinstance(leaf, torch.Tensor)]
        self.form = ", ".join(f"{path}: " * bool(path) + kind_of(leaf) for path, leaf in leaves)
        self.texts = [leaf for _, leaf in leaves if isinstance(leaf, str | bytes)]
        self.device = next((t.device for t in self.outputs if t.is_cuda), self.device)
        roots = [k for k, t in enumerate(self.outputs) if is_differentiable(t)]
        self.whole.roots.setdefault(i, roots)

    def generators(self) -> Any:
        """The state of every source of random numbers, in a form that can be compared."""
        host, gpus, python, numpy = random_state()
        tensors = [bytes(tensor.tolist()) for tensor in (host, *(gpus or ()))]
        return tensors, python, numpy and (bytes(numpy[1]), numpy[2])

    def drew_numbers(self) -> bool:
        return bool(self.generators() != self.seeded)

    def roots_of(self, i: int, outputs: list[torch.Tensor]) -> list[int]:
        present = (k for k in self.whole.roots[i] if k < len(outputs))
        return [k for k in present if is_differentiable(outputs[k])]

    def backward(self, i: int, outputs: list[torch.Tensor]) -> list[Any]:
        """The gradient of each of `differentiable`, or None. Nothing accumulates."""
        places = self.roots_of(i, outputs)
        roots = [outputs[k] for k in places]
        if i not in self.backwards:
            self.backwards[i] = Backward(roots, self.differentiable)
        seeds = [self.whole.output_gradients[i].of(k, outputs[k]) for k in places]
        return self.backwards[i].run(roots, seeds)

    def output_gradients(self, i: int) -> list[torch.Tensor]:
        """What the backward pass of the call that has just run starts from."""
        store = self.whole.output_gradients[i]
        for k in self.roots_of(i, self.outputs):
            store.of(k, self.outputs[k])
        return list(store.drawn.values())

    def trains_unnamed_tensors(self) -> bool:
        return any(backward.unnamed for backward in self.backwards.values())

    def notes(self) -> list[str]:
        notes = [*self.remarks.notes, *self.whole.notes]
        if self.compiles and Private.dynamo_config.suppress_errors:
            notes.append("the program sets suppress_errors, so what fails to compile runs as it is")
        for name, now in self.instance.tensors().items() if self.instance else ():
            first = self.given.get(name, now)
            if is_plain(now) and is_plain(first) and now.numel() > first.numel():
                why = "and is not put back, so the time is of later calls than those given"
                return [*notes, f"{name} grew from {list(first.shape)} to {list(now.shape)} {why}"]
        return notes

    def tensors_of(self, result: Any) -> list[torch.Tensor]:
        return [leaf for _, leaf in result_leaves(result) if isinstance(leaf, torch.Tensor)]

    def run_both(self) -> None:
        for i in range(len(self.calls)):
            result = self.call_again(i)
            if self.whole.roots[i]:
                self.backward(i, self.tensors_of(result))
            del result

    def run_forward(self) -> None:
        for i in range(len(self.calls)):
            self.call_again(i)

    def prepare_backward(self) -> None:
        self.restore()
        self.pending = [self.tensors_of(self.call_again(i)) for i in range(len(self.calls))]

    def run_backward(self) -> None:
        for i, outputs in enumerate(self.pending):
            if self.whole.roots[i]:
                self.backward(i, outputs)

    def compiles_in(self, step: Callable[[], None]) -> bool:
        """Makes the step, and says whether Dynamo was asked about any frame."""
        frames = Private.counters["frames"]
        before = frames["total"]
        self.restore()
        step()
        return bool(frames["total"] != before)


""")"""
