R"""(seeds: has a program that seeds its own generators draw other numbers."""

import contextlib
import functools
import random
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch


def with_another_seed(use: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    def other(value: Any) -> Any:
        return value ^ 1 if isinstance(value, int) else value

    return use(*map(other, args[:1]), *args[1:], **{k: other(v) for k, v in kwargs.items()})


@contextlib.contextmanager
def other_seeds() -> Iterator[None]:
    """For the global generators."""
    places: list[tuple[Any, str]] = [(torch, "manual_seed"), (random, "seed")]
    if numpy := sys.modules.get("numpy"):
        places.append((numpy.random, "seed"))
    with contextlib.ExitStack() as stack:
        for holder, name in places:
            own = functools.partial(with_another_seed, getattr(holder, name))
            stack.enter_context(mock.patch.object(holder, name, own))
        yield


""")"""
