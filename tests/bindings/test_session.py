"""The caller's process is only read."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("fxbench")

UNTOUCHED = """
import gc, os, random, signal, sys, torch, fxbench

def state():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    numbers = random.getstate(), torch.get_rng_state().tolist()
    modes = torch.is_grad_enabled(), torch.get_num_threads(), gc.isenabled(), sys.getprofile()
    return handlers, numbers, modes, dict(os.environ), os.getcwd(), list(sys.path)

def elsewhere(x, session=os.getpid()):
    if os.getpid() == session:
        os._exit(9)
    return x.sin()

before = state()
fxbench.measure(lambda: 0, budget=0.01)
fxbench.compare(lambda: 0, lambda: 1, budget=0.01)
fxbench.assert_matches_eager(elsewhere, torch.ones(2), spec="eager", allow_inconclusive=True)
assert state() == before
"""


def run(*arguments, temporary):
    environment = os.environ | {"TMPDIR": str(temporary)}
    environment.pop("TORCHINDUCTOR_CACHE_DIR", None)
    words = [sys.executable, "-X", "cold", *arguments]  # Importing Dynamo changes a process too.
    done = subprocess.run(words, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not list(temporary.glob("fxbench-report-*"))
    return done.stdout


def test_a_step_keeps_its_state_and_its_data_to_itself(tmp_path):
    assert str(tmp_path) in run(Path(__file__).with_name("session.py"), temporary=tmp_path)


def test_no_entry_point_changes_the_process(tmp_path):
    run("-c", UNTOUCHED, temporary=tmp_path)
