"""A report on an unedited script, which runs in eager mode and as written, step by step."""

import json
import socket
import sys
import threading

import pytest
from support import HERE, QUICK_WHOLE, needs, python, refusal, report, thorough

SCRIPTS = HERE / "scripts"
LOOP = SCRIPTS / "loop.py"
COLD_PYTHON = sys.executable, "-X", "cold"


def on_script(folder, *words, steps=6, flags=("--no-graphs",), **more):
    """The script must start cold, to be inside its layer. The worker need not."""
    cold = words[0] == "torchrun"
    words = "--steps", steps, *flags, "--", *(() if cold else COLD_PYTHON), *words
    return report(folder / "out", *words, cwd=folder, cold=cold, **more)


def compiled_run(done):
    return done.one("runs", spec="inductor")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    (folder / "run").symlink_to(tmp_path_factory.mktemp("scratch"))
    (folder / "run/last.pt").write_text("a checkpoint to keep")
    flags = "--specs", "eager,inductor=compile:backend=aot_eager", *QUICK_WHOLE
    return on_script(folder, LOOP, "--short-batch", "--loading", 0.005, steps=9, flags=flags)


def test_a_right_script_gets_a_verdict_on_its_steps(plain):
    eager, own = plain.rows("runs")
    assert (own["status"], own["checked"], plain.one("targets")["steps"]) == ("ok", "fully", 9)
    assert own["verdict"] and own["compile_s"] > 0 and min(eager["peak_bytes"], own["peak_bytes"])
    assert own["compiled_at"] == [1, 5] and len(plain.events("loop.py", "recompile")) == 1
    assert len(own["samples_s"]) == 5 and own["median_s"] > 8 * 0.005
    assert 0.3 < own["data_share"] < 1 and "of a step waits for data" in plain.answer


def test_its_graphs_are_reported_as_usual(plain):
    assert [graph["calls"] for graph in plain.rows("graphs")] == [4, 5]
    assert {row["status"] for row in plain.rows()} == {"ok"}


def test_the_page_plots_both_losses(plain):
    assert (plain.folder / "report.html").read_text().count("<polyline class=") == 2


def test_its_files_stay_as_they_are(plain):
    files = {path.name: path.read_text() for path in (plain.folder.parent / "run").iterdir()}
    assert files == {"last.pt": "a checkpoint to keep"}


@thorough
def test_its_losses_are_those_of_a_plain_run(plain, tmp_path):
    seeded = "import runpy, sys, torch; torch.manual_seed(0); sys.argv[:1] = []\n"
    seeded += "runpy.run_path(sys.argv[0], run_name='__main__')"
    assert not python(
        "-c", seeded, LOOP, "--short-batch", "--backend=none", cwd=tmp_path
    ).returncode
    losses = [json.loads(line)["loss"] for line in (tmp_path / "run/log.jsonl").open()]
    for run in plain.rows("runs"):
        assert run["losses"] == pytest.approx(losses[:9], rel=1e-4)


@thorough
def test_a_wrong_compiler_is_found_at_its_step_and_fails_the_gate(tmp_path):
    flags = "--no-graphs", "--fail-on", "mismatch"
    done = on_script(tmp_path, LOOP, "--backend", "drifting", flags=flags, status=1)
    run = compiled_run(done)
    assert run["status"] == "mismatch" and run["reason"].startswith("in step 5, output 0 (loss)")
    assert run["median_s"] > 0 and run["ratio"] is None and done.one("scores")["correct"] == 0


@thorough
@pytest.mark.parametrize(
    "words",
    [
        "--backend inductor --autocast --dropout 0.2 --workers 1",
        "--whole-step",
    ],
)
def test_other_rounding_and_random_numbers_are_no_fault(tmp_path, words):
    run = compiled_run(on_script(tmp_path, LOOP, *words.split(), steps=10))
    assert not any("disable" in event["reason"] for event in run.get("events", []))
    assert (run["status"], run["checked"]) == ("ok", "fully"), run


@thorough
def test_children_that_end_fail_no_work_on_files(tmp_path):
    run = compiled_run(on_script(tmp_path, HERE / "harm/children.py", steps=2))
    assert (run["status"], run["checked"]) == ("ok", "fully"), run


@thorough
def test_nobody_is_blamed_for_batches_that_differ(tmp_path):
    done = on_script(tmp_path, LOOP, "--unseeded", "--backend", "drifting")
    run = compiled_run(done)
    assert (run["status"], run["checked"]) == ("ok", "partly") and "batches differ" in run["doubt"]
    assert done.one("scores")["correct"] == 0


@thorough
def test_each_call_of_an_evaluation_is_compared_or_doubted(tmp_path):
    words = LOOP, "--backend", "wrong_in_a_sixth_evaluation", "--evaluates-every"
    reason = compiled_run(on_script(tmp_path, *words, 2, steps=5))["reason"]
    assert reason.startswith("in step 5, output 1 (an evaluation's sum in torch.float32) differs")
    run = compiled_run(
        on_script(tmp_path, *words, 1, steps=3, flags=("--no-graphs", "--overwrite"))
    )
    assert run["checked"] == "partly" and "evaluates in each step" in run["doubt"]


@thorough
@pytest.mark.parametrize(
    ("adds", "status", "words"),
    [
        ("text", "mismatch", "(the text in result.label) differs"),
        ("part", "mismatch", "(the form of result) differs"),
        ("clock", "ok", "eager does not repeat the text in result.label"),
    ],
)
def test_the_text_and_form_of_a_result_are_compared(tmp_path, adds, status, words):
    flags = "--no-graphs", "--step", "answer"
    run = compiled_run(
        on_script(tmp_path, SCRIPTS / "serving.py", "--adds", adds, flags=flags, steps=1)
    )
    assert run["status"] == status and words in (run["reason"] or run["doubt"])


@thorough
def test_without_a_check_the_sides_still_get_the_same_batches(tmp_path):
    done = on_script(tmp_path, LOOP, "--backend", "drawing", flags=("--no-graphs", "--no-check"))
    eager, own = done.rows("runs")
    assert own["losses"] == pytest.approx(eager["losses"], rel=1e-4)


@thorough
def test_a_compiler_that_fails_is_a_result(tmp_path):
    run = compiled_run(on_script(tmp_path, LOOP, "--backend", "breaking"))
    assert run["status"] == "failed" and run["reason"].startswith("in step 3, ")


@thorough
def test_a_script_that_compiles_nothing_needs_a_module(tmp_path):
    words = "--", LOOP, "--backend", "none"
    assert "--module CLASS; it has Net" in refusal("report", "--steps", 2, *words, cwd=tmp_path)
    flags = "--no-graphs", "--module", "Net", "--specs", "eager,inductor=compile:backend=eager"
    run = compiled_run(on_script(tmp_path, *words[1:], flags=flags))
    assert (run["checked"], run["graphs"]) == ("fully", 1)


@thorough
def test_a_script_that_fails_or_makes_no_step_gets_a_message(tmp_path):
    failed = refusal("report", "--", LOOP, "--fails-at", 2, cwd=tmp_path)
    assert "loop.py raised ValueError: the data is bad" in failed
    assert "--step FUNCTION" in refusal("report", "--", SCRIPTS / "serving.py", cwd=tmp_path)


def on_short_steps(folder, admitted):
    """The report, and the steps that each run told the server of."""
    steps = []

    def serve(server):
        for _ in range(4):
            link = server.accept()[0]
            if len(steps) == admitted:
                link.close()
                continue
            link.sendall(b"!")
            steps.append(link)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        done = on_script(folder, SCRIPTS / "short_steps.py", server.getsockname()[1], steps=13)
    counts = []
    for link in steps:
        with link, link.makefile("rb") as told:
            counts.append(len(told.read()))
    return done, counts


def test_short_steps_are_timed_without_the_checks_pauses(tmp_path):
    done, steps = on_short_steps(tmp_path, admitted=4)
    assert steps == [13] * 4
    for run in done.rows("runs"):
        assert len(run["samples_s"]) == 6 and min(run["samples_s"]) < 0.015
    assert compiled_run(done)["checked"] == "fully" and compiled_run(done)["verdict"]


@thorough
def test_short_steps_that_cannot_be_timed_again_get_no_verdict(tmp_path):
    done, _ = on_short_steps(tmp_path, admitted=2)
    assert compiled_run(done)["checked"] == "fully" and not compiled_run(done)["verdict"]
    assert "That is not known: the check slows its short steps" in done.answer


def test_flags_that_do_not_fit_are_refused(tmp_path):
    def refused(*words):
        return refusal("report", *words, cwd=tmp_path)

    assert "are for a script" in refused(f"{LOOP}:main", "--steps", 3)
    assert "give either" in refused(f"{LOOP}:main", "--", LOOP)
    assert "--specs must begin" in refused("--specs", "inductor", "--", LOOP)
    assert "timed by wall" in refused("--timers", "cupti", "--", LOOP)


@thorough
def test_a_function_ends_the_steps_and_two_that_conflict_run_in_turn(tmp_path):
    flags = "--no-graphs", "--step", "answer"
    done = on_script(tmp_path, SCRIPTS / "serving.py", steps=20, flags=flags)
    assert compiled_run(done)["checked"] == "fully" and done.one("targets")["steps"] == 6
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    run = compiled_run(
        on_script(tmp_path, SCRIPTS / "serving.py", "--port", port, flags=(*flags, "--overwrite"))
    )
    assert run["checked"] == "partly" and "only its first step" in run["doubt"] and run["ratio"]


@thorough
@pytest.mark.parametrize(
    "script",
    [
        pytest.param("hugging_face.py", marks=needs("transformers", "accelerate")),
        pytest.param("with_lightning.py", marks=needs("lightning")),
    ],
)
def test_a_framework_runs_unedited(tmp_path, script):
    run = compiled_run(on_script(tmp_path, SCRIPTS / script))
    assert (run["status"], run["checked"]) == ("ok", "fully"), run
    assert run["graphs"] and len(run["losses"]) == 6 and all(run["losses"])


@thorough
def test_each_rank_under_torchrun_is_compared(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launcher = f"torchrun --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split()
    words = *launcher, SCRIPTS / "ranks.py", "wrong"
    run = compiled_run(on_script(tmp_path, *words, GLOO_SOCKET_IFNAME="lo"))
    assert run["reason"].startswith("in step 4, on rank ") and len(run["losses"]) == 6
