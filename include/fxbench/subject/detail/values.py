R"""(values: reads the program's own values from files beside a script, or does without them."""

import json
import os
import sys
from collections.abc import Callable
from typing import Any

from ...python.detail.remarks import Skip
from .replay import plain_inputs

private_values: list[Any] = []
missing_values: list[str] = []  # The values files that cannot be read.


def decoded_value(given: dict[str, Any]) -> Any:
    """Of an object in JSON. See "Arguments" in fxbench's file formats."""
    if "dict" in given:
        return dict(zip(given["dict"][::2], given["dict"][1::2], strict=True))
    kinds: dict[str, Any] = {"real": float, "integer": int, "tuple": tuple}
    return next((kinds[key](given[key]) for key in given if key in kinds), given)


def read_values(folder: str, private: str, tensors: str) -> None:
    """Either name may be empty."""
    for name in filter(None, (private, tensors)):
        if not os.access(os.path.join(folder, name), os.R_OK):
            missing_values.append(name)
            print(f"note: {missing_values_note(name)}", file=sys.stderr)
        elif name == private:
            with open(os.path.join(folder, name), encoding="utf-8") as file:
                private_values[:] = json.load(file, object_hook=decoded_value)["values"]


def missing_values_note(name: str) -> str:
    return (
        f"its values are drawn, since the values file {name} is missing or cannot be read;"
        " it may behave otherwise than it did when it was recorded"
    )


def private_value(place: int, stand_in: Any) -> Any:
    return private_values[place] if private_values else stand_in


def private_pickle(place: int) -> Any:
    if not private_values:
        raise Skip("it holds constants that are in the values file, which is missing")
    return private_values[place]


def require_fit(make: Callable[[], Any], ambient: Any, function: Any) -> None:
    """An error that drawn values cause in eager mode must not pass for a compiler's."""
    try:
        inputs = plain_inputs(make)
        with ambient():
            function(*inputs)
    except Skip:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".split("\n")[0]
        why = "its values file is missing, and eager mode fails on drawn values"
        raise Skip(f"{why}: {cause}") from None


def say_it_matches() -> None:
    """Exits with 2 where that would say nothing about the recorded fault."""
    if missing_values:
        why = "drawn values show no mismatch, but the recorded one may need the real values"
        print(f"inconclusive: {why}", file=sys.stderr)
        raise SystemExit(2)
    print("it matches eager")


""")"""
