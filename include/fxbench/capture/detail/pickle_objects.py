R"""(pickle_objects: how to pickle the per-process objects of Triton and torch.distributed."""

import dataclasses
import sys
from typing import Any

import torch

from ...torch.detail.custom_ops import jit_kernel
from ...torch.detail.one_rank import group_alone, mesh_alone
from .unpickle import member_named


@dataclasses.dataclass
class ProcessGroupName:
    """It comes back as the name of a stand-in."""

    name: str


def reduce_distributed(obj: Any) -> Any:
    """Of a ProcessGroupName or a DeviceMesh."""
    c10d: Any = torch.distributed.distributed_c10d
    if isinstance(obj, ProcessGroupName):
        ranks = c10d.get_process_group_ranks(c10d._resolve_process_group(obj.name))
        return group_alone, (c10d.get_rank(), c10d.get_world_size(), tuple(ranks))
    groups = [ProcessGroupName(name) for name in obj._dim_group_names]
    layout = obj.mesh.tolist()
    return mesh_alone, (obj.device_type, layout, obj.mesh_dim_names, c10d.get_rank(), groups)


def reduce_triton(obj: Any) -> Any:
    """A kernel goes by its source and options, without what it has compiled or tuned."""
    from triton.language import constexpr
    from triton.runtime import Autotuner, JITFunction

    if isinstance(obj, constexpr):
        return constexpr, (obj.value,)
    if isinstance(obj, Autotuner):
        hooks = [
            getattr(obj, hook) if getattr(obj, f"user_defined_{hook}") else None
            for hook in ("pre_hook", "post_hook")
        ]
        kept = obj.fn, obj.arg_names, obj.configs, obj.keys, obj.reset_to_zero, obj.restore_value
        return Autotuner, (*kept, *hooks)
    if not hasattr(type(obj), "cache_key"):
        return NotImplemented
    if obj.__module__.startswith("triton."):
        return member_named, (sys.modules[obj.__module__], obj.__qualname__)
    known = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
    options = {key: getattr(obj, key) for key in known if isinstance(obj, JITFunction)}
    return jit_kernel, (obj.fn, obj.fn.__annotations__, type(obj), options)


""")"""
