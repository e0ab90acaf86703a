R"""(observe: runs a graph node by node, and describes every value."""

import contextlib
import json
from typing import Any

import torch

from ...capture.detail.describe_basics import Unsupported, identifier
from ...capture.detail.describe_inputs import InputList
from ...capture.detail.describe_tensors import Tensors, fingerprint, require_plain
from ...capture.detail.names import Names
from ...torch.detail.internals import Private
from ...torch.detail.subclasses import parts_in


class NodeObserver(torch.fx.Interpreter):
    def __init__(self, module: torch.fx.GraphModule, names: list[str], values: str) -> None:
        super().__init__(module)
        self.extra_traceback = False
        self.names = dict(zip(module.graph.nodes, names, strict=True))
        self.tensors = Tensors(keep_values=bool(values))
        self.values = InputList(self.tensors, Names())
        self.writes: list[dict[str, Any]] = []

    def run_node(self, n: torch.fx.Node) -> Any:
        read = []
        for source in n.all_input_nodes:
            leaves = Private.pytree.tree_leaves(self.env[source])
            for value in (part for leaf in leaves for part in parts_in(leaf)):
                with contextlib.suppress(Unsupported), torch.no_grad():
                    require_plain(value)
                    read.append((source, value, fingerprint(value)))
        result = super().run_node(n)
        with torch.no_grad():
            operator = getattr(n.target, "__name__", n.target) if n.op != "placeholder" else ""
            if operator in ("empty", "empty_like", "empty_strided", "new_empty"):
                result.data.zero_()  # Old contents could hide a write.
            for source, tensor, before in read:
                if fingerprint(tensor) != before:
                    self.note_write(n, source, tensor)
            if n.op not in ("output", "get_attr"):
                self.note_value(n, result)
        return result

    def note_write(self, writer: torch.fx.Node, source: torch.fx.Node, tensor: Any) -> None:
        storage = self.tensors.storage_of(tensor)
        self.writes.append({"node": identifier(self.names[writer]), "storage": storage})
        # A Triton kernel returns nothing: its results go by the nodes that allocated them.
        if "kernel_idx" in writer.kwargs:
            for node, value in self.env.items():
                shares = type(value) is torch.Tensor and value.layout == torch.strided
                if node is source or (shares and self.tensors.storage_of(value) == storage):
                    self.note_value(node, value)

    def note_value(self, node: torch.fx.Node, value: Any) -> None:
        with contextlib.suppress(Unsupported):
            self.values.add(identifier(self.names[node]), value)


def observe_values(
    module: torch.fx.GraphModule, inputs: Any, in_call_state: Any, names: list[str], folder: str
) -> str:
    """An Observation's JSON. With a `folder`, the real values are saved there."""
    observer = NodeObserver(module, names, folder)
    in_call_state(observer.run)(*inputs)
    tensors, values = observer.tensors, observer.values
    latest = list({value["name"]: value for value in values.inputs}.values())
    seen = {"storages": tensors.storages, "values": latest, "writes": observer.writes}
    imports = values.names.all_imports()
    return json.dumps(seen | {"values_file": tensors.save(folder), "imports": imports})


""")"""
