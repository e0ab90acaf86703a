R"""(thunder_split: splits a graph into Thunder's and Inductor's segments, as thunderfx does."""

import contextlib
import functools
import importlib.util
import re
import sys
import warnings
from typing import Any

import torch

from ...python.detail.remarks import Skip
from ...torch.detail.fake_inputs import like_dynamo
from ...torch.detail.internals import Private


def use_direct_descriptors() -> None:
    """Thunder 0.2.6 takes one function from the module `nvfuser`, which nvFuser 0.2.36 dropped."""
    executor: Any = sys.modules.get("thunder.executors.nvfuserex_impl")
    if executor is None or hasattr(executor, "nv_compute_td"):
        return
    if importlib.util.find_spec("nvfuser") is None:
        executor.nv_compute_td = describe = executor.nvfuser.compute_tensor_descriptor
        executor.compute_contiguity = functools.lru_cache(maxsize=2048)(
            lambda shape, strides: tuple(map(tuple, describe(shape, strides)))
        )


def import_thunder() -> Any:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # It lists the optional packages that it misses.
        try:
            import thunder.dynamo
        except Exception as error:
            if getattr(error, "name", "") in ("thunder", "thunder.dynamo"):
                advice = "run `pip install lightning-thunder`"
                raise Skip(f"Thunder is not installed; {advice}") from None
            cause = f"{type(error).__name__}: {error}"
            raise Skip(f"Thunder does not import with torch {torch.__version__}: {cause}") from None
    use_direct_descriptors()
    return thunder


def thunder_executors(names: list[str]) -> list[Any]:
    """Thunder's defaults if `names` is empty."""
    thunder = import_thunder()
    known = {str(executor.name): executor for executor in thunder.get_all_executors()}
    for name in names:
        if name == "nvfuser" and name not in known:
            raise Skip(
                "Thunder finds no nvFuser, which needs a GPU and must be built for PyTorch "
                f"{torch.__version__}, as https://github.com/NVIDIA/Fuser describes"
            )
        if name not in known:
            choices = ", ".join(sorted(known))
            raise Skip(f"Thunder has no executor {name} here; it has {choices}")
    return [known[name] for name in names] or list(thunder.get_default_executors())


class ExampleValues(torch.fx.Interpreter):
    """Leaves an `example_value` wherever Dynamo does. Thunder's splitter decides by them."""

    def run_node(self, n: torch.fx.Node) -> Any:
        args, _ = self.fetch_args_kwargs_from_env(n)
        name = getattr(n.target, "__name__", "")
        if name == "tag_activation_checkpoint":
            ExampleValues(args[0]).run(*args[1:])
        elif name == "autograd_function_apply":
            with torch.no_grad():
                outputs, saved = ExampleValues(args[0]).run(*args[2:])
                ExampleValues(args[1]).run(*Private.pytree.tree_leaves(outputs), *saved)
        value = super().run_node(n)
        kinds = (torch.Tensor, torch.SymInt, torch.SymFloat, torch.SymBool, tuple, list)
        if n.op != "output" and isinstance(value, kinds):
            n.meta["example_value"] = value
        return value


def split_for_thunder(
    graph_module: torch.fx.GraphModule, inputs: list[Any], **options: Any
) -> tuple[Any, Any]:
    """Returns the compiled module and Thunder's SubgraphInfo. `options` go to thunder.jit."""
    compiler = import_thunder().dynamo.ThunderCompiler(**options)
    with like_dynamo(graph_module, inputs) as fakes:
        mode: Any = Private.TracingContext.get().fake_mode
        with contextlib.ExitStack() as stack:
            stack.enter_context(mode)
            stack.enter_context(mode.shape_env.ignore_fresh_unbacked_symbols())
            stack.enter_context(torch.set_grad_enabled(torch.is_grad_enabled()))
            ExampleValues(graph_module).run(*fakes)
        return compiler(graph_module, fakes), compiler.subgraph_infos[0]


def thunder_segments(info: Any) -> list[dict[str, Any]]:
    """Each segment's name, its nodes, and why Thunder refused any of them."""
    split = info.original_split_graph_module
    segments = []
    for name, module in split.split_graph_module.named_children():
        if not name.startswith("submod_"):
            continue
        number = int(name.removeprefix("submod_"))
        compiler = "thunder" if number in split.supported_indexes else "inductor"
        nodes = [node for node in module.graph.nodes if node.op.startswith("call_")]
        reasons = [
            refusal(reason)
            for reason in info.split_reasons
            if any(f"name: {node.name} and" in reason.info for node in nodes)
        ]
        if compiler == "thunder":
            reasons = []
        elif not reasons:  # The node that Thunder refused is in a nested body.
            reasons = [refusal(reason) for reason in info.split_reasons]
        segments.append({"name": f"{compiler}_{number}", "nodes": nodes, "reasons": reasons})
    return sorted(segments, key=lambda segment: int(str(segment["name"]).split("_")[1]))


def refusal(reason: Any) -> str:
    """A SplitReason in one line, without the addresses that would make two runs differ."""
    text = re.sub(r"<(?:built-in )?(?:function|method) '?([\w.]+)[^>]*>", r"\1", reason.info)
    text = re.sub(r"with name: (\S+) and target: ([^\s,]+)", r"\1 (\2)", text)
    text = text.removesuffix(", see exception field").rstrip(".")
    if reason.exception:
        text += ": " + reason.exception.strip().split("\n")[0][:200]
    return re.sub(r" at 0x[0-9a-f]+", "", text)


def summarise_reasons(reasons: list[str]) -> str:
    reasons = list(dict.fromkeys(reasons))
    return "; ".join(reasons[:3]) + (f"; and {len(reasons) - 3} more" if len(reasons) > 3 else "")


""")"""
