"""One rank of a program under torchrun, replayed alone."""

import sys

import pytest
import torch
from support import (
    HERE,
    QUICK,
    assert_scripts_run,
    fxbench,
    graph_of,
    minimized,
    planted,
    rebuilt,
    report,
    thorough,
)

pytestmark = thorough
SPECS = planted("wrong") + ",dynamo=compile:backend=aot_eager,inductor"


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parallel")
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        2,
    ]
    fxbench(
        "capture",
        "-o",
        folder / "g",
        "--",
        *torchrun,
        HERE / "parallel_script.py",
        GLOO_SOCKET_IFNAME="lo",
    )
    return report(folder / "out", folder / "g", "--specs", SPECS, "--scripts", "all", *QUICK)


def test_each_rank_is_timed_without_its_communication(done):
    assert len(done.json["graphs"]) == 6
    for row in done.rows():
        if row["spec"] != "wrong":
            assert (row["status"], row["checked"]) == ("ok", "fully"), row
            assert any(note.startswith("communication is not timed") for note in row["notes"])
    assert {row["status"] for row in done.rows(spec="wrong", phase="forward")} == {"mismatch"}
    assert done.one(graph=graph_of(done, "transformer"), spec="eager", phase="backward")


@pytest.mark.parametrize("rank", [0, 1])
def test_collectives_give_the_ranks_own_data(done, rank):
    call, (x,) = rebuilt(done, "each_collective", rank)
    expected = 2 * x, torch.cat([x, x]), x.chunk(2)[rank], x
    torch.testing.assert_close(call(x), expected)
    assert not torch.distributed.is_initialized()


@pytest.mark.parametrize(("rank", "rows"), [(0, 3), (1, 2)])
def test_a_shard_keeps_its_rank(done, rank, rows):
    call, inputs = rebuilt(done, "stays_sharded", rank)
    sharded = call(*inputs)[0]
    assert (sharded.shape, sharded.to_local().shape) == ((5, 4), (rows, 4))
    assert sharded.device_mesh.get_coordinate() == (rank,)


def test_their_scripts_run(done):
    assert_scripts_run({done.folder / row["script"] for row in done.rows(spec="inductor")}, "cpu")


def test_the_minimiser_cuts_a_sharded_graph(done, tmp_path):
    graph = done.folder / done.one("graphs", name=graph_of(done, "transformer"))["file"]
    operators, shown = minimized(graph, tmp_path, "wrong", "mismatch")
    assert len(operators) == 1 and "differs from eager" in shown.stderr
