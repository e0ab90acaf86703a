R"""(step_store: holds what the sides of a script have made of their last step, in a worker."""

import collections
import json
from typing import Any

from .script_state import Groups, named_like, pack_groups, unpack_groups

# Those of a step's outputs, in their order. The first three depend on its forward pass.
COMPARED_GROUPS = ("outputs", "gradients", "buffers", "moments")
STATE_GROUPS = ("weights", "buffers", "moments")


class StepStore:
    """For one rank."""

    def __init__(self) -> None:
        self.sides: dict[str, Groups] = {}  # By role.
        self.before: Groups = {}  # The state in which the script's own side began that step.

    def take(self, role: str, packed: str, on_host: bool) -> None:
        found = unpack_groups(packed, on_host)
        if role == "own":
            last = self.sides.get(role) or {"weights": found["first"]}
            self.before = {key: last[key] for key in last.keys() & STATE_GROUPS}
            self.sides = {}
        self.sides[role] = named_like(found, self.sides.get("own", {}))

    def pack_start(self, gradients: bool, lends: bool, path: str) -> str:
        own = {"gradients": self.sides["own"]["gradients"]} if gradients else {}
        return pack_groups(self.before | own, lends, path)

    def names(self, role: str) -> str:
        """As StepNames in step_judge.hpp."""
        eager = self.sides["eager"]
        names = {key: list(eager[key]) for key in (*COMPARED_GROUPS, "weights")}
        lone = eager["outputs"].keys() ^ self.sides[role]["outputs"].keys()
        return json.dumps(names | {"lone": sorted(lone)})

    def outputs(self, forward: str, update: str) -> list[Any]:
        """In eager's order. The roles say whose forward pass counts, and whose update."""
        roles = zip(COMPARED_GROUPS, (forward, forward, forward, update), strict=True)
        return [tensor for key, role in roles for tensor in self.aligned(self.sides[role], key)]

    def weights(self, role: str) -> list[Any]:
        return self.aligned(self.sides[role] if role else self.before, "weights")

    def aligned(self, groups: Groups, key: str) -> list[Any]:
        """An output that only eager has is among the `lone` names, and stands in for itself."""
        eager = self.sides["eager"][key]
        return [groups[key].get(name, eager[name] if key == "outputs" else None) for name in eager]


step_stores: dict[int, StepStore] = collections.defaultdict(StepStore)


""")"""
