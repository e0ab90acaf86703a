R"""(internals: finds and patches PyTorch's private names. What needs a missing one is skipped."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any

from ...python.detail.remarks import Skip, words_for_lack


@functools.cache
def place_of(path: str) -> tuple[Any, str]:
    """The module or class that holds it, which is imported, and its name there."""
    try:
        pkgutil.resolve_name(path)
    except (ImportError, AttributeError):
        raise Skip(words_for_lack(path)) from None
    holder, _, name = path.rpartition(".")
    return pkgutil.resolve_name(holder), name


def internal(path: str) -> Any:
    return getattr(*place_of(path))


def patched(path: str, value: Any) -> Any:
    """A context in which the name has another value."""
    from unittest import mock  # It is slow to import, and a script's hook does without.

    return mock.patch.object(*place_of(path), value)


def around(path: str, wrapper: Callable[..., Any]) -> Any:
    """A context in which calls go to `wrapper`, with the usual function as a first argument."""
    usual = internal(path)
    return patched(path, lambda *args, **kwargs: wrapper(usual, *args, **kwargs))


class Internal:
    def __init__(self, path: str) -> None:
        self.path = path

    def __get__(self, *_: Any) -> Any:
        return internal(self.path)


class Private:
    """Those that the folders below this one use."""

    compile_fx = Internal("torch._inductor.compile_fx.compile_fx")
    aoti_compile = Internal("torch._inductor.aoti_compile_and_package")
    aoti_load = Internal("torch._inductor.aoti_load_package")
    code_cache = Internal("torch._inductor.codecache")
    inductor_config = Internal("torch._inductor.config")
    mode_options = Internal("torch._inductor.list_mode_options")
    allow_in_graph = Internal("torch._dynamo.allow_in_graph")
    BackendFailed = Internal("torch._dynamo.exc.BackendCompilerFailed")
    counters = Internal("torch._dynamo.utils.counters")
    dynamo_config = Internal("torch._dynamo.config")
    eval_frame = Internal("torch._dynamo.eval_frame")
    is_allowed_in_graph = Internal("torch._dynamo.trace_rules.is_callable_allowed")
    mark_dynamic = Internal("torch._dynamo.maybe_mark_dynamic")
    mark_static_address = Internal("torch._dynamo.mark_static_address")
    reset_dynamo = Internal("torch._dynamo.reset")
    kernel_table = Internal("torch._higher_order_ops.triton_kernel_wrap.kernel_side_table")
    decompositions = Internal("torch._decomp.decomposition_table")
    get_decompositions = Internal("torch._decomp.get_decompositions")
    detect_fake_mode = Internal("torch._guards.detect_fake_mode")
    TracingContext = Internal("torch._guards.TracingContext")
    fake_tensor = Internal("torch._subclasses.fake_tensor")
    FakeTensorMode = Internal("torch._subclasses.FakeTensorMode")
    make_fx = Internal("torch.fx.experimental.proxy_tensor.make_fx")
    free_symbols = Internal("torch.fx.experimental.symbolic_shapes.free_symbols")
    GuardOnData = Internal("torch.fx.experimental.symbolic_shapes.GuardOnDataDependentSymNode")
    is_nested_int = Internal("torch.fx.experimental.symbolic_shapes.is_nested_int")
    ShapeEnv = Internal("torch.fx.experimental.symbolic_shapes.ShapeEnv")
    custom_operators = Internal("torch._library.custom_ops.OPDEFS")
    fake_kernels = Internal("torch._library.simple_registry.singleton")
    ops = Internal("torch._ops")
    schemas_of = Internal("torch._C._jit_get_schemas_for_operator")
    DeviceContext = Internal("torch.utils._device.DeviceContext")
    dispatch_modes = Internal("torch.utils._python_dispatch._get_current_dispatch_mode_stack")
    function_modes = Internal("torch.overrides._get_current_function_mode_stack")
    TorchDispatchMode = Internal("torch.utils._python_dispatch.TorchDispatchMode")
    DisableAutocast = Internal("torch._C._DisableAutocast")
    DisableTorchFunction = Internal("torch._C.DisableTorchFunction")
    copy_each = Internal("torch._foreach_copy_")
    is_profiling = Internal("torch.autograd.profiler._is_profiler_enabled")
    has_amx_fp16 = Internal("torch.cpu._is_amx_fp16_supported")
    is_in_transform = Internal("torch._C._functorch.is_functorch_wrapped_tensor")
    pytree = Internal("torch.utils._pytree")
    rebuild_subclass = Internal("torch._tensor._rebuild_from_type_v2")


""")"""
