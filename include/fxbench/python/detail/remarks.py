R"""(remarks: what a spec may say about its work, and the state it shares with its graph."""

import dataclasses
import json
import sys
from collections.abc import Callable
from typing import Any


class Skip(Exception):
    """Raised by a spec that does not apply to this graph or machine."""


@dataclasses.dataclass
class Remarks:
    notes: list[str] = dataclasses.field(default_factory=list)
    dynamic: bool = False  # The compiled code keeps a size symbolic.
    private_memory: bool = False  # It works in memory set aside earlier, so a call shows no peak.
    no_backward: str = ""  # Why backward cannot be timed, if so.
    backward: Callable[[Any], Any] | None = None  # In a script, what replaces autograd.
    same_random: bool = False  # It promises the very random numbers that eager draws.
    compiles: bool = True  # The settings of compilers may bear on it.
    takes_arguments: bool = False  # So do those that the program gave torch.compile.
    serves: Callable[[list[Any]], bool] | None = None  # Whether it may be called at these sizes.
    sites: list[dict[str, Any]] = dataclasses.field(default_factory=list)  # Of labelled code.


remarks = Remarks()


# Holds what makes the inputs of the graph's first call, if it runs at the sizes of another.
first_calls: list[Callable[[list[Any]], list[Any]]] = []


# What must be entered while the graph compiles or runs, beside its ambient state.
graph_contexts: list[Callable[[], Any]] = []


def forget_remarks() -> None:
    vars(remarks).update(vars(Remarks()))


def labelled_sites() -> str:
    return json.dumps(remarks.sites)


def words_for_lack(name: str) -> str:
    version = getattr(sys.modules.get("torch"), "__version__", "")
    return f"fxbench needs {name} for this, and PyTorch {version} does not have it"


""")"""
