"""Targets and backends for the package's tests."""

import os
import time
from pathlib import Path

import torch


def build():
    assert "FXBENCH_WORKER" not in os.environ
    return (lambda x: x.sin() + 1), (torch.randn(64),)


def broken():
    raise OSError("no weights")


def wrong(graph, _inputs):
    return lambda *args: [result + 1 for result in graph(*args)]


def aborts(_graph, _inputs):
    os.abort()


def hang():
    Path(os.environ["HANGING"]).write_text(str(os.getpid()))
    time.sleep(600)
    return build()


def hangs_in_cosine(graph, _inputs):
    """Only in that target's whole run. Its graph may share a batch with an earlier target."""
    if "IN_COSINE" in os.environ:
        hang()
    return graph


def cosine():
    os.environ["IN_COSINE"] = "1"
    return (lambda x: x.cos()), (torch.randn(64),)
