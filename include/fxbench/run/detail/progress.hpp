// What a report says between its batches: the first results, and how much is left.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/units.hpp>
#include <fxbench/report/detail/numbers.hpp>
#include <fxbench/report/record.hpp>

namespace fxbench::detail {

/// "inductor: faster by wall, 0.62x; mine: mismatch". Empty if only the baseline was timed.
FXBENCH_LAZY std::string first_results(const std::vector<RunRow>& runs) {
  std::vector<std::string> parts;
  for (const RunRow& run : runs) {
    if (run.comparison) {
      parts.push_back(run.spec + ": " + std::string(to_string(run.comparison->verdict)) + " by " +
                      run.timer + ", " + format_ratio(run.comparison->ratio) + 'x');
    } else if (run.measurement.status == Status::failed ||
               run.measurement.status == Status::mismatch) {
      add_once(parts, run.spec + ": " + std::string(to_string(run.measurement.status)));
    }
  }
  return join(parts, "; ");
}

/// `done` is above zero, and took `spent`. The rest is taken to go at the same pace.
FXBENCH_LAZY std::string time_to_go(std::size_t done, std::size_t left, Seconds spent) {
  const double seconds = spent.count() * static_cast<double>(left) / static_cast<double>(done);
  return std::to_string(done) + " done, " + std::to_string(left) + " left, about " +
         (seconds < 100 ? format_fixed(seconds, 0) + " s"
                        : format_fixed(seconds / 60, 0) + " min") +
         " to go";
}

}  // namespace fxbench::detail
