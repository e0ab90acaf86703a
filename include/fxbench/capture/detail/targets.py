R"""(targets: loads what the user named as a target."""

import contextlib
import functools
import os
import sys
import weakref
from collections.abc import Iterator
from typing import Any

import torch

from ...python.detail.errors import BadInput, describe_error
from ...python.detail.places import NO_SOURCE, source_at
from ...torch.detail.caches import own_caches
from ...torch.detail.seeds import other_seeds
from ...torch.detail.tampering import TorchFunctions
from ...torch.detail.variables import LateVariables
from .checkout import in_this_version
from .instance import Instance, on_device, read_built
from .kernel_bench import KernelBenchForm
from .live_tensors import random_state, seed_everything, set_random_state
from .target_form import require_target
from .user_module import UserModule


class TargetFile:
    """A function, a file in KernelBench's form or an exported program. Every build is seeded alike.

    `grad` is "on", "off" or "automatic". `name` is the module's, if the user gave that and no path.
    Modules are also looked for in `home`, the folder that the user ran from.
    """

    def __init__(
        self, path: str, function: str, device: str, grad: str, name: str, home: str
    ) -> None:
        path, home = in_this_version(path), in_this_version(home)
        sys.path += [] if home in sys.path else [home]
        self.path, self.function, self.device = path, function, device
        self.title = f"{os.path.abspath(path)}:{function}"
        self.grad = {"on": True, "off": False}.get(grad)
        self.variables, self.torch_functions = LateVariables(), TorchFunctions()
        self.missed_variables = ""  # Those that it sets too late for this process.
        seed_everything(0)
        self.module: Any = None
        if not path.endswith(".pt2"):
            require_target(os.path.abspath(path), function)
            with self.variables.watching_imports():
                self.imported = UserModule(path, name)
            self.variables.require_in_force()
            self.module = self.imported.first
            if function and not callable(getattr(self.module, function, None)):
                raise BadInput(f"{self.module.__file__} has no function {function}")
            if hasattr(self.module, "LiveCopy"):  # Its file has another name in each report.
                self.title = f"live {home}"
        self.seeded, self.folder, self.builds = random_state(), os.getcwd(), 0
        self.kernel_bench: KernelBenchForm | None = None
        if self.module is not None and not function:
            self.device = device or ("cuda" if torch.cuda.is_available() else "cpu")
            self.grad = bool(self.grad)
            self.kernel_bench = KernelBenchForm(self.device, self.seeded)

    def build(self, apart: bool = True) -> Instance:
        """`apart` spends memory to keep it apart from earlier instances."""
        os.chdir(self.folder)
        self.builds += 1
        with own_caches(self.title):
            instance = self.new_instance(apart)
        if self.builds == 1:
            self.missed_variables = self.variables.require_in_force()
            if instance.rivals and (change := self.torch_functions.undo()):
                raise BadInput(
                    f"torch was patched: loading it {change}, which would change the reference"
                    " that its rival is judged by"
                )
        return instance

    @contextlib.contextmanager
    def reseeded(self) -> Iterator[None]:
        """What is built meanwhile draws other random numbers."""
        seeded, now = self.seeded, random_state()
        try:
            with other_seeds():
                seed_everything(0)
                self.seeded = random_state()
                yield
        finally:
            self.seeded = seeded
            set_random_state(now)

    def new_instance(self, apart: bool) -> Instance:
        if self.module is None:
            set_random_state(self.seeded)
            program, args, kwargs = load_exported(self.path, self.device)
            return Instance(program.module(), [(args, kwargs)])
        module = self.imported.apart() if apart and self.builds > 1 else self.module
        lease: set[Any] = set()
        if module is not self.module:
            weakref.finalize(lease, sys.modules.pop, module.__name__, None)
        set_random_state(self.seeded)
        known, form = set(sys.modules), self.kernel_bench
        try:
            built = form.build(module) if form else getattr(module, self.function)()
            instance = read_built(built, self.function or "Model", self.device)
        except (Exception, SystemExit) as error:
            raise BadInput(f"building the model raised {describe_error(error)}") from None
        for name in sys.modules.keys() - known:
            if name.startswith("__live_"):  # The globals of a live model's code.
                weakref.finalize(lease, sys.modules.pop, name, None)
        if form and hasattr(module, "ModelNew"):
            rival = functools.partial(form.build_model, module, module.ModelNew)
            instance.rivals["ModelNew"] = rival
        instance.lease = lease
        return instance

    def home(self) -> dict[str, Any]:
        """The line at which the target's own function begins."""
        code = getattr(getattr(self.module, self.function, None), "__code__", None)
        return source_at(code.co_filename, code.co_firstlineno) if code else NO_SOURCE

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
