R"""(whole_run: readies a real callable for running or timing."""

from typing import Any

from ...subject.detail.observer import Observer
from ...subject.detail.side import Side
from ...subject.detail.whole import WholeRun


def new_observer(
    whole: WholeRun, compiler: Any = None, rival: str = "", dropout: bool = True
) -> Observer:
    side = Side(whole, compiler, rival, dropout)
    side.bind(may_patch=True)
    return Observer(side)


def learn_from_eager(whole: WholeRun) -> None:
    """Finds out where the program compiles, what the calls write to, and which have gradients."""
    again = True
    while again:
        eager = new_observer(whole)
        eager.note_values()
        eager.start_first_calls()
        for i in range(len(eager.side.calls)):
            try:
                eager.forward(i)
                if eager.roots():
                    eager.backward()
            except Exception:
                whole.roots[i] = []
            eager.finish()
        again = eager.end_first_calls()
        del eager


def settled_side(whole: WholeRun, compiler: Any, rival: str) -> Side:
    """It has made its calls until Dynamo stopped compiling."""
    learn_from_eager(whole)
    side = new_observer(whole, compiler, rival).side
    side.stop_watching()
    for _ in range(16):
        if not side.make_round(backward=True) and not side.make_round(backward=True):
            break
    return side


""")"""
