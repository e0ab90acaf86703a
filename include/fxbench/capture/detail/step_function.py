R"""(step_function: tells when a script's named function returns, wherever it was defined."""

import gc
import sys
import types
from collections.abc import Callable
from typing import Any

from ...torch.detail.script_watch import unseen_by_dynamo


def is_named(name: str, code: types.CodeType, module: Any) -> bool:
    """`name` is the end of its whole name, as in "step", "Trainer.step" or "engine.step"."""
    own = getattr(code, "co_qualname", code.co_name).replace(".<locals>", "")
    return f".{module}.{own}".endswith(f".{name}")


def then_tell(function: Any, tell: Callable[[Any], None]) -> Any:
    def told(*args: Any, **kwargs: Any) -> Any:
        tell(result := function(*args, **kwargs))
        return result

    return unseen_by_dynamo(told)


def reroute(function: Any, tell: Callable[[Any], None]) -> None:
    """Changes the function itself, since any number of variables may hold it."""
    code = function.__code__
    same = types.FunctionType(code, function.__globals__, None, None, function.__closure__)
    same.__defaults__, same.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    cells = "".join(f"cell{i}, " for i in range(len(code.co_freevars)))  # There must be as many.
    text = f"def outer({cells}):\n def inner(*a, **k):\n  [{cells}] if 0 else 0\n"
    text += "  told = 'told'\n  return told(*a, **k)\n return inner"
    exec(text, scope := dict[str, Any]())
    inner = scope["outer"](*code.co_freevars).__code__
    constants = (then_tell(same, tell) if one == "told" else one for one in inner.co_consts)
    function.__code__ = inner.replace(co_consts=tuple(constants), co_name=code.co_name)
    unseen_by_dynamo(function)


def watch_if_running(name: str, tell: Callable[[Any], None]) -> bool:
    """Says whether the function is on the stack. `tell` then gets each of its results."""
    frame: Any = sys._getframe()
    while frame and not is_named(name, frame.f_code, frame.f_globals.get("__name__")):
        frame = frame.f_back
    if not frame:
        return False
    for holder in gc.get_referrers(frame.f_code):
        if isinstance(holder, types.FunctionType):
            reroute(holder, tell)
    tracer = sys.gettrace()

    def on_event(_frame: Any, event: str, result: Any) -> Any:
        if event == "return":
            sys.settrace(tracer)
            tell(result)
        return on_event

    frame.f_trace = unseen_by_dynamo(on_event)
    sys.settrace(tracer or unseen_by_dynamo(lambda *_: None))
    return True


""")"""
