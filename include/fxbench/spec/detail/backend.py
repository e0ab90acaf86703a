R"""(backend: calls a user's compiler as Dynamo would."""

import contextlib
import functools
import os
import re
from collections.abc import Iterator
from typing import Any

import torch

from ...capture.detail.imports import import_file
from ...python.detail.remarks import remarks
from ...subject.detail.replay import as_first_compiled
from ...torch.detail.fake_inputs import like_dynamo
from ...torch.detail.internals import Private
from ...torch.detail.subclasses import is_wrapper
from .checkouts import use_checkout


def annotate(graph_module: torch.fx.GraphModule, fakes: list[Any]) -> None:
    """Gives each node the `example_value` that Dynamo's backends may read."""

    class Annotator(torch.fx.Interpreter):
        def run_node(self, n: torch.fx.Node) -> Any:
            n.meta["example_value"] = super().run_node(n)
            return n.meta["example_value"]

    mode = Private.detect_fake_mode(fakes) or contextlib.nullcontext()
    # An operator may have no fake kernel; most backends cope.
    with contextlib.suppress(RuntimeError), mode, torch.set_grad_enabled(torch.is_grad_enabled()):
        Annotator(graph_module).run(*fakes)


@contextlib.contextmanager
def example_inputs(graph_module: torch.fx.GraphModule, inputs: list[Any]) -> Iterator[list[Any]]:
    """Real tensors, and symbols for the sizes that vary. A backend that fixes one adds a guard."""
    if any(type(v) is int or is_wrapper(v) or getattr(v, "dynamic", ()) for v in inputs):
        with like_dynamo(graph_module, inputs) as fakes:
            annotate(graph_module, fakes)
            pairs = zip(fakes, inputs, strict=True)
            yield [fake if isinstance(fake, torch.SymInt) else value for fake, value in pairs]
        return
    mode = Private.FakeTensorMode(shape_env=Private.ShapeEnv(), static_shapes=True)
    fakes = [mode.from_tensor(v) if isinstance(v, torch.Tensor) else v for v in inputs]
    annotate(graph_module, fakes)
    yield list(inputs)


def load_backend(path: str, function: str) -> Any:
    name = "backend_" + re.sub(r"\W", "_", os.path.basename(path).removesuffix(".py"))
    use_checkout(os.path.dirname(path))
    backend = getattr(import_file(name, path), function, None)
    if not callable(backend):
        raise AttributeError(f"{path} has no function {function}")
    return backend


def noting_reuse(backend: Any) -> Any:
    """For a real torch.compile."""

    @functools.wraps(backend, updated=())
    def noted(*args: Any, **kwargs: Any) -> Any:
        compiled = backend(*args, **kwargs)
        remarks.private_memory |= bool(getattr(compiled, "reuses_outputs", False))
        return compiled

    return noted


def call_backend(backend: Any, graph_module: torch.fx.GraphModule, inputs: list[Any]) -> Any:
    return as_first_compiled(functools.partial(run_backend, backend), graph_module, inputs)


def run_backend(backend: Any, graph_module: torch.fx.GraphModule, inputs: list[Any]) -> Any:
    with example_inputs(graph_module, inputs) as examples:
        compiled = backend(graph_module, examples)
    if not callable(compiled):
        function = getattr(backend, "__name__", "the backend")
        raise TypeError(f"{function} returned a {type(compiled).__name__}, not a callable")
    remarks.private_memory = bool(getattr(compiled, "reuses_outputs", False))
    return compiled


""")"""
