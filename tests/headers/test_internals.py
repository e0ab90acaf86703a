"""Every private name of PyTorch that the library leans on is there, and is named in torch/."""

import ast
import importlib
import pkgutil
import re
import sys

import pytest
import torch
from include_graph import INCLUDE

FILES = sorted(INCLUDE.rglob("*.py"))
# The timers' scripts come before torch/ in the layers.
OUTSIDE = [path for path in FILES if path.parts[-3] not in ("torch", "timer")]
# They are not PyTorch's: Python's own, Thunder's, and those that we set.
FOREIGN = {"_exit", "_getframe", "_lru_cache_wrapper", "_name_", "_field_type", "_fields"}
FOREIGN |= {"_call_ctx", "_dynamo_source", "_is_param"}


@pytest.fixture(scope="module")
def module():
    sys.path.insert(0, str(INCLUDE))
    yield lambda path: importlib.import_module(
        ".".join(path.relative_to(INCLUDE).with_suffix("").parts)
    )
    sys.path.remove(str(INCLUDE))


def nodes(path):
    return list(ast.walk(ast.parse(path.read_text())))


def named_in_code(path):
    """The dotted names that it imports from PyTorch, or spells from `torch` on."""
    for node in nodes(path):
        if isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Attribute):
            yield ast.unparse(node)


def named_in_text(path, scope):
    """The dotted names in its strings, such as those that it patches."""
    for node in nodes(path):
        if isinstance(node, ast.Constant):
            yield str(node.value)
        elif isinstance(node, ast.JoinedStr) and re.match(r"f.\{[A-Z_]+\}\.", ast.unparse(node)):
            yield eval(ast.unparse(node), scope)


def is_private(name):
    return re.fullmatch(r"torch(?!\.ops\.)(\.\w+)+", name) and re.search(
        r"\._(?!_)|experimental", name
    )


def is_there(name):
    try:
        pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return False
    return True


def test_each_private_name_resolves(module):
    private = vars(module(INCLUDE / "fxbench/torch/detail/internals.py").Private)
    names = set()
    for path in FILES:
        for name in named_in_code(path):
            entry = re.fullmatch(r"Private\.(\w+)(.*)", name)
            names.add(private[entry[1]].path + entry[2] if entry else name)
        if path not in OUTSIDE:
            names.update(named_in_text(path, vars(module(path))))
    names = set(filter(is_private, names))
    names.remove("torch._C._autograd._record_function_with_args")  # The start of two others.
    names.remove("torch._")  # That of any private module.
    assert len(names) > 120
    assert sorted(name for name in names if not is_there(name)) == []


def test_each_private_attribute_is_on_some_object():
    from torch.distributed.device_mesh import DeviceMesh

    @torch.library.custom_op("fxbench_internals::same", mutates_args=())
    def same(x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    tensor, linear = torch.ones(1), torch.nn.Linear(1, 1)
    c10d, compiled = torch._C._distributed_c10d, torch.compile(linear, backend="eager")
    objects = [
        *(tensor, tensor.untyped_storage(), linear),
        torch.TypedStorage(
            wrap_storage=tensor.untyped_storage(), dtype=torch.uint8, _internal=True
        ),
        *(compiled, compiled.dynamo_ctx.callback, same, torch.library.Library("aten", "FRAGMENT")),
        *(torch._ops, torch.ops.aten.add.Tensor, torch.fx.Node, torch.export.ExportedProgram),
        *(torch._dynamo.config, torch._C._autograd, torch.distributed.distributed_c10d),
        *(c10d.ProcessGroup, c10d.FakeProcessGroup, DeviceMesh),
    ]
    known = {name for each in objects for name in dir(each)} | FOREIGN
    known |= {*vars(torch._dynamo.config), *DeviceMesh.__init__.__code__.co_names}
    known |= {*DeviceMesh._init_process_groups.__code__.co_names, "_cuda_hasPrimaryContext"}
    attributes = (node for path in FILES for node in nodes(path) if isinstance(node, ast.Attribute))
    used = {
        node.attr
        for node in attributes
        if re.match(r"_[^_]", node.attr) and not re.fullmatch(r"torch[.\w]+", ast.unparse(node))
    }
    assert len(used) > 40
    assert sorted(used - known) == []


def test_no_other_folder_names_or_patches_one():
    for path in OUTSIDE:
        assert list(filter(is_private, named_in_code(path))) == [], path
        assert not re.search(r"\bmock\b|\b(patched|around|internal)\(", path.read_text()), path
