R"""(takeover: takes over torch.compile in a program's process. It leaves PyTorch unimported."""

import functools
import sys
from collections.abc import Callable
from typing import Any


# These call torch.compile to run an operator such as torch.cond, in eager mode too.
PYTORCHS_OWN = ("torch._", "torch.nn.attention.", "torch.export.")


def replace_compile(torch: Any, compile_instead: Callable[[Any, dict[str, Any], str], Any]) -> Any:
    """Gives the original. The last argument is the caller's place, or empty if it is PyTorch."""
    # A module may keep the replacement after our globals are gone.
    original, frame_at, pytorchs_own = torch.compile, sys._getframe, PYTORCHS_OWN

    @functools.wraps(original)
    def replaced_compile(model: Any = None, **options: Any) -> Any:
        if torch.compiler.is_compiling():  # Dynamo would inline it, and ignore its options.
            return (lambda function: function) if model is None else model
        caller = frame_at(1)
        own = caller.f_globals.get("__name__", "").startswith(pytorchs_own)
        place = "" if own else f"{caller.f_code.co_filename}:{caller.f_lineno}"
        if model is None:
            return lambda function: compile_instead(function, options, place)
        return compile_instead(model, options, place)

    torch.compile = replaced_compile
    return original


def for_each_module_class(torch: Any, visit: Callable[[Any], None]) -> None:
    """Those that there are, and those to come."""

    def new_class(cls: Any, /, **given: Any) -> None:
        super(torch.nn.Module, cls).__init_subclass__(**given)
        visit(cls)

    for cls in subclasses_of(torch.nn.Module):
        visit(cls)
    torch.nn.Module.__init_subclass__ = classmethod(new_class)


def for_each_optimizer(torch: Any, visit: Callable[[Any], None]) -> None:
    """Those to come."""
    usual = torch.optim.Optimizer.__init__

    @functools.wraps(usual)
    def new_optimizer(optimizer: Any, *args: Any, **kwargs: Any) -> None:
        usual(optimizer, *args, **kwargs)
        visit(optimizer)

    torch.optim.Optimizer.__init__ = new_optimizer


def subclasses_of(base: type) -> list[type]:
    direct: list[type] = base.__subclasses__()
    below = [found for cls in direct for found in (cls, *subclasses_of(cls))]
    return list(dict.fromkeys(below))


""")"""
