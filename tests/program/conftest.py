"""The fixture that runs a test on each device. Assertions in support.py explain themselves."""

import importlib

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(scope="module")
def thunder():
    try:
        importlib.import_module("thunder.dynamo")
    except Exception as error:
        pytest.skip(f"needs a Thunder that works with this PyTorch: {error}")
