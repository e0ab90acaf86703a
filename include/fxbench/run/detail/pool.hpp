// The workers of one command, and the policies that they run.
#pragma once

#include <vector>

#include <fxbench/core/detail/any_policy.hpp>
#include <fxbench/trial/detail/worker.hpp>

namespace fxbench::detail {

struct Pool {
  std::vector<AnySpec> specs{};
  std::vector<AnyTimer> timers{};
  WorkerOptions options{};  ///< For making one more worker.
  bool isolated = true;     ///< Workers are processes of their own.
  /// As many as may compile at once. Each starts on first use.
  std::vector<Worker> workers{};
};

}  // namespace fxbench::detail
