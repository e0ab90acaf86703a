R"""(vector_probes: spares each process Inductor's trials of the processor's vector instructions."""

import contextlib
import functools
import hashlib
import pathlib
import sys
from typing import Any

from ...python.detail.remarks import Skip
from .caches import cache_folder
from .internals import around, internal


def probe_once(describe_tools: Any, usual: Any, kind: Any, code: str) -> bool:
    """Each trial starts a Python that imports PyTorch. Only a success is remembered."""
    facts = describe_tools(kind.build_arch_flags()), code, sys.prefix
    name = hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
    mark = pathlib.Path(cache_folder(), "inductor-cache", f"vectors-{name}")
    if not mark.exists() and usual(kind, code):
        mark.touch()
    return mark.exists()


def probing_once() -> Any:
    """A context, inside `own_caches`."""
    with contextlib.suppress(Skip):
        if "torch._inductor.cpu_vec_isa" in sys.modules:
            tools = internal("torch._inductor.cpu_vec_isa._get_isa_dry_compile_fingerprint")
            probe = functools.partial(probe_once, tools)
            return around("torch._inductor.cpu_vec_isa.VecISA.check_build", probe)
    return contextlib.nullcontext()


""")"""
