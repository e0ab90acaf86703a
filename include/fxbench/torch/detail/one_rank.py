R"""(one_rank: lets one rank of a distributed program run alone. Its peers hold what it holds."""

import contextlib
import functools
import uuid
from collections.abc import Iterator
from typing import Any

import torch

from ...python.detail.remarks import graph_contexts


def repeat_into(output: torch.Tensor, source: torch.Tensor) -> None:
    """Fills `output` with the rows of `source`, as often as it takes."""
    if len(source) == 0:
        output.zero_()
        return
    for piece in output.split(len(source)):
        piece.copy_(source[: len(piece)])


def lone_group(rank: int, size: int) -> Any:
    """PyTorch's fake process group, but for what that leaves uninitialised."""
    c10d: Any = torch._C._distributed_c10d

    class Alone(c10d.ProcessGroup):  # type: ignore[misc]
        def reduce_scatter_tensor_coalesced(self, outputs: Any, inputs: Any, _: Any = None) -> Any:
            for output, source in zip(outputs, inputs, strict=True):
                output.copy_(source.chunk(size)[rank])
            return c10d.FakeWork()

        def alltoall_base(self, output: Any, source: Any, *_: Any) -> Any:
            repeat_into(output, source)
            return c10d.FakeWork()

    group, fake = Alone(rank, size), c10d.FakeProcessGroup._create_internal(rank, size)
    kind = c10d.ProcessGroup.BackendType.CUSTOM
    group._set_default_backend(kind)
    for device in ("cpu", "cuda"):
        group._register_backend(torch.device(device), kind, fake)
    return group


class OneRank:
    """The process groups of one graph. PyTorch knows of them only while the graph runs."""

    def __init__(self) -> None:
        self.groups: dict[str, tuple[Any, tuple[int, ...]]] = {}  # The whole world comes first.
        self.identity = -1 - (uuid.uuid4().int >> 66)

    def add(self, rank: int, ranks: tuple[int, ...]) -> str:
        name = f"rank{rank}_alone_in_{'_'.join(map(str, ranks))}"
        if name not in self.groups:
            self.groups[name] = lone_group(ranks.index(rank), len(ranks)), ranks
            self.groups[name][0]._set_group_name(name)
        return name

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        import torch._functorch.config
        import torch.distributed._functional_collectives

        c10d: Any = torch.distributed.distributed_c10d
        with contextlib.ExitStack() as stack:
            # Its key may not tell the graphs of two ranks apart.
            stack.enter_context(torch._functorch.config.patch(enable_autograd_cache=False))
            for name, (group, ranks) in self.groups.items():
                if name in c10d._world.pg_names.values():
                    continue
                c10d._register_process_group(name, group)
                stack.callback(c10d._unregister_process_group, name)
                for table, entry in (
                    (c10d._world.pg_names, name),
                    (c10d._world.pg_map, ("fake", None)),
                    (c10d._world.pg_group_ranks, {rank: i for i, rank in enumerate(ranks)}),
                ):
                    table[group] = entry
                    stack.callback(table.pop, group, None)
            stack.callback(setattr, c10d._world, "default_pg", c10d._world.default_pg)
            c10d._world.default_pg = self.group_named(next(iter(self.groups)))
            yield

    def group_named(self, name: Any) -> Any:
        """An outer run of an equal graph may have put its own group under that name."""
        return torch._C._distributed_c10d._resolve_process_group(name)


@functools.cache
def this_rank() -> OneRank:
    alone = OneRank()
    graph_contexts.append(alone.entered)
    return alone


def group_alone(rank: int, world: int, ranks: tuple[int, ...]) -> str:
    """The name of a stand-in for the process group of these ranks."""
    this_rank().add(rank, tuple(range(world)))
    return this_rank().add(rank, ranks)


def mesh_alone(device: str, layout: Any, names: Any, rank: int, groups: list[str]) -> Any:
    from torch.distributed.device_mesh import DeviceMesh

    mesh: Any = DeviceMesh(device, layout, mesh_dim_names=names, _init_backend=False, _rank=rank)
    mesh._rank, mesh._dim_group_names = rank, groups
    mesh._coordinate_on_dim = mesh._compute_coordinate_on_dim()
    mesh._pg_registry = {name: this_rank().groups[name][0] for name in groups}
    # DTensor's caches would take it as equal to another graph's mesh, and put results on that.
    mesh._thread_id = this_rank().identity
    return mesh


def dtensor_spec(mesh: Any, placements: Any, dtype: torch.dtype) -> Any:
    """As much of it as `__tensor_unflatten__` reads."""
    from torch.distributed.tensor._dtensor_spec import DTensorSpec, TensorMeta

    return DTensorSpec(mesh, placements, tensor_meta=TensorMeta(torch.Size(), (), dtype))


""")"""
