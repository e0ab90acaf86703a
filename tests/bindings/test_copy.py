"""What a live model's copy holds, and that it behaves in a new process as the model does here."""

import importlib
import linecache
import runpy
import sys
import threading
from pathlib import Path

import pytest
import torch
from support import python_alone

LIBRARY = """import threading, torch
FAST, LATER, WEIGHT, CALLS, UNREAD = False, 1, torch.ones(2), 0, None
MISSING, SHARED, CACHE, SOURCE = object(), [1], {}, None
activation = torch.sin

class Settings:
    scale = 1

def cosine(x):
    return x.cos() * LATER

def f(x, marker=MISSING):
    global CALLS
    CALLS += 1
    CACHE.setdefault(len(x), threading.Lock())
    x = WEIGHT.mul_(2) * (cosine(x) if FAST else x.sin()) * Settings.scale
    return activation(x) + CALLS + SHARED[0] + (marker is MISSING) + (SOURCE is None)
"""


@pytest.fixture
def library(tmp_path, monkeypatch):
    (tmp_path / "library.py").write_text(LIBRARY)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("library")
    del sys.modules["library"]


@pytest.fixture
def saved(fxbench, tmp_path):
    def save(function, *args):
        target = fxbench._live.live_target(function, args, None, None, None)
        file, name = fxbench._live.Copies(tmp_path / "out").target(target).rsplit(":", 1)
        return Path(file), name

    return save


def contents(file):
    return b"".join(path.read_bytes() for path in file.parent.iterdir())


def require_same_result(file, name, function, *args):
    code = (
        f"import runpy; target = runpy.run_path({str(file)!r})[{name!r}]()\n"
        "print(target['callable'](*target['calls'][0]['args']).tolist())"
    )
    done = python_alone("-c", code)
    assert done.stdout.strip() == str(function(*args).tolist()), done.stderr


def test_changes_to_a_module_go_along_if_the_calls_read_them(saved, library):
    library.f(torch.ones(2))
    library.CACHE[7] = threading.Lock()
    library.FAST, library.LATER, library.UNREAD = True, 1.001, "never read"
    library.Settings.scale, library.activation = 3, torch.tanh
    library.WEIGHT[0] = 0.01
    shared, marker = library.SHARED, library.MISSING

    def step(x):
        shared[0] += 1
        return library.f(x, marker)

    file, name = saved(step, x := torch.ones(2))
    assert (library.CALLS, shared, library.WEIGHT[1]) == (1, [1], 2)
    assert b"never read" not in contents(file)
    require_same_result(file, name, step, x)


def test_a_change_that_cannot_go_along_is_named(saved, library, tmp_path):
    library.SOURCE = threading.Lock()
    with pytest.raises(TypeError, match=r"library\.SOURCE, which has changed here and cannot"):
        saved(library.f, torch.ones(2))
    library.SOURCE = None
    (tmp_path / "library.py").write_text(LIBRARY.replace("mul_(2)", "mul_(2.001)"))
    with pytest.raises(ValueError, match=r"library\.f has other code here.*reload"):
        saved(library.f, torch.ones(2))
    assert list((tmp_path / "out").iterdir()) == []


class Forgetful:
    def __init__(self):
        self.scale, self.lock = 1, threading.Lock()

    def __reduce__(self):
        return Forgetful, ()

    def __call__(self, x):
        with self.lock:
            return x * self.scale


def test_hooks_and_what_pickling_drops_go_along(saved, monkeypatch, request):
    scaled, layer = Forgetful(), torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.GELU())
    scaled.scale = 5
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1)
    optimizer.register_step_post_hook(lambda *_: layer[0].bias.data.add_(1))
    monkeypatch.setattr(torch.utils.hooks.RemovableHandle, "next_id", 0)
    layer[0].register_forward_hook(lambda _, __, y: y * 2)
    hook = torch.nn.modules.module.register_module_forward_hook(lambda _, __, y: y + 1)
    request.addfinalizer(hook.remove)
    monkeypatch.setattr(torch, "sin", torch.cos)
    monkeypatch.setattr(torch.nn.GELU, "forward", torch.nn.Tanh.forward)

    def step(x):
        layer[0].register_forward_hook(lambda *_: None)
        layer(x).sum().backward()
        optimizer.step(), schedule.step()
        return torch.sin(scaled(layer(x)))

    x = torch.ones(2)
    require_same_result(*saved(step, x), step, x)


class Marked(torch.Tensor):
    pass


def test_views_keep_their_layout_and_bring_only_their_own_elements(saved):
    def data():
        values = torch.rand(4000, 64)
        values[999:1011] = values[:, 5:9] = 1234.5
        return values

    def same(one, other):
        return torch.equal(one, other) if one.is_quantized else one.tolist() == other.tolist()

    rows, columns, windows = data(), data(), data()
    rows[1000:1010], columns[:, 6], windows[1000:1010] = 1, torch.rand(4000), torch.rand(10, 64)
    quantized = torch.quantize_per_tensor(data(), 0.1, 0, torch.qint8)
    views = [
        *(rows[1000:1004, 1:], rows[1002:1006].t(), rows[1003].view(torch.int16)[1:], rows[:0]),
        *(torch.nn.Parameter(rows[1008]), rows[1009].as_subclass(Marked), rows[3000:3000]),
        *(columns[:, 6], columns[5:9, 6, None].expand(4, 1000), quantized[2000:2001]),
        windows[1000:1010].unfold(0, 3, 1).unfold(1, 8, 2),
    ]
    file, name = saved(lambda *views: views[0].sum(), *views)
    assert file.with_suffix(".pt").stat().st_size < 30_000
    assert torch.tensor(1234.5).numpy().tobytes() not in contents(file)
    copies = runpy.run_path(str(file))[name]()["calls"][0]["args"]
    for view, copy in zip(views, copies, strict=True):
        assert (type(copy).__name__, copy.stride()) == (type(view).__name__, view.stride())
        assert same(copy, view)
        assert not view.numel() or copy.data_ptr() % 64 == view.data_ptr() % 64
    assert copies[0].untyped_storage().nbytes() < 4000
    copies[0].fill_(2), views[0].fill_(2)
    assert all(map(same, views, copies))


def test_a_callable_that_looks_beyond_a_view_gets_all_of_its_storage(saved):
    def before(x):
        return x.as_strided((2,), (1,), x.storage_offset() - 2)

    x = torch.arange(1000.0)[500:502]
    require_same_result(*saved(before, x), before, x)


CELL = """import torch
KEY = "secret 1"
class Net:
    "A model."
    def forward(self, x):
        return torch.sin(
            x
        )
    # secret 2
    if not KEY:
        print("secret 3")
    elif KEY:
        @staticmethod
        def other(x): return -x
try:
    step = max([
        lambda x: Net().forward(x)])
finally:
    del KEY  # secret 4
"""


def test_only_the_lines_of_copied_functions_go_along(saved, monkeypatch):
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, CELL.splitlines(True), "<cell>"))
    exec(compile(CELL, "<cell>", "exec"), scope := {"__name__": "__main__"})
    file, name = saved(scope["step"], torch.ones(2))
    assert b"secret" not in contents(file)
    del linecache.cache["<cell>"]
    runpy.run_path(str(file))[name]()
    lines = linecache.getlines("<cell>")
    compile("".join(lines), "<cell>", "exec")
    kept = [n for n, line in enumerate(lines, 1) if line == CELL.splitlines(True)[n - 1]]
    assert kept == [5, 6, 7, 8, 13, 14, 16, 17]
