R"""(live_try: runs a live copy in a new process, and lists what it reads that is not in it."""

import contextlib
import dataclasses
import dis
import inspect
import json
import os
import sys
import threading
import types
from collections.abc import Iterator
from typing import Any

import torch

from ...python.detail.errors import describe_error
from ...python.detail.places import nested_code
from ...torch.detail.caches import own_caches
from ...torch.detail.internals import Private
from .calls import each_call_in
from .describe_basics import is_installed, is_script
from .live_load import LiveCopy
from .live_outline import Outline, is_followed, is_followed_function
from .reach import attributes_of
from .unpickle import member_named

# PyTorch reads these, and its own code is not followed.
READ_BY_PYTORCH = {"forward", "backward", "setup_context", "training", "_parameters", "_buffers"}
# With these, a tensor leads to more of its storage than its own elements.
SEE_THE_STORAGE = ("as_strided", "storage", "untyped_storage", "set_", "resize_")


def pytorchs_functions() -> Iterator[tuple[str, Any, str, Any]]:
    """The usual ones, each with a path, its owner and its name there."""
    kinds = types.FunctionType, types.BuiltinFunctionType, types.MethodDescriptorType
    homes = torch, torch.Tensor, torch.nn.functional, torch.linalg, torch.fft, torch.special
    places: list[tuple[Any, str]] = [(home, name) for home in homes for name in dir(home)]
    places += [(each, "forward") for each in vars(torch.nn).values() if isinstance(each, type)]
    for home, name in places:
        if type(value := inspect.getattr_static(home, name, None)) in kinds:
            yield f"{home.__name__}.{name}", home, name, value


def pickles_its_own_way(value: Any) -> bool:
    ways = "__getstate__", "__setstate__", "__reduce__", "__reduce_ex__"
    tables = map(vars, type(value).__mro__)
    return any(is_followed_function(table.get(way)) for table in tables for way in ways)


def state_in(owner: Any, names: set[str]) -> dict[str, Any]:
    """Its attributes of these names, without those that Python keeps for itself."""
    held = vars(owner) if issubclass(type(owner), type | types.ModuleType) else attributes_of(owner)
    found = ((name, held[name]) for name in sorted(held.keys() & names))
    return {name: value for name, value in found if name[:2] != "__" or inspect.isfunction(value)}


@dataclasses.dataclass
class StateOwner:
    """A module, a class in one, or an object of the copy that may have left something behind."""

    value: Any
    place: Any  # The module's name, its file and the class's name; or the number in the pickle.
    is_held: bool = False  # Code has it as a value, and so may read any attribute that it names.
    globals: set[str] = dataclasses.field(default_factory=set)
    looked_for: set[str] = dataclasses.field(default_factory=set)
    first: dict[str, Outline] = dataclasses.field(default_factory=dict)


class StateReads(torch.overrides.TorchFunctionMode):
    """Outlines what a function names just before that function first runs."""

    def __init__(self, copy: LiveCopy) -> None:
        self.copy = copy
        self.names = set(READ_BY_PYTORCH)
        self.owners: dict[int, StateOwner] = {}
        self.codes: dict[int, types.CodeType] = {}
        self.imports: set[str] = set()  # Those inside functions.
        self.storages: set[int] = set()
        self.importing: Any = None
        self.fault: Exception | None = None
        self.lock = threading.RLock()
        for number, value in copy.objects.items():
            self.meet(value)
            if pickles_its_own_way(value):
                self.owners[id(value)] = StateOwner(value, number, is_held=True)
        self.look()

    def __torch_function__(self, func: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if getattr(func, "__name__", "").startswith(SEE_THE_STORAGE):
            for tensor in filter(torch.is_tensor, (*args, *(kwargs or {}).values())):
                with contextlib.suppress(RuntimeError), Private.DisableTorchFunction():
                    self.storages.add(tensor.untyped_storage()._cdata)  # A sparse one has none.
        return func(*args, **(kwargs or {}))

    def owner_for(self, value: Any) -> StateOwner | None:
        """None unless it is, or is in, a module that this process has imported for itself."""
        is_class = issubclass(type(value), type)
        module: Any = sys.modules.get(str(value.__module__)) if is_class else value
        name = getattr(module, "__name__", "__main__")
        if is_script(name) or not is_followed(name):
            return None
        path = value.__qualname__ if is_class else ""
        with contextlib.suppress(AttributeError):
            if not is_class or member_named(module, path) is value:
                place = name, vars(module).get("__file__"), path
                return self.owners.setdefault(id(value), StateOwner(value, place))
        return None

    def meet(self, value: Any) -> None:
        if is_followed_function(value):
            # The user's own may run later: in a backward pass, in a rival, or only when compiled.
            home = value.__globals__.get("__name__", "")
            if is_script(home) or not is_installed(sys.modules.get(home)):
                self.read_code(value.__code__, value.__globals__)
        elif issubclass(type(value), type | types.ModuleType):
            for each in value.__mro__ if issubclass(type(value), type) else [value]:
                if owner := self.owner_for(each):
                    owner.is_held = True

    def read_code(self, code: types.CodeType, scope: dict[str, Any]) -> None:
        if id(code) in self.codes:
            return
        self.codes[id(code)] = code
        home = self.owner_for(sys.modules.get(scope.get("__name__", "")))
        own = home.globals if home else set()
        own.add(code.co_name)
        self.names.add(code.co_name)
        for part in nested_code(code):
            texts = {value for value in part.co_consts if type(value) is str}  # For `getattr`.
            self.names |= {*part.co_names, *texts}
            own |= texts if "globals" in part.co_names else set()
            for step in dis.get_instructions(part):
                if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                    own.add(step.argval)
                elif step.opname == "IMPORT_NAME":
                    self.names |= set(step.argval.split("."))
                    relative = f"{scope.get('__package__')}.{step.argval}".rstrip(".")
                    self.imports |= {step.argval, relative}

    def wanted_of(self, owner: StateOwner) -> set[str]:
        return owner.globals | self.names if owner.is_held else owner.globals

    def look(self) -> None:
        """What it finds may lead to more."""
        found = True
        while found:
            found = False
            for name in self.imports & sys.modules.keys():
                self.meet(sys.modules[name])
            for owner in list(self.owners.values()):
                new = self.wanted_of(owner) - owner.looked_for
                owner.looked_for |= new
                for name, value in state_in(owner.value, new).items() if new else ():
                    found, owner.first[name] = True, Outline(value)
                    for each in owner.first[name].met:
                        self.meet(each)

    def on_event(self, frame: types.FrameType, event: str, _: Any) -> None:
        if self.importing:  # What an import runs is no part of the call.
            if frame is self.importing and event == "return":
                self.importing = None
        elif event == "call" and frame.f_code.co_name == "<module>":
            self.importing = frame
        elif event == "call" and id(frame.f_code) not in self.codes:
            if not is_followed(frame.f_globals.get("__name__")):
                return
            try:
                with self.lock:
                    self.read_code(frame.f_code, frame.f_globals)
                    self.look()
            except Exception as error:  # The user's code must not get it, nor hide it.
                self.fault = error

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        threading.setprofile(self.on_event)
        sys.setprofile(self.on_event)
        try:
            with self:
                yield
        finally:
            sys.setprofile(None)
            threading.setprofile(None)

    def digests(self) -> dict[tuple[int, str], str]:
        return {
            (key, name): Outline(value).digest
            for key, owner in self.owners.items()
            for name, value in state_in(owner.value, owner.looked_for).items()
        }


def failure_of_calls(target: dict[str, Any], reads: StateReads) -> str:
    """Empty if they all return."""

    def run(call: dict[str, Any]) -> None:
        with reads.watching():
            result = target["callable"](*call["args"], **call["kwargs"])
            if inspect.isgenerator(result):
                list(result)

    try:
        with torch.compiler.set_stance("force_eager"):
            for call in target["calls"]:
                each_call_in(run, target["_autocast"], None)(call)
    except Exception as error:
        return f"the callable fails in eager mode: {describe_error(error)}"
    return ""


def reads_of(copy: LiveCopy) -> dict[str, Any]:
    target = copy.adopted_target()
    functions = {path: value.__qualname__ for path, _, _, value in pytorchs_functions()}
    reads = StateReads(copy)
    failure = failure_of_calls(target, reads)
    reads.look()  # Into what the calls have imported.
    once = twice = reads.digests()
    first = {(k, n): o.digest for k, owner in reads.owners.items() for n, o in owner.first.items()}
    if once != first and not failure:  # A second run tells a cache from a counter.
        failure_of_calls(target, reads)
        twice = reads.digests()
    if reads.fault:
        raise reads.fault
    owners = [
        {
            "place": owner.place,
            "is_held": owner.is_held,
            "globals": sorted(owner.globals),
            "first": {name: [each.digest, each.code] for name, each in owner.first.items()},
            "settled": {
                name: digest
                for (k, name), digest in once.items()
                if k == key and digest == twice.get((k, name)) != first.get((k, name))
            },
        }
        for key, owner in reads.owners.items()
    ]
    storages = [i for i, memory in enumerate(copy.memories) if memory._cdata in reads.storages]
    return {
        "failure": failure,
        "names": sorted(reads.names),
        "owners": owners,
        "functions": functions,
        "storages": storages,
    }


def try_live(stem: str, answer: str) -> None:
    with own_caches(f"live {os.getcwd()}"):  # The copy's folder has another name each time.
        try:
            copy = LiveCopy(stem)
        except Exception as error:
            found = {"unloadable": describe_error(error)}
        else:
            found = reads_of(copy)
    with open(answer, "w", encoding="utf-8") as file:
        json.dump(found, file)


""")"""
