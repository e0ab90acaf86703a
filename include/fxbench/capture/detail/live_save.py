R"""(live_save: copies a model or a backend out of a live session, which it only reads."""

import contextlib
import enum
import importlib.machinery
import io
import os
import pickle
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import torch

from ...python.detail.errors import describe_error
from ...torch.detail.configs import changed_configs
from ...torch.detail.internals import Private
from ...torch.detail.switches import programs_switches
from .describe_basics import Unsupported
from .live_outline import SHOWN_WHOLE, Outline
from .live_pickle import LivePickler
from .live_trim import source_excerpt
from .live_try import pickles_its_own_way, pytorchs_functions, state_in
from .unpickle import member_named

MOST_TRIES = 8  # Each change that goes along may open a path that reads another.
NAME_A_FILE = 'Build it in a function of a file, and name that, as in "model.py:build"'
Change = tuple[Any, str, Any]  # An owner, the name of its attribute, and the session's value.


def session_facts() -> dict[str, Any]:
    kinds = filter(torch.is_autocast_enabled, ("cpu", "cuda"))
    return {
        "path": [os.path.abspath(folder) for folder in sys.path],
        "switches": programs_switches(),
        "grad": torch.is_grad_enabled(),
        "autocast": {kind: torch.get_autocast_dtype(kind) for kind in kinds},
        "device": torch.get_default_device(),
        "gpu": torch.cuda.current_device() if torch.cuda.is_initialized() else None,
    }


def new_private_file(path: str) -> BinaryIO:
    return open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb")


@contextlib.contextmanager
def pickling(subject: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "backward hook")  # We do save them.
            yield
    except Exception as error:
        why = str(error) if isinstance(error, Unsupported) else describe_error(error)
        words = f"{subject} cannot be copied to another process: {why}. {NAME_A_FILE}"
        raise TypeError(words) from error


def write_live(
    value: Any, stem: str, caller: Any, changes: list[Change], whole: set[int]
) -> LivePickler:
    """`whole` has the storages that go along in full."""
    body = io.BytesIO()
    pickler = LivePickler(body, caller)
    with pickling("it"):
        pickler.dump(value)
        pickler.dump([*pickler.patches(), *changes])
        pickler.dump(list(pickler.registrations()))
    for key, used in pickler.memories.items():
        used.is_whole |= key in whole
    saved = [used.saved() for used in pickler.memories.values()]
    facts = session_facts() | {
        "lines": {name: source_excerpt(name, each) for name, each in pickler.first_lines.items()},
        "sources": pickler.sources,
        "layouts": [layout for layout, _ in saved],
    }
    with new_private_file(stem + ".pickle") as file:
        pickle.dump((facts, body.getvalue()), file)
    with new_private_file(stem + ".pt") as file:
        torch.save([pieces for _, pieces in saved], file)
    return pickler


def owner_at(place: Any, objects: dict[int, Any]) -> Any:
    """The session's own, or None. A test runner may know a module under another name."""
    if isinstance(place, int):
        return objects[place] if pickles_its_own_way(objects.get(place)) else None
    name, file, path = place
    modules = (each for each in sys.modules.copy().values() if type(each) is types.ModuleType)
    of_file = (each for each in modules if file and vars(each).get("__file__") == file)
    module = sys.modules.get(name) or next(of_file, None)
    with contextlib.suppress(AttributeError):
        return member_named(module, path) if path else module
    return None


def has_code_of_its_file(owner: Any) -> bool:
    """Not under `python -O`, nor where pytest or a type checker rewrites what is imported."""
    home = owner if isinstance(owner, types.ModuleType) else sys.modules.get(owner.__module__)
    loader = getattr(home, "__loader__", None)
    return type(loader) is importlib.machinery.SourceFileLoader and not sys.flags.optimize


def has_identity(value: Any) -> bool:
    """Whether it matters that two places hold this very one."""
    fixed = *SHOWN_WHOLE, int, tuple, frozenset, enum.Enum, type, types.ModuleType
    is_code = callable(value) and not isinstance(value, torch.nn.Module)
    return not issubclass(type(value), fixed) and type(value) is not object and not is_code


def further_changes(
    found: dict[str, Any], pickler: LivePickler, changes: list[Change]
) -> Iterator[Change]:
    """What the copy read in a new process, and the session has another value for."""
    memo: dict[int, tuple[int, Any]] = pickler.memo.copy()
    objects, taken = dict(memo.values()), {(id(owner), name) for owner, name, _ in changes}
    for path, home, name, function in pytorchs_functions():  # One may be in another's place.
        is_same = found["functions"].get(path) in (None, function.__qualname__)
        if not is_same and (id(home), name) not in taken:
            yield home, name, function
    for there in found["owners"]:
        if (owner := owner_at(there["place"], objects)) is None:
            continue
        is_imported = not isinstance(there["place"], int)
        title = owner.__name__ if is_imported else type(owner).__name__
        names = {*there["globals"], *(found["names"] if there["is_held"] else ())}
        for name, value in state_in(owner, names).items():
            here, (digest, code) = Outline(value), there["first"].get(name, (None, None))
            if (id(owner), name) in taken:
                if is_imported and code not in (None, here.code) and has_code_of_its_file(owner):
                    raise ValueError(
                        f"{title}.{name} has other code here than a new import gives it. If its"
                        f" file was edited, reload the module. Otherwise: {NAME_A_FILE}"
                    )
                continue
            is_alike = here.digest in (digest, there["settled"].get(name))
            is_shared = is_imported and id(value) in memo and has_identity(value)
            is_submodule = digest is None and issubclass(type(value), types.ModuleType)
            if (is_alike and not is_shared) or is_submodule:
                continue
            try:
                with pickling(f"it reads {title}.{name}, which has changed here and"):
                    LivePickler(io.BytesIO(), pickler.caller).dump(value)
            except TypeError:
                if not is_alike and name not in there["settled"]:  # The calls fill a cache again.
                    raise
            else:
                yield owner, name, value


def require_no_modes() -> None:
    for mode in (*Private.function_modes(), *Private.dispatch_modes()):
        if not isinstance(mode, Private.DeviceContext):
            name = type(mode).__name__
            raise ValueError(f"the mode {name} is active here; enter it inside the callable")


def save_live(
    value: Any, stem: str, caller: Any, try_copy: Callable[[str], dict[str, Any]] | None
) -> None:
    """A target has `try_copy`, which gives what `try_live` finds in a new process.

    It is saved again until all that it reads there is as it is here.
    """
    changes: list[Change] = []
    whole: set[int] = set()
    if try_copy is None:
        write_live(value, stem, caller, changes, whole)
        return
    require_no_modes()
    value = value, changed_configs()
    for _ in range(MOST_TRIES):
        pickler = write_live(value, stem, caller, changes, whole)
        if torch.cuda.is_initialized():
            torch.cuda.empty_cache()  # The other processes need the room.
        found = try_copy(stem)
        if why := found.get("unloadable"):
            raise ValueError(f"a new process cannot load its copy: {why}. {NAME_A_FILE}")
        cut = {
            key
            for key, used in pickler.memories.items()
            if used.number in found["storages"] and used.places() is not None
        }
        more = list(further_changes(found, pickler, changes))
        if not more and not cut:
            if found["failure"]:
                raise ValueError(found["failure"])
            return
        changes += more
        whole |= cut
    raise ValueError(f"its copy keeps reading more that has changed here. {NAME_A_FILE}")


""")"""
