// What all parts of one run of a report share.
#pragma once

#include <vector>

#include <fxbench/core/detail/any_policy.hpp>
#include <fxbench/core/environment.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/run/detail/result_store.hpp>
#include <fxbench/run/options.hpp>
#include <fxbench/trial/detail/machine.hpp>

namespace fxbench::detail {

struct RunContext {
  std::vector<AnySpec> specs{};  ///< The first is the baseline.
  std::vector<AnyTimer> timers{};
  ReportOptions options{};
  Machine machine{};
  Source eager{};  ///< For the scripts that show a mismatch.
  ResultStore* store = nullptr;
};

}  // namespace fxbench::detail
