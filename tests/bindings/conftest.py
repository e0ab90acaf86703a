import importlib
import os
import shutil
import tempfile

import pytest


@pytest.fixture(scope="session")
def fxbench():
    if not os.environ.get("FXBENCH_TEST_THOROUGH"):
        pytest.skip("needs FXBENCH_TEST_THOROUGH, since the wheel takes minutes to build")
    pytest.importorskip("scikit_build_core")
    if not shutil.which("git"):
        pytest.skip("the wheel is built from a git URL, and git is not installed")
    return importlib.import_module("fxbench")


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """This process's folder for temporary files."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path
