"""FusionDefinitions, run by nvFuser wherever it imports, and everywhere by a stand-in."""

import functools
import importlib
import itertools
import sys
import types
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
import torch_as_nvfuser
from support import thorough


@pytest.fixture
def spec(monkeypatch):
    """The embedded Python, which is also a package as it stands."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "include")
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    files = [f"fxbench.spec.detail.{name}" for name in ("nvfuser", "nvfuser_definition")]
    runner, translator = map(importlib.import_module, files)
    return types.SimpleNamespace(**vars(runner) | vars(translator))


@pytest.fixture(params=["stand-in", pytest.param("nvfuser", marks=pytest.mark.gpu)])
def engine(request, spec):
    if request.param == "stand-in":
        return torch_as_nvfuser, torch.device("cpu")
    device = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
    try:
        return spec.import_nvfuser(device), device
    except spec.Skip as reason:
        pytest.skip(str(reason))


def writes(x, w, i):
    x.mul_(2).add_(w)
    i.mul_(3)
    return x.sum(0), i.sum(0)


def writes_after_other_reads(x, w, i):
    old, doubled = x.clone(), w * 2
    x.copy_(x.roll(1, 0))
    w.add_(1)
    return old, doubled


def copies_into_intermediates(x, w, i):
    y = x * 2
    row = y[1]
    y.copy_(w)
    return row + 1


def updates_copies_of_statistics(x, w, i):
    mean, variance = x.new_zeros(4), x.new_ones(4)
    return F.instance_norm(x[None].contiguous(), mean, variance), mean, variance


def loss_and_gradient(x, w, i):
    labels = i[:, 0]
    loss, weight = torch.ops.aten.nll_loss_forward(x, labels, None, 1, 2)
    return loss, torch.ops.aten.nll_loss_backward(w[0], x, labels, None, 1, 2, weight)


def updates_running_statistics(x, w, i):
    variance = torch.ones_like(w)
    once = F.batch_norm(x.contiguous(), w, variance, training=True)
    return F.batch_norm(once + 1, w, variance, training=True), variance


def assigns_to_slices(x, w, i):
    y, z = x.sin(), torch.empty_like(x)
    y[1:3], y[:, -1], y[0, 1::3], y[2:2] = w, 7, i[0], 1
    z[:, ::2], z[:, 1::2] = -x[:, 1::2], x[:, ::2]
    return y, z


def assigns_to_slices_of_inputs(x, w, i):
    x[1:3, 2:] = 0.5
    w[1:] += w[:-1].clone()
    i[-1] = -100


def returns_views(x, w, i):
    y = x + 1
    return y[1:], y[:-1].t(), x[1:, ::2], w, x.clone(), x.t().contiguous(), w.repeat(2, 1)


def under_autocast(x, w, i):
    with torch.autocast(x.device.type, torch.bfloat16):
        return x @ x.t(), F.linear(x, x, w[:4])


CASES = {
    "pointwise": lambda x, w, i: (2 - x * w).sin() / 3 + x.abs() ** 1.5 - torch.add(x, w, alpha=2),
    "activations": lambda x, w, i: (F.gelu(x), F.silu(x), x.relu(), x.sigmoid(), x.clamp(-1, 0)),
    "norms": lambda x, w, i: (F.layer_norm(x, (6,), w, w), F.rms_norm(x, (6,), w), x.softmax(0)),
    "reductions": lambda x, w, i: (x.sum(), x.mean(-1, True), *torch.var_mean(x, 0)),
    "extremes": lambda x, w, i: (x.amin(0), w.amax(), i[:1].sum(0)),
    "half": lambda x, w, i: (x.bfloat16() * w.bfloat16(), x.half().sum(1), x.double()),
    "half moments": lambda x, w, i: torch.var_mean(x.half(), 1, keepdim=True),
    "masks": lambda x, w, i: (x.masked_fill(x > 0, float("-inf")), ~(x < w) & (x != 0)),
    "where": lambda x, w, i: (x.where(x > 0, 0), torch.where(w > 0, 1.0, -1), i.where(i > 1, -1)),
    "views": lambda x, w, i: (x.reshape(2, 12), x[-1] + 1, x[:, None].expand(4, 3, 6) * w),
    "steps": lambda x, w, i: (-x[1:, ::2], -x[::3, 1::4], -x[:, 5::2], -w[1:5:3], -i[::2]),
    "rotation": lambda x, w, i: torch.stack((-x[..., 1::2], x[..., ::2]), -1).flatten(-2),
    "joins": lambda x, w, i: (torch.cat(x.split([2, 4], -1)[::-1], -1), F.pad(x, (1, 2), value=3)),
    "pads": lambda x, w, i: (F.pad(i, (0, 1), value=-100), F.pad(x > 0, (2, -1, -1, 0), value=1)),
    "chunks": lambda x, w, i: (x * 2).chunk(4, 1),
    "empty": lambda x, w, i: torch.cat([torch.cat([w[:0], w[6:]]), w]),
    "indices": lambda x, w, i: (F.embedding(i, x), x.index_select(1, i[0]), x.gather(1, i)),
    "factories": lambda x, w, i: torch.arange(2, 14, 2, device=x.device) + torch.ones_like(x),
    "integers": lambda x, w, i: (i * 2 + 1, i / 2, i.sum(), (i > 1).sum(0)),
    "repeats": lambda x, w, i: (x, x, *[w * 2] * 2),
    "linear": lambda x, w, i: (F.linear(x, x, w[:4]), F.linear(x.view(2, 2, 6) + 1, x, w[2:])),
    "products": lambda x, w, i: (
        torch.addmm(w, x.t(), x),
        torch.addmm(w[:, None], x.t(), x, beta=2, alpha=3),
        torch.baddbmm(w, x[:, :, None], x[:, None]),
    ),
    "no dropout": lambda x, w, i: (F.dropout(x + 1, 0.5, False), F.dropout(x, 1.0)),
    "writes": writes,
    "writes after reads": writes_after_other_reads,
    "copies": copies_into_intermediates,
    "copied statistics": updates_copies_of_statistics,
    "loss": loss_and_gradient,
    "statistics": updates_running_statistics,
    "assignments": assigns_to_slices,
    "assignments to inputs": assigns_to_slices_of_inputs,
    "returned views": returns_views,
    "autocast": under_autocast,
}


def make_inputs(device):
    torch.manual_seed(0)
    tensors = torch.randn(6, 4).t(), torch.randn(6), torch.randint(0, 4, (4, 2))
    return [tensor.to(device) for tensor in tensors]


def compiled(spec, engine, function, inputs):
    nvfuser, device = engine
    return spec.build_fusion(nvfuser, spec.nvfuser_function(function, inputs), device)


def sharing(tensors):
    """For each tensor, the first one with the same storage."""
    storages = [tensor.untyped_storage().data_ptr() for tensor in tensors]
    return [storages.index(storage) for storage in storages]


def assert_as_eager(spec, engine, function, make):
    ours, theirs = make(engine[1]), make(engine[1])
    outputs = list(compiled(spec, engine, function, ours)(*ours))
    expected = spec.flat_outputs(function(*theirs))
    torch.testing.assert_close(outputs + ours, expected + theirs)
    assert sharing(outputs + ours) == sharing(expected + theirs)
    for output, eager in zip(outputs, expected, strict=True):
        assert output.squeeze().stride() == eager.squeeze().stride()


@pytest.mark.parametrize("case", CASES)
def test_a_definition_computes_what_its_graph_does(spec, engine, case):
    assert_as_eager(spec, engine, CASES[case], make_inputs)


def test_circular_padding(spec, engine, monkeypatch):
    """nvFuser 0.2.36 gets this very definition right only without its resize scheduler."""
    if engine[0] is not torch_as_nvfuser:
        definition = engine[0].FusionDefinition
        execute = functools.partialmethod(definition.execute, _disable_options=["resize_scheduler"])
        monkeypatch.setattr(definition, "execute", execute)

    def function(x, w, i):
        return F.pad(x.contiguous()[None], (0, 2, 0, 1), "circular")

    assert_as_eager(spec, engine, function, make_inputs)


@thorough
@pytest.mark.parametrize(("start", "step"), list(itertools.product((0, 1, -3), (1, 2, 3, 9))))
def test_every_slice_is_read_and_assigned(spec, engine, start, step):
    def function(x):
        y = x + 1
        y[:, start:-1:step] = x[:, start:-1:step] * 2
        return y, -x[:, start::step]

    def make(device):
        return [torch.arange(42.0, device=device).view(2, 7, 3)]

    assert_as_eager(spec, engine, function, make)


@pytest.mark.gpu
def test_a_large_input_is_read_before_it_is_written(spec, engine):
    def function(x, y):
        sums = y.sum(0), y.sum(1)
        x.copy_(x.t() + 1)
        y.neg_()
        return sums

    def make(device):
        return [torch.arange(2**22, device=device).view(2048, 2048) for _ in range(2)]

    assert_as_eager(spec, engine, function, make)


def test_a_write_by_position_needs_no_second_copy(spec):
    def function(x, w, i):
        w[1] = x.sum()
        i.mul_(2)

    text = spec.nvfuser_definition(function, make_inputs("cpu"))
    assert text.count("alias_input=") == 2
    assert "finish" not in text


def test_linear_with_a_bias_is_one_operator(spec):
    text = spec.nvfuser_definition(F.linear, [torch.ones(2, 3), torch.ones(4, 3), torch.ones(4)])
    assert "fd.ops.linear(arg0_1, arg1_1, arg2_1)" in text


RANDOM = {
    "uniform": lambda x: x * torch.empty_like(x).uniform_(2, 4),
    "rand": lambda x: torch.rand(x.shape, device=x.device),
    "rand_like": lambda x: torch.rand_like(x, dtype=torch.bfloat16),
    "randn": lambda x: torch.randn(x.shape, device=x.device) - torch.randn_like(x),
    "normal": lambda x: torch.empty_like(x).normal_(1, 2),
    "bernoulli": lambda x: torch.bernoulli(x / 4),
    "dropout": lambda x: F.dropout(x, 0.25),
    "native dropout": lambda x: torch.native_dropout(x.half(), 0.25, True)[0],
}


@pytest.mark.parametrize("case", RANDOM)
def test_random_numbers_are_drawn_in_each_call(spec, engine, case):
    torch.manual_seed(0)
    ones = torch.ones(2**16, device=engine[1])
    run = compiled(spec, engine, RANDOM[case], [ones])
    (drawn,), (again,), expected = run(ones), run(ones), RANDOM[case](ones)
    assert not torch.equal(drawn, again)
    assert (drawn.shape, drawn.dtype) == (expected.shape, expected.dtype)
    shares = torch.tensor([0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9], device=ones.device)
    quantiles = [tensor.float().quantile(shares) for tensor in (drawn, expected)]
    torch.testing.assert_close(*quantiles, rtol=0, atol=0.08)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x, y: x.sort().values, r"no counterpart of aten\.sort"),
        (lambda x, y: x.var(correction=0.5), r"no counterpart of prims\.var"),
        (lambda x, y: x[: int(y[0])] + 1, "value on the host"),
        (lambda x, y: x + torch.tensor([1, 2, 3]), "constant of several elements"),
        (lambda x, y: x.add_(1) * y, "memory that two inputs share"),
        (lambda x, y: x[1:], "only takes views"),
    ],
)
def test_what_nvfuser_cannot_do_is_named(spec, function, reason):
    x = torch.ones(3)
    with pytest.raises(spec.Skip, match=reason):
        spec.nvfuser_definition(function, [x, x[1:2]])


def test_the_advice_names_no_wheel(spec, monkeypatch):
    """NVIDIA publishes wheels for some versions of PyTorch only."""
    for name in ("nvfuser_direct", "nvfuser"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(spec.Skip, match=r"not installed; .*github\.com/NVIDIA/Fuser") as raised:
        spec.import_nvfuser(torch.device("cuda"))
    assert "pip install" not in str(raised.value)


REFUSED = {
    "strides must be of const size 1": lambda ops, x, i, one: ops.slice(x, [0], [4], [2]),
    "pad value must have the same dtype": lambda ops, x, i, one: ops.pad(i, [0, 1], one),
    "Can not squeeze non-broadcasting": lambda ops, x, i, one: ops.squeeze(x, [0]),
    "Can't concatenate": lambda ops, x, i, one: ops.cat([x, i], 0),
    "Condition should be of DataType Bool": lambda ops, x, i, one: ops.where(i, x, x),
    "to have the same dtype": lambda ops, x, i, one: ops.matmul(x, i),
    "correction must be non-negative": lambda ops, x, i, one: ops.var(x, [0], -1),
    "must be a 1d or scalar": lambda ops, x, i, one: ops.index_select(x, ops.reshape(i, [2, 2]), 0),
    "has no attribute 'addmm'": lambda ops, x, i, one: ops.addmm(x, x, x),
    "alias source can only be a fusion input": lambda ops, x, i, one: (ops.neg(x), ops.abs(x)),
}


@pytest.mark.parametrize("message", REFUSED)
def test_the_stand_in_refuses_what_nvfuser_does(spec, engine, message):
    nvfuser, device = engine

    def define(fd, kinds):
        layout = {"sizes": [4], "strides": [1], "static_sizes": True, "is_cpu": False}
        x, i = (fd.define_tensor(dtype=dtype, **layout) for dtype in (kinds.Float, kinds.Int))
        made = REFUSED[message](fd.ops, x, i, fd.define_scalar(1.0, dtype=kinds.Double))
        fd.add_output(*made if isinstance(made, tuple) else [made])

    inputs = torch.ones(4, device=device), torch.arange(4, device=device)
    with pytest.raises((RuntimeError, AttributeError), match=message):
        spec.build_fusion(nvfuser, define, device)(*inputs)
