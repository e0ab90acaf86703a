R"""(names: spells the functions and constants of a graph."""

import enum
import functools
import hashlib
import importlib
import math
import os
import sys
from typing import Any

import torch

from ...python.detail.places import plain_text
from ...torch.detail.internals import Private
from .describe_basics import Unsupported, identifier, is_installed, is_script
from .pickle_code import pickle_code
from .pickle_objects import ProcessGroupName


def registering_module(operator: str) -> str:
    """The module that gave an operator its fake kernel, or else one whose Library defined it."""
    if operator.startswith("aten::"):
        return ""
    entry = Private.fake_kernels.find(operator).fake_impl.kernel
    file = entry.source.rpartition(":")[0] if entry else None
    modules = {name: getattr(module, "__dict__", {}) for name, module in sys.modules.copy().items()}
    for name, own in modules.items():
        if file and own.get("__file__") == file:
            return name
    for name, own in modules.items():
        values = () if is_installed(sys.modules[name]) else own.values()
        if any(type(v) is torch.library.Library and operator in v._op_defs for v in values):
            return name
    return ""


def group_place(target: Any) -> int | None:
    """Where a collective takes the name of its process group."""
    schema = getattr(getattr(target, "default", target), "_schema", None)
    names = [argument.name for argument in schema.arguments] if schema else []
    if not schema or "group_name" not in names:
        return None
    if not schema.name.startswith(("_c10d_functional", "_dtensor")):
        raise Unsupported(f"{schema.name}, which needs its peers")
    return names.index("group_name")


class Names:
    """Spells functions and constants, and collects the modules that the spellings need."""

    def __init__(self) -> None:
        self.imports: dict[str, dict[str, Any]] = {}
        self.communicates = False
        self.kept: dict[int, tuple[Any, str]] = {}
        self.registering_module = functools.cache(registering_module)  # It reads every module.

    def require(self, name: str) -> None:
        module = sys.modules[name]
        if not is_installed(module):
            self.imports[name] = {"file": os.path.abspath(module.__file__ or "")}
        elif name not in ("torch", "builtins") and not name.startswith("torch._C"):
            self.imports[name] = {"file": ""}

    def all_imports(self) -> list[dict[str, Any]]:
        return [{"module": module, **self.imports[module]} for module in sorted(self.imports)]

    def keep(self, value: Any, label: str, what: str) -> str:
        """Saves what cannot be imported, and gives the name that it will have."""
        if id(value) not in self.kept:
            modules: set[str] = set()
            saved = pickle_code(value, modules)
            if "lost" in saved:
                raise Unsupported(f"{what}, which cannot be imported or saved: {saved['lost']}")
            contents = {key: saved[key] for key in ("sources", "pickle")}
            digest = hashlib.sha256(repr(contents).encode()).hexdigest()[:8]
            self.kept[id(value)] = value, f"saved_{identifier(label)}_{digest}"
            self.imports[self.kept[id(value)][1]] = {"file": ""} | saved
            self.communicates |= "torch.distributed" in modules
            for module in modules:
                self.require(module)
        return self.kept[id(value)][1]

    def operator(self, op: Any) -> str:
        name = str(op)
        namespace, base = name.split(".")[:2]
        custom = Private.custom_operators.get(f"{namespace}::{base}")
        inductors = sys.modules.get("torch._inductor.inductor_prims")  # Dynamo emits its `fma`.
        if inductors and any(op is primitive for primitive in vars(inductors).values()):
            self.require(inductors.__name__)
        elif custom is not None and is_script(custom._init_fn.__module__):
            self.keep(custom, base, f"the operator {namespace}::{base}")
        elif custom is not None:
            self.require(custom._init_fn.__module__)
        elif namespace in sys.modules:
            self.require(namespace)
        elif module := self.registering_module(f"{namespace}::{base}"):
            if is_script(module):
                raise Unsupported(
                    f"the operator {namespace}::{base}, which the script itself defines without"
                    " torch.library.custom_op; move it to a module"
                )
            self.require(module)
        return f"torch.ops.{name}"

    def spell(self, target: Any) -> str:
        if isinstance(target, Private.ops.OpOverload | Private.ops.OpOverloadPacket):
            return self.operator(target)
        if isinstance(target, Private.ops.HigherOrderOperator):
            self.require(type(target).__module__)
            return f"torch.ops.higher_order.{target.name()}"
        name = getattr(target, "__name__", "?")
        module = getattr(target, "__module__", None) or "torch"
        owner = getattr(target, "__self__", None)
        places = [("operator", name), ("torch", name), ("torch.nn.functional", name)]
        places += [(module, name), (module, getattr(target, "__qualname__", name))]
        places += [("torch", f"Tensor.{name}")]
        if isinstance(owner, type):
            places.append((owner.__module__, f"{owner.__qualname__}.{name}"))
        importlib.import_module("operator")
        for home, path in places:
            found: Any = sys.modules.get(home)
            for part in path.split("."):
                found = getattr(found, part, None)
            same = found is target or (isinstance(owner, type) and found == target)
            if same and not is_script(home):
                self.require(home)
                return path if home == "builtins" else f"{home}.{path}"
        return self.keep(target, name, f"the function {module}.{name}")

    def arguments(self, node: torch.fx.Node) -> tuple[list[Any], dict[str, Any]]:
        """With what they stand for in place of numbers and names that only this process knows."""
        args = [self.encode(value) for value in node.args]
        kwargs = {key: self.encode(value) for key, value in node.kwargs.items()}
        if getattr(node.target, "__name__", "").startswith("triton_kernel_wrapper"):
            kwargs |= self.triton_arguments(**node.kwargs)
        if (place := group_place(node.target)) is not None:
            given: Any = args if place < len(args) else kwargs
            key = place if place < len(args) else "group_name"
            given[key] = {"name": self.keep(ProcessGroupName(given[key]), "group", "a group")}
        return args, kwargs

    def triton_arguments(self, kernel_idx: Any, constant_args_idx: Any, **_: Any) -> dict[str, Any]:
        kernel: Any = Private.kernel_table.get_kernel(kernel_idx)
        name = getattr(kernel, "base_fn", kernel).__name__
        kept = {"name": self.keep(kernel, name, f"the Triton kernel {name}")}
        constants = self.encode_exactly(Private.kernel_table.get_constant_args(constant_args_idx))
        return {
            "kernel_idx": {"call": "kernel_index", "args": [kept]},
            "constant_args_idx": {"call": "constants_index", "args": [constants]},
        }

    def encode_exactly(self, value: Any) -> Any:
        """Of any value that can be saved, as that very type."""
        kind = type(value)
        if kind in (list, tuple, dict):
            flat = [item for pair in value.items() for item in pair] if kind is dict else value
            items = [self.encode_exactly(item) for item in flat]
            return items if kind is list else {kind.__name__: items}
        if kind in (type(None), bool, int, float, str, torch.dtype, torch.device, torch.Size):
            return self.encode(value)
        if kind.__name__ == "DTensorSpec":
            fields = value.mesh, value.placements, value.tensor_meta.dtype
            return {"call": "dtensor_spec", "args": self.encode_exactly(list(fields))}
        return {"name": self.keep(value, kind.__name__, f"a {kind.__name__}")}

    def encode(self, value: Any) -> Any:
        def call(name: str, *args: Any) -> dict[str, Any]:
            return {"call": name, "args": [self.encode(argument) for argument in args]}

        if isinstance(value, torch.fx.Node):
            return {"node": identifier(value.name)}
        if isinstance(value, enum.Enum) or hasattr(type(value), "__members__"):
            return {"name": f"{self.spell(type(value))}.{value.name}"}
        if value is None or isinstance(value, bool):
            return value
        if isinstance(value, str):
            return plain_text(value)
        if isinstance(value, int):
            return value if abs(value) < 2**63 else {"integer": str(value)}
        if isinstance(value, float):
            return value if math.isfinite(value) else {"real": str(value)}
        if isinstance(value, complex):
            return call("complex", value.real, value.imag)
        if isinstance(value, slice | range):
            return call(type(value).__name__, value.start, value.stop, value.step)
        if isinstance(value, torch.device):
            return call("torch.device", str(value))
        if isinstance(value, torch.Size):
            return call("torch.Size", list(value))
        if isinstance(value, torch.dtype | torch.layout | torch.memory_format | type(...)):
            return {"name": str(value)}
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if isinstance(value, tuple):
            return {"tuple": [self.encode(item) for item in value]}
        if isinstance(value, dict):
            return {"dict": [self.encode(item) for pair in value.items() for item in pair]}
        if any(kind.__name__ in ("DeviceMesh", "Placement") for kind in type(value).__mro__):
            return self.encode_exactly(value)
        if callable(value) and not isinstance(value, torch.nn.Module):
            return {"name": self.spell(value)}
        raise Unsupported(f"a {type(value).__name__}")


""")"""
