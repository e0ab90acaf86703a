"""Small targets beyond those in tests/models."""

import os

import torch
import torch.utils.checkpoint

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def leaf(*shape):
    return torch.randn(*shape, device=DEVICE, requires_grad=True)


def small():
    return lambda x, *, scale: x.sin() * scale, (leaf(8, 8),), {"scale": 2}


def large():
    """Its input is two whole rows of the checksum on shared inputs."""
    return torch.nn.Tanh(), (leaf(2, 2 * 4093),)


def noisy():
    return lambda x: x + torch.rand_like(x), (leaf(16, 16),)


def no_eager_backward():
    """It overwrites the result that exp saves for its gradient."""
    return lambda x: x.exp().add_(1), (leaf(8, 8),)


def three_graphs():
    """The third graph is identical to the first."""

    def f(x):
        x = x.sin()
        torch._dynamo.graph_break()
        x = x.cos()
        torch._dynamo.graph_break()
        return x.sin()

    return f, (leaf(8, 8),)


def host_value():
    """A CUDA graph would freeze the CPU scalar."""
    return lambda x, scale: x * scale, (leaf(8, 8), torch.tensor(3.0))


def fills_the_gpu():
    """Sixty layers of one hundredth of the GPU's memory each."""
    width = int((torch.cuda.mem_get_info()[1] / 100 / 4) ** 0.5)
    with torch.device("cuda"):
        model = torch.nn.Sequential(*(torch.nn.Linear(width, width) for _ in range(60)))
        return model.requires_grad_(False), (torch.randn(2, width),)


def raises_when_built():
    raise KeyError("no such checkpoint")


def raises_when_called():
    return lambda x: x @ x, (torch.ones(2, 3),)


def only_eager():
    def f(x):
        if torch.compiler.is_compiling():
            torch._dynamo.mark_dynamic(x, 0)
        return x + 1

    return f, (torch.ones(2, 3),)


def crashes():
    return os.abort()


def wrong_shape():
    return torch.nn.ReLU(), torch.ones(2)


def a_bit_of_everything():
    """The graph in tests/samples."""

    def f(x, view, index, mask):
        with torch.autocast(DEVICE, torch.bfloat16):
            y = x @ x.t()
        with torch.no_grad():
            index.add_(1)
        first, second = (y.float() + mask).softmax(-1).split(2)
        body = torch.utils.checkpoint.checkpoint(torch.sin, first, use_reentrant=False)
        return body * view[..., 1:3, None].clamp(max=float("inf")).sum(), second[:, index]

    x = leaf(4, 6)
    mask = torch.full((4, 4), float("-inf"), device=DEVICE).triu(1)
    return f, (x, x.detach()[1:], torch.tensor([0, 2], device=DEVICE), mask)
