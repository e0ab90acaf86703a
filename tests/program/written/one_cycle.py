"""The schedule changes beta1 at every step, so Inductor reaches the recompile limit."""

import torch
from torch import nn


def build():
    w = nn.Parameter(torch.randn(64, 64))
    w.grad = torch.randn(64, 64)
    opt = torch.optim.AdamW([w], lr=torch.tensor(0.01))
    schedule = torch.optim.lr_scheduler.OneCycleLR(opt, 0.01, total_steps=100_000)

    def update():
        opt.step()
        schedule.step()

    return update, ()
