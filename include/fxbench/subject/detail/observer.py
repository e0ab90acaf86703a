R"""(observer: makes a side's calls one by one for the check, and keeps all that each leaves."""

import hashlib
import json
from typing import Any

import torch
from torch.nn import Parameter

from ...capture.detail.calls import is_differentiable, is_plain
from ...capture.detail.live_tensors import make_reset, random_state, seed_everything
from ...capture.detail.reach import tensors_in
from ...torch.detail.machine import finish_gpu
from ...torch.detail.subclasses import is_wrapper, type_name
from .checksum import checksum_of
from .counterparts import form_of
from .results import Uncompared, result_leaves
from .side import Side
from .slope import slope_gap


def kind_of(leaf: Any) -> str:
    """Text is the user's data, and stays out of messages."""
    if isinstance(leaf, Uncompared):
        return f"a {leaf.kind}"
    return "a tensor" if torch.is_tensor(leaf) else "None" if leaf is None else "text"


def generator_states(side: Side) -> Any:
    """The state of every source of random numbers, in a form that can be compared."""
    host, gpus, python, numpy = random_state()
    own = (generator.get_state() for generator in side.generators)
    tensors = [checksum_of(tensor) for tensor in (host, *(gpus or ()), *own)]
    return tensors, python, numpy and (bytes(numpy[1]), numpy[2])


def layout_record(tensor: Any) -> dict[str, Any]:
    """As Layout in layout.hpp."""
    if tensor is None:
        return {}
    strided = tensor.layout == torch.strided
    kind = "" if strided else str(tensor.layout).removeprefix("torch.").title() + " "
    record: dict[str, Any] = {"type": kind + type_name(tensor), "device": str(tensor.device)}
    if strided and not (is_wrapper(tensor) or tensor.is_nested):
        record["address"] = tensor.data_ptr() if tensor.numel() else 0
        record["element_bytes"] = tensor.element_size()
        record |= {"sizes": list(tensor.shape), "strides": list(tensor.stride())}
    return record


def loss_among(names: list[str], outputs: list[torch.Tensor]) -> float | None:
    """The single number that is called so, or else the first."""
    pairs = zip(names, outputs, strict=True)
    found = [(n, y) for n, y in pairs if is_plain(y) and y.is_floating_point() and y.numel() == 1]
    found.sort(key=lambda pair: not pair[0].endswith("loss"))
    return found[0][1].item() if found and found[0][1].isfinite() else None


class Observer:
    """After `forward`, `outputs` are those of call `i`. After `backward`, so are `gradients`."""

    def __init__(self, side: Side) -> None:
        self.side, self.i = side, 0
        self.outputs: list[torch.Tensor] = []
        self.gradients: list[Any] = []
        self.form, self.texts = "", list[str | bytes]()
        self.sums: dict[str, str] = {}
        self.changed: set[str] = set()
        self.first_digests: dict[int, Any] = {}
        self.opposite = False  # Backward starts from the negatives of the usual gradients.
        self.one_root = False  # And from the first output alone.

    def note_values(self) -> None:
        """From now on, calls tell which tensors they change."""
        self.sums = {n: checksum_of(t) for n, t in self.side.tensors.items() if is_plain(t)}

    def start_first_calls(self) -> None:
        """For eager. Later instances get this one's values, which must not have changed yet."""
        side, whole = self.side, self.side.whole
        if whole.steps and whole.first:  # Eager cannot follow a side whose weights are its own.
            earlier = set(map(id, whole.first.tensors().values()))
            whole.steps = earlier.isdisjoint(id(side.tensors[name]) for name in side.trained)
        whole.first, whole.sums = None if whole.crowded else side.instance, self.sums
        whole.outline = {n: form_of(t) for n, t in side.tensors.items()}, side.held, side.passed
        values = {name: side.tensors[name].detach() for name in self.sums}
        copies = {name: values[name].clone() for name in whole.written if name in values}
        whole.first_values = copies if whole.crowded else values | copies
        self.reset = make_reset([] if whole.written else list(values.values()))

    def end_first_calls(self) -> bool:
        """Says whether they wrote to tensors that nobody had a copy of, and must be made again."""
        whole, sites = self.side.whole, self.side.sites
        if whole.places is None:
            whole.places, whole.wraps = sites.places, whole.wraps or not sites.entered
        again = bool(self.changed) and not whole.written
        if again:  # A global model would share them with the next instance.
            self.side.bind_as_at_first(self.changed)
            self.reset()
            whole.written, whole.first_values = self.changed, {}
            trained = self.side.trained
            whole.steps = not (whole.crowded or any(whole.roots.values()))
            whole.steps &= not trained.isdisjoint(self.changed)
            if whole.steps:  # A later step may be the first to change a weight.
                whole.written |= trained & self.sums.keys()
        del self.reset  # It holds copies.
        return again

    def borrow_first_values(self) -> None:
        """Frees its own copy of each tensor that no call writes to."""
        whole = self.side.whole
        for name, first in whole.first_values.items():
            tensor = self.side.tensors.get(name, first)
            forms = {(t.dtype, t.device, t.shape, t.stride()) for t in (first, tensor)}
            if name not in whole.written and len(forms) == 1:
                tensor.data = first.data

    def turn_to(self, i: int) -> int:
        """Numbers past the last call's go round again, each time from the first tensors."""
        rounds, call = divmod(i, len(self.side.calls))
        if rounds and not call:
            self.side.restore()
        return call

    def written(self, i: int) -> list[Any]:
        """The call's inputs, with None for each that eager leaves alone."""
        inputs, written = self.side.inputs_of(self.turn_to(i)).items(), self.side.whole.written
        return [tensor if name in written else None for name, tensor in inputs]

    def left_behind(self, i: int) -> list[tuple[str, torch.Tensor]]:
        """The tensors that a call put into its arguments, and the first call's `grad`s."""
        side = self.side
        if side.whole.steps:  # `add_state` is for those.
            return []
        held = tensors_in(side.instance.arguments(i))
        left = {name: held[name] for name in sorted(held) if id(held[name]) not in side.given_ids}
        for name, tensor in side.without_grad.items() if i == 0 else ():
            if tensor.grad is not None:
                left[f"{name}.grad"] = tensor.grad
        return [(name, tensor.detach()) for name, tensor in left.items() if is_plain(tensor)]

    def forward(self, i: int, seed: int = 0) -> None:
        i = self.turn_to(i)
        side, self.i, self.outputs, self.gradients = self.side, i, [], []
        seed_everything(seed + 1000 * i)
        self.seeded, self.spoilt_gradient = generator_states(side), False
        self.state, self.lacking, self.inner_gradients = 0, list[str](), 0
        for tensor in side.without_grad.values() if i == 0 and not side.whole.steps else ():
            tensor.grad = None
        with side.ambient(), side.counting_time():
            result = side.call(i)
            finish_gpu()
        returned, left = list(result_leaves(result)), self.left_behind(i)
        leaves, self.left = [*returned, *left], [name for name, _ in left]
        self.outputs = [leaf for _, leaf in leaves if isinstance(leaf, torch.Tensor)]
        self.names = [path for path, leaf in leaves if isinstance(leaf, torch.Tensor)]
        self.form = ", ".join(f"{path}: " * bool(path) + kind_of(leaf) for path, leaf in returned)
        self.texts = [leaf for _, leaf in leaves if isinstance(leaf, str | bytes)]
        self.uncompared = [leaf.kind for _, leaf in leaves if isinstance(leaf, Uncompared)]
        side.device = next((t.device for t in self.outputs if t.is_cuda), side.device)
        roots = [k for k, t in enumerate(self.outputs) if is_differentiable(t)]
        side.whole.roots.setdefault(i, roots)
        if side.whole.steps and side.made == i + 1 == len(side.losses) + 1:
            side.losses.append(loss_among(self.names, self.outputs))

    def add_state(self, name: str, tensor: Any, comparable: bool) -> None:
        """Appends to the outputs. A compiler may move an optimizer's count to the GPU."""
        if tensor is not None:
            tensor = tensor.detach() if tensor.dim() else tensor.detach().cpu()
        self.outputs.append(tensor)
        self.names.append(name)
        self.left.append(name)
        self.lacking += [] if comparable else [name]
        self.state += 1

    def roots(self) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """Each with the gradient that backward starts from."""
        store = self.side.whole.output_gradients[self.i]
        roots = list(self.side.roots_among(self.i, self.outputs).items())
        roots = roots[:1] if self.one_root else roots
        return [(y, -store.of(k, y) if self.opposite else store.of(k, y).clone()) for k, y in roots]

    def backward(self, as_users: bool = True) -> None:
        side, roots = self.side, self.roots()
        seeds = [seed for _, seed in roots]
        sums = [checksum_of(seed) for seed in seeds if is_plain(seed)]
        with side.ambient(), side.counting_time():
            every = list(side.roots_among(self.i, self.outputs).values())
            backward = side.backward_of(self.i, every)
            self.gradients = backward.run([y for y, _ in roots], seeds, as_users)
            finish_gpu()
        now = [checksum_of(seed) for seed in seeds if is_plain(seed)]
        self.spoilt_gradient = now != sums and not side.rival  # Some kernel libraries do.

    def skip_over(self, first: int, last: int, backward: bool) -> None:
        """Makes the calls that lead up to `last`. What they raise has been judged already."""
        for i in range(first, last):
            try:
                self.forward(i)
                if backward and self.side.roots_among(self.i, self.outputs):
                    self.backward()
            except Exception:
                continue

    def after_forward(self) -> str:
        """As ForwardRecord in target_records.hpp."""
        side, i = self.side, self.i
        inputs, trained = side.inputs_of(i), side.trained_in(i)
        returned = self.outputs[: len(self.outputs) - self.state]
        record = {
            "form": self.form.encode(errors="replace").decode(),
            "texts": hashlib.sha256(ascii(self.texts).encode()).hexdigest(),
            "left": self.left,
            "uncompared": self.uncompared[:1],
            "outputs": self.names,
            "inputs": list(inputs),
            "gradients": list(trained),
            "weights": [k for k, t in enumerate(inputs.values()) if isinstance(t, Parameter)],
            "parameters": [k for k, t in enumerate(trained.values()) if isinstance(t, Parameter)],
            "state": self.state,
            "inner_gradients": self.inner_gradients,
            "lacking": self.lacking,
            "output_layouts": [*map(layout_record, returned), *[{}] * self.state],
            "input_layouts": list(map(layout_record, inputs.values())),
            "differentiable": bool(side.roots_among(i, self.outputs)),
        }
        return json.dumps(record)

    def finish(self) -> str:
        """As EndRecord in target_records.hpp. It lets go of the call's tensors."""
        side = self.side
        inputs = side.inputs_of(self.i)
        changed = [n for n in inputs if n in self.sums and checksum_of(inputs[n]) != self.sums[n]]
        self.changed.update(changed)
        if self.sums and not (side.whole.steps or self.i in self.first_digests):
            self.first_digests[self.i] = self.digest()
        backward = side.backwards.get(self.i)
        record = {
            "gradient_layouts": list(map(layout_record, self.gradients)),
            "random": generator_states(side) != self.seeded,
            "strays": [list(inputs).index(n) for n in changed if n not in side.whole.written],
            "spoilt_gradient": self.spoilt_gradient,
            "unpaired": [name for name in side.unpaired if name in side.reach_of(self.i)],
            "constants": side.constants,
            "trains_unnamed": bool(self.gradients and backward and backward.unnamed),
            "roundoff": side.roundoff,
        }
        self.outputs, self.gradients = [], []
        return json.dumps(record)

    def draws_numbers(self) -> list[bool]:
        """For each call in turn."""
        drew = []
        for i in range(len(self.side.calls)):
            self.skip_over(i, i + 1, backward=False)
            drew.append(generator_states(self.side) != self.seeded)
        return drew

    def digest(self) -> Any:
        """Of the last call's result."""
        sums = [is_plain(y) and checksum_of(y.detach().contiguous()) for y in self.outputs]
        return self.form, self.texts, sums

    def digest_of(self, i: int) -> Any:
        self.forward(i)
        return self.digest()

    def takes_any_order(self) -> bool:
        """Whether no call depends on those before it. It makes each twice to find out."""
        calls = range(len(self.side.calls))
        in_order = list(map(self.digest_of, calls))
        return all(self.digest_of(i) == in_order[i] for i in reversed(calls))

    def changed_call(self) -> int | str:
        """The first that no longer gives the very result that it first did. Empty if none."""
        self.side.restore()
        changed = [i for i, first in self.first_digests.items() if self.digest_of(i) != first]
        self.outputs = []
        return min(changed, default="")

    def derivative_gap(self, seed: int, step: float) -> float:
        """Of the first call."""

        def forward() -> list[tuple[torch.Tensor, torch.Tensor]]:
            self.side.restore()
            self.forward(0, seed)
            return self.roots()

        if not forward():
            return 0
        self.backward()
        pairs = zip(self.side.trained_in(0).items(), self.gradients, strict=True)
        moved = [(t, gradient) for (n, t), gradient in pairs if n not in self.side.whole.written]
        return slope_gap(moved, forward, step)


""")"""
