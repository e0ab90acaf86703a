R"""(pickle_classes: how to pickle a class that cannot be imported."""

import abc
import collections
import dataclasses
import enum
import functools
import inspect
import types
from typing import Any

import torch

from .describe_basics import Unsupported
from .unpickle import fill_attributes, fill_dataclass

MADE_WITH_A_CLASS = (
    *("__dict__", "__weakref__", "__abstractmethods__", "_abc_impl", "_backward_cls"),
    *("__annotate__", "__annotate_func__", "__annotations_cache__"),  # Since Python 3.14.
)


def reduce_enum(cls: Any) -> Any:
    *mixed_in, base = cls.__bases__
    members = [(name, member.value) for name, member in cls.__members__.items()]
    methods = {
        name: value
        for name, value in vars(cls).items()
        if name not in (*cls.__members__, *MADE_WITH_A_CLASS)
        if name[0] != "_" or (inspect.isfunction(value) and value.__module__ != "enum")
    }
    make = functools.partial(base, type=mixed_in[0] if mixed_in else None, module=cls.__module__)
    return make, (cls.__name__, members), methods, None, None, fill_attributes


def reduce_named_tuple(cls: Any) -> Any:
    defaults = cls.__new__.__defaults__
    make: Any = functools.partial(collections.namedtuple, defaults=defaults, module=cls.__module__)
    usual = {*vars(make(cls.__name__, cls._fields)), "__orig_bases__", *MADE_WITH_A_CLASS}
    added = {name: value for name, value in vars(cls).items() if name not in usual}
    return make, (cls.__name__, cls._fields), added, None, None, fill_attributes


def dataclass_state(cls: Any, attributes: dict[str, Any]) -> Any:
    """The methods that `dataclass` wrote have no source, so it writes them again."""
    for name, value in list(attributes.items()):
        code = getattr(getattr(value, "__wrapped__", value), "__code__", None)
        written = code is not None and code.co_filename in ("<string>", dataclasses.__file__)
        if written or name.startswith("__dataclass_") or (name, value) == ("__hash__", None):
            del attributes[name]
    kinds = {"_FIELD": "object", "_FIELD_INITVAR": dataclasses.InitVar}
    own = [field for field in cls.__dataclass_fields__.values() if field._field_type.name in kinds]
    attributes["__annotations__"] = {field.name: kinds[field._field_type.name] for field in own}
    attributes["__module__"] = "__main__"  # It must be one that has been imported.
    given = ("default", "default_factory", "init", "compare", "kw_only")
    fields = {
        field.name: {k: v for k in given if (v := getattr(field, k)) is not dataclasses.MISSING}
        for field in own
    }
    options = ("init", "eq", "order", "unsafe_hash", "frozen")
    return attributes, fields, {key: getattr(cls.__dataclass_params__, key) for key in options}


def reduce_class(cls: Any) -> Any:
    if isinstance(cls, enum.EnumMeta):
        return reduce_enum(cls)
    if issubclass(cls, tuple) and "_fields" in vars(cls):
        return reduce_named_tuple(cls)
    if type(cls) not in (type, abc.ABCMeta, type(torch.Tensor), type(torch.autograd.Function)):
        raise Unsupported(f"the class {cls.__name__} is no plain class; move it to a module")
    attributes = {
        name: value
        for name, value in vars(cls).items()
        if name not in MADE_WITH_A_CLASS and not isinstance(value, types.MemberDescriptorType)
    }
    is_dataclass = "__dataclass_fields__" in attributes
    if is_dataclass:
        attributes.pop("__slots__", None)  # A field's default would clash with its slot.
    first = {key: attributes[key] for key in ("__slots__", "__orig_bases__") if key in attributes}
    empty = cls.__name__, cls.__bases__, first | {"__qualname__": cls.__qualname__}
    if is_dataclass:
        return type(cls), empty, dataclass_state(cls, attributes), None, None, fill_dataclass
    return type(cls), empty, attributes, None, None, fill_attributes


""")"""
