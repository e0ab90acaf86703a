"""A program's own settings are recorded, replayed and kept apart, or else named as lost."""

import json

import pytest
import torch
from support import (
    HERE,
    QUICK,
    assert_scripts_run,
    fxbench,
    load_script,
    python,
    report,
    thorough,
)

SCRIPT = HERE / "settings_script.py"
CASES = [
    *("function", "plain", "lost", "option", "object", "right_object", "closure", "matcher"),
    *("by_name", "mode", "backend", "configs", "switches"),
]
WRONG = ["function", "option", "object", "closure", "matcher", "by_name"]


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    """The folder of the script's graphs, each named for its case."""
    folder = tmp_path_factory.mktemp("settings")
    fxbench("capture", "-o", folder, "--", SCRIPT)
    for number, name in enumerate(CASES):
        file = folder / f"graph{number}.json"
        (folder / f"{name}.json").write_text(json.dumps(read(file) | {"name": name}))
        file.unlink()
    return folder


@pytest.fixture(scope="module")
def results(graphs, tmp_path_factory):
    """One worker takes all the graphs, so that a setting which leaked would show."""
    out = tmp_path_factory.mktemp("results") / "out"
    options = ["--specs", "eager,inductor", "--scripts", "all", "-j", 1, "--fail-on", "mismatch"]
    return report(out, graphs, *options, *QUICK, status=1)


def read(file):
    return json.loads(file.read_text())


def settings(graph):
    return {f"{s['group']}.{s['name']}": s for s in graph["ambient"].get("settings", [])}


def values(graph):
    return {name: setting.get("value") for name, setting in settings(graph).items()}


def test_only_what_differs_is_recorded(graphs):
    found = {name: read(graphs / f"{name}.json") for name in CASES}
    assert [name for name, graph in found.items() if not settings(graph)] == [
        "plain",
        "backend",
        "switches",
    ]
    sample = read(HERE.parent / "samples/format1/graph0.json")
    assert found["plain"]["ambient"] == sample["ambient"]
    assert values(found["mode"]) == {
        "compile.dynamic": False,
        "compile.mode": "max-autotune-no-cudagraphs",
    }
    assert values(found["option"])["options.epilogue_fusion"] is False
    assert values(found["configs"]) == {
        "dynamo.capture_scalar_outputs": True,
        "functorch.activation_memory_budget": 0.5,
        "inductor.cpp.simdlen": 1,
    }
    assert "sources" not in settings(found["by_name"])["inductor.post_grad_custom_post_pass"]


def test_a_wrong_pass_is_a_mismatch_and_reaches_no_other_graph(results):
    statuses = {row["graph"]: row["status"] for row in results.rows(spec="inductor")}
    assert statuses == {name: "mismatch" if name in WRONG else "ok" for name in CASES}
    assert {row["status"] for row in results.rows(spec="eager")} == {"ok"}


def test_a_script_shows_the_mismatch_without_the_program(results):
    script = results.script(graph="function", spec="inductor")
    done = python(script)
    assert done.returncode == 1
    assert "output 0 differs from eager" in done.stderr
    assert "the script runs" not in done.stderr
    assert "note: it starts from the program's settings: inductor.post_grad" in done.stdout
    assert "def wrong_pass(graph" in script.read_text()


def test_what_is_not_replayed_is_named(results):
    lost = results.one(graph="lost", spec="inductor")
    assert lost["checked"] == "partly"
    assert "inductor.post_grad_custom_post_pass is not replayed" in lost["notes"][0]
    assert "_thread.lock" in lost["notes"][0]
    assert "_thread.lock" in results.script(graph="lost", spec="inductor").read_text()
    eager = results.one(graph="lost", spec="eager")
    assert (eager["checked"], eager["notes"]) == ("fully", [])
    other = results.one(graph="backend", spec="inductor")
    assert (other["checked"], "aot_eager" in other["notes"][0]) == ("fully", True)


def test_switches_and_configs_hold_inside_the_ambient_state_alone(results):
    def state():
        backends = torch.backends
        return (
            backends.cuda.matmul.allow_fp16_accumulation,
            backends.mkldnn.enabled,
            backends.mkldnn.conv.fp32_precision,
            backends.cudnn.rnn.fp32_precision,
            backends.mha.get_fastpath_enabled(),
            backends.cuda.preferred_blas_library().name,
            torch._C._get_sdp_priority_order()[:2],
        )

    before = state()
    with load_script(results.script(graph="switches", spec="eager"))["ambient"]():
        assert state() == (True, False, "bf16", "ieee", False, "Cublaslt", [0, 1])
    assert state() == before
    with load_script(results.script(graph="configs", spec="eager"))["ambient"]():
        assert torch._inductor.config.cpp.simdlen == 1
        assert torch._functorch.config.activation_memory_budget == 0.5
    assert torch._inductor.config.cpp.simdlen is None


def test_a_specs_mode_takes_the_place_of_the_programs(results):
    script = load_script(results.script(graph="mode", spec="inductor"))
    with script["ambient"]():
        assert script["user_settings"].inductor_options(None)["max_autotune"]
        assert script["user_settings"].inductor_options("default") == {}


@thorough
def test_a_specs_options_go_on_top(graphs, tmp_path):
    specs = "compile,off=inductor:post_grad_custom_post_pass=none"
    files = [graphs / "function.json", graphs / "option.json"]
    found = report(tmp_path / "out", *files, "--specs", specs, "-j", 1, *QUICK)
    assert [row["status"] for row in found.rows(spec="compile")] == ["mismatch"] * 2
    assert [row["status"] for row in found.rows(spec="off")] == ["ok"] * 2


@thorough
def test_a_target_keeps_its_settings_and_those_of_the_environment(tmp_path):
    environment = {"TORCHINDUCTOR_SHAPE_PADDING": 0, "TORCHINDUCTOR_COMPILE_THREADS": 1, "CI": 1}
    fxbench("capture", f"{SCRIPT}:precompiled", "-o", tmp_path, **environment)
    graph = read(tmp_path / "graph0.json")
    assert values(graph) == {
        "inductor.joint_custom_post_pass": None,
        "inductor.shape_padding": False,
        "compile.mode": "max-autotune-no-cudagraphs",
    }
    assert len(settings(graph)["inductor.joint_custom_post_pass"]["sources"]) == 2


@thorough
def test_a_pass_by_name_is_read_anew_and_missed_when_it_is_gone(tmp_path):
    passes = tmp_path / "settings_passes.py"
    (tmp_path / "train.py").write_text(
        "import torch, torch._inductor.config, settings_passes\n"
        "torch._inductor.config.pre_grad_custom_pass = settings_passes.mine\n"
        "torch.compile(lambda x: x.sin() + 1)(torch.randn(8))\n"
    )
    passes.write_text("def mine(graph): pass\n")
    fxbench("capture", "-o", tmp_path / "g", "--", tmp_path / "train.py")

    def row(name):
        return report(tmp_path / name, tmp_path / "g", *QUICK).one(spec="inductor")

    assert row("right")["checked"] == "fully"
    passes.write_text("def mine(graph): graph.find_nodes(op='call_method')[0].target = 'cos'\n")
    assert row("wrong")["status"] == "mismatch"
    passes.unlink()
    gone = row("gone")
    assert (gone["checked"], "FileNotFoundError" in gone["notes"][0]) == ("partly", True)


@thorough
def test_a_minimised_graph_keeps_the_settings(graphs, tmp_path):
    graph = graphs / "function.json"
    fxbench("minimize", graph, "--spec", "inductor", "--when", "mismatch", "-o", tmp_path)
    least = read(tmp_path / "function_min.json")
    assert [node["target"] for node in least["nodes"][1:-1]] == ["sin"]
    assert least["ambient"] == read(graph)["ambient"]


@thorough
def test_the_sample_of_format_2_replays(tmp_path):
    found = report(tmp_path / "out", HERE.parent / "samples/format2", *QUICK)
    assert found.one(spec="inductor")["status"] == "mismatch"


@pytest.mark.gpu
def test_the_order_of_attention_backends_picks_the_kernel(tmp_path):
    fxbench(
        "capture", f"{HERE}/gpu_settings.py:attention_order", "-o", tmp_path / "g", device="cuda"
    )
    found = report(tmp_path / "out", tmp_path / "g", "--timers", "cupti", device="cuda")
    for row in found.rows():
        assert any("fmha_cutlass" in kernel["name"] for kernel in row["kernels"]), row


@pytest.mark.gpu
def test_a_cuda_graph_goes_over_a_program_that_asks_for_its_own(tmp_path):
    fxbench(
        "capture", f"{HERE}/gpu_settings.py:reduce_overhead", "-o", tmp_path / "g", device="cuda"
    )
    specs = "inductor,compile,cudagraph:over=inductor"
    found = report(
        tmp_path / "out",
        tmp_path / "g",
        "--specs",
        specs,
        "--scripts",
        "all",
        *QUICK,
        device="cuda",
    )
    assert {row["status"] for row in found.rows()} == {"ok"}
    assert_scripts_run(found.scripts(), "cuda")
