R"""(whole_check: shows a real callable's result beside eager's."""

import sys
from typing import Any

from ...capture.detail.live_tensors import overwrite
from ...subject.detail.side import Side, WholeRun
from .check import Observe, Observed
from .check_values import OtherGradients, write_other_values


def require_leave_to_write(file: str) -> None:
    """Unlike a report, a script cannot keep what it makes up out of the program's files."""
    if "--may-write" not in sys.argv[1:]:
        print(
            f"This fault shows with made-up values, and the program may write them to {file}."
            " Save a copy of all files that it writes, then run this script with --may-write.",
            file=sys.stderr,
        )
        raise SystemExit(2)


def observe_call(side: Side, last: int, group: str, seed: int) -> tuple[str, Observed]:
    """Makes the calls up to `last`, and that one with the seed. Gives what it did and left."""
    with side.ambient():
        for i in range(last + 1):
            try:
                side.forward(i, seed if i == last else 0)
            except Exception as error:
                did, observed = f"raises {type(error).__name__}: {error}", Observed([], [], [])
                continue
            backward = group == "gradient" and side.roots_of(i, side.outputs)
            gradients = side.backward(i, side.outputs) if backward else []
            did = f"returns ({side.form})" + f" with the text {side.texts}" * bool(side.texts)
            observed = Observed(side.outputs, side.inputs, gradients)
    return did, observed


def observe_both(
    whole: WholeRun, compiler: Any, rival: str, last: int, group: str, other_values: bool = False
) -> Any:
    """An Observe for the other side, and eager's. Exits with 1 if they return different things."""
    eager = Side(whole, lambda function: function)
    whole.start_from(eager, list(range(len(eager.inputs))))
    eager_did, expected = observe_call(eager, last, group, 0)
    other = Side(whole, compiler, rival)
    did, actual = observe_call(other, last, group, 0)
    if did != eager_did and not all(text.startswith("raises") for text in (did, eager_did)):
        raise SystemExit(f"mismatch: call {last + 1} {did}, and in eager mode it {eager_did}")

    if other_values:
        whole.output_gradients = {i: OtherGradients() for i in range(last + 1)}

    def observer(side: Side, first: list[Observed]) -> Observe:
        def observe(seed: int) -> Observed:
            if first and seed == 0 and not other_values:
                return first.pop()
            for name, tensor in zip(side.names, side.inputs, strict=True):
                overwrite(tensor, whole.first_values[name])
            if other_values:
                with side.ambient():
                    write_other_values(side.inputs, side.freedoms(not rival), rotates=True)
            return observe_call(side, last, group, seed)[1]

        return observe

    return observer(other, [actual]), observer(eager, [expected])


""")"""
