R"""(compile_costs: tells a compilation's own work from start-up and from what a cache gave."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from ...python.detail.remarks import Skip
from .internals import Private, around, internal

# A process or a new cache pays for each of these once, whatever it compiles.
ONE_OFFS = (
    "torch._inductor.cpu_vec_isa.valid_vec_isa_list",
    "torch._inductor.codecache._precompile_header",
    "torch._inductor.fx_passes.pre_grad.lazy_init",
    "torch._inductor.fx_passes.joint_graph.lazy_init",
    "torch._inductor.fx_passes.post_grad.lazy_init",
)
TEMPLATES = "torch._inductor.select_algorithm.TritonTemplate.generate"


def cache_answers() -> tuple[int, int]:
    """The graphs that Inductor's cache has had so far, and those that it has not."""
    counts = Private.counters["inductor"]
    hits, *others = (counts[f"fxgraph_cache_{what}"] for what in ("hit", "miss", "bypass"))
    return hits, sum(others)


class CompileCosts:
    def __init__(self) -> None:
        self.start_up, self.hits, self.misses = 0.0, 0, 0
        self.before: tuple[int, int] | None = None  # Set while it counts.

    def one_off(self, usual: Any, *args: Any, **kwargs: Any) -> Any:
        start, so_far = time.perf_counter(), self.start_up
        try:
            return usual(*args, **kwargs)
        finally:
            self.start_up = so_far + time.perf_counter() - start  # One may call another.

    def with_pool(self, usual: Any, *args: Any, **kwargs: Any) -> Any:
        """Until Inductor's processes are up, its autotuner compiles in threads, one at a time."""
        if Private.inductor_config.max_autotune or Private.inductor_config.max_autotune_gemm:
            with contextlib.suppress(Skip, TimeoutError):
                self.one_off(internal("torch._inductor.async_compile.AsyncCompile.wait_pool_ready"))
        return usual(*args, **kwargs)

    def answers(self) -> tuple[int, int]:
        now = cache_answers()
        hits, misses = self.before or now
        return self.hits + now[0] - hits, self.misses + now[1] - misses

    @contextlib.contextmanager
    def counting(self) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            wrappers = dict.fromkeys(ONE_OFFS, self.one_off) | {TEMPLATES: self.with_pool}
            for path, wrapper in wrappers.items():
                with contextlib.suppress(Skip):
                    stack.enter_context(around(path, wrapper))
            self.before = cache_answers()
            try:
                yield
            finally:
                (self.hits, self.misses), self.before = self.answers(), None

    def facts(self) -> dict[str, Any]:
        """The keys of a CompileFacts."""
        hits, misses = self.answers()
        return {"start_up_s": self.start_up, "cached": hits / (hits + misses or 1)}


""")"""
