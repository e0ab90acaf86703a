R"""(takeover: takes over torch.compile in a script's process. It leaves PyTorch unimported."""

import functools
import sys
from collections.abc import Callable
from typing import Any


def replace_compile(torch: Any, compile_instead: Callable[[Any, dict[str, Any]], Any]) -> Any:
    """Gives the original."""
    original = torch.compile

    @functools.wraps(original)
    def replaced_compile(model: Any = None, **options: Any) -> Any:
        if model is None:
            return functools.partial(replaced_compile, **options)
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if caller.startswith(("torch._higher_order_ops.", "torch.nn.attention.")):
            return original(model, **options)  # How these run in eager mode.
        return compile_instead(model, options)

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


def subclasses_of(base: type) -> list[type]:
    direct: list[type] = base.__subclasses__()
    below = [found for cls in direct for found in (cls, *subclasses_of(cls))]
    return list(dict.fromkeys(below))


""")"""
