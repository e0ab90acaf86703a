"""Times callables in this process. Times are in seconds."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _engine

if TYPE_CHECKING:
    from typing_extensions import Unpack

Work = Callable[[], object]
Timer = Literal["wall", "cupti", "cupti-busy", "cupti-span", "event", "profiler"]


class Sampling(TypedDict, total=False):
    budget: float
    precision: float
    min_samples: int
    max_samples: int
    cache: Literal["warm", "cold"]
    warm_up: bool


@dataclass(frozen=True)
class Kernel:
    """One kernel, copy or memset of a call, with its median time."""

    name: str
    kind: Literal["kernel", "copy", "memset"]
    time: float
    grid: tuple[int, ...]
    block: tuple[int, ...]
    registers: int
    static_shared_bytes: int
    dynamic_shared_bytes: int
    bytes: int
    device: int
    stream: int


@dataclass(frozen=True)
class Measurement:
    """The time of one call. `interval` is the median's, at 95%; `stop` says why sampling ended."""

    timer: str
    median: float
    mean: float
    interval: tuple[float, float]
    stop: str
    cache: str
    warnings: tuple[str, ...]
    samples: tuple[float, ...] = field(repr=False)
    kernels: tuple[Kernel, ...] = field(repr=False)

    def quantile(self, q: float) -> float:
        """The time that the share `q` of the samples do not exceed."""
        return _engine.quantile(self.samples, q)

    def __str__(self) -> str:
        median, low, high = map(_engine.format_time, (self.median, *self.interval))
        return "; ".join([f"{median} by {self.timer} ({low} to {high})", *self.warnings])


@dataclass(frozen=True)
class Comparison:
    """What the candidate is, against the baseline. `ratio` is its time over the baseline's."""

    verdict: Literal["same", "faster", "slower", "inconclusive"]
    ratio: float
    interval: tuple[float, float]
    baseline: Measurement
    candidate: Measurement

    def __str__(self) -> str:
        return f"{self.verdict}, {self.ratio:.2f}x: {self.candidate} against {self.baseline}"


@dataclass(frozen=True)
class Profile:
    """What one call runs on the GPU. `host_time` ends when the call returns."""

    kernel_time: float
    host_time: float
    kernels: tuple[Kernel, ...]
    device_name: str
    peak_bandwidth: float
    warnings: tuple[str, ...]


def _made(kind: Any, saved: dict[str, Any]) -> Any:
    """One of those classes, from the keys that its value has in a file."""
    given = {key.removesuffix("_s"): value for key, value in saved.items()}
    if "kernels" in given:
        given["kernels"] = [_made(Kernel, kernel) for kernel in given["kernels"]]
    values = (given[name] for name in kind.__dataclass_fields__)
    return kind(*(tuple(value) if isinstance(value, list) else value for value in values))


def _require_callable(*works: object) -> None:
    for work in works:
        if not callable(work):
            raise TypeError(f"pass a callable, as in lambda: f(x), and not a {type(work).__name__}")


def measure(
    fn: Work, *, timer: Timer = "wall", setup: Work | None = None, **sampling: Unpack[Sampling]
) -> Measurement:
    """Times `fn()`, after warming it up, until the median is tight or `budget` seconds are spent.

    `setup` runs before each call, and is not timed. `cache="cold"` flushes the GPU's L2 cache.
    Raises `Skipped` if the timer does not apply, and passes on what `fn` raises.
    """
    _require_callable(fn)
    result: Measurement = _made(Measurement, _engine.measure(fn, setup, timer, sampling))
    return result


def compare(
    baseline: Work,
    candidate: Work,
    *,
    timer: Timer = "wall",
    rtol: float = 0.1,
    atol: float = 0,
    setup: Work | None = None,
    **sampling: Unpack[Sampling],
) -> Comparison:
    """Times two callables in alternating rounds, and says whether they differ beyond the noise.

    Times differ if they are more than `rtol` of the larger, and more than `atol` seconds, apart.
    Their results are not compared. The other options are those of `measure`.
    """
    _require_callable(baseline, candidate)
    verdict, ratio, interval, first, second = _engine.compare(
        baseline, candidate, setup, timer, rtol, atol, sampling
    )
    return Comparison(
        verdict, ratio, interval, _made(Measurement, first), _made(Measurement, second)
    )


def profile(fn: Work, *, setup: Work | None = None, **sampling: Unpack[Sampling]) -> Profile:
    """Lists the kernels of `fn()` in their order. Raises `Skipped` if it runs none."""
    _require_callable(fn)
    result: Profile = _made(Profile, _engine.profile(fn, setup, sampling))
    return result
