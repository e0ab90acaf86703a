"""Targets with many calls. Each run of one leaves a mark in a file, so that they can be counted."""

import os

import torch


def calls(count):
    layer = torch.nn.Sequential(*(torch.nn.Linear(32, 32) for _ in range(6))).bfloat16()
    marks = os.open(f"c{count}.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    mark = torch.compiler.disable(lambda: os.write(marks, b"."))

    def call(x):
        mark()
        return layer(x)

    rows = torch.randn(count, 8, 32).bfloat16()
    return {"callable": call, "calls": [(x,) for x in rows]}


def c20():
    return calls(20)


def c80():
    return calls(80)


def in_float32(module, _inputs):
    return lambda *args: [y.bfloat16() for y in module(*(a.float() for a in args))]
