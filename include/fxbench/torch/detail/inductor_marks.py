R"""(inductor_marks: has Inductor write a mark before each kernel call, and notes its nodes."""

import contextlib
import re
from collections.abc import Callable, Iterator
from operator import getitem
from typing import Any

import torch

from ...python.detail.remarks import graph_contexts, remarks
from .internals import around, patched
from .marks import named_calls, new_site

WRAPPER_WRITER = "torch._inductor.codegen.wrapper.PythonWrapperCodegen"


def tag_of(node: torch.fx.Node) -> str | None:
    """The stack trace holds it, since every stage passes that on and none acts on it."""
    found = re.findall(r"fxbench node ([\w.]*#\d+)", node.meta.get("stack_trace") or "")
    return found[-1] if found else None


def nearest_tag(node: torch.fx.Node) -> str | None:
    """A node that a pass added belongs with what it reads, or else with what reads it."""
    for forward in (False, True):
        queue = [node]
        for each in queue:
            if each.op == "call_function" and (tag := tag_of(each)):
                return tag
            neighbours = each.users if forward else each.all_input_nodes
            queue += [n for n in neighbours if n not in queue]
    return None


def pass_on_tag(old: torch.fx.Node, new: Any) -> None:
    """The untagged nodes that take the place of `old` do its work."""
    if getattr(new, "target", None) is torch.ops.aten.addmm.default:
        # A product that has taken in the sum after it is still the product's work.
        for read in old.all_input_nodes:
            if read.target is torch.ops.aten.mm.default and len(read.users) == 1 and tag_of(read):
                new.meta["stack_trace"] = read.meta["stack_trace"]
    queue = [new] if isinstance(new, torch.fx.Node) and tag_of(old) else []
    while queue:
        node = queue.pop()
        if node.op == "call_function" and not tag_of(node):
            node.meta["stack_trace"] = old.meta["stack_trace"]
            queue += node.all_input_nodes


def called_for(call: Any, origins: list[torch.fx.Node]) -> list[torch.fx.Node]:
    """The one node that a library call or template stands for. The other origins feed it."""
    operator = getattr(getattr(call, "op_overload", None), "overloadpacket", False)
    same = [n for n in origins if getattr(n.target, "overloadpacket", None) is operator]
    return sorted(same or ([call.origin_node] if call.origin_node else origins))[-1:]


def writes_own_code(node: torch.fx.Node) -> bool:
    """As pooling does. An operator that is a library call is in a loop only for a copy."""
    from torch._inductor.lowering import fallbacks

    op = node.target
    if not isinstance(op, torch._ops.OpOverload) or op in fallbacks:
        return False
    plain = ("convert_element_type", "convolution", "mm", "addmm", "bmm", "full", "iota")
    return torch.Tag.pointwise not in op.tags and op.overloadpacket.__name__ not in plain


def operation_count(node: torch.fx.Node) -> int:
    """Of a step in a loop's body. An atomic sum costs far more than the arithmetic around it."""
    if node.op != "call_method":
        return 0
    return 32 if "atomic_add" in (*node.args, *node.kwargs.values()) else 1


def node_weights(scheduled: Any) -> dict[str, float]:
    """Each loop counts by its steps times its operations. A pointwise operator stands for two of
    those, and the other operators share the rest.
    """
    from torch._inductor.virtualized import V

    weights: dict[str, float] = {}
    for part in (part for part in scheduled.get_nodes() if part.node is not None):
        origins = [n for n in part.node.get_origins() if n.op == "call_function"]
        operations, steps = 1, 1.0
        if part.is_extern() or part.is_template():
            origins = called_for(part.node, origins)
            steps = 1e30  # Beside a matrix product, its epilogue is all but free.
        elif body := getattr(part, "_body", None):
            operations = sum(map(operation_count, body.get_nodes()))
            for size in body.var_ranges.values():
                steps *= V.graph.sizevars.optimization_hint(size, fallback=1024)
        computing = [n for n in origins if not getattr(n.target, "is_view", False)] or origins
        heavy = sum(map(writes_own_code, computing))
        rest = max(operations - 2 * len(computing), 0) / max(heavy, 1)
        shares = [(nearest_tag(n), 2 + rest * writes_own_code(n)) for n in computing]
        whole = sum(share for tag, share in shares if tag)
        for tag, share in shares:
            if tag:
                weights[tag] = weights.get(tag, 0) + max(operations * steps, 1) * share / whole
    return weights


@contextlib.contextmanager
def inductor_marking() -> Iterator[None]:
    from torch._inductor.virtualized import V

    bodies: dict[str, str] = {}

    def write_mark(site: int) -> None:
        call = "torch._C._autograd._record_function_with_args"
        V.graph.wrapper_code.writeline(f"{call}_exit({call}_enter('fxbench {site} -1'))")

    def begin_site(_scheduler: Any, scheduled: Any) -> None:
        write_mark(new_site(node_weights(scheduled)))
        if scheduled.is_extern():
            operator = getattr(scheduled.node.origin_node, "target", "")
            operator = "getitem" if operator is getitem else operator
            remarks.sites[-1]["kernel"] = str(scheduled.node.op_overload or operator)
        elif not scheduled.is_template():
            remarks.sites[-1]["bytes"] = scheduled.get_read_write_buffers_sizes()

    def note_definition(_self: Any, kernel_name: str, kernel_body: str, *_: Any, **__: Any) -> None:
        start = re.search(r'^@triton\.jit|^extern "C"', kernel_body, re.MULTILINE)
        bodies[kernel_name] = kernel_body[start.start() if start else 0 :].rpartition("'''")[0]

    def note_call(_wrapper: Any, kernel_name: str, *_: Any, **__: Any) -> None:
        remarks.sites[-1].update(kernel=kernel_name, code=bodies.get(kernel_name, ""))

    def after(path: str, hook: Callable[..., None]) -> Any:
        def both(usual: Any, *args: Any, **kwargs: Any) -> Any:
            result = usual(*args, **kwargs)
            if not getattr(V.graph, "cpp_wrapper", False):  # Its calls are not Python.
                hook(*args, **kwargs)
            return result

        return around(path, both)

    with (
        # A cache hit would skip code generation.
        torch._inductor.config.patch(fx_graph_cache=False, fx_graph_remote_cache=False),
        torch._functorch.config.patch(enable_autograd_cache=False),
        after("torch._inductor.scheduler.Scheduler.enter_context", begin_site),
        after("torch._inductor.scheduler.Scheduler._codegen", lambda *_: write_mark(-1)),
        after(f"{WRAPPER_WRITER}.define_kernel", note_definition),
        after(f"{WRAPPER_WRITER}.generate_kernel_call", note_call),
        after("torch.fx.Node.replace_all_uses_with", lambda *args, **_: pass_on_tag(*args[:2])),
        # On the CPU, loops that are not fused would otherwise share one function.
        patched("torch._inductor.codegen.cpp.CppScheduling.ready_to_flush", lambda _: True),
        # The replay of a CUDA graph passes no mark.
        patched("torch._inductor.compile_fx.cudagraphify", lambda model, *_, **__: model),
    ):
        yield


def with_inductor_marks(graph_module: torch.fx.GraphModule, compile_it: Callable[[], Any]) -> Any:
    for path, body in graph_module.named_modules():
        for name, node in named_calls(body, f"{path}." if path else ""):
            node.meta["stack_trace"] = f'File "graph", line 1, in forward\n    fxbench node {name}'
    graph_contexts.append(inductor_marking)  # Backward is compiled at its first call.
    with inductor_marking():
        return compile_it()


""")"""
