R"""(Loads what the user named as a target."""

import contextlib
import dataclasses
import functools
import inspect
import os
import random
import re
import sys
import uuid
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ...graph.detail.caches import own_caches
from ...graph.detail.private_memory import is_borrowed, make_private
from ...graph.detail.state import each_call_in, import_file
from ...graph.detail.tensors import compact
from .errors import BadInput, describe_error
from .packages import packages_around
from .reach import named_arguments, tensors_in
from .target_form import require_target

RESET_BYTES = 1 << 28  # Positions and counters are small, and the model may fill the GPU.


def module_name(path: str) -> str:
    """A file with a relative import is part of its package. Any other stands alone."""
    name = re.sub(r"\W|^(?=\d)", "_", os.path.splitext(os.path.basename(path))[0], flags=re.ASCII)
    with open(path, "rb") as file:
        relative = re.search(rb"^\s*from\s+\.", file.read(), re.MULTILINE)
    return ".".join([*packages_around(path), name]) if relative else name


def load_user_file(path: str, name: str, anew: bool = False) -> Any:
    path = os.path.abspath(path)
    try:
        name = name or module_name(path)
        if anew:  # Dynamo remembers which module each name stood for.
            name += f"_{uuid.uuid4().hex[:8]}"
        while name in sys.stdlib_module_names or (
            name in sys.modules and getattr(sys.modules[name], "__file__", None) != path
        ):
            name += "_"
        return import_file(name, path)
    except (Exception, SystemExit) as error:
        raise BadInput(f"cannot import {path}: {describe_error(error)}") from None


def globals_of(module: Any) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("__")}


def outline_of(module: Any) -> dict[str, Any]:
    """It changes when one of the file's globals is bound anew, or grows."""
    return {
        name: (id(value), len(value) if isinstance(value, list | dict | set) else 0)
        for name, value in globals_of(module).items()
    }


def holds_state(module: Any) -> bool:
    """Whether a global of the file is a model, a tensor, a cache or a source of values."""
    data = {name: v for name, v in globals_of(module).items() if not inspect.isfunction(v)}
    kinds = torch.nn.Module, torch.Generator, random.Random, Iterator, functools._lru_cache_wrapper
    return any(isinstance(value, kinds) for value in data.values()) or bool(tensors_in(data))


def defines_operators(module: Any) -> bool:
    """A second import would take them from under the first."""
    kinds = torch.library.Library | torch.library.CustomOpDef
    return any(isinstance(value, kinds) for value in vars(module).values())


class AutocastCall(tuple[Any, dict[str, Any]]):
    """One that a live session makes inside an autocast region, and so outside torch.compile."""

    dtypes: dict[str, torch.dtype]


def make_call(function: Any, call: tuple[Any, dict[str, Any]]) -> Any:
    if isinstance(call, AutocastCall):
        return each_call_in(make_call, call.dtypes, None)(function, (*call,))
    result = function(*call[0], **call[1])
    return list(result) if inspect.isgenerator(result) else result


def on_device(value: Any, device: str) -> Any:
    def move(tensor: torch.Tensor) -> torch.Tensor:
        moved = tensor.detach().to(device)
        same = moved.device == tensor.device
        return tensor if same else moved.requires_grad_(tensor.requires_grad)

    if not device:
        return value
    if isinstance(value, torch.nn.Module):
        return value.to(device)
    return tree_map_only(torch.Tensor, move, value)


def moves_whole(model: Any) -> bool:
    """Whether `to` moves all of its tensors. It leaves those that are not registered."""
    if not isinstance(model, torch.nn.Module):
        return False
    moved = set(map(id, [*model.parameters(), *model.buffers()]))
    return moved.issuperset(map(id, tensors_in({"": model}).values()))


@dataclasses.dataclass
class Instance:
    """One build of a target. A rival is made only when it is asked for."""

    function: Any
    calls: list[tuple[Any, dict[str, Any]]]
    rivals: dict[str, Callable[[], Any]] = dataclasses.field(default_factory=dict)
    lease: Any = None  # Its own import of the file lasts as long as this.

    def tensors(self) -> dict[str, torch.Tensor]:
        """Those of the arguments, and those that the callable holds."""
        roots: dict[str, Any] = {}
        for i, (args, kwargs) in enumerate(self.calls):
            call = f"call {i + 1}'s " if len(self.calls) > 1 else ""
            named = named_arguments(self.function, args, kwargs)
            roots |= {call + name: value for name, value in named.items()}
        return tensors_in(roots | {"self": self.function})


def read_call(entry: Any, who: str) -> tuple[Any, dict[str, Any]]:
    args, kwargs = entry, {}
    if isinstance(entry, dict) and entry.keys() <= {"args", "kwargs"}:
        args, kwargs = entry.get("args", ()), entry.get("kwargs", {})
    if isinstance(args, tuple | list) and isinstance(kwargs, dict):
        return args, kwargs
    raise BadInput(
        f"each of the calls of {who} must be a tuple of arguments, such as (x,), or a dictionary"
        f' with "args" and "kwargs"; one is a {type(entry).__name__}'
    )


def read_built(built: Any, who: str, device: str) -> Instance:
    """From what a target's function returns."""
    if isinstance(built, tuple | list) and len(built) in (2, 3) and callable(built[0]):
        padded: tuple[Any, ...] = (*built, {})
        model, args, kwargs = padded[:3]
        if isinstance(args, tuple | list) and isinstance(kwargs, dict):
            built = {"callable": model, "calls": [{"args": args, "kwargs": kwargs}]}
    if not isinstance(built, dict):
        parts = built if isinstance(built, tuple | list) else [built]
        raise BadInput(
            f"{who} must give (callable, args), (callable, args, kwargs) or a dictionary, with args"
            f" a tuple or list; it gave ({', '.join(type(part).__name__ for part in parts[:5])})"
        )
    calls, rivals = built.get("calls"), built.get("rivals") or {}
    if unknown := [key for key in built if key not in ("callable", "calls", "rivals", "_autocast")]:
        raise BadInput(f"{who} gives the key {unknown[0]!r}; the keys are callable, calls, rivals")
    if not callable(built.get("callable")):
        raise BadInput(f'{who} must give a function or module as "callable"')
    if not isinstance(calls, tuple | list) or not calls:
        raise BadInput(f'{who} must give "calls" as a list with the arguments of at least one call')
    named = isinstance(rivals, dict) and all(name and isinstance(name, str) for name in rivals)
    if not named or not all(map(callable, rivals.values())):
        raise BadInput(f'{who} must give "rivals" as a dictionary from names to callables')
    calls = on_device([read_call(entry, who) for entry in calls], device)
    for i, call in enumerate(calls if built.get("_autocast") else ()):
        calls[i] = AutocastCall(call)
        calls[i].dtypes = built["_autocast"]
    return Instance(
        on_device(built["callable"], device),
        calls,
        {name: functools.partial(on_device, rival, device) for name, rival in rivals.items()},
    )


def backend_wrapper(model: Any) -> Any:
    """torch.compile's, if the callable or a module in it has been compiled already."""
    for part in model.modules() if isinstance(model, torch.nn.Module) else [model]:
        wrapper = getattr(part, "_compiled_call_impl", None) or part
        context = vars(part).get("dynamo_ctx") if isinstance(part, torch.nn.Module) else None
        if inspect.isfunction(wrapper) and hasattr(wrapper, "get_compiler_config"):
            context = inspect.getclosurevars(wrapper).nonlocals.get("self")
        backend: Any = getattr(context, "callback", None)
        while hasattr(backend, "_torchdynamo_orig_backend"):
            backend = backend._torchdynamo_orig_backend
        if isinstance(backend, torch._TorchCompileInductorWrapper | torch._TorchCompileWrapper):
            return backend
    return None


def compiled_with(model: Any) -> dict[str, Any]:
    """The arguments that torch.compile was given for that."""
    if (backend := backend_wrapper(model)) is None:
        return {}
    if isinstance(backend, torch._TorchCompileInductorWrapper):
        return {"options": backend.config, "dynamic": backend.dynamic}
    return {"backend": backend.compiler_name, "dynamic": backend.dynamic, **backend.kwargs}


def uncompiled_form(function: Any) -> Any:
    """The callable without the torch.compile that its program put on it or on its modules."""
    function = getattr(function, "_orig_mod", function)
    for module in function.modules() if isinstance(function, torch.nn.Module) else ():
        module._compiled_call_impl = None
    return function


def is_plain(tensor: torch.Tensor) -> bool:
    """Whether its values can be read and written as a block of memory."""
    usual = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout == torch.strided
    return usual and not (tensor.is_quantized or tensor.is_nested or tensor.is_meta)


def write_values(tensor: torch.Tensor, values: torch.Tensor) -> None:
    """For a tensor that is known to be private."""
    if tensor.shape == values.shape:
        with torch.inference_mode(tensor.is_inference()):
            compact(tensor.data).copy_(compact(values) if 0 in tensor.stride() else values)


def overwrite(tensor: torch.Tensor, values: torch.Tensor) -> None:
    """No file or other process sees it."""
    if is_borrowed(tensor):
        with contextlib.suppress(RuntimeError):  # Not every pair of types can be compared.
            if torch.equal(tensor, values):
                return
        make_private(tensor)
    write_values(tensor, values)


def seed_everything(seed: int) -> None:
    torch.manual_seed(seed)
    random.seed(seed)
    if numpy := sys.modules.get("numpy"):
        numpy.random.seed(seed)


def make_reset(tensors: list[torch.Tensor]) -> Callable[[], None]:
    """What puts the smaller tensors back as they are now, so that calls can be repeated."""
    saved, room = [], RESET_BYTES
    for tensor in sorted(filter(is_plain, tensors), key=lambda tensor: tensor.nbytes):
        if (room := room - tensor.nbytes) >= 0:
            saved.append((tensor, tensor.detach().clone()))

    def reset() -> None:
        seed_everything(0)
        for tensor, values in saved:
            overwrite(tensor, values)

    return reset


def random_state() -> tuple[Any, ...]:
    numpy = sys.modules.get("numpy")
    gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else None
    return torch.get_rng_state(), gpus, random.getstate(), numpy and numpy.random.get_state()


def set_random_state(state: tuple[Any, ...]) -> None:
    torch.set_rng_state(state[0])
    if state[1] is None:
        torch.cuda.manual_seed_all(torch.initial_seed())
    else:
        torch.cuda.set_rng_state_all(state[1])
    random.setstate(state[2])
    if state[3]:
        sys.modules["numpy"].random.set_state(state[3])


class TargetFile:
    """A function, a file in KernelBench's form or an exported program. Every build is seeded alike.

    `grad` is "on", "off" or "automatic". `name` is the module's, if the user gave that and no path.
    Modules are also looked for in `home`, the folder that the user ran from.
    """

    def __init__(
        self, path: str, function: str, device: str, grad: str, name: str, home: str
    ) -> None:
        sys.path += [] if home in sys.path else [home]
        self.path, self.function, self.device = path, function, device
        self.title = f"{os.path.abspath(path)}:{function}"
        self.grad = {"on": True, "off": False}.get(grad)
        seed_everything(0)
        self.module: Any = None
        if not path.endswith(".pt2"):
            require_target(os.path.abspath(path), function)
            self.module = load_user_file(path, name)
        self.seeded, self.folder, self.builds = random_state(), os.getcwd(), 0
        self.drawn_on_device: dict[str, bool] = {}
        self.kernel_bench = self.module is not None and not function
        if self.module is not None:
            if function and not callable(getattr(self.module, function, None)):
                raise BadInput(f"{self.module.__file__} has no function {function}")
            if hasattr(self.module, "LiveCopy"):  # Its file has another name in each report.
                self.title = f"live {home}"
            self.outline = outline_of(self.module)
            self.imports_again = not defines_operators(self.module)
        if self.kernel_bench:
            self.device = device or ("cuda" if torch.cuda.is_available() else "cpu")
            self.grad = bool(self.grad)

    def draw(self, what: str, make: Callable[[], Any], suits: Callable[[Any], bool]) -> Any:
        """On the device if that works, since the host takes a second for each gigabyte.

        The first build decides for all, because the two draw other numbers.
        """
        state = random_state()
        if what not in self.drawn_on_device:
            self.drawn_on_device[what] = False
            # It may use what only the host has, such as NumPy.
            with contextlib.suppress(RuntimeError, TypeError), torch.device(self.device):
                if suits(made := make()):
                    self.drawn_on_device[what] = True
                    return made
            made = None
            set_random_state(state)
        with torch.device(self.device) if self.drawn_on_device[what] else contextlib.nullcontext():
            return make()

    def build_model(self, module: Any, kind: Any) -> Any:
        def make() -> Any:
            return kind(*module.get_init_inputs())

        set_random_state(self.seeded)
        # A rival counts on drawing the very same numbers.
        on_host = self.device == "cpu" or hasattr(module, "ModelNew")
        return on_device(make() if on_host else self.draw("model", make, moves_whole), self.device)

    def own_module(self) -> Any:
        """A new import of the file, if instances would otherwise share state in its globals."""
        module = self.module
        if self.imports_again and (outline_of(module) != self.outline or holds_state(module)):
            seed_everything(0)
            try:
                return load_user_file(module.__file__, module.__name__, anew=True)
            except BadInput:
                self.imports_again = False
        return module

    def build(self, apart: bool = True) -> Instance:
        """`apart` spends memory to keep it apart from earlier instances."""
        os.chdir(self.folder)
        self.builds += 1
        with own_caches(self.title):
            return self.new_instance(apart)

    def new_instance(self, apart: bool) -> Instance:
        if self.module is None:
            set_random_state(self.seeded)
            program, args, kwargs = load_exported(self.path, self.device)
            return Instance(program.module(), [(args, kwargs)])
        module = self.own_module() if apart and self.builds > 1 else self.module
        lease: set[Any] = set()
        if module is not self.module:
            weakref.finalize(lease, sys.modules.pop, module.__name__, None)
        set_random_state(self.seeded)
        known = set(sys.modules)
        try:
            if self.kernel_bench:
                model = self.build_model(module, module.Model)
                built = model, self.draw("inputs", module.get_inputs, lambda _: True)
            else:
                built = getattr(module, self.function)()
            instance = read_built(built, self.function or "Model", self.device)
        except (Exception, SystemExit) as error:
            raise BadInput(f"building the model raised {describe_error(error)}") from None
        for name in sys.modules.keys() - known:
            if name.startswith("__live_"):  # The globals of a live model's code.
                weakref.finalize(lease, sys.modules.pop, name, None)
        if self.kernel_bench and hasattr(module, "ModelNew"):
            rival = functools.partial(self.build_model, module, module.ModelNew)
            instance.rivals["ModelNew"] = rival
        instance.lease = lease
        return instance

    @contextlib.contextmanager
    def grad_mode(self) -> Iterator[None]:
        """For the calls. If nothing was asked for, the mode is what building left."""
        with torch.set_grad_enabled(torch.is_grad_enabled() if self.grad is None else self.grad):
            yield


def load_exported(path: str, device: str) -> tuple[Any, Any, dict[str, Any]]:
    """An exported program, and the args and kwargs of its example."""
    try:
        program = torch.export.load(path)
    except Exception as error:
        raise BadInput(f"cannot load {path}: {describe_error(error)}") from None
    if program.example_inputs is None:
        raise BadInput(f"{path} has no example inputs")
    args, kwargs = on_device(program.example_inputs, device)
    if device:
        from torch.export.passes import move_to_device_pass

        program = move_to_device_pass(program, device)
    return program, args, kwargs


""")"""
