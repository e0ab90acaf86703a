R"""(gradients: differentiates a real callable's outputs, and leaves each `grad` as it was."""

from collections.abc import Iterator
from typing import Any

import torch


def nodes_behind(roots: list[torch.Tensor], known: list[torch.Tensor]) -> Iterator[Any]:
    """Those that backward would reach, other than through `known`."""
    seen = {tensor.grad_fn for tensor in known}
    nodes: list[Any] = [root.grad_fn for root in roots]
    while nodes:
        node = nodes.pop()
        if node is not None and node not in seen:
            seen.add(node)
            nodes += [following for following, _ in node.next_functions]
            yield node


def cut_histories(tensors: list[torch.Tensor]) -> None:
    """Backward can pass only once through what made one of these from another."""
    ids = set(map(id, tensors))
    for tensor in tensors:
        leaves = (getattr(node, "variable", None) for node in nodes_behind([tensor], []))
        if not tensor._is_view() and any(id(leaf) in ids for leaf in leaves):
            tensor.detach_().requires_grad_()


class Backward:
    """The backward pass of one call. `roots` are its first outputs."""

    def __init__(self, roots: list[torch.Tensor], named: list[torch.Tensor]) -> None:
        nodes, ids = list(nodes_behind(roots, named)), set(map(id, named))
        leaves = [node.variable for node in nodes if hasattr(node, "variable")]
        self.named, self.unnamed = named, [leaf for leaf in leaves if id(leaf) not in ids]
        # A reentrant checkpoint refuses torch.autograd.grad.
        self.accumulates = any(node.name() == "CheckpointFunctionBackward" for node in nodes)

    def run(self, roots: list[torch.Tensor], seeds: list[Any], as_users: bool = False) -> list[Any]:
        """The gradient of each named tensor, or None. `as_users` calls `.backward()` if it can."""
        tensors = self.named + self.unnamed
        # That would go on through the history of a tensor that has one, and use it up.
        if not self.accumulates and not (as_users and all(tensor.is_leaf for tensor in tensors)):
            gradients = torch.autograd.grad(roots, tensors, seeds, allow_unused=True)
            return list(gradients[: len(self.named)])
        for tensor in self.named:
            tensor.retain_grad()
        before = [tensor.grad for tensor in tensors]
        try:
            for tensor in tensors:
                tensor.grad = None
            torch.autograd.backward(roots, seeds)
            return [tensor.grad for tensor in self.named]
        finally:
            for tensor, gradient in zip(tensors, before, strict=True):
                tensor.grad = gradient


""")"""
