// What the built-in timers share.
#pragma once

#include <optional>

#include <fxbench/core/measurement.hpp>
#include <fxbench/core/units.hpp>
#include <fxbench/core/workload.hpp>
#include <fxbench/cuda/detail/device.hpp>

namespace fxbench::detail {

/// GPU timestamps come in steps of this or more, which is 2.4% of the shortest kernels.
inline constexpr Seconds gpu_clock_step{32e-9};

/// Makes the first call, which may compile, tune and create a context, before anything records.
/// Returns how long it took, with its preparation.
inline std::optional<Seconds> first_call(const Workload& workload, const MeasureOptions& options) {
  validate(options);
  if (!options.warm_up) return std::nullopt;
  const Seconds start = now();
  workload.prepare();
  workload.run();
  cuda::synchronize(workload.device());
  return now() - start;
}

}  // namespace fxbench::detail
