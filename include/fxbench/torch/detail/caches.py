R"""(caches: sends the compilers to fxbench's own caches, so that the user's stay as they are."""

import contextlib
import fcntl
import hashlib
import itertools
import os
import sys
from collections.abc import Iterator
from typing import Any

from ...python.detail.remarks import Skip
from .internals import internal


def cache_folder() -> str:
    """As in caches.hpp."""
    base = os.environ.get("XDG_CACHE_HOME", "")
    base = base if os.path.isabs(base) else os.path.expanduser("~/.cache")
    return os.path.abspath(os.environ.get("FXBENCH_CACHE") or os.path.join(base, "fxbench"))


@contextlib.contextmanager
def replaced(holder: Any, values: dict[str, Any]) -> Iterator[None]:
    """Sets attributes, or items of the environment, for a while."""
    items = holder is os.environ
    before = {name: holder.get(name) if items else getattr(holder, name) for name in values}

    def put(name: str, value: Any) -> None:
        if not items:
            setattr(holder, name, value)
        elif value is None:
            holder.pop(name, None)
        else:
            holder[name] = value

    for name, value in values.items():
        put(name, value)
    try:
        yield
    finally:
        for name, value in before.items():
            put(name, value)


def lock_build_folder(baton: Any) -> bool:
    """PyTorch's lock is a file, which a killed process leaves behind. This one ends with it."""
    baton.fd = os.open(os.path.dirname(baton.lock_file_path) or ".", os.O_RDONLY)
    with contextlib.suppress(OSError):  # Some network file systems cannot lock a folder.
        fcntl.flock(baton.fd, fcntl.LOCK_EX)
    return True


@contextlib.contextmanager
def own_caches(owner: str = "") -> Iterator[None]:
    """`owner` names the code that runs meanwhile. Each has its own folder for extensions."""
    folder = cache_folder()
    parts = "inductor-cache", "triton-cache", "extension-builds"
    inductor, triton, extensions = (os.path.join(folder, part) for part in parts)
    for part in itertools.filterfalse(os.path.isdir, (inductor, triton, extensions)):
        try:
            os.makedirs(part, 0o700, exist_ok=True)  # Compiled code can hold a model's constants.
        except OSError as error:
            raise RuntimeError(
                f"cannot make the cache {folder}: {error.strerror}; set FXBENCH_CACHE to another"
            ) from None
    variables = {
        "FXBENCH_CACHE": folder,
        "TORCHINDUCTOR_CACHE_DIR": inductor,
        "TRITON_CACHE_DIR": triton,
        "TORCH_EXTENSIONS_DIR": os.path.join(
            extensions, hashlib.sha256(os.fsencode(f"{sys.prefix} {owner}")).hexdigest()[:16]
        ),
    }
    locks = {"try_acquire": lock_build_folder, "release": lambda baton: os.close(baton.fd)}
    with contextlib.ExitStack() as stack:
        stack.enter_context(replaced(os.environ, variables))
        with contextlib.suppress(Skip):  # Then it has no such lock.
            stack.enter_context(replaced(internal("torch.utils.file_baton.FileBaton"), locks))
        # Precompiled headers go by no variable.
        if hasattr(codecache := sys.modules.get("torch._inductor.codecache"), "_HEADER_DIR"):
            headers = os.path.join(inductor, "precompiled_headers")
            places = {"_HEADER_DIR": headers, "_HEADER_LOCK_DIR": os.path.join(headers, "locks")}
            stack.enter_context(replaced(codecache, places))
        yield


""")"""
