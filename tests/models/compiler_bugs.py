"""Bugs of Inductor and AOTAutograd in PyTorch 2.11, on the CPU. Each gives (callable, args)."""

import torch
import torch.nn.functional as F


def large_sinh():
    """The result is infinite just below float32's limit."""
    return (lambda x: torch.sinh(x + 89).neg()), (torch.rand(5) / 4,)


def nan_lost():
    """A product with the integer 0 becomes zeros."""
    return (lambda x: x * 0 + 1), (torch.tensor([1.5, float("nan"), -2.0, float("inf")]),)


def signed_fraction():
    """The fraction of -0.0 has the other sign."""
    return (lambda x: torch.frac(x).reciprocal()), (torch.tensor([0.25, -0.0, 1.5]),)


def signed_minimum():
    """Of two zeros, the other one is picked."""
    return torch.minimum, (-torch.zeros(2), torch.zeros(2))


def flat_argmax():
    """The index counts in the order of memory."""
    return (lambda x: torch.argmax(x.cos_().transpose(0, 1))), (torch.randn(5, 8),)


def padded_labels():
    """Labels after the first -1 are counted."""
    labels = torch.tensor([[3, -1, -1, -1, -1], [0, 2, -1, -1, -1]])
    return F.multilabel_margin_loss, (torch.randn(2, 5, requires_grad=True), labels)


def overlapping_view():
    """A view of an input that overlaps a written one starts in the wrong place."""
    rows = torch.randn(6, 2)
    return (lambda whole, part: (whole.add_(1), part[1])[1]), (rows, rows[3:])


def permuted_rows():
    """A pattern raises."""
    return (lambda x: x[torch.randperm(len(x))]), (torch.randn(5, 3),)


def detached_view():
    """AOTAutograd raises on an output that is a view made without gradients."""

    def f(x):
        y = x.exp()
        with torch.no_grad():
            flat = y.view(-1)
        return y.mean(), flat

    return f, (torch.randn(2, 3, requires_grad=True),)


def lowest_integer():
    """The division ends the process."""
    values = torch.tensor([[-(2**31), 9], [-1, 2]], dtype=torch.int32)
    return torch.floor_divide, (values[0].clone(), values[1].clone())
