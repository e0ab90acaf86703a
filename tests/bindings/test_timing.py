"""fxbench.measure, compare and profile."""

import copy
import functools
import pickle
import signal
import statistics
import time

import pytest
import torch
from pytest import approx


def sleeps(seconds):
    return functools.partial(time.sleep, seconds)


def test_a_measurement_is_that_of_its_calls(fxbench):
    own = []

    def work():
        start = time.perf_counter()
        time.sleep(0.005)
        own.append(time.perf_counter() - start)

    found = fxbench.measure(work, min_samples=9, max_samples=9)
    assert len(found.samples) == 9 and found.timer == "wall"
    assert all(outer >= inner for outer, inner in zip(found.samples, own[-9:], strict=True))
    assert found.median == statistics.median(found.samples) == found.quantile(0.5)
    assert found.mean == approx(statistics.fmean(found.samples))
    assert found.interval[0] <= found.median <= found.interval[1]
    assert " by wall (" in str(found)


def test_setup_comes_before_each_call_and_is_not_timed(fxbench):
    stack = []

    def setup():
        time.sleep(0.1)
        stack.append(1)

    assert fxbench.measure(stack.pop, setup=setup, max_samples=5).median < 0.1
    assert stack == []


def test_compare_judges_the_second_against_the_first(fxbench):
    found = fxbench.compare(sleeps(0.001), sleeps(0.05), budget=2)
    assert found.verdict == "slower" and found.interval[0] <= found.ratio <= found.interval[1]
    assert found.baseline.median < 0.05 <= found.candidate.median
    assert fxbench.compare(sleeps(0.001), sleeps(0.01), atol=10).verdict == "same"
    assert pickle.loads(pickle.dumps(found)) == copy.deepcopy(found) == found


def test_a_backward_pass_can_be_timed(fxbench):
    x = torch.ones(4, requires_grad=True)
    found = fxbench.measure(lambda: x.sum().backward(), budget=0.01)
    assert x.grad[0] > len(found.samples)


def test_the_callables_own_exception_comes_through(fxbench):
    with pytest.raises(ZeroDivisionError):
        fxbench.measure(lambda: 1 / 0)
    with pytest.raises(KeyError, match="gone"):
        fxbench.compare(int, lambda: {}["gone"])


def test_a_signal_ends_the_timing_of_a_function_in_c(fxbench):
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        with pytest.raises(KeyboardInterrupt):
            fxbench.measure(int, min_samples=10**9, max_samples=10**9)
    finally:
        signal.signal(signal.SIGALRM, before)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"timer": "sundial"}, ValueError, "the choices are wall, cupti"),
        ({"budget": -1}, ValueError, "the budget must be"),
        ({"budget": "5ms"}, TypeError, "budget must be a number of seconds, not '5ms'"),
        ({"min_samples": -1}, TypeError, "min_samples must be a count"),
        ({"cache": "hot"}, ValueError, "'warm' or 'cold'"),
        ({"rep": 100}, TypeError, "there is no option rep"),
    ],
)
def test_bad_options_are_named(fxbench, options, error, words):
    with pytest.raises(error, match=words):
        fxbench.measure(int, **options)


def test_a_result_in_place_of_a_callable_is_refused(fxbench):
    with pytest.raises(TypeError, match=r"as in lambda: f\(x\), and not a Tensor"):
        fxbench.measure(torch.ones(2).sin())


def test_a_generator_is_refused(fxbench):
    with pytest.raises(TypeError, match="whose work would not be timed"):
        fxbench.measure(lambda: (time.sleep(1) for _ in range(3)))


def test_no_kernel_time_is_given_for_work_on_the_cpu(fxbench):
    for timing in (functools.partial(fxbench.measure, timer="cupti"), fxbench.profile):
        with pytest.raises(fxbench.Skipped):
            timing(torch.ones(2).sin)


@pytest.mark.gpu
def test_kernel_times_are_those_of_torch_profiler(fxbench):
    x = torch.randn(2048, 2048, device="cuda")

    def profiled():
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as session:
            for _ in range(20):
                x.sin()
                torch.cuda.synchronize()
        times = [e.device_time for e in session.events() if "sin_kernel" in e.name]
        return statistics.median(times) * 1e-6

    before = profiled()
    found = fxbench.measure(x.sin, timer="cupti")
    assert (before, profiled()) == approx((found.median, found.median), rel=0.1)
    (kernel,) = fxbench.profile(x.sin).kernels
    assert kernel.name == found.kernels[0].name and "sin_kernel" in kernel.name
