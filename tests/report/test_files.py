"""Graph and report files that are wrong, too large or cannot be written."""

import gzip
import json
import os
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from report_tool import refusal, run

TESTS = Path(__file__).parents[1]
GRAPH, REPORT = (TESTS / "samples/format1" / name for name in ["graph0.json", "report.json"])
TRACE = (TESTS / "trace/data/small/mm.json").read_bytes()


@pytest.fixture(params=["graph", "report"])
def reader(request, tmp_path):
    """The noun, a sample, and the arguments that read a file as one."""
    if request.param == "graph":
        return "graph", GRAPH, lambda file: ["copy-graphs", file, tmp_path / "out"]
    return "report", REPORT, lambda file: ["compare", file, REPORT]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda _: TRACE, "a profiler trace; give it to fxbench-trace"),
        (lambda _: json.dumps(json.loads(TRACE)["traceEvents"]).encode(), "fxbench-trace"),
        (lambda _: gzip.compress(TRACE), "fxbench-trace"),
        (lambda text: text.encode("utf-16"), "UTF-16"),
        (lambda text: text.encode("utf-16-be"), "UTF-16"),
        (lambda _: b"", "it is empty"),
        (lambda _: b"version https://git-lfs", 'begins with "version https://git-lfs"'),
    ],
    ids=["trace", "bare events", "gzip", "utf-16", "no mark", "empty", "text"],
)
def test_another_kind_of_file_is_named(reader, tmp_path, change, words):
    noun, sample, arguments = reader
    file = tmp_path / "file.json"
    file.write_bytes(change(sample.read_text()))
    message = refusal(*arguments(file))
    assert f"cannot load the {noun} {file}: " in message and words in message


def test_a_byte_order_mark_and_crlf_are_read(reader, tmp_path):
    _, sample, arguments = reader
    (tmp_path / "file.json").write_text(sample.read_text(), "utf-8-sig", newline="\r\n")
    assert run(*arguments(tmp_path / "file.json")).returncode == 0


@pytest.mark.parametrize(
    ("head", "words"), [(b"", "over 1 GiB"), (b"{", "over 1 GiB"), (TRACE, "fxbench-trace")]
)
def test_a_huge_file_is_refused_unread(reader, tmp_path, head, words):
    def little_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 28, 1 << 28))

    file = tmp_path / "huge.json"
    file.write_bytes(head + b" " * 8)
    os.truncate(file, 20 << 30)
    sanitized = "ASAN_OPTIONS" in os.environ
    message = refusal(*reader[2](file), preexec_fn=None if sanitized else little_memory)
    file.unlink()
    assert words in message and "huge.json" in message


def test_a_device_is_refused(reader):
    assert "/dev/zero: it is not an fxbench file" in refusal(*reader[2]("/dev/zero"))


def test_a_pipe_is_read_up_to_the_limit():
    assert run("compare", "/dev/stdin", REPORT, input=REPORT.read_text()).returncode == 0
    with subprocess.Popen(["yes", "{" * 999], stdout=subprocess.PIPE) as endless:
        assert "over 1 GiB" in refusal("compare", "/dev/stdin", REPORT, stdin=endless.stdout)
        endless.kill()


def test_a_graph_and_a_report_are_told_apart(tmp_path):
    assert "it is a graph, not a report" in refusal("compare", GRAPH, REPORT)
    assert "it is a report, not a graph" in refusal("copy-graphs", REPORT, tmp_path)


def test_a_graph_in_a_folder_may_end_in_capitals(tmp_path):
    shutil.copy(GRAPH, tmp_path / "G.JSON")
    assert run("copy-graphs", tmp_path, tmp_path / "out").returncode == 0
    assert [path.name for path in (tmp_path / "out").glob("*.json")] == ["graph0.json"]


def little_room():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))


def test_a_failed_write_gives_its_cause_and_leaves_nothing(tmp_path):
    out = tmp_path / "out"
    for command in [("copy-graphs", GRAPH, out), ("merge", REPORT, "-o", out)]:
        message = refusal(*command, preexec_fn=little_room)
        assert f"cannot write {out}/" in message and "File too large" in message
        assert not out.exists() or os.listdir(out) == []
    (tmp_path / "file").touch()
    assert "Not a directory" in refusal("copy-graphs", GRAPH, tmp_path / "file/below")


def test_values_are_copied_whole_or_not_at_all(tmp_path):
    memory = Path("/dev/shm")
    if not os.access(memory, os.W_OK) or memory.stat().st_dev == tmp_path.stat().st_dev:
        pytest.skip("there is no second file system, so the values would be linked")
    with tempfile.TemporaryDirectory(dir=memory) as folder:
        graph, values = Path(folder, "g.json"), os.urandom(200_000)
        graph.write_text(json.dumps(json.loads(GRAPH.read_text()) | {"values_file": "values-1.pt"}))
        Path(folder, "values-1.pt").write_bytes(values)
        message = refusal("copy-graphs", graph, tmp_path, preexec_fn=little_room)
        assert f"cannot write {tmp_path}/values-1.pt: File too large" in message
        assert os.listdir(tmp_path) == []
        assert run("copy-graphs", graph, tmp_path).returncode == 0
    assert (tmp_path / "values-1.pt").read_bytes() == values
