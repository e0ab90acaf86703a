R"""(targets: loads what the user named as a target."""

import contextlib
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

from ...python.detail.errors import BadInput, describe_error
from ...torch.detail.caches import own_caches
from .imports import import_file, packages_around
from .instance import Instance, on_device, read_built
from .live_tensors import random_state, seed_everything, set_random_state
from .reach import tensors_in
from .target_form import require_target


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


def moves_whole(model: Any) -> bool:
    """Whether `to` moves all of its tensors. It leaves those that are not registered."""
    if not isinstance(model, torch.nn.Module):
        return False
    moved = set(map(id, [*model.parameters(), *model.buffers()]))
    return moved.issuperset(map(id, tensors_in({"": model}).values()))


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
