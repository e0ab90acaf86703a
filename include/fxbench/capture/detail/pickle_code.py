R"""(pickle_code: saves code by name where it can be imported, and otherwise by its source."""

import __future__
import ast
import base64
import contextlib
import dataclasses
import dis
import functools
import hashlib
import io
import linecache
import pickle
import sys
import types
from typing import Any

import torch

from ...python.detail.places import nested_code, plain_text
from ...torch.detail.custom_ops import empty_operator, fill_operator, operator_named, operator_parts
from ...torch.detail.internals import Private
from .describe_basics import Unsupported, is_installed, is_script
from .imports import module_named
from .pickle_classes import reduce_class
from .pickle_constants import brings_constants, is_constant
from .pickle_objects import ProcessGroupName, reduce_distributed, reduce_triton
from .unpickle import code_of, empty_cell, empty_function, fill_attributes, fill_function
from .unpickle import member_named, rebuilders

PICKLED_BYTES = 1 << 20  # Ample for code and tables. More means that it reaches the model.


def code_outline(code: types.CodeType) -> list[Any]:
    """What two compilations of one text share. Their bytecode depends on the text around it."""
    return [
        (
            (part.co_names, part.co_varnames, part.co_freevars),
            [value for value in part.co_consts if not isinstance(value, types.CodeType)],
            [s.arg for s in dis.get_instructions(part) if s.opname.endswith(("_OP", "_INT"))],
        )
        for part in nested_code(code)
    ]


def function_source(code: types.CodeType, flags: int) -> str:
    """The `def`, without its decorators, or the `lambda`."""
    found = set()
    with contextlib.suppress(SyntaxError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(code.co_filename)))):
            if not isinstance(node, ast.FunctionDef | ast.Lambda):
                continue
            first = [*getattr(node, "decorator_list", ()), node][0]
            if first.lineno != code.co_firstlineno:
                continue
            if isinstance(node, ast.FunctionDef):
                node.decorator_list = []
            source = ast.unparse(node)
            if code_outline(code_of(source, code.co_freevars, flags)) == code_outline(code):
                found.add(source)
    if len(found) != 1:
        problem = "cannot be told from another on its line" if found else "cannot be found"
        raise Unsupported(f"the source of {code.co_name} {problem}")
    return found.pop()


def cell_state(cell: types.CellType) -> dict[str, Any]:
    """Empty if its variable is not yet set."""
    with contextlib.suppress(ValueError):
        return {"cell_contents": cell.cell_contents}
    return {}


def is_program(module: Any) -> bool:
    """Whether it is the captured script or target, which importing would run again."""
    if module is None or is_script(module.__name__):
        return True
    spec = getattr(module, "__spec__", None)
    return spec is not None and spec.loader is None and spec.origin is not None  # See import_file.


@dataclasses.dataclass
class OperatorFile:
    """It is imported for its operators, as it is for those of a graph's nodes."""

    module: Any

    def __reduce__(self) -> Any:
        return module_named, (self.module.__name__, self.module.__file__)


def operator_modules(names: set[str]) -> list[Any]:
    """What defines the custom operators that these names can spell: modules, or the operators."""
    modules: list[Any] = []
    for name, definition in Private.custom_operators.items():
        if set(name.split("::")) <= names:
            home = definition._init_fn.__module__
            modules.append(definition if is_script(home) else sys.modules.get(home))
            if modules[-1] is None:
                raise Unsupported(f"it uses {name}, an operator from a module that is gone")
            if not is_script(home) and is_program(modules[-1]):
                modules[-1] = OperatorFile(modules[-1])
    return modules


class BoundedBytes(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + len(data) > PICKLED_BYTES:
            raise Unsupported(f"it holds more than {PICKLED_BYTES >> 20} MiB of data")
        return super().write(data)


class SourceText(str):
    """Stays out of the pickle, so that it can be read."""


class CodePickler(pickle.Pickler):
    def __init__(self, file: Any, names_operators: bool = False) -> None:
        super().__init__(file, protocol=4)
        self.names_operators = names_operators
        self.sources: list[str] = []
        self.rebuilders = list(rebuilders().values())
        self.scopes: dict[int, Any] = {}
        self.modules: set[str] = set()  # What loading needs, beside PyTorch and Python's own.
        self.kernel_functions: set[Any] = set()

    def note_module(self, name: str) -> None:
        package = name.partition(".")[0]
        if package not in ("torch", *sys.stdlib_module_names):
            self.modules.add(package if is_installed(sys.modules[name]) else name)

    def persistent_id(self, obj: Any) -> Any:
        if isinstance(obj, SourceText):
            self.sources += [] if obj in self.sources else [str(obj)]
            return self.sources.index(obj)
        return obj.__name__ if any(obj is function for function in self.rebuilders) else None

    def reducer_override(self, obj: Any) -> Any:
        ops = Private.ops
        if isinstance(obj, ops._Ops | ops._OpNamespace):
            return member_named, (torch, obj.__name__.removeprefix("torch."))
        if isinstance(obj, ops.OpOverload | ops.OpOverloadPacket):
            return member_named, (torch, f"ops.{obj}", operator_modules(set(str(obj).split("."))))
        if isinstance(obj, ops.HigherOrderOperator):
            module = sys.modules[type(obj).__module__]
            return member_named, (torch, f"ops.higher_order.{obj.name()}", [module])
        if isinstance(obj, torch.library.CustomOpDef):
            return self.reduce_operator(obj)
        if isinstance(obj, types.ModuleType):
            if is_program(obj):
                raise Unsupported("it uses the program's own module")
            self.note_module(obj.__name__)
            return module_named, (obj.__name__, "" if is_installed(obj) else obj.__file__)
        if isinstance(obj, types.CellType):
            return empty_cell, (), cell_state(obj), None, None, fill_attributes
        if isinstance(obj, staticmethod | classmethod):
            return type(obj), (obj.__func__,)
        if isinstance(obj, property):
            return property, (obj.fget, obj.fset, obj.fdel)
        if isinstance(obj, types.FunctionType | type | functools._lru_cache_wrapper):
            return self.reduce_definition(obj)
        home = str(type(obj).__module__)
        if home.startswith("torch._dynamo.variables."):  # DTensor's closures read one's `value`.
            return types.SimpleNamespace, (), {"value": obj.value}
        if isinstance(obj, ProcessGroupName) or type(obj).__name__ == "DeviceMesh":
            self.modules.add("torch.distributed")
            return reduce_distributed(obj)
        if home.startswith("triton."):
            self.kernel_functions |= {obj.fn} if hasattr(type(obj), "cache_key") else set()
            return reduce_triton(obj)
        return NotImplemented

    def reduce_operator(self, op: Any) -> Any:
        if not is_script(op._init_fn.__module__):
            return operator_named, (op._qualname, operator_modules({op._namespace, op._name}))
        if self.names_operators:
            return operator_named, (op._qualname, ())
        state, tags = operator_parts(op)
        if not hasattr(op, "saved_from"):  # A digest of its code, and of the values that that uses.
            data = BoundedBytes()
            alone = CodePickler(data, names_operators=True)
            alone.dump(state)
            data.write(repr(alone.sources).encode())
            op.saved_from = hashlib.sha256(data.getvalue()).hexdigest()
        empty = op._qualname, op._schema, tags, op.saved_from
        return empty_operator, empty, state, None, None, fill_operator

    def reduce_definition(self, obj: Any) -> Any:
        module = sys.modules.get(obj.__module__)
        if obj.__module__ == "builtins":
            return NotImplemented
        if obj in self.kernel_functions:
            return self.reduce_function(obj)
        with contextlib.suppress(AttributeError):
            if not self.is_copied(module) and member_named(module, obj.__qualname__) is obj:
                self.note_module(obj.__module__)
                by_path = member_named, (module, obj.__qualname__)
                return NotImplemented if is_installed(module) else by_path
        if isinstance(obj, type):
            return reduce_class(obj)
        if isinstance(obj, types.FunctionType):
            return self.reduce_function(obj)
        return functools.lru_cache, (obj.__wrapped__,)

    def is_copied(self, module: Any) -> bool:
        """Whether its functions and classes are saved, and not imported again."""
        return is_program(module)

    def saved_code(self, function: types.FunctionType, flags: int) -> Any:
        return SourceText(function_source(function.__code__, flags))

    def saved_attributes(self, function: types.FunctionType) -> dict[str, Any]:
        kept = ("__defaults__", "__kwdefaults__", "__name__", "__qualname__")
        return {name: getattr(function, name) for name in kept} | vars(function)

    def saved_scope(self, own: dict[str, Any]) -> Any:
        """What comes back as the dictionary for these globals."""
        return {name: own.get(name) for name in ("__name__", "__package__")}

    def reduce_function(self, function: types.FunctionType) -> Any:
        code, own = function.__code__, function.__globals__
        flags = code.co_flags & __future__.annotations.compiler_flag
        source = self.saved_code(function, flags)
        parts = list(nested_code(code))
        used = {
            step.argval: own[step.argval]
            for part in parts
            for step in dis.get_instructions(part)
            if step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and step.argval in own
        }
        if function in self.kernel_functions:  # Triton reads the text, annotations included.
            written = (n.id for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Name))
            used |= {n: own[n] for n in written if n in own and n not in code.co_varnames}
        # `a.b.c` works only once a.b has been imported, and `torch.ops.a.b` once it is defined.
        names = {name for part in parts for name in part.co_names}
        held = (cell_state(cell).get("cell_contents") for cell in function.__closure__ or ())
        reached = [*used.values(), *held]
        roots = [value.__name__ + "." for value in reached if isinstance(value, types.ModuleType)]
        imported = operator_modules(names) + [
            module
            for name, module in sorted(sys.modules.copy().items())
            for root in roots
            if name.startswith(root) and set(name[len(root) :].split(".")) <= names
            if isinstance(module, types.ModuleType)
        ]
        scope = self.scopes.setdefault(id(own), self.saved_scope(own))
        empty = source, flags, scope, code.co_freevars, function.__closure__
        state = used, self.saved_attributes(function), imported
        return empty_function, empty, state, None, None, fill_function


class WatchingPickler(CodePickler):
    """Notes whether any of the program's constants go into the pickle."""

    has_constants = False

    def reducer_override(self, obj: Any) -> Any:
        reduced = super().reducer_override(obj)
        self.has_constants = self.has_constants or brings_constants(obj, reduced)
        return reduced


def pickle_code(value: Any, modules: set[str] | None = None) -> dict[str, Any]:
    """The `sources`, `pickle` and `only_code` of a setting or an import, or why it is `lost`.

    `modules` gets those that loading it imports.
    """
    data = BoundedBytes()
    pickler = WatchingPickler(data)
    try:
        pickler.dump(value)
    except Unsupported as error:
        return {"lost": plain_text(str(error))}
    except Exception as error:  # The user's own `__reduce__` may raise anything.
        return {"lost": plain_text(f"it cannot be saved: {error}".split("\n")[0])}
    if modules is not None:
        modules |= pickler.modules
    saved = {"sources": pickler.sources, "pickle": base64.b64encode(data.getvalue()).decode()}
    return saved | {"only_code": not (pickler.has_constants or is_constant(value))}


""")"""
