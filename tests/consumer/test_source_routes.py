"""The two routes that take fxbench's source tree."""

import os
import shutil

import pytest

THOROUGH = bool(os.environ.get("FXBENCH_TEST_THOROUGH"))


def test_add_subdirectory(consumer, checkout):
    consumer.configure(ROUTE="add_subdirectory", FROM=checkout, FXBENCH_WITH_TORCH="OFF")
    assert consumer.targets() == {"fxbench::core", "fxbench::trace"}
    assert consumer.seconds("native") >= 1e-3

    consumer.cmake("--install", consumer.build, "--prefix", consumer.build / "prefix")
    assert not (consumer.build / "prefix").exists()


@pytest.mark.skipif(not THOROUGH, reason="needs FXBENCH_TEST_THOROUGH")
@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_fetch_content_from_a_git_url(consumer, checkout, tmp_path):
    # A repository of its own, so that what is tested is the working tree.
    repository = tmp_path / "repository"
    for name in ("cmake", "include"):
        shutil.copytree(checkout / name, repository / name)
    shutil.copy(checkout / "CMakeLists.txt", repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@localhost"]
    consumer.run(*git, "init", "--initial-branch=main")
    consumer.run(*git, "add", ".")
    consumer.run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Add fxbench")

    consumer.configure(
        ROUTE="FetchContent",
        FROM=repository.as_uri(),
        FXBENCH_WITH_TORCH="OFF",
        FXBENCH_WITH_CUDA="OFF",
    )
    assert consumer.targets() == {"fxbench::core", "fxbench::trace"}
    assert consumer.seconds("native") >= 1e-3
