// How many workers may hold a subject at once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include <fxbench/core/lazy.hpp>
#include <fxbench/run/detail/pool.hpp>

namespace fxbench::detail {

/// Each needs `bytes` of the device's memory.
FXBENCH_LAZY std::size_t side_by_side(Pool& pool, const std::string& device, double bytes) {
  const double room = pool.workers[0].machine().room_on(device);
  return static_cast<std::size_t>(
      std::clamp(room / std::max(bytes, 1.0), 1.0, static_cast<double>(pool.workers.size())));
}

/// Frees all that the workers hold, and any profiler that they have attached.
inline void retire_all(Pool& pool) {
  for (Worker& worker : pool.workers) worker.retire();
}

}  // namespace fxbench::detail
