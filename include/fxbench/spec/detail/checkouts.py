R"""(checkouts: lets backends from two folders each import their own module of one name."""

from typing import Any


def make_checkout_switch() -> Any:
    """It outlives the namespace that defines it, so it uses nothing from there."""
    import builtins
    import os
    import sys

    folders: list[str] = []  # The last is the one in use.
    set_aside: dict[str, dict[str, Any]] = {}
    plain_import = builtins.__import__

    def folder_of(path: str) -> str:
        return max((f for f in folders if path.startswith(f + os.sep)), key=len, default="")

    def rival_home(name: str, module: Any, folder: str) -> str:
        """The module's own folder, if that is another and `folder` has a module in its place."""
        facts = vars(module) if isinstance(module, type(sys)) else {}
        path = facts.get("__file__") or next(iter(facts.get("__path__") or ()), "")
        homes = "/site-packages/", "/dist-packages/", os.path.dirname(os.__file__) + "/"
        installed = any(home in path for home in homes)
        if installed or name == "__main__" or not os.path.isabs(path):
            return ""
        home = folder_of(path) or path.rpartition(os.sep + name.replace(".", os.sep))[0]
        if not home or home == folder:
            return ""
        return home if os.path.exists(os.path.join(folder, os.path.relpath(path, home))) else ""

    def import_from_own_folder(name: str, globals: Any = None, *more: Any, **named: Any) -> Any:
        """A backend may import while it runs, long after another one was loaded."""
        if folder := folder_of((globals or {}).get("__file__") or ""):
            switch(folder)
        return plain_import(name, globals, *more, **named)

    def switch(folder: str) -> None:
        if folders[-1:] == [folder]:
            return
        folders[:] = [*(f for f in folders if f != folder), folder]
        homes = {name: rival_home(name, each, folder) for name, each in sys.modules.copy().items()}
        for name, home in homes.items():
            if home:
                set_aside.setdefault(home, {})[name] = sys.modules.pop(name)
        sys.modules.update(set_aside.pop(folder, {}))
        sys.path.sort(key=lambda entry: folder_of(os.path.join(entry, "")) != folder)
        if len(folders) > 1:
            vars(builtins)["__import__"] = import_from_own_folder

    return switch


def use_checkout(folder: str) -> None:
    import sys

    if not hasattr(sys, "switch_checkout"):
        vars(sys)["switch_checkout"] = make_checkout_switch()
    vars(sys)["switch_checkout"](folder)


""")"""
