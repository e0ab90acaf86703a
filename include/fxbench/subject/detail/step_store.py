R"""(step_store: holds what the sides of a script have made of their last step, in a worker."""

import collections
import json
from typing import Any

from .script_state import Groups, pack_groups, unpack_groups

# Those of a step's outputs, in their order. The first three depend on its forward pass.
COMPARED_GROUPS = ("outputs", "gradients", "buffers", "moments")
STATE_GROUPS = ("weights", "buffers", "moments")


class StepStore:
    """For one rank."""

    def __init__(self) -> None:
        self.sides: dict[str, Groups] = {}  # By role.
        self.before: Groups = {}  # The state in which the script's own side began that step.
        self.random: list[Any] = []  # Its generators after each step.

    def take(self, role: str, packed: str, on_host: bool) -> None:
        found = unpack_groups(packed, on_host)
        if role == "own":
            self.random.append({name: state.cpu() for name, state in found["random"].items()})
        if role == "own" and "weights" in found:
            last = self.sides.get(role) or {"weights": found["first"]}
            self.before = {key: last[key] for key in last.keys() & STATE_GROUPS}
            self.sides = {}
        if "weights" in found:
            self.sides[role] = found

    def pack_start(self, step: int, state: bool, gradients: bool, lends: bool, path: str) -> str:
        """Of that step, counted from 1."""
        groups = {"random": self.random[step - 2]} if step > 1 else {}
        groups |= self.before if state else {}
        groups |= {"gradients": self.sides["own"]["gradients"]} if gradients else {}
        return pack_groups(groups, lends, path)

    def names(self) -> str:
        """As StepNames in step_judge.hpp."""
        eager = self.sides["eager"]
        return json.dumps({key: list(eager[key]) for key in (*COMPARED_GROUPS, "weights")})

    def outputs(self, forward: str, update: str) -> list[Any]:
        """In eager's order. The roles say whose forward pass counts, and whose update."""
        roles = zip(COMPARED_GROUPS, (forward, forward, forward, update), strict=True)
        return [tensor for key, role in roles for tensor in self.aligned(self.sides[role], key)]

    def weights(self, role: str) -> list[Any]:
        return self.aligned(self.sides[role] if role else self.before, "weights")

    def aligned(self, groups: Groups, key: str) -> list[Any]:
        """A framework may compile in a way of its own, which hides a call's result."""
        eager = self.sides["eager"][key]
        return [groups[key].get(name, eager[name] if key == "outputs" else None) for name in eager]


step_stores: dict[int, StepStore] = collections.defaultdict(StepStore)


""")"""
