"""--combine."""

import json

from trace_tool import H100, analyze, by_name, document, event, kernel, launch, mm, refusal, run


def combined(save, *traces):
    paths, out = [save(trace) for trace in traces], save(b"")
    message = f"Successfully combined {', '.join(map(str, paths))} into {out}\n"
    assert run("--combine", *paths, out).stdout == message
    return out, json.loads(out.read_text(), parse_float=str)


def step(n, **members):
    flow = {"ph": "s", "cat": "ac2g", "id": 50, "pid": 100, "tid": 100, "ts": 1}
    return document(mm(n), launch(50, 1), flow, kernel(f"k{n}", correlation=50), **members)


def test_one_process_twice_at_one_time_keeps_its_links(save):
    path, trace = combined(save, step(10), step(20), step(30))
    assert by_name(analyze(path)["kernels"], "flops") == {"k10": 2000, "k20": 16000, "k30": 54000}
    events = trace["traceEvents"]
    assert events[:4] == step(10)["traceEvents"] and len(trace["deviceProperties"]) == 1
    for call, flow in zip(events[1::4], events[2::4], strict=True):
        assert (flow["id"], flow["pid"]) == (call["args"]["correlation"], call["pid"])
    assert len({flow["id"] for flow in events[2::4]}) == 3


def test_events_without_a_pid_are_kept_apart_too(save):
    traces = [step(10), step(20)]
    for each in traces[0]["traceEvents"] + traces[1]["traceEvents"]:
        del each["pid"]
    path, _ = combined(save, *traces)
    assert by_name(analyze(path)["kernels"], "flops") == {"k10": 2000, "k20": 16000}


def test_clocks_align_to_the_nanosecond(save):
    epoch = b'[{"ph": "i", "ts": 1712195495519689.047}]'
    _, trace = combined(save, step(10, baseTimeNanoseconds=1712195495000000001), epoch)
    assert trace["baseTimeNanoseconds"] == 0
    times = [event["ts"] for event in trace["traceEvents"]]
    assert (times[0], times[-1]) == ("1712195495000000.001", "1712195495519689.047")


def test_other_hosts_are_other_devices(save):
    label = {"ph": "M", "name": "process_labels", "pid": 0, "tid": 0, "args": {"labels": "GPU 0"}}
    path, trace = combined(save, step(10, host_name="a"), document(kernel(), label, host_name="b"))
    assert by_name(analyze(path)["kernels"], "device") == {"k10": 0, "k": 1}
    assert trace["traceEvents"][-1] == label | {"pid": 1, "args": {"labels": "GPU 1"}}


def rank(number, device=0, **members):
    trace = document(kernel(f"r{number}", device=device), host_name="h", **members)
    return trace | {"distributedInfo": {"backend": "nccl", "rank": number, "pg": [{"rank": 9}]}}


def test_ranks_that_each_see_one_gpu_get_one_each(save):
    path, trace = combined(save, rank(0), rank(1), rank(2), rank(1), rank(0))
    analysis = analyze(path)
    assert by_name(analysis["kernels"], "device") == {"r0": 0, "r1": 1, "r2": 2}
    assert by_name(analysis["kernels"], "count") == {"r0": 2, "r1": 2, "r2": 1}
    assert trace["deviceProperties"] == [{"id": n, "name": H100} for n in range(3)]


def test_ranks_that_see_every_gpu_keep_their_numbers(save):
    listed = [{"id": n, "name": H100} for n in range(2)]
    ranks = [rank(n, device=n, deviceProperties=listed) for n in (1, 0)]
    path, trace = combined(save, *ranks)
    assert by_name(analyze(path)["kernels"], "device") == {"r0": 0, "r1": 1}
    assert trace["deviceProperties"] == listed


def test_an_implied_device_survives(save):
    bare = event("kernel", "no args", 0, 1, None)
    del bare["args"]
    other = document(bare, event("kernel", "empty args", 0, 1, {}), device="NVIDIA L4")
    path, _ = combined(save, step(10), other)
    assert by_name(analyze(path)["kernels"], "device") == {"k10": 0, "no args": 1, "empty args": 1}


def test_one_input_is_a_usage_error(save):
    first, second = save(step(10)), save(b"kept")
    assert "at least two" in refusal("--combine", first, second)
    assert second.read_text() == "kept"


def test_a_forgotten_output_costs_no_trace(save):
    ranks = [save(step(n)) for n in (10, 20, 30)]
    before = ranks[-1].read_bytes()
    assert "holds a trace" in refusal("--combine", *ranks)
    assert ranks[-1].read_bytes() == before
    out, _ = combined(save, step(10), step(20))
    run("--combine", *ranks, out)
    assert len(analyze(out)["kernels"]) == 3
