R"""(Finds the package that a file is part of."""

import os


def packages_around(path: str) -> list[str]:
    """The outermost comes first."""
    folder, name = os.path.split(os.path.dirname(os.path.abspath(path)))
    if name.isidentifier() and os.path.isfile(os.path.join(folder, name, "__init__.py")):
        return [*packages_around(os.path.join(folder, name)), name]
    return []


""")"""
