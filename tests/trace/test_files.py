"""Odd, damaged and oversized files."""

import gzip
import json
import os
import resource
import signal

import pytest
from trace_tool import analyze, by_name, document, kernel, mm, refusal, run, total

TEXT = json.dumps(document(mm(), kernel("a"), kernel("b"), kernel("c"))).encode()


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + TEXT,
        gzip.compress(TEXT[:99]) + gzip.compress(TEXT[99:]) + b"\0\0",
        TEXT[TEXT.rindex(b'[{"ph"') : -1],
        TEXT.replace(b"External id", b"external id").replace(b"cpu_op", b"Operator"),
        TEXT.replace(b'"ph": "X", ', b""),
        TEXT.replace(b"}]}", b"},]}"),
        TEXT.replace(b'"device": 0', b'"x": [NaN, -inf]'),
    ],
    ids=["mark", "gzip members", "array", "old", "no ph", "trailing comma", "no device"],
)
def test_other_forms(save, content):
    analysis = analyze(save(content))
    assert (total(analysis, "count"), total(analysis, "flops"), analysis["warnings"]) == (
        3,
        2e9,
        [],
    )


def test_a_pipe_can_be_analysed_but_not_rewritten(tmp_path):
    assert "Total: 3 kernels" in run("--analysis", "/dev/stdin", input=TEXT.decode()).stdout
    os.mkfifo(tmp_path / "pipe")
    assert "regular file" in refusal("-a", tmp_path / "pipe", tmp_path / "out.json")


def test_bare_quotes_in_a_name(save):
    analysis = analyze(save(TEXT.replace(b'"b"', b'"f("x", "y")"')))
    assert set(by_name(analysis["kernels"], "count")) == {"a", 'f("x", "y")', "c"}
    assert analysis["warnings"] == ["took unescaped quotes as text in 1 event"]


@pytest.mark.parametrize(
    ("content", "names", "warning"),
    [
        (TEXT.replace(b'"b",', b'"b" @'), "ac", "3 events read, 1 lost"),
        (TEXT.replace(b'"b",', b'"b,'), "ac", "3 events read, 1 lost"),
        (TEXT.replace(b'"c",', b'"c" @'), "ab", "3 events read, 1 lost"),
        (TEXT.replace(b"[1000, 1000]]", b"[1000, 1000]"), "abc", "3 events read, 1 lost"),
        (TEXT.replace(b"}]}", b"}, 42]}"), "abc", "4 events read, 1 lost"),
        (TEXT[:-30], "ab", "cut short: 3 events read, 1 lost"),
        (TEXT[:-2], "abc", "cut short: 4 events read, 0 lost"),
        (TEXT + TEXT, "abc", "after the end of the trace: 4 events read, 4 lost"),
        (gzip.compress(TEXT, 0)[:-38], "ab", "gzip data is cut short"),
        (gzip.compress(TEXT)[:-8] + bytes(8), "abc", "gzip data is damaged"),
    ],
    ids=range(10),
)
def test_damage_gives_the_rest(save, tmp_path, content, names, warning):
    path, out = save(content), tmp_path / "out.json"
    done = run("--analysis", path, "--json")
    assert sorted(by_name(json.loads(done.stdout)["kernels"], "count")) == list(names)
    assert warning in done.stderr
    assert warning in run("-a", path, out).stderr
    assert [
        e["name"] for e in json.loads(out.read_text())["traceEvents"] if e["cat"] == "kernel"
    ] == list(names)
    assert "is damaged, so it is kept" in refusal("-a", path, path)
    assert path.read_bytes() == content


def test_a_kernel_without_a_duration_is_counted_with_a_warning(save):
    analysis = analyze(
        save([{"ph": "X", "cat": "kernel", "name": "x"}, {"ph": "B", "cat": "kernel"}])
    )
    assert by_name(analysis["kernels"], "count") == {"x": 1} and len(analysis["warnings"]) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "it is empty"),
        (b"name,dur\nk,1\n", "does not start with"),
        (b'{"nodes": []}', 'no "traceEvents"'),
        (b'{"traceEvents": {}}', "not an array"),
        (b'{"traceEvents": [], "traceEvents": []}', "twice"),
        (b'{"traceEvents": [1, 2]}', "none of its events"),
        (b'[{"a": 1}]', "no trace events"),
        (b'{"schema', "breaks off"),
        (TEXT.decode().encode("utf-16"), "UTF-16"),
        (b"\x1f\x8b" + bytes(20), "gzip data is damaged"),
        (b'[{"ph": "X", "a": ' + b"[" * 100 + b"]" * 100 + b"}]", "100 levels"),
        (b'[{"ph": "X", "a": ' + b'{"a":' * 10**5, "100 levels"),
        (b'[{"ph": "X", "a": "' + b"x" * 2**25 + b'"}]', "32 MiB"),
    ],
    ids=range(13),
)
def test_refusals(save, tmp_path, content, cause):
    path, out = save(content), tmp_path / "out.json"
    out.write_text("kept")
    for arguments in (
        ["--analysis", path],
        ["-a", path, out],
        ["--combine", save(TEXT), path, out],
    ):
        message = refusal(*arguments)
        assert cause in message and str(path) in message
    assert out.read_text() == "kept" and not list(tmp_path.glob(".*"))


def test_just_inside_the_limits(save):
    deep, long = b"[" * 99 + b"]" * 99, b"x" * (2**25 - 300)
    assert analyze(save(b'[{"ph": "X", "a": ' + deep + b', "b": "' + long + b'"}]'))["events"] == 1


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        gzip.compress(TEXT),
        TEXT[:-40],
        json.dumps(document(mm(kernel_flop=5), kernel("from_inductor"))).encode(),
    ],
    ids=["plain", "gzipped", "cut", "with_inductors_figures"],
)
def test_augmenting_replaces_no_other_trace(save, content):
    other = save(content)
    assert "holds a trace" in refusal("-a", save(TEXT), other)
    assert other.read_bytes() == content


def test_augmenting_replaces_its_own_result(save, tmp_path):
    out = tmp_path / "out.json"
    for name in ("first", "second"):
        assert run("-a", save(document(mm(), kernel(name))), out).stderr == ""
        assert list(by_name(analyze(out)["kernels"], "count")) == [name]


@pytest.mark.parametrize("event", [mm(), kernel()], ids=["no_kernels", "no_shapes"])
def test_augmenting_says_when_it_adds_nothing(save, tmp_path, event):
    path, out = save(document(event)), tmp_path / "out.json"
    assert "nothing was added" in run("-a", path, out).stderr
    assert out.read_bytes() == path.read_bytes()


def test_a_failed_write_leaves_the_old_file(save, tmp_path):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    out = tmp_path / "out.json"
    out.write_text("kept")
    assert "cannot write" in run("-a", save(TEXT), out, status=2, preexec_fn=limit_file_size).stderr
    assert out.read_text() == "kept" and not list(tmp_path.glob(".*"))
