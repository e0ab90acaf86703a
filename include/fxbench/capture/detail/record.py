R"""(record: records one call of an FX graph as a graph file's contents."""

from collections.abc import Sequence
from typing import Any

import torch

from ...python.detail.errors import lacking_in_torch
from ...python.detail.places import NO_SOURCE
from ...torch.detail.subclasses import is_wrapper
from .describe_basics import Unsupported, dtype_name, identifier
from .describe_graph import describe_nodes, example_of
from .describe_inputs import InputList
from .describe_settings import describe_switches
from .describe_tensors import Tensors, fingerprint
from .names import Names
from .replayable import replayable, uses_streams

TALLIED = ("calls", "breaks", "other_sizes", "sizes")  # These may change after the first call.
NO_COMMUNICATION = "communication is not timed: one rank runs alone, and copies its own data"
ONE_STREAM = "it runs on one stream, without the program's waits between streams"


def describe_ambient() -> dict[str, Any]:
    flags = describe_switches()
    return {
        "grad": torch.is_grad_enabled(),
        "inference": torch.is_inference_mode_enabled(),
        "autocast": [
            {"device": device, "dtype": dtype_name(torch.get_autocast_dtype(device))}
            for device in ("cpu", "cuda")
            if torch.is_autocast_enabled(device)
        ],
        "matmul_precision": flags.pop("matmul_precision"),
        "default_dtype": dtype_name(flags.pop("default_dtype")),
        "flags": flags,
    }


def part_placeholder(name: str, path: tuple[str, ...], wrapper: Any) -> dict[str, Any]:
    target = wrapper["target"] + "".join(identifier(key.strip("_")) + "_" for key in path[1:])
    node = {"name": name, "kind": "placeholder", "target": target, "args": [], "kwargs": {}}
    return node | {"outputs": [], "module": "", "source": NO_SOURCE}


class Recording:
    """Describes a graph and its arguments before a call. `finish` notes what the call wrote to."""

    def __init__(self, module: torch.fx.GraphModule, args: Sequence[Any], values: str = "") -> None:
        """With a folder as `values`, the real input values are saved there."""
        output: dict[str, Any] = {"name": "output", "kind": "output", "target": "output"}
        output |= {"args": [None], "kwargs": {}, "outputs": [], "module": "", "source": NO_SOURCE}
        self.graph: dict[str, Any] = {
            **dict.fromkeys(("name", "parent", "split_reason", "unsupported", "values_file"), ""),
            **{key: [] for key in ("breaks", "imports", "storages", "inputs", "bodies")},
            "calls": 1,
            "ambient": {},
            "nodes": [output],
        }
        self.watched: list[tuple[dict[str, Any], torch.Tensor, Any, str]] = []
        self.inputs = InputList(Tensors(keep_values=bool(values)), Names())
        empty = dict(self.graph)
        try:
            left_out = [ONE_STREAM] * uses_streams(module)
            self.graph["ambient"] = describe_ambient() | {"left_out": left_out}
            module, args = replayable(module, args)
            with torch.no_grad():
                self.describe(module, args, values)
        except Unsupported as error:
            self.graph["unsupported"] = f"the graph holds {error}"
        except Exception as error:
            if not (why := lacking_in_torch(error)):
                raise
            self.graph, self.watched = empty | {"unsupported": why}, []

    def describe(self, module: torch.fx.GraphModule, args: Sequence[Any], values: str) -> None:
        names, tensors = self.inputs.names, self.inputs.tensors
        self.graph |= describe_nodes(module, names)
        given = {}
        for node, value in zip(module.graph.find_nodes(op="placeholder"), args, strict=True):
            name, count = identifier(node.name), len(self.inputs.inputs)
            static = node.meta.get("tensor_dict", {}).get("_dynamo_static_input_type")
            given[name] = value
            try:
                self.inputs.add(name, value, example_of(node), bool(static))
            except Unsupported as error:
                how = "holds" if is_wrapper(value) else "is"
                self.graph["unsupported"] = f"the input {name} cannot be rebuilt: it {how} {error}"
                del self.inputs.inputs[count:]
                self.inputs.indices.clear()
                self.inputs.append(name, (name,))
        own = {node["name"]: node for node in self.graph["nodes"][: len(given)]}
        placeholders = []
        for described in self.inputs.inputs:
            name, path = described["name"], self.inputs.paths[described["name"]]
            placeholders.append(own.get(name) or part_placeholder(name, path, own[path[0]]))
            if described["tensor"]:
                tensor, holder = self.inputs.live(name, given), given[path[0]]
                computed = name if holder is not tensor and not holder.is_leaf else ""
                self.watched.append((described["tensor"], tensor, fingerprint(tensor), computed))
        self.inputs.indices.clear()
        self.graph["nodes"][: len(given)] = placeholders
        self.graph |= {"inputs": self.inputs.inputs, "storages": tensors.storages}
        self.graph |= {"imports": names.all_imports(), "values_file": tensors.save(values)}
        tensors.kept = None
        # DDP and FSDP communicate from hooks, outside any graph.
        world = torch.distributed
        has_peers = world.is_available() and world.is_initialized() and world.get_world_size() > 1
        self.graph["ambient"]["left_out"] += [NO_COMMUNICATION] * (names.communicates or has_peers)

    def finish(self) -> dict[str, Any]:
        for described, tensor, before, computed in self.watched:
            described["mutated"] = fingerprint(tensor) != before
            if described["mutated"] and computed:
                why = f"the graph writes to {computed}, in a tensor subclass that has a history"
                self.graph["unsupported"] = why
        self.watched.clear()
        return self.graph


""")"""
