import importlib
import os

import pytest


@pytest.fixture(scope="session")
def fxbench():
    if not os.environ.get("FXBENCH_TEST_THOROUGH"):
        pytest.skip("needs FXBENCH_TEST_THOROUGH, since the wheel takes minutes to build")
    pytest.importorskip("scikit_build_core")
    return importlib.import_module("fxbench")
