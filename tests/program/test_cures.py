"""Cures for breaks and for single lines, the host's account, and what compiling costs."""

import os
import re

import pytest
from support import HERE, QUICK_WHOLE, bugs_of_2_11, empty_cache, python, report, thorough
from test_explain import BUGS, explain

CURES = HERE.parent / "models/cures.py"
AOT = "compile:backend=aot_eager"


def in_plain_pytorch(folder, name, workaround, then):
    """Runs `then` on the program as the cure leaves it. Its cache has the program's own graphs."""
    text = CURES.read_text()
    if place := re.match(r"# In place of line (\d+) of cures.py:\n", workaround):
        lines, number = text.splitlines(), int(place[1]) - 1
        indent = re.match(" *", lines[number])[0]
        lines[number : number + 1] = [indent + line for line in workaround.splitlines()]
        text, workaround = "\n".join(lines), ""
    script = folder / "pasted.py"
    script.write_text(f"{text}\n{workaround}\nbuilt = {name}()\n{then}")
    cache = {"TORCHINDUCTOR_CACHE_DIR": f"{os.environ['FXBENCH_CACHE']}/inductor-cache"}
    done = python(script, **cache)
    assert done.returncode == 0, done.stderr


@thorough
def test_pytorchs_hint_cures_the_recompile_limit(tmp_path):
    found, _ = explain(tmp_path, f"{CURES}:step_counter", "breaks")
    assert found["verified"] and "allow_unspec_int_on_nn_module" in found["events"][0]["hint"]
    once = "f = torch.compile(built[0], fullgraph=True)\nfor _ in range(12): f(*built[1])"
    in_plain_pytorch(tmp_path, "step_counter", found["workaround"], once)


@thorough
@bugs_of_2_11
def test_a_hint_that_makes_later_calls_wrong_is_no_cure(tmp_path):
    found, _ = explain(tmp_path, f"{HERE}/whole/states.py:warming_up", "breaks", "--no-grad")
    assert "allow_unspec_int_on_nn_module" in found["events"][0]["hint"]
    assert not (found["verified"] and "allow_unspec_int_on_nn_module" in found["workaround"])


@thorough
@bugs_of_2_11
def test_a_line_is_left_uncompiled_where_no_setting_helps(tmp_path):
    found, _ = explain(tmp_path, f"{CURES}:gan_detach", "fails", spec=AOT)
    assert (found["stage"], found["cause_kind"], found["verified"]) == (
        "aot_autograd",
        "line",
        True,
    )
    assert "fake.detach()" in found["workaround"]
    run = "torch.compile(built[0], backend='aot_eager')(*built[1])"
    in_plain_pytorch(tmp_path, "gan_detach", found["workaround"], run)


@thorough
@bugs_of_2_11
def test_a_write_that_copies_its_input_is_named(tmp_path):
    found, text = explain(tmp_path, f"{CURES}:paged_cache_write", "slower", "--keep-sizes")
    assert found["advice"][0]["source"]["code"] == "flat[slots] = keys"
    assert "copies all 16.0 MiB of the tensor: index the tensor itself" in text


@thorough
@bugs_of_2_11
def test_an_error_about_donated_buffers_is_cured_by_its_own_hint(tmp_path):
    found, _ = explain(tmp_path, f"{CURES}:retained_graph", "fails")
    assert found["verified"] and found["workaround"].endswith("donated_buffer = False")
    run = "for call in built['calls']: built['callable'](*call)"
    in_plain_pytorch(tmp_path, "retained_graph", found["workaround"], run)


@thorough
@bugs_of_2_11
def test_a_float32_part_gets_its_backward_pass_in_float32(tmp_path):
    found, _ = explain(tmp_path, f"{CURES}:float32_island", "mismatch", spec=AOT)
    assert found["verified"] and found["workaround"].endswith('backward_pass_autocast = "off"')


@thorough
@bugs_of_2_11
def test_a_cure_for_a_failure_is_shown_though_a_mismatch_remains(tmp_path):
    found, text = explain(tmp_path, f"{CURES}:masked_conv", "fails", "--keep-sizes")
    assert '"layout_optimization": False' in found["half_cure"]["workaround"]
    assert "This removes the failure, but the results are then wrong" in text
    assert found["verified"] and "self.weight.data *= 0.5" in found["workaround"]


@thorough
@bugs_of_2_11
def test_a_report_explains_a_deviation_too(tmp_path):
    target = f"{BUGS}:signed_minimum"
    done = report(tmp_path, target, "--explain", *QUICK_WHOLE)
    assert "its values match eager, but output 0 has zeros of another sign" in done.answer
    # So small a call is slower too, which must not hide the cure.
    [found] = done.rows("explanations", kind="mismatch")
    assert found["verified"] and "If that difference matters" in done.answer
    lines = [BUGS.read_text(), "model, args = signed_minimum()\neager = model", found["workaround"]]
    same = "assert model is not eager and model(*args).signbit().equal(eager(*args).signbit())"
    (script := tmp_path / "pasted.py").write_text("\n".join([*lines, same]))
    assert python(script).returncode == 0


@thorough
@bugs_of_2_11
def test_inductors_cache_can_be_the_cause(tmp_path):
    file = HERE / "whole/bugs.py"
    found, _ = explain(tmp_path, f"{file}:stale_float", "mismatch")
    assert found["verified"] and "fx_graph_cache" in found["workaround"]
    build = f"{file.read_text()}\nbuilt = stale_float()\neager = model = built['callable']"
    same = "for args in built['calls']: torch.testing.assert_close(model(*args), eager(*args))"
    for lines, status in (("model = torch.compile(model)", 1), (found["workaround"], 0)):
        checked = f"{build}\n{lines}\nassert model is not eager\n{same}"
        (script := tmp_path / "pasted.py").write_text(checked)
        assert python(script, TORCHINDUCTOR_CACHE_DIR=tmp_path / "cache").returncode == status


@thorough
def test_a_long_loop_is_named_with_the_cache_and_the_hosts_time(tmp_path):
    cache = empty_cache(tmp_path / "cache")
    target = f"{CURES}:unrolled_cell", "--no-graphs", *QUICK_WHOLE
    cold = report(tmp_path / "cold", *target, FXBENCH_CACHE=cache)
    run = cold.one("runs", spec="inductor")
    loop = run["compiling"]["repetition"]
    assert (loop["source"]["code"], loop["times"]) == ("for x in xs.unbind():", 40)
    assert 0 < run["compiling"]["start_up_s"] < run["compile_s"]
    assert "with a cold cache" in cold.text and "is unrolled 40 times" in cold.text
    warm = report(tmp_path / "warm", *target, "--explain=0", FXBENCH_CACHE=cache)
    assert "with a warm cache" in warm.text and "The host under inductor" in warm.text
    parts = warm.one("runs", spec="inductor")["host"]["parts"]
    assert {(p["kind"], p["count"]) for p in parts} == {
        ("guards", 1),
        ("wrappers", 2),
        ("python", 2),
    }


def test_the_recompile_limit_fails_the_gate_and_its_hint_is_the_next_step(tmp_path):
    target = f"{HERE}/written/regional_layer_index.py:build"
    options = "--specs", "eager,c=compile:backend=eager", "--no-graphs", *QUICK_WHOLE
    done = report(tmp_path, target, *options, "--fail-on", "breaks", status=1)
    assert "Dynamo reached the recompile limit in Block.forward" in done.text
    assert "PyTorch's hint, torch._dynamo.config.allow_unspec_int_on_nn_module" in done.answer


@thorough
def test_a_bare_module_is_named_by_its_class(tmp_path):
    options = "--specs", "eager", "--explain=0", "--no-whole", *QUICK_WHOLE
    done = report(tmp_path, f"{CURES}:bare_convolution", *options)
    assert "nn.Conv2d" in done.text and "an unknown line" not in done.text


@pytest.mark.gpu
def test_a_wait_has_its_line_and_skipped_cuda_graphs_their_reason(tmp_path):
    targets = f"{CURES}:waits_for_the_gpu", f"{CURES}:skips_cuda_graphs"
    done = report(tmp_path, *targets, "--no-graphs", "--explain=0", device="cuda")
    parts = done.run(":waits_for_the_gpu", "inductor")["host"]["parts"]
    (wait,) = [part for part in parts if part["source"]["file"]]
    assert (wait["kind"], wait["source"]["code"]) == ("wait", "scale = model(x).mean().item()")
    assert re.search(r"CUDA graphs were skipped: mutated inputs.*cures.py:\d+", done.text)
