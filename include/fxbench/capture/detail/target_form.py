R"""(target_form: tells a target from a script by its text, so that none is run by mistake."""

import ast
import importlib.machinery
import os
import sys
from collections.abc import Iterator

from ...python.detail.errors import BadInput, describe_error

KERNEL_BENCH_NAMES = "Model", "get_inputs", "get_init_inputs"
MADE_AT_RUN_TIME = "__getattr__"  # Bound by a file whose text does not show all of its names.


def nodes_in_scope(nodes: list[ast.stmt]) -> Iterator[ast.AST]:
    """Without those in functions and classes, and those that only a script runs."""
    waiting: list[ast.AST] = list(reversed(nodes))
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            waiting += reversed(node.orelse)
        elif not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Lambda):
            waiting += reversed(list(ast.iter_child_nodes(node)))


def file_imported_by(node: ast.ImportFrom, path: str) -> str | None:
    folder = os.path.normpath(os.path.join(path, *[".."] * max(node.level, 1)))
    others = [] if node.level else [os.path.dirname(os.path.realpath(path)), *sys.path]
    folders, file = [folder, *others], os.path.join(folder, "__init__.py")
    for part in node.module.split(".") if node.module else ():
        if (spec := importlib.machinery.PathFinder.find_spec(part, folders)) is None:
            return None
        folders, file = list(spec.submodule_search_locations or ()), spec.origin or ""
    return file if file.endswith(".py") and os.path.isfile(file) else None


def parsed_file(path: str) -> ast.Module:
    with open(path, "rb") as file:
        return ast.parse(file.read(), path)


def names_bound_by(tree: ast.Module, path: str, seen: set[str]) -> Iterator[tuple[str, ast.AST]]:
    """The globals that importing the file can give it, each with the node that binds it."""
    seen.add(path)
    for node in nodes_in_scope(tree.body):
        match node:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.Name(name, ast.Store()):
                yield name, node
            case ast.alias(name, other):
                yield other or name, node
            case ast.ImportFrom(names=[ast.alias("*")]):
                if (source := file_imported_by(node, path)) and source not in seen:
                    inside = names_bound_by(parsed_file(source), source, seen)
                    yield from ((name, node) for name, _ in inside)
            case ast.Subscript(ast.Call(ast.Name("globals")), key, ast.Store()):
                yield str(key.value) if isinstance(key, ast.Constant) else MADE_AT_RUN_TIME, node


def is_problem(path: str) -> bool:
    """One that cannot be parsed counts if it may have been, so that its fault is reported."""
    try:
        return "get_inputs" in dict(names_bound_by(parsed_file(path), path, set()))
    except OSError:
        return True
    except (SyntaxError, ValueError):
        with open(path, "rb") as file:
            return b"get_inputs" in file.read()


def mark_problems(paths: list[str]) -> str:
    return "".join(str(int(is_problem(os.path.abspath(path)))) for path in paths)


def why_no_builder(function: ast.FunctionDef) -> str | None:
    taken = function.args
    positional = taken.posonlyargs + taken.args
    needed = positional[: len(positional) - len(taken.defaults)] + [
        name for name, value in zip(taken.kwonlyargs, taken.kw_defaults, strict=True) if not value
    ]
    if needed:
        return f"must take no arguments, and it needs {needed[0].arg}"
    nodes = nodes_in_scope(function.body)
    returns = (isinstance(node, ast.Return) and node.value for node in nodes)
    if not any(returns) and not isinstance(function.body[-1], ast.Raise):
        return "must give (callable, args), and it returns nothing"
    return None


def require_target(path: str, function: str) -> None:
    """Raises BadInput unless the file has that function or, for none, KernelBench's form."""
    try:
        bound = list(names_bound_by(tree := parsed_file(path), path, set()))
    except (SyntaxError, ValueError, OSError) as error:
        raise BadInput(f"cannot import {path}: {describe_error(error)}") from None
    names = dict(bound)
    defined = [n for n, node in names.items() if isinstance(node, ast.FunctionDef) and n[0] != "_"]
    offer = f"; it defines {', '.join(defined)}" if defined else ""
    script = f"To record a script, use fxbench capture -o DIR -- {path}"
    if not function:
        if not names.keys() >= {*KERNEL_BENCH_NAMES}:
            raise BadInput(f"name a function, as in {path}:build{offer}. {script}")
    elif not names.keys() & {function, MADE_AT_RUN_TIME}:
        raise BadInput(f"{path} has no function {function}{offer}")
    exits = "sys.exit(", "exit(", "raise SystemExit"
    if any(ast.unparse(statement).startswith(exits) for statement in tree.body):
        raise BadInput(f"cannot import {path}, which would run and then exit. {script}")
    match [node for name, node in bound if name == function]:
        case [ast.FunctionDef(decorator_list=[]) as only] if reason := why_no_builder(only):
            raise BadInput(f"{function} in {path} {reason}. {script}")


""")"""
