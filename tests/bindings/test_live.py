"""Models, lambdas and backends that live only in the session, and the assertions."""

import copy
import dataclasses
import enum
import functools
import os
import random
import re
import runpy
import sys
import threading
import time
import typing

import pytest
import torch
import torch._inductor.config
from support import python_alone

QUICK = {"timers": ["wall"], "budget": "5ms", "quiet": True}
SCALE = torch.ones(1)


class Mode(str, enum.Enum):
    SINE = "sine"


class Pair(typing.NamedTuple):
    first: torch.Tensor
    second: int = 2


@dataclasses.dataclass
class Config:
    width: int = 4
    mode: Mode = Mode.SINE


class Doubled(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x * 2

    @staticmethod
    def backward(ctx, gradient):
        return gradient * 2


class Net(torch.nn.Module):
    def __init__(self, config):
        super().__init__()
        self.config, self.calls = config, []
        self.linear = torch.nn.utils.parametrizations.weight_norm(torch.nn.Linear(4, config.width))
        self.norm = torch.nn.BatchNorm1d(config.width)

    def forward(self, x, *, shift):
        self.calls[:] = ["called"]
        x = Doubled.apply(self.norm(self.linear(x))) * SCALE
        return Pair(x.sin() + shift if self.config.mode is Mode.SINE else x)


def honest(graph, _inputs):
    return graph


def adding(amount):
    return lambda graph, _inputs: lambda *args: [y + amount for y in graph(*args)]


def slow(graph, _inputs):
    return lambda *args: (time.sleep(0.005), graph(*args))[1]


def test_a_live_model_is_reported_and_the_session_is_left_alone(fxbench, tmp_path, monkeypatch):
    monkeypatch.setitem(globals(), "SCALE", torch.full((4,), 3.0))  # Not what the file says.
    model, x = Net(Config()), torch.randn(8, 4)
    model(x, shift=1).first.sum().backward()
    model.calls.clear()
    compiled = torch.compile(lambda x: x + 1, backend="eager")
    compiled(x)

    def state():
        tensors = [*model.state_dict().values(), *(p.grad for p in model.parameters()), x]
        settings = torch._inductor.config.get_config_copy(), torch.is_grad_enabled()
        numbers = torch.get_rng_state().tolist(), random.getstate()
        return copy.deepcopy(([t.tolist() for t in tensors], model.calls, settings, numbers))

    before, path = state(), list(sys.path)
    specs = {"eager": "eager", "honest": honest, "off": adding(1)}
    done = fxbench.report(model, x, kwargs={"shift": 1}, specs=specs, output=tmp_path, **QUICK)
    assert (state(), sys.path) == (before, path)
    with torch.compiler.set_stance("fail_on_recompile"):
        compiled(x)

    expected = {"eager": "ok", "honest": "ok", "off": "mismatch"}
    assert {row["spec"]: row["status"] for row in done.rows()} == expected
    assert done.rows("targets")[0]["name"].endswith(":the_Net")
    graph = (tmp_path / done.rows("graphs")[0]["file"]).read_text()
    values = next((tmp_path / done.rows("graphs")[0]["name"]).glob("values-*")).read_text()
    assert re.search(r'"value", ?3\.0', values) and "x.sin() + shift" in graph
    for row in (done.rows()[-1], *(r for r in done.rows("results") if r["spec"] == "off")):
        assert "differs from eager" in python_alone(tmp_path / row["script"]).stderr


def test_settings_patches_and_compile_arguments_go_along(fxbench, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.nn.ReLU, "forward", lambda self, x: x.erf())
    model = torch.compile(torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.ReLU()), dynamic=True)
    calls = [(torch.randn(3, 4),), (torch.randn(5, 4),)]
    options = {"specs": ["eager"], "whole": False, "output": tmp_path, **QUICK}
    with torch.no_grad(), torch.autocast("cpu"), torch._inductor.config.patch(freezing=True):
        done = fxbench.report(model, calls=calls, **options)
        assert fxbench.report(model, calls=calls, resume=True, **options).rows("results")
    (graph,) = done.rows("graphs")
    text = (tmp_path / graph["file"]).read_text()
    assert graph["calls"] == 2 and graph["dynamic_sizes"]
    assert all(word in text for word in ('"erf"', "freezing", "bfloat16"))
    assert [row["phase"] for row in done.rows("results")] == ["forward"]
    assert len(list(tmp_path.glob("live-*"))) == 1


def training_step():
    """It has a gradient already, a hook, a decorator, a bound method and state in Python."""
    model, steps = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.BatchNorm1d(4)), [0]
    model(torch.randn(3, 4)).square().sum().backward()
    model[0].weight.register_hook(lambda gradient: gradient * 0)
    optimizer, forward = torch.optim.Adam(model.parameters(), lr=1), model.forward

    @torch.enable_grad()
    def step(x):
        steps.append(len(steps))
        forward(x).sin().sum().backward()
        optimizer.step()
        torch.set_default_dtype(torch.float64 if len(steps) == 2 else torch.float32)
        return model[0].weight.grad, model[0].bias * len(steps)

    return step


def decorated():
    @functools.wraps(compiled := torch.compile(torch.sin, backend=honest))
    def twice(x):
        return compiled(x) * 2

    return twice


def with_recorded_outputs():
    transformers = pytest.importorskip("transformers")
    config = transformers.GPT2Config(n_layer=1, n_embd=4, n_head=1, vocab_size=9, use_cache=False)
    model = transformers.GPT2Model(config).eval()
    return lambda x: model(inputs_embeds=x[None], output_hidden_states=True).hidden_states


@pytest.mark.parametrize("make", [training_step, decorated, with_recorded_outputs])
def test_a_copy_gives_what_the_untouched_original_does(fxbench, tmp_path, make):
    function, x = make(), torch.randn(3, 4)
    target = fxbench._live.live_target(function, [x], None, None, None)
    file, name = fxbench._live.Copies(tmp_path).target(target).rsplit(":", 1)
    assert torch.get_default_dtype() == torch.float32
    try:
        copied = runpy.run_path(file)[name]()["callable"]
        torch.testing.assert_close(copied(x), function(x), rtol=0, atol=0)
    finally:
        torch.set_default_dtype(torch.float32)


def test_bad_input_is_named_and_leaves_nothing(fxbench, tmp_path):
    lock = threading.Lock()
    with pytest.raises(TypeError, match=r"cannot be copied.*_thread\.lock"):
        fxbench.report(lambda: lock, output=tmp_path)
    with pytest.raises(ValueError, match=r"fails in eager mode: RuntimeError.*test_live\.py"):
        fxbench.report(lambda x: x @ x, torch.ones(2, 3), output=tmp_path)
    with pytest.raises(ValueError, match=r"ends its process in eager mode \(Aborted"):
        fxbench.report(os.abort, output=tmp_path)
    with pytest.raises(ValueError, match="is active here"), torch.overrides.BaseTorchFunctionMode():
        fxbench.report(abs, 1, output=tmp_path)
    with pytest.raises(TypeError, match="or calls, and not both"):
        fxbench.report(abs, 1, calls=[(1,)], output=tmp_path)
    with pytest.raises(TypeError, match="a spec is a name or a Dynamo backend"):
        fxbench.report(abs, 1, specs=[honest, 3], output=tmp_path)
    with pytest.raises(TypeError, match="no option 'specs'"):
        fxbench.assert_matches_eager(abs, 1, specs=["eager"])
    assert list(tmp_path.iterdir()) == []


def test_a_wrong_backend_fails_an_assertion_with_its_script(fxbench, tmp_path):
    with pytest.raises(AssertionError, match="lambda under lambda should match eager") as caught:
        fxbench.assert_matches_eager(lambda x: -x, torch.ones(4), spec=adding(1), output=tmp_path)
    (script,) = re.findall(r"script: (.*)", str(caught.value))
    assert "by up to 1" in str(caught.value) and "differs from eager" in python_alone(script).stderr


def test_dropout_passes_an_assertion_and_an_overwritten_output_does_not(fxbench, tmp_path):
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Dropout(0.05))
    fxbench.assert_matches_eager(model, torch.randn(32, 8))

    def reusing(module, _inputs):
        kept = torch.empty(8)
        return lambda *args: [kept.copy_(module(*args)[0])]

    with pytest.raises(AssertionError, match="is overwritten by the next call"):
        fxbench.assert_matches_eager(torch.sin, torch.randn(8), spec=reusing, output=tmp_path)


def test_an_assertion_refuses_a_folder_of_problems(fxbench, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.py").write_text(
            "import torch\nModel = torch.nn.ReLU\nget_init_inputs = list\n"
            "def get_inputs():\n    return [torch.ones(2)]\n"
        )
    with pytest.raises(ValueError, match="has 2 targets, and an assertion takes one"):
        fxbench.assert_matches_eager(tmp_path, spec=honest, device="cpu")


def test_no_slower_than_gives_both_times(fxbench, tmp_path):
    given = torch.sin, torch.ones(4)
    with pytest.raises(AssertionError, match=r"whole: slow [\d.]+ ms, honest [\d.]+ .s") as caught:
        fxbench.assert_no_slower_than(*given, spec=slow, baseline=honest, output=tmp_path)
    assert "both passes: " in python_alone(re.search(r"script: (.*)", str(caught.value))[1]).stdout
    fxbench.assert_no_slower_than(*given, spec=honest, baseline=slow, budget="50ms")


def test_an_assertion_does_not_pass_where_nothing_was_compiled(fxbench, tmp_path):
    with pytest.raises(AssertionError, match=r"(?s)^failed.*captured no graph"):
        fxbench.assert_matches_eager(
            torch.nn.LSTM(2, 2), torch.ones(1, 2), spec=adding(1), output=tmp_path
        )


@pytest.mark.gpu
def test_a_model_on_the_gpu_is_timed_as_the_session_times_it(fxbench, tmp_path):
    model, x = torch.nn.Linear(2048, 2048).cuda(), torch.randn(2048, 2048, device="cuda")
    numbers = torch.cuda.get_rng_state()
    with torch.no_grad(), torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
        done = fxbench.report(model, x, timers=["cupti"], output=tmp_path, quiet=True)
        own = fxbench.measure(lambda: model(x), timer="cupti")
    assert [row["status"] for row in done.rows()] == ["ok", "ok"]
    assert done.rows()[0]["median_s"] == pytest.approx(own.median, rel=0.15)
    assert torch.equal(torch.cuda.get_rng_state(), numbers)
