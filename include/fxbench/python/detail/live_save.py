R"""(Copies a model or a backend out of a live session, into files that a report can name."""

import collections
import contextlib
import gc
import io
import json
import os
import pickle
import random
import sys
import types
import warnings
from collections.abc import Iterator
from typing import Any

import torch

from ...graph.detail.switches import is_own_attention_order, read_switches
from .describe_basics import Unsupported
from .describe_settings import changed_configs
from .errors import describe_error
from .live_conduct import bytes_in, conduct_of
from .live_pickle import LivePickler


def session_facts() -> dict[str, Any]:
    now = read_switches()
    if is_own_attention_order(now["attention_order"]):
        del now["attention_order"]
    kinds = filter(torch.is_autocast_enabled, ("cpu", "cuda"))
    return {
        "path": [os.path.abspath(folder) for folder in sys.path],
        "switches": now,
        "grad": torch.is_grad_enabled(),
        "autocast": {kind: torch.get_autocast_dtype(kind) for kind in kinds},
        "device": torch.get_default_device(),
        "gpu": torch.cuda.current_device() if torch.cuda.is_initialized() else None,
    }


def write_live(value: Any, stem: str, caller: Any) -> LivePickler:
    body = io.BytesIO()
    pickler = LivePickler(body, caller)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "backward hook")  # We do save them.
            pickler.dump(value)
            pickler.dump(list(pickler.patches()))
            pickler.dump(list(pickler.registrations()))
    except Exception as error:
        why = str(error) if isinstance(error, Unsupported) else describe_error(error)
        advice = 'Put it in a file, and name it as in "model.py:build"'
        raise TypeError(f"it cannot be copied to another process: {why}. {advice}") from error
    facts = session_facts() | {"lines": pickler.lines, "sources": pickler.sources}
    with open(stem + ".pickle", "wb") as file:
        pickle.dump((facts, body.getvalue()), file)
    with open(stem + ".pt", "wb") as file:  # Given a name, torch hides why a write failed.
        torch.save([bytes_in(memory) for _, memory in pickler.memories.values()], file)
    return pickler


def put_back_items(holder: Any, before: list[Any]) -> None:
    """One that holds the very same items is not touched."""
    now = [x for pair in holder.items() for x in pair] if isinstance(holder, dict) else list(holder)
    if list(map(id, now)) == list(map(id, before)):
        return
    if isinstance(holder, dict):  # It may be globals in use, so it is never empty.
        old = dict(zip(before[::2], before[1::2], strict=True))
        for key in holder.keys() - old.keys():
            del holder[key]
        holder.update(old)
    else:
        holder.clear()
        (holder.update if isinstance(holder, set) else holder.extend)(before)


@contextlib.contextmanager
def objects_restored(objects: list[Any]) -> Iterator[None]:
    """Puts back what each of them holds, one step away."""
    numpy: Any = sys.modules.get("numpy")
    with contextlib.ExitStack() as stack:
        for obj in objects:
            if isinstance(obj, type | types.ModuleType):
                continue
            if isinstance(obj, types.CellType):
                with contextlib.suppress(ValueError):  # It is empty.
                    stack.callback(setattr, obj, "cell_contents", obj.cell_contents)
            elif isinstance(obj, torch.Generator):
                stack.callback(obj.set_state, obj.get_state())
            elif type(obj) is random.Random:
                stack.callback(obj.setstate, obj.getstate())
            elif numpy and type(obj) is numpy.ndarray and obj.flags.writeable:
                stack.callback(numpy.copyto, obj, obj.copy())
            holders: list[Any] = [obj, getattr(obj, "__dict__", None)]
            for holder in holders:
                if type(holder) in (dict, collections.OrderedDict, collections.defaultdict):
                    items = [item for pair in holder.items() for item in pair]
                    stack.callback(put_back_items, holder, items)
                elif type(holder) in (list, set, collections.deque):
                    stack.callback(put_back_items, holder, list(holder))
        yield


def save_live(value: Any, stem: str, caller: Any, is_target: bool) -> None:
    """A target then runs twice, so that another process can show that the copy behaves alike."""
    pickler = write_live((value, changed_configs()) if is_target else value, stem, caller)
    if not is_target:
        return
    reached = [obj for _, obj in pickler.memo.copy().values()] + list(pickler.own_globals.values())
    runs, tensors = [], list(filter(torch.is_tensor, reached))
    try:
        for _ in range(2):
            with objects_restored(reached):
                runs.append(conduct_of(value, set(pickler.memories), tensors))
    except torch.OutOfMemoryError:
        raise
    except Exception as error:
        raise ValueError(f"the callable fails in eager mode: {describe_error(error)}") from error
    finally:
        torch.clear_autocast_cache()
        gc.collect()
        if torch.cuda.is_initialized():
            torch.cuda.empty_cache()  # The workers need the room.
    with open(stem + ".unproven", "w", encoding="utf-8") as file:
        json.dump(runs, file)


""")"""
