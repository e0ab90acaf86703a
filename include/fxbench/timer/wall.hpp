// WallTimer: the time that passes, with the GPU's work finished.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include <fxbench/core/measurement.hpp>
#include <fxbench/core/sampling.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/workload.hpp>
#include <fxbench/cuda/detail/device.hpp>
#include <fxbench/cuda/detail/gpu.hpp>
#include <fxbench/cuda/detail/profilers.hpp>
#include <fxbench/timer/detail/common.hpp>
#include <fxbench/timer/detail/modules.hpp>

namespace fxbench {
namespace detail {

/// One sample: the time of a call, within a block of `block` calls that lasts about `target`.
/// A block that is too short is thrown away, and `block` grows.
template <class TimeBlock>
Seconds time_in_block(std::size_t& block, Seconds target, const TimeBlock& time_block) {
  for (;;) {
    const Seconds elapsed = time_block(block);
    const auto calls = static_cast<double>(block);
    if (elapsed >= target / 2) return elapsed / calls;
    block = static_cast<std::size_t>(std::ceil(calls * (target / std::max(elapsed, target / 100))));
  }
}

/// `settle` brings the machine to rest before a block, and `wait` waits for the block's work.
inline Measurement sample_wall(const Workload& workload, const MeasureOptions& options,
                               Seconds target, const std::function<void()>& settle,
                               const std::function<void()>& wait) {
  const auto time_block = [&](std::size_t calls) {
    workload.prepare();
    settle();
    const Seconds start = now();
    workload.run(calls);
    wait();
    return now() - start;
  };
  const bool one_by_one = workload.needs_prepare() || options.cache == Cache::cold;
  std::size_t block = 1;
  return Sampler(options).run([&](std::size_t count) {
    Batch batch;
    for (std::size_t i = 0; i < count; ++i) {
      batch.samples.push_back(one_by_one ? time_block(1)
                                         : time_in_block(block, target, time_block));
    }
    return batch;
  });
}

}  // namespace detail

struct WallTimer {
  static constexpr std::string_view name = "wall";

  static Measurement time(const Workload& workload, const MeasureOptions& options) {
    const bool cold = options.cache == Cache::cold;
    if (cold && workload.device().kind == Device::Kind::cpu) {
      throw Skipped("only a GPU's cache can be flushed, and the work runs on the CPU");
    }
    if (cold) detail::cuda::require_gpu(workload.device());
    detail::first_call(workload, options);

    const std::vector<int> gpus = detail::cuda::devices_in_use(workload.device());
    const std::function<void()> wait = [&] { detail::cuda::synchronize(gpus); };
    std::function<void()> settle = wait;
#if FXBENCH_HAS_CUDA
    std::optional<detail::cuda::Gpu> gpu;
    if (cold) {
      gpu.emplace(workload.device(), options.cache);
      settle = [&] { gpu->settle(); };
    }
#endif
    // A block pays once for reading the clock (30 ns) and once for waiting on a GPU (5 µs).
    const Seconds target{gpus.empty() ? 2e-4 : 2e-3};
    Measurement result = detail::sample_wall(workload, options, target, settle, wait);
    result.cache = options.cache;
    if (!gpus.empty() && detail::cuda::ProfilerClaim::was_ever_taken()) {
      result.warn(
          "a profiler has run in this process, which slows launches: take wall times first");
    }
    return result;
  }

  static Source to_source() {
    return detail::timer_modules().source("wall", "wall_time(call, prepare, device, cold)");
  }
};

}  // namespace fxbench
