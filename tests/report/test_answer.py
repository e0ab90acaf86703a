"""The default text: is it right, is it faster, why, and what next."""

import json
import re

import pytest
from report_tool import (
    BUSY,
    NASTY,
    against,
    compiled,
    event,
    exported,
    judged,
    printed,
    report,
    result,
    run,
    save,
    tuned,
    whole,
    with_runs,
)

MIB = 1 << 20
LOOP = {
    "source": {"file": "/src/m.py", "line": 16},
    "times": 48,
    "operators": 528,
    "all_operators": 532,
}
LONG = "it went wrong in python code at a great depth, " * 20


def test_the_four_answers(tmp_path):
    content = with_runs(whole(0.02, peak_bytes=4 * MIB), compiled(0.01, peak_bytes=3 * MIB))
    assert printed(tmp_path, content).splitlines() == [
        "m.py:f under inductor on the CPU",
        "Right?   Yes, it matches eager.",
        "Faster?  It is 2.00 times faster than eager: 10.0 ms against 20.0 ms.",
        "         Peak memory is 3.00 MiB against 4.00 MiB. Compiling takes 20.0 s with a cold cache, repaid after 2,000 calls.",  # noqa: E501
        "Why?     It is compiled into 1 graph, with no break.",
        "Next     Nothing is left to mend. For more speed, try fxbench tune m.py:f -o tuned",
    ]


@pytest.mark.parametrize(
    ("own", "words"),
    [
        (compiled(3), ["1.50 times slower than eager: 3.00 s against 2.00 s", "with --explain"]),
        (compiled(2.1), ["5% slower than eager, which is within the tolerance", "gains little"]),
        (compiled(1, checked="no"), ["Right? Not known, its results were not checked."]),
        (compiled(1, checked="partly", doubt=LONG), ["checked only partly: it went wrong"]),
        (compiled("mismatch", script="s.py"), ["No, it is wrong: a reason.", "python s.py shows"]),
        (compiled("mismatch", samples_s=[1]), ["wrong result takes 1.00 s, against 2.00 s for"]),
        (compiled("failed", reason=LONG + "(at /a/b.py:3)"), ["No, it fails: it", "(at b.py:3)"]),
        (compiled("skipped"), ["Not known, it was skipped: a reason."]),
        (compiled(2, graphs=0), ["Why? Dynamo captured no graph"]),
        (compiled(2, events=[event("break", "a branch depends")]), ["At m.py:20, choose with"]),
        (compiled(1, data_share=0.4), ["40% of a step waits for data", "DataLoader"]),
        (compiled(1, grew="self.k grew"), ["self.k grew, so later calls than those given"]),
        (whole(1, "thunder"), ["Next Nothing is left to do."]),
    ],
)
def test_each_outcome_has_all_four(answer, own, words):
    said = answer(with_runs(whole(2), own))
    assert re.fullmatch(
        r"m.py:f under \w+ on the CPU Right\? .+ Faster\? .+ Why\? .+ Next .+", said
    )
    assert [each for each in words if each not in said] == []


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (
            (0.91, 0.9, 0.92, "inconclusive"),
            "is 9% faster than eager, which is within the tolerance:",
        ),
        ((0.76, 0.67, 0.88, "faster"), "is 1.32 times faster than eager (1.14 to 1.49):"),
        ((1.5, 1.49, 1.51, "slower"), "is 1.50 times slower than eager:"),
        ((1, 0.99, 1.01, "same"), "is as fast as eager:"),
        (
            (1.1, 0.9, 1.5, "inconclusive"),
            "is between 10% faster and 1.50 times slower than eager:",
        ),
    ],
)
def test_it_says_what_was_measured(answer, found, words):
    said = answer(judged(*found))
    assert words in said and ("longer --budget" in said) == ("between" in words)


def test_cuda_graphs_show_the_memory_that_they_set_aside(tmp_path):
    graphed = compiled(0.01, compiling={"set_aside_bytes": 22 * MIB})
    text = printed(tmp_path, with_runs(whole(0.02, peak_bytes=4 * MIB), graphed))
    assert "Its CUDA graphs set aside 22.0 MiB against a peak of 4.00 MiB." in text


def test_all_recompilations_are_counted(answer):
    events = [event("recompile", "a size", count=1), event("recompile", "a range", 21, count=1)]
    said = answer(with_runs(whole(1), compiled(2, events=events)))
    assert "2 recompilations, first of Net.forward (m.py:20)" in said


def test_a_script_with_no_verdict_says_why_in_place_of_its_time(answer):
    runs = whole(1), compiled(2, warnings=["too few steps came after its warm-up"])
    content = with_runs(*runs, about={"steps": 3})
    content["runs"][1].update(ratio=None, verdict=None)
    said = answer(content)
    assert "That is not known: too few steps" in said and "give it more --steps" in said


def test_a_busy_machine_is_said_in_the_first_lines(tmp_path):
    runs = [whole(2), compiled(1, warnings=[BUSY])]
    assert "machine busy" in printed(tmp_path, with_runs(*runs)).splitlines()[1]
    suite = with_runs(*runs, whole(2, target="b"), compiled(1, target="b"))
    assert "machine busy" in printed(tmp_path, suite).splitlines()[0]


def test_each_timer_and_rival_is_named(answer):
    runs = [whole(2), compiled(1), whole("mismatch", "New", rival=True), whole(1, timer="cupti")]
    said = answer(with_runs(*runs, compiled(1, timer="cupti"), device="cuda:0"))
    assert "1.00 s against 2.00 s; by cupti it is as fast." in said
    assert "New: No, it is wrong: a reason." in said and "Under New, its own code" in said
    assert "cupti" not in answer(with_runs(*runs, compiled(0.5, timer="cupti"), device="cuda:0"))
    assert "fails under cupti: a" in answer(with_runs(*runs, compiled("failed", timer="cupti")))


def test_what_only_the_baseline_or_a_graph_shows_is_said(answer):
    assert "self.k grew" in answer(with_runs(whole(2, grew="self.k grew"), compiled(1)))
    content = with_runs(whole(2), compiled(1), results=[result("mismatch", spec="inductor")])
    assert "wrong in graph0, though its whole run does not show that" in answer(content)


def test_saved_graphs_are_added_up(answer):
    rows = [
        result(t, name, spec, checked="fully")
        for name in "ab"
        for spec, t in [("eager", 2), ("inductor", 1)]
    ]
    said = answer(report(*rows))
    assert "matches eager in 2 graphs" in said and "2.00 s against 4.00 s in its graphs" in said


def test_a_search_that_found_nothing_comes_after_what_is_known(answer):
    found = {"target": "m.py:f", "spec": "inductor"}
    slow = with_runs(whole(1), compiled(2, events=[event("break")]))
    said = answer(slow | {"explanations": [found | {"kind": "slower"}]})
    assert "Why? The graph breaks in Net.forward (m.py:20). No setting" in said
    wrong = with_runs(whole(1), compiled("mismatch"), explanations=[found | {"kind": "mismatch"}])
    assert "Next No cure was found" in answer(wrong)
    wrong["explanations"][0] |= {"cause": "a pass", "verified": True, "workaround": "cure()"}
    assert answer(wrong).endswith("The cause is a pass. Next Paste this, which was tried: cure()")


def test_a_deviation_is_named_and_so_is_its_cure(answer):
    other = with_runs(whole(2), compiled(1, deviations=["output 0 has other strides"]))
    assert "Right? Yes, its values match eager, but output 0 has other strides." in answer(other)
    found = {"target": "m.py:f", "spec": "inductor", "kind": "mismatch", "cause": "a pass"}
    other["explanations"] = [found | {"verified": True, "workaround": "cure()"}]
    assert "That difference comes from a pass." in answer(other)
    assert answer(other).endswith("If that difference matters, paste this, which was tried: cure()")


def test_a_tuned_program_is_not_sent_to_be_tuned(tmp_path):
    assert printed(tmp_path, tuned()).endswith("Paste the lines that the tuning found.\n")
    assert printed(tmp_path, tuned(code="")).endswith("Nothing is left to do.\n")


def suite(**times):
    runs = [[whole(2, target=name), {**own, "target": name}] for name, own in times.items()]
    return with_runs(*(row for pair in runs for row in pair))


def test_a_suite_has_a_line_for_each_target_under_its_score(tmp_path):
    content = suite(a=compiled(1), b=compiled(3), c=compiled("failed", reason="é" * 200))
    lines = printed(tmp_path, content).splitlines()
    assert max(map(len, lines)) <= 160
    score, _, a, b, c, last = (" ".join(line.split()) for line in lines)
    assert score.startswith("inductor is right on 2 of 3 targets, and faster than eager on 33.3%.")
    assert "Where it is right, its mean speed-up is 1.15x" in score
    assert a.startswith("a right, 2.00 times faster") and b.startswith("b right, 1.50 times slower")
    assert re.fullmatch("c fails é+…", c) and last.startswith("Next Begin with c")


def test_a_suite_leaves_nothing_to_do_only_if_all_of_it_was_checked(answer):
    assert answer(suite(a=compiled(1), b=compiled(2))).endswith("so nothing is left to do.")
    assert "but b was not fully checked" in answer(suite(a=compiled(1), b=compiled("skipped")))


def test_user_text_stays_text(tmp_path):
    nasty = NASTY + "\x1b[2J\n\u202e"
    events = [event("break", nasty, function=nasty)]
    runs = whole(2, target=nasty), compiled(1, nasty, target=nasty, events=events)
    for more in ([], [whole("failed", reason=nasty)]):
        content = with_runs(*runs, *more)
        said = printed(tmp_path, content)
        assert NASTY in said and said.replace("\n", "").isprintable()
        folder = exported(tmp_path / str(len(more)), content)
        assert "<script>" not in (folder / "report.md").read_text()
    command = printed(tmp_path, with_runs(whole(2, target="a b;'"), compiled(1, target="a b;'")))
    assert command.endswith("fxbench tune 'a b;'\\" + "'" * 3 + " -o tuned\n")


def test_colour_changes_nothing_else(tmp_path):
    content = with_runs(whole(1), compiled("mismatch"))
    coloured = printed(tmp_path, content, "--colour")
    assert "\x1b[31mNo, it is wrong" in coloured
    assert re.sub("\x1b\\[\\d+m", "", coloured) == printed(tmp_path, content)


@pytest.mark.parametrize(
    ("old", "new", "verdict", "gate"),
    [
        (compiled(1), compiled(1), "it is no slower", ""),
        (compiled(1), compiled(0.5), "it is 2.00 times faster under inductor", ""),
        (compiled(1), compiled(1.2), "it is 20% slower under inductor", "slower"),
        (compiled(1), compiled("mismatch"), "its results have changed under inductor", "mismatch"),
        (compiled(1), compiled("failed"), "it now fails under inductor", "failed"),
        (compiled("failed"), compiled("failed"), "its time could not be compared", ""),
        (compiled(1), compiled(1, events=[event("break")]), "it has a new break", "breaks"),
        (
            compiled(1, events=[event("break")]),
            compiled(1, events=[event("break", line=9)]),
            "it is no slower",
            "",
        ),
        (
            compiled(1, peak_bytes=MIB),
            compiled(1, peak_bytes=9 * MIB),
            "it needs more memory",
            "more memory",
        ),
    ],
)
def test_against_another_version_the_verdict_comes_first(answer, tmp_path, old, new, verdict, gate):
    content = against((whole(2, peak_bytes=MIB), whole(2, peak_bytes=MIB)), (old, new))
    assert answer(content).startswith(f"m.py:f against HEAD: {verdict}")
    gates = ["slower", "mismatch", "failed", "breaks", "memory"]
    failures = run("gate", save(tmp_path, content), *gates).stdout
    assert re.findall("on 1 finding: (.*)", failures) == [gate] * bool(gate)
    assert "no time" not in failures
    alone = run("gate", tmp_path, "slower").stdout
    assert ("no time to compare" in alone) == (gate in ("mismatch", "failed"))


def test_a_gate_calls_a_live_model_by_its_own_name(tmp_path):
    content = json.dumps(with_runs(whole(2), compiled(1, graphs=0)))
    live = content.replace("m.py:f", "/out/live-0123456789ab/Net.py:the_Net")
    failures = run("gate", save(tmp_path, json.loads(live)), "slower").stdout
    assert "nothing of Net was compiled" in failures


def test_against_another_version_it_says_what_changed(answer):
    def loaded(version):
        return {
            "files": [{"name": "m.py", "version": version}],
            "packages": [{"name": "torch", "version": "2.11"}],
        }

    moved = [{"source": {"file": "/src/m.py", "line": 7}, "old_time_s": 0.1, "time_s": 0.6}]
    old = compiled(1, loaded=loaded("a"), to_float64=1e-3)
    new = compiled(
        1.5, graphs=2, events=[event("break")], loaded=loaded("b"), to_float64=1e-6, moved=moved
    )
    said = answer(against((old, new)))
    for words in (
        "Graph breaks 0 to 1, graphs 1 to 2: the graph breaks in Net.forward (m.py:20).",
        "m.py:7 went from 100 ms to 600 ms",
        "This version is nearer to float64",
        "with changes in m.py; torch 2.11 in both.",
    ):
        assert words in said


def test_a_suite_against_another_version_counts_targets(answer):
    pairs = [
        (compiled(1, target=name), compiled(time, target=name))
        for name, time in zip("abc", [1, 2, 0.5], strict=True)
    ]
    assert answer(against(*pairs)).startswith(
        "Against HEAD, 1 of 3 targets needs a look. For b, it is 2.00 times slower under inductor."
    )


def test_the_hosts_account(answer, text):
    wait = {
        "kind": "wait",
        "time_s": 3e-3,
        "count": 2,
        "source": {"file": "/src/m.py", "line": 9, "code": "x.item()"},
    }
    parts = [
        wait,
        {"kind": "guards", "time_s": 1e-3, "count": 1},
        {"kind": "wrappers", "time_s": 1e-7},
    ]
    host = {"time_s": 0.0101, "kernels_s": 6e-3, "parts": parts}
    kernels = compiled(6e-3, timer="cupti", busy_s=6e-3, kernels=[{"time_s": 6e-3}])
    content = with_runs(whole(0.02), compiled(0.01, host=host), kernels, device="cuda:0")
    assert "host 40% of the time, most of it for waiting for the GPU at m.py:9" in answer(content)
    details = text(content)
    assert "4.00 ms that no kernel covers, beside 6.00 ms of kernels" in details
    assert (
        "3.00 ms 30% 2 waiting for the GPU at m.py:9 x.item()\n1.00 ms 10% 1 guards\n\n" in details
    )
    host["parts"] = []
    assert "host 40% of the time; it launches 1 kernel" in answer(content)


def test_slow_compiling_is_a_finding(answer, text):
    def taking(seconds, **facts):
        return with_runs(whole(2), compiled(1, compile_s=seconds, compiling=facts))

    assert "compile time compiling takes 70.0 s with a cold cache" in text(taking(70))
    assert "compile time" not in text(taking(70, start_up_s=20))
    unrolled = taking(5, repetition=LOOP, cached=1)
    assert "with a warm cache, repaid after 5 calls; the loop at m.py:16" in text(unrolled)
    assert "is unrolled 48 times, into 528 of a graph's 532 operators" in answer(unrolled)
    assert "Next To compile sooner, move the body of the loop" in answer(unrolled)
