R"""(unpickle: rebuilds a value that holds code. Its functions are compiled from their source."""

import abc
import ast
import base64
import builtins
import dataclasses
import functools
import io
import linecache
import pickle
import types
from typing import Any

from ...torch.detail.custom_ops import empty_operator, fill_operator, jit_kernel, operator_named
from ...torch.detail.one_rank import group_alone, mesh_alone
from .imports import module_named


def member_named(module: Any, path: str, _imported: Any = ()) -> Any:
    return functools.reduce(getattr, path.split("."), module)


def code_of(source: str, free: tuple[str, ...], flags: int) -> types.CodeType:
    """The code of one `def` or `lambda`. Nothing runs, so its annotations need not resolve."""
    (node,) = ast.parse(source).body
    outer: Any = ast.parse(f"def outer({', '.join(free)}): pass")
    outer.body[0].body = [node]
    if isinstance(node, ast.FunctionDef) and node.name not in free:
        outer.body[0].body[:0] = ast.parse(f"global {node.name}").body
    file = f"<setting-{hash(source):x}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    code: types.CodeType = compile(outer, file, "exec", flags, dont_inherit=True)
    for _ in range(2):
        code = [value for value in code.co_consts if isinstance(value, types.CodeType)][-1]
    return code


def empty_function(
    source: str | types.CodeType, flags: int, scope: dict[str, Any], free: Any, cells: Any
) -> Any:
    scope.setdefault("__builtins__", vars(builtins))  # Dynamo looks for it.
    code = code_of(source, free, flags) if isinstance(source, str) else source
    return types.FunctionType(code, scope, closure=cells)


def fill_function(function: Any, state: tuple[dict[str, Any], dict[str, Any], Any]) -> None:
    used, attributes, _imported = state
    function.__globals__.update(used)
    fill_attributes(function, attributes)


def fill_attributes(owner: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(owner, name, value)
    if isinstance(owner, type):
        abc.update_abstractmethods(owner)


def fill_dataclass(cls: Any, state: tuple[dict[str, Any], dict[str, Any], dict[str, Any]]) -> None:
    attributes, fields, options = state
    fill_attributes(cls, attributes | {name: dataclasses.field(**f) for name, f in fields.items()})
    dataclasses.dataclass(cls, **options)


def empty_cell() -> Any:
    return types.CellType()


def rebuilders() -> dict[str, Any]:
    functions = (
        *(module_named, member_named, empty_function, empty_cell),
        *(fill_function, fill_attributes, fill_dataclass),
        *(operator_named, empty_operator, fill_operator),
        *(jit_kernel, group_alone, mesh_alone),
    )
    return {function.__name__: function for function in functions}


def unpickle(sources: list[str], data: str) -> Any:
    class Reader(pickle.Unpickler):
        def persistent_load(self, key: Any) -> Any:
            return sources[key] if isinstance(key, int) else rebuilders()[key]

    return Reader(io.BytesIO(base64.b64decode(data))).load()


""")"""
