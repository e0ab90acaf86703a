"""Runs pytest for CTest: `gpu` tests skip without a GPU, and a run of only skips exits 77."""

import ctypes
import sys

SKIPPED = 77

try:
    import pytest
except ModuleNotFoundError:
    print(f"Skipped: {sys.executable} has no pytest.")
    sys.exit(SKIPPED)


def has_driver() -> bool:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return True


def has_gpu() -> bool:
    try:
        import torch
    except ModuleNotFoundError:
        return False
    return bool(torch.cuda.is_available())


class Plugin:
    def __init__(self) -> None:
        self.passed = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        if item.get_closest_marker("gpu") and not has_gpu():
            pytest.skip("there is no GPU")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.passed += report.when == "call" and report.passed


def main() -> int:
    if sys.argv[-2:] == ["-m", "gpu"] and not has_driver():  # Collecting would import PyTorch.
        print("Skipped: there is no GPU.")
        return SKIPPED
    plugin = Plugin()
    status = pytest.main(sys.argv[1:], plugins=[plugin])
    clean = status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED)
    return SKIPPED if clean and plugin.passed == 0 else status


if __name__ == "__main__":
    sys.exit(main())
