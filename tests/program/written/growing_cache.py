"""A cache of keys that starts as None, and grows with every call."""

import torch


class KV(torch.nn.Module):
    def __init__(self, repeats):
        super().__init__()
        self.k, self.repeats = None, repeats

    def forward(self, x):
        self.k = x if self.k is None else torch.cat([self.k, x])
        for _ in range(self.repeats):
            y = (x @ self.k.T).softmax(-1) @ self.k
        return y


def build():
    return {"callable": KV(4), "calls": [(torch.randn(16, 64),)], "rivals": {"once": KV(1)}}
