R"""(thunder_levels: asks Thunder where it cuts a graph, and records its fusion regions."""

import json
from typing import Any

import torch

from ...capture.detail.calls import flat_outputs, is_differentiable
from ...capture.detail.record import Recording
from ...python.detail.errors import describe_error
from ...torch.detail.dynamo import without_inductor
from ...torch.detail.internals import Private
from .thunder_split import import_thunder, split_for_thunder, summarise_reasons, thunder_executors
from .thunder_split import thunder_segments


def find_segments(graph_module: torch.fx.GraphModule, inputs: list[Any], names: list[str]) -> str:
    """A JSON list of segments. `names` are the graph file's names of the nodes."""
    import_thunder()
    for node, name in zip(graph_module.graph.nodes, names, strict=True):
        node.meta["saved_name"] = name
    with without_inductor():
        segments = thunder_segments(split_for_thunder(graph_module, inputs)[1])
    found = []
    for i, segment in enumerate(segments):
        if segment["reasons"]:
            reason = "Thunder leaves it to Inductor: " + summarise_reasons(segment["reasons"])
        elif len(segments) == 1:
            reason = "Thunder takes the whole graph"
        else:
            near = [why for other in segments[max(i - 1, 0) : i + 2] for why in other["reasons"]]
            reason = "Thunder takes it, and cuts at: " + summarise_reasons(near)
        nodes = [node.meta["saved_name"] for node in segment["nodes"] if "saved_name" in node.meta]
        found.append({"name": segment["name"], "reason": reason, "nodes": nodes})
    return json.dumps(found)


def plain_uniform(shape: Any, low: float, high: float, *, device: Any, dtype: Any, **_: Any) -> Any:
    """The seed and the offset are left out: as constants they would give one draw for ever."""
    drawn = torch.rand(tuple(shape), device=device, dtype=dtype)
    return drawn if (low, high) == (0, 1) else drawn * (high - low) + low


def plain_cross_entropy(logits: Any, target: Any, *options: Any) -> tuple[Any, ...]:
    """The mean loss, and what its backward pass needs. The third option is `ignore_index`."""
    counted = target != options[2]
    largest = logits.amax(1)
    log_sum = (logits - largest[:, None]).exp().sum(1).log()
    chosen = logits.gather(1, target.where(counted, 0)[:, None]).squeeze(1)
    count = counted.sum().float()
    return (log_sum - (chosen - largest)).where(counted, 0).sum() / count, largest, log_sum, count


def plain_cross_entropy_backward(gradient: Any, logits: Any, **saved: Any) -> Any:
    target, share = saved["target"][:, None], gradient / saved["valid_indices"]
    softmax = (logits - saved["a_max"][:, None] - saved["max_log_sum_exp"][:, None]).exp()
    chosen = torch.arange(logits.shape[1], device=logits.device) == target
    return softmax * share.where(target != saved["ignore_index"], 0) - share.where(chosen, 0)


def in_plain_pytorch(symbols: list[Any]) -> list[Any]:
    """Replaces the bound symbols that only nvFuser can run."""
    functions: dict[str, Any] = {
        "uniform_philox": plain_uniform,
        "nv_cross_entropy_fwd": plain_cross_entropy,
        "nv_cross_entropy_bwd": plain_cross_entropy_backward,
    }
    executor = import_thunder().extend.OperatorExecutor("plain")
    plain = []
    for symbol in symbols:
        name, parts = symbol.sym.name, in_plain_pytorch(symbol.subsymbols)
        if name in functions and not parts:
            ours = executor.register_operator(f"plain_{name}", like=symbol.sym, fn=functions[name])
            options = {key: torch_option(value) for key, value in symbol.kwargs.items()}
            plain.append(ours.bind(*symbol.args, output=symbol.output, **options))
        elif list(map(id, parts)) != list(map(id, symbol.subsymbols)):
            plain += parts
        else:
            plain.append(symbol)
    return plain


def torch_option(value: Any) -> Any:
    core = import_thunder().core
    if isinstance(value, core.devices.Device):
        return core.devices.to_torch_device(value)
    return core.dtypes.to_torch_dtype(value) if isinstance(value, core.dtypes.dtype) else value


def region_graph(region: Any, args: tuple[Any, ...]) -> tuple[torch.fx.GraphModule, list[Any]]:
    """A fusion's BoundSymbol as a graph of ATen operators over its tensor arguments."""
    from thunder.executors.torch_compile import make_compiled

    symbols = in_plain_pytorch(region.subsymbols)
    function = make_compiled(symbols, list(region.args), list(region.flat_proxy_outs))
    places = [i for i, value in enumerate(args) if isinstance(value, torch.Tensor)]
    tensors = [args[i].detach() for i in places]
    for i, tensor in zip(places, tensors, strict=True):
        parameter = isinstance(args[i], torch.nn.Parameter)
        vars(tensor)["role"] = "parameter" if parameter else getattr(args[i], "role", "argument")

    def on_tensors(*given: torch.Tensor) -> tuple[torch.Tensor, ...]:
        replaced = dict(zip(places, given, strict=True))
        outputs = function(*(replaced.get(i, value) for i, value in enumerate(args)))
        return tuple(output for output in outputs if isinstance(output, torch.Tensor))

    traced = Private.make_fx(on_tensors, tracing_mode="fake", _allow_non_fake_inputs=True)(*tensors)
    for i, node in zip(places, traced.graph.find_nodes(op="placeholder"), strict=True):
        node._rename(region.args[i].name)  # As in Thunder's trace.
        node.target = node.name
    return traced, tensors


def no_region(name: str, segment: str, why: str) -> dict[str, Any]:
    """Stands for regions that cannot be had, so that a report lists them as skipped."""
    graph = torch.fx.Graph()
    graph.output(())
    empty = Recording(torch.fx.GraphModule({}, graph), ()).finish()
    return empty | {"name": name, "parent": segment, "unsupported": why}


class RegionRecorder:
    """Describes each fusion region at its first call. Names lack the graph's own."""

    def __init__(self, values: str) -> None:
        self.values = values
        self.segment = ""  # The one that Thunder is compiling.
        self.graphs: list[dict[str, Any]] = []

    def transform(self) -> Any:
        def watch_regions(trace: Any, **_: Any) -> Any:
            phase = "backward" if trace.siginfo().name == "backward_fn" else "forward"
            for symbol in trace.bound_symbols:
                if symbol.sym.is_fusion:
                    self.watch(symbol, self.segment, phase)
            return trace

        transform = import_thunder().Transform()
        transform.transform_trace_post_optimization = watch_regions
        return transform

    def watch(self, region: Any, segment: str, phase: str) -> None:
        run = region._call_ctx[region.sym.name]

        def record(*args: Any) -> Any:
            name = f"{segment}_{region.sym.name}_{phase}"
            try:
                module, tensors = region_graph(region, args)
            except Exception as error:
                why = f"the region has no form in ATen operators: {describe_error(error)}"
                self.graphs.append(no_region(name, segment, why))
                return run(*args)
            with torch.no_grad():
                recording = Recording(module, tensors, self.values)
            outputs = run(*args)
            reason = f"fused by Thunder's {region.sym.executor.name} executor in the {phase} pass"
            named = {"name": name, "parent": segment, "split_reason": reason}
            self.graphs.append(recording.finish() | named)
            return outputs

        region._call_ctx[region.sym.name] = record

    def follow(self, segment: str, module: Any, original: Any) -> None:
        """If Thunder fails on a segment, the later ones still get their inputs."""
        compiled = module.forward

        def forward(*args: Any) -> Any:
            self.segment = segment
            try:
                return compiled(*args)
            except Exception as error:
                why = f"Thunder fails on this segment: {describe_error(error)}"
                self.graphs.append(no_region(segment, "", why))
                return original(*args)

        vars(module)["forward"] = forward


def fusing_executors(inputs: list[Any]) -> list[Any]:
    """Thunder's default executors, with its torch.compile executor where nvFuser cannot run."""
    thunder, defaults = import_thunder(), thunder_executors([])
    on_gpu = any(isinstance(value, torch.Tensor) and value.is_cuda for value in inputs)
    if on_gpu and any(executor.name == "nvfuser" for executor in defaults):
        return defaults
    # The stock one also claims operators, such as pooling, whose gradient it then cannot find.
    fuser = thunder.executors.torch_compile.TorchCompileExecutor("torchcompile")
    for operator, implementation in thunder.pytorch_executor.implmap.items():
        if implementation.grad_transform is None:
            fuser.implmap[operator] = thunder.extend.ImplInfo()
    return [*(e for e in defaults if not isinstance(e, thunder.extend.FusionExecutor)), fuser]


def find_regions(
    graph_module: torch.fx.GraphModule,
    inputs: list[Any],
    executors: list[str],
    in_call_state: Any,
    values: str,
) -> str:
    """A JSON list of graphs, from one forward and one backward pass."""
    chosen = thunder_executors(executors) if executors else fusing_executors(inputs)
    recorder = RegionRecorder(values)
    with without_inductor():
        torch.manual_seed(0)  # So that every shard of a report sees the same regions.
        compiled, info = in_call_state(split_for_thunder)(
            graph_module, inputs, executors=chosen, transforms=[recorder.transform()]
        )
        originals = dict(info.original_split_graph_module.split_graph_module.named_children())
        for name, module in compiled.named_children():
            if name.startswith("thunder_"):
                recorder.follow(name, module, originals[name.replace("thunder", "submod")])
        outputs = list(filter(is_differentiable, flat_outputs(in_call_state(compiled)(*inputs))))
        leaves = [value for value in inputs if getattr(value, "requires_grad", False)]
        if outputs and leaves:
            gradients = [torch.randn_like(output) for output in outputs]
            try:
                torch.autograd.grad(outputs, leaves, gradients, allow_unused=True)
            except Exception as error:
                why = f"Thunder's backward pass fails: {describe_error(error)}"
                recorder.graphs.append(no_region("backward", "", why))
    return json.dumps(recorder.graphs)


""")"""
