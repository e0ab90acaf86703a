R"""(dynamo: looks into what torch.compile made, and steers what Dynamo keeps."""

import collections
import contextlib
import cProfile
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch

from ...python.detail.remarks import Skip, remarks
from .internals import Private, around, internal, patched

FRAMES = "torch._dynamo.convert_frame"
OUTPUT_GRAPH = "torch._dynamo.output_graph.OutputGraph"


def dynamo_context(compiled: Any) -> Any:
    """Of what torch.compile returned."""
    if inspect.isfunction(compiled):
        return inspect.getclosurevars(compiled).nonlocals.get("self")
    return vars(compiled).get("dynamo_ctx")


def compiled_with(compiled: Any) -> dict[str, Any]:
    """The arguments that torch.compile was given for what it returned. Empty for anything else."""
    context = dynamo_context(compiled)
    backend: Any = getattr(context, "callback", None)
    while hasattr(backend, "_torchdynamo_orig_backend"):
        backend = backend._torchdynamo_orig_backend
    own: dict[str, Any]
    if isinstance(backend, torch._TorchCompileInductorWrapper):
        own = {"options": backend.config}
    elif isinstance(backend, torch._TorchCompileWrapper):
        own = {"backend": backend.compiler_fn, **backend.kwargs}
    else:
        return {}
    return own | {"dynamic": backend.dynamic, "fullgraph": context.fullgraph}


class DynamoShare:
    """One side's part of Dynamo's state, where sides share the caller's process. They would
    otherwise use up each other's recompilations, and make each other's sizes dynamic.
    """

    def __init__(self, everyones: collections.Counter[Any]) -> None:
        self.everyones = everyones  # The compilations of each frame.
        self.own: collections.Counter[Any] = collections.Counter()
        self.sizes_seen: Any = None
        self.lacking: Skip | None = None  # A side that compiles nothing does without.
        try:
            usual = internal("torch._dynamo.types.FrameAction.DEFAULT")
            anew = internal("torch._dynamo.types.FrameExecStrategy")(usual, usual)
            for code in filter(None, (ref() for ref in internal(f"{FRAMES}.input_codes").seen)):
                internal("torch._C._dynamo.eval_frame.set_code_exec_strategy")(code, anew)
        except Skip as why:
            self.lacking = why

    def exceeds_own_limit(self, usual: Any, cache_size: Any, compile_id: Any) -> Any:
        frame = compile_id.frame_id
        limit = Private.dynamo_config.recompile_limit + self.everyones[frame] - self.own[frame]
        with Private.dynamo_config.patch(recompile_limit=limit):
            answer = usual(cache_size, compile_id)
        if not answer[0]:
            self.everyones[frame] += 1
            self.own[frame] += 1
        return answer

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        if self.lacking:
            raise self.lacking
        with (
            around(f"{FRAMES}.exceeds_recompile_limit", self.exceeds_own_limit),
            patched("torch._dynamo.pgo._CODE_STATE", self.sizes_seen),
        ):
            try:
                yield
            finally:
                self.sizes_seen = internal("torch._dynamo.pgo._CODE_STATE")


def graphs_run_by(calls: Callable[[], Any]) -> int:
    """Whenever they were compiled. Dynamo's own code calls each graph by a name of its own."""
    with cProfile.Profile() as profile:
        calls()
    codes = (entry.code for entry in profile.getstats() if not isinstance(entry.code, str))
    return len({n for code in codes for n in code.co_names if n.startswith("__compiled_fn")})


def noting_symbols() -> Any:
    """Sets `remarks.dynamic` if what Dynamo compiles has an input with a symbolic size."""

    def watched(usual: Any, output: Any, module: Any, *args: Any) -> Any:
        values = [n.meta.get("example_value") for n in module.graph.find_nodes(op="placeholder")]
        compiled = usual(output, module, *args)
        sized = [value for value in values if isinstance(value, torch.Tensor | torch.SymInt)]
        remarks.dynamic |= bool(Private.free_symbols(sized))
        return compiled

    return around(f"{OUTPUT_GRAPH}.call_user_compiler", watched)


def entering_first(hook: Callable[[], Callable[[], None]]) -> Any:
    """What torch.compile makes meanwhile calls `hook` before each call, and its result after."""

    def hooked(usual: Any, made: Any, *args: Any, **kwargs: Any) -> None:
        usual(made, *args, **kwargs)
        if isinstance(made, internal("torch._dynamo.eval_frame.OptimizeContext")):
            made.enter_exit_hooks.insert(0, hook)

    return around("torch._dynamo.eval_frame._TorchDynamoContext.__init__", hooked)


@contextlib.contextmanager
def without_inductor() -> Iterator[None]:
    """What Thunder hands to Inductor runs eagerly. The cuts are the same, and come sooner."""
    with (
        patched("torch._inductor.compile", lambda module, *_, **__: module.forward),
        patched("torch.compile", lambda function, **_: function),
    ):
        yield


""")"""
