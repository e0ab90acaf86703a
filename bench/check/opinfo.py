"""Checks Inductor on a seeded sample of operators from PyTorch's OpInfo database.

    python bench/check/opinfo.py build/bin/fxbench OUT [--seed 0] [--device cpu] [--operators 200]

Operators are compiled several to a graph. Those of a graph that is not `ok` are then checked one by
one, and each mismatch or failure is run under plain torch.compile too. OpInfo needs the package
expecttest.
"""

import argparse
import collections
import contextlib
import json
import random
import subprocess
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

DTYPES = ("float32", "bfloat16")


def database() -> dict[str, Any]:
    from torch.testing._internal.common_methods_invocations import op_db

    return {op.full_name: op for op in op_db}


def sample_of(op: Any, dtype: str, options: argparse.Namespace) -> tuple[Any, list[Any]]:
    """One of the operator's sample calls, as a function of tensors, and those tensors."""
    kind = getattr(torch, dtype)
    torch.manual_seed(options.seed)
    grad = op.supports_autograd and kind in op.supported_backward_dtypes(options.device)
    samples = list(op.sample_inputs(options.device, kind, requires_grad=grad))
    full = [s for s in samples if all(t.numel() > 1 for t in tensors_in(s.input))] or samples
    sample = random.Random(f"{options.seed} {op.full_name}").choice(full)
    leaves, form = tree_flatten(((sample.input, *sample.args), sample.kwargs))
    places = [i for i, leaf in enumerate(leaves) if torch.is_tensor(leaf)]
    function = op.op

    def call(*tensors: Any) -> Any:
        given = list(leaves)
        for place, tensor in zip(places, tensors, strict=True):
            given[place] = tensor
        args, kwargs = tree_unflatten(given, form)
        return function(*args, **kwargs)

    return call, [leaves[i].detach().requires_grad_(leaves[i].requires_grad) for i in places]


def tensors_in(tree: Any) -> list[torch.Tensor]:
    return [leaf for leaf in tree_leaves(tree) if torch.is_tensor(leaf)]


def is_one_graph(op: Any, dtype: str, options: argparse.Namespace) -> bool:
    graphs: list[Any] = []

    def keep(module: Any, _inputs: Any) -> Any:
        graphs.append(module)
        return module

    torch._dynamo.reset()
    try:
        call, tensors = sample_of(op, dtype, options)
        outputs = tensors_in(torch.compile(call, backend=keep, fullgraph=True)(*tensors))
    except Exception:
        return False
    dense = all(t.layout == torch.strided for t in [*tensors, *outputs])
    return bool(graphs and outputs and tensors and dense)


def choose(options: argparse.Namespace) -> list[list[str]]:
    """The first operators, in a seeded order, that Dynamo can trace in both dtypes."""
    ops = database()
    names = sorted(ops)
    random.Random(options.seed).shuffle(names)
    chosen: list[str] = []
    for name in names:
        op = ops[name]
        supported = all(op.supports_dtype(getattr(torch, d), options.device) for d in DTYPES)
        if supported and all(is_one_graph(op, dtype, options) for dtype in DTYPES):
            chosen.append(name)
        if len(chosen) == options.operators:
            break
    return [[name, dtype] for dtype in DTYPES for name in chosen]


def run_batches(options: argparse.Namespace) -> None:
    """Runs under `fxbench capture`. Each batch is a function of its own name, and one graph."""
    ops = database()
    for number, batch in enumerate(json.loads(options.batches.read_text())):
        samples = [sample_of(ops[name], dtype, options) for name, dtype in batch]

        def together(calls: list[Callable[..., Any]], arguments: list[Any]) -> Any:
            return [call(*tensors) for call, tensors in zip(calls, arguments, strict=True)]

        name = f"batch{number}"
        together.__code__ = together.__code__.replace(co_name=name, co_qualname=name)
        # A batch that leaves no graph has its operators checked one by one.
        with contextlib.suppress(Exception):
            compiled = torch.compile(together, dynamic=False, fullgraph=True)
            compiled([sample[0] for sample in samples], [sample[1] for sample in samples])


def check(batches: list[Any], folder: Path, options: argparse.Namespace) -> list[list[Any]]:
    """Inductor's rows for each batch."""
    folder.mkdir(parents=True)
    (folder / "batches.json").write_text(json.dumps(batches))
    own = [options.fxbench, folder, "--batches", folder / "batches.json"]
    own += ["--seed", str(options.seed), "--device", options.device]
    capture = ["capture", "--save-inputs", "-o", folder / "graphs", "--", __file__, *own]
    subprocess.run([options.fxbench, *capture], check=True, stdout=subprocess.DEVNULL)
    flags = ["--specs", "eager,inductor", "--timers", "wall", "--budget", "1ms", "-q"]
    flags += ["-j", str(options.jobs)] * bool(options.jobs)
    command = [options.fxbench, "report", folder / "graphs", "-o", folder / "report", *flags]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    report = json.loads((folder / "report/report.json").read_text())
    rows: list[list[Any]] = [[] for _ in batches]
    for graph in report["graphs"]:
        number = int(graph["function"].removeprefix("batch"))
        results = (row for row in report["results"] if row["graph"] == graph["name"])
        rows[number] += [row for row in results if row["spec"] == "inductor"]
    return rows


def verdict(rows: list[Any]) -> str:
    statuses = {row["status"] for row in rows}
    for status in ("mismatch", "failed"):
        if status in statuses:
            return status
    levels = {row["checked"] for row in rows if row["status"] == "ok"}
    return next((level for level in ("no", "partly", "fully") if level in levels), "skipped")


def plain_compile(op: Any, dtype: str, options: argparse.Namespace) -> str:
    """How far torch.compile's outputs and gradients are from eager's, with no fxbench."""
    sides = []
    for compiled in (False, True):
        torch._dynamo.reset()
        call, tensors = sample_of(op, dtype, options)
        outputs = tensors_in((torch.compile(call) if compiled else call)(*tensors))
        places = {t.untyped_storage().data_ptr() for t in tensors}
        views = [y.untyped_storage().data_ptr() in places for y in outputs]
        roots = [y for y in outputs if y.requires_grad]
        torch.manual_seed(0)
        torch.autograd.backward(roots, [torch.randn(y.shape).to(y) for y in roots])
        sides.append((views, outputs + [t.grad for t in tensors if t.grad is not None]))
    found = ["other aliasing"] * (sides[0][0] != sides[1][0])
    for eager, own in zip(sides[0][1], sides[1][1], strict=False):
        if (eager.shape, eager.dtype) != (own.shape, own.dtype):
            found.append(f"{own.dtype}{list(own.shape)} for {eager.dtype}{list(eager.shape)}")
        elif eager.numel():
            a, b = (t.detach().to(torch.complex128) for t in (own, eager))
            error = (a - b).abs().where((a != b) & ~(a.isnan() & b.isnan()), 0)
            found.append(f"{error.max():.3g} of {b.abs().max():.3g}")
    return ", ".join(found)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fxbench")
    parser.add_argument("output", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--operators", type=int, default=200)
    parser.add_argument("--batch", type=int, default=8, help="operators in one graph")
    parser.add_argument("--jobs", type=int, default=0)
    parser.add_argument("--batches", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    if options.batches:
        return run_batches(options)

    calls = choose(options)
    batches = [calls[i : i + options.batch] for i in range(0, len(calls), options.batch)]
    counts: collections.Counter[str] = collections.Counter()
    singles = []
    for batch, rows in zip(batches, check(batches, options.output / "all", options), strict=True):
        if verdict(rows) == "fully" and all(row["status"] == "ok" for row in rows):
            counts["fully"] += len(batch)
        else:
            singles += [[call] for call in batch]
    results = check(singles, options.output / "singles", options) if singles else []
    ops = database()
    for [[name, dtype]], rows in zip(singles, results, strict=True):
        counts[verdict(rows)] += 1
        if verdict(rows) != "fully":
            worst = (row for row in rows if verdict([row]) == verdict(rows))
            why = next((row["reason"] or row.get("doubt") for row in worst), "")
            print(f"{verdict(rows)}: {name}, {dtype}: {why}")
        if verdict(rows) in ("mismatch", "failed"):
            try:
                found = f"differs by: {plain_compile(ops[name], dtype, options)}"
            except Exception as error:
                found = "raises: " + str(error).partition("\n")[0]
            print(f"  plain torch.compile {found}")
        sys.stdout.flush()
    print(f"{len(calls) // len(DTYPES)} operators in {' and '.join(DTYPES)}: {dict(counts)}")


if __name__ == "__main__":
    main()
