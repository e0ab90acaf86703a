"""`cmake --install` and the CPack archive: their CMake package and their programs."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

BUILD = os.environ["FXBENCH_BUILD"]
THOROUGH = bool(os.environ.get("FXBENCH_TEST_THOROUGH"))
thorough = pytest.mark.skipif(not THOROUGH, reason="needs FXBENCH_TEST_THOROUGH")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    install = [os.environ["FXBENCH_CMAKE"], "--install", BUILD, "--prefix", folder / "first"]
    subprocess.run(install, check=True)
    return (folder / "first").rename(folder / "moved here")


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    packed = tmp_path_factory.mktemp("packed")
    subprocess.run([os.environ["FXBENCH_CPACK"], "-B", packed], cwd=BUILD, check=True)
    [archive] = packed.glob("fxbench-*.tar.gz")
    folder = tmp_path_factory.mktemp("unpacked")
    subprocess.run(["tar", "-xf", archive, "-C", folder], check=True)
    [prefix] = folder.iterdir()
    return prefix


def find_package(consumer, prefix, **variables):
    return consumer.configure(ROUTE="find_package", CMAKE_PREFIX_PATH=prefix, **variables)


@thorough
def test_whole_library(consumer, installed):
    find_package(consumer, installed, Python_EXECUTABLE=sys.executable)
    assert consumer.targets() == {"fxbench::core", "fxbench::trace", "fxbench::fxbench"}
    assert consumer.seconds("model") > 0


@thorough
def test_core_and_trace_need_no_python(consumer, unpacked):
    find_package(consumer, unpacked, COMPONENTS="core;trace", Python_EXECUTABLE="/no/python")
    assert consumer.targets() == {"fxbench::core", "fxbench::trace"}
    assert consumer.seconds("native") >= 1e-3


def test_optional_component_may_be_missing(consumer, installed):
    components = "core;OPTIONAL_COMPONENTS;fxbench"
    find_package(consumer, installed, COMPONENTS=components, Python_EXECUTABLE="/no/python")
    assert consumer.targets() == {"fxbench::core"}


@pytest.mark.parametrize(
    ("components", "message"),
    [("", "needs a Python with torch"), ("core;nonsense", "has no component 'nonsense'")],
)
def test_missing_component_is_explained(consumer, installed, components, message):
    done = find_package(
        consumer, installed, COMPONENTS=components, Python_EXECUTABLE="/no/python", status=1
    )
    assert message in " ".join(done.stderr.split())


def test_package_holds_no_path_of_this_machine(installed, checkout):
    files = list(installed.rglob("*.cmake"))
    assert files
    for file in files:
        for path in (checkout, BUILD, Path(sys.prefix) / "lib"):
            assert f"{path}/" not in file.read_text(), file


# One run with Inductor is enough: it takes most of this file's time.
@pytest.mark.parametrize(
    ("prefix", "specs"),
    [pytest.param("installed", "eager,inductor", marks=thorough), ("unpacked", "eager")],
)
def test_fxbench_reports(consumer, request, prefix, specs):
    program = request.getfixturevalue(prefix) / "bin/fxbench"
    options = ["--specs", specs, "--timers", "wall", "--budget", "5ms"]
    consumer.run(program, "report", "model.py:build", "-o", "out", *options)

    results = json.loads((consumer.source / "out/report.json").read_text())["results"]
    timed = {r["spec"] for r in results if r["status"] == "ok" and r["median_s"] > 0}
    assert timed == set(specs.split(","))


@pytest.mark.parametrize("prefix", ["installed", "unpacked"])
def test_fxbench_trace_analyses(consumer, request, prefix):
    kernel = {"ph": "X", "cat": "kernel", "name": "add", "pid": 0, "tid": 7, "args": {"device": 0}}
    events = [kernel | {"ts": 0, "dur": 2}, kernel | {"ts": 10, "dur": 3}]
    (consumer.source / "trace.json").write_text(json.dumps({"traceEvents": events}))

    program = request.getfixturevalue(prefix) / "bin/fxbench-trace"
    done = consumer.run(program, "--analysis", "trace.json", "--json")
    [row] = json.loads(done.stdout)["kernels"]
    assert (row["name"], row["count"], row["total_us"]) == ("add", 2, 5)
