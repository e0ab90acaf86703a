R"""(script_hook: runs first in each Python of a captured script. It leaves PyTorch unimported."""

import errno
import fcntl
import functools
import importlib.util
import json
import os
import sys
from typing import Any

from ...python.detail.errors import BadInput, CannotWrite, describe_error
from ...python.detail.interpreter import run
from ...python.detail.places import is_library
from ...python.detail.signals import resume_calls_after_sigchld
from ...torch.detail.caches import own_caches
from ...torch.detail.ports import use_other_ports
from ...torch.detail.takeover import for_each_module_class, for_each_optimizer, replace_compile
from ...torch.detail.takeover import subclasses_of
from .imports import packages_around


class Hook:
    """`folder` holds the pipe to fxbench, whose process is `owner`, and the recorder's source.

    With a `role`, the script is one side of a report, and its recorder is a ScriptSide.
    """

    def __init__(
        self, folder: str, owner: int, module: str, calls: int, values: str, role: str
    ) -> None:
        self.folder, self.module, self.calls, self.values = folder, module, calls, values
        self.role = role
        with open(f"/proc/{os.getppid()}/stat", "rb") as parent:  # Its keeper, if it is the first.
            self.launched = int(parent.read().rpartition(b") ")[2].split()[1]) == owner
        self.recorder: Any = None
        self.original_compile: Any = None

    def send(self, **message: Any) -> None:
        """Ends this process if fxbench has gone."""
        try:
            descriptor = os.open(os.path.join(self.folder, "pipe"), os.O_WRONLY | os.O_NONBLOCK)
            os.set_blocking(descriptor, True)
            with open(descriptor, "wb") as pipe:
                fcntl.flock(pipe, fcntl.LOCK_EX)
                pipe.write(f"\n{json.dumps(message)}\n".encode())  # The last may have been cut off.
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.ENXIO, errno.EPIPE):
                raise
            os._exit(1)

    def install(self) -> None:
        sys.path[:] = [folder for folder in sys.path if folder != self.folder]
        self.join_package()
        sys.path.append(os.getcwd())
        sys.excepthook = functools.partial(self.report_error, sys.excepthook)
        sys.meta_path.insert(0, self)
        if self.role:
            resume_calls_after_sigchld()
        ours = sys.modules.pop("sitecustomize")
        if importlib.util.find_spec("sitecustomize"):
            importlib.import_module("sitecustomize")
        sys.modules.setdefault("sitecustomize", ours)

    def join_package(self) -> None:
        """Lets a script that lies in a package use relative imports."""
        script = os.path.abspath(sys.argv[0])
        if os.path.isfile(script) and (packages := packages_around(script)):
            sys.modules["__main__"].__package__ = ".".join(packages)
            sys.path.append(os.path.normpath(os.path.join(script, *[".."] * (len(packages) + 1))))

    def report_error(self, usual: Any, kind: Any, error: BaseException, trace: Any) -> None:
        if isinstance(error, KeyboardInterrupt):
            return
        ours = isinstance(error, BadInput | CannotWrite)
        self.send(**{"refusal": str(error)} if ours else {"raised": describe_error(error)})
        if not self.launched:
            usual(kind, error, trace)

    def find_spec(self, name: str, *_where: Any) -> Any:
        """As an import finder, it has `torch_loaded` follow PyTorch's own import."""
        if name != "torch":
            return None
        others = [finder for finder in sys.meta_path if finder is not self]
        spec: Any = next(filter(None, (finder.find_spec(name, None) for finder in others)), None)
        if spec is not None:
            load = spec.loader.exec_module

            def load_and_patch(torch: Any) -> None:
                load(torch)
                self.torch_loaded(torch)

            spec.loader.exec_module = load_and_patch
        return spec

    def torch_loaded(self, torch: Any) -> None:
        import atexit

        sys.meta_path.remove(self)
        self.caches = own_caches(os.path.abspath(sys.argv[0]))
        self.caches.__enter__()
        self.original_compile = replace_compile(torch, self.compile)
        self.send(loaded=True)
        atexit.register(self.offer_classes, torch.nn.Module)
        if self.role:
            self.ready_for_steps(torch)
        if self.module:
            for_each_module_class(torch, self.compile_if_named)

    def ready_for_steps(self, torch: Any) -> None:
        """Dynamo stays unimported, since the script may yet set the variables that it reads."""
        seed = int(rank) if (rank := os.environ.get("RANK", "")).isdigit() else 0
        torch.manual_seed(seed)
        for name in sys.modules.keys() & {"random", "numpy"}:
            importlib.import_module("numpy.random" if name == "numpy" else name).seed(seed)
        if numpy := sys.modules.get("numpy"):  # What seeds a generator that is given no seed.
            entropy = importlib.import_module("random").Random(seed)
            numpy.random.bit_generator.randbits = entropy.getrandbits
        if self.role != "own":
            use_other_ports(torch, self.folder)
        for_each_optimizer(torch, lambda new: self.started_recorder().add_optimizer(new))

    def compile(self, model: Any, options: dict[str, Any], place: str) -> Any:
        if not place:
            return self.original_compile(model, **options)
        return self.started_recorder().compile(model, options, place)

    def started_recorder(self) -> Any:
        if self.recorder is None:
            with open(os.path.join(self.folder, "recorder"), encoding="utf-8") as file:
                run(file.read(), "exec", globals())
            self.recorder = globals()["recorder_class"](self)
        return self.recorder

    def compile_if_named(self, cls: Any) -> None:
        if f".{cls.__module__}.{cls.__qualname__}".endswith(f".{self.module}"):
            cls.forward = self.started_recorder().compile_forward(cls.forward)
            self.send(named=True)

    def offer_classes(self, base: type) -> None:
        """Tells what the user could name, if nothing was compiled. The script's own come first."""
        if self.recorder is None or (self.role and not self.recorder.graphs):
            found = [cls for cls in subclasses_of(base) if not cls.__module__.startswith("torch.")]
            files = {cls: getattr(sys.modules.get(cls.__module__), "__file__", "") for cls in found}
            own = [cls for cls in found if not is_library(str(files[cls]))]
            self.send(classes=[cls.__name__ for cls in own or reversed(found)])


""")"""
