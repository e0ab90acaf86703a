// Two sides that are timed in one pair of processes after another. The same code can be some
// percent apart in two processes for as long as they live, and more samples do not average that
// out.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include <fxbench/core/detail/contention.hpp>
#include <fxbench/core/interleave.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/statistics.hpp>
#include <fxbench/core/verdict.hpp>

namespace fxbench::detail {

/// The times of the most typical of two or more pairs. Its interval covers the noise within the
/// pairs, or that many standard errors of the spread between them if that is more.
FXBENCH_LAZY Interleaved pooled(const std::vector<Interleaved>& pairs, Tolerance tolerance,
                                double errors = 2) {
  std::vector<double> logs;
  double within = 0;
  for (const Interleaved& pair : pairs) {
    const Comparison own = pair.comparisons[1].value();
    logs.push_back(std::log(own.ratio_low * own.ratio_high) / 2);
    within = std::hypot(within, std::log(own.ratio_high / own.ratio_low) / 2);
  }
  const double centre = mean(logs);
  double between = 0;
  for (const double own : logs) between = std::hypot(between, own - centre);
  const auto count = static_cast<double>(logs.size());
  const double margin = std::max(within / count, errors * between / std::sqrt(count * (count - 1)));
  Interleaved times = *std::ranges::min_element(pairs, {}, [&](const Interleaved& pair) {
    return std::abs(std::log(pair.comparisons[1].value().ratio) - centre);
  });
  times.comparisons[1] = judge(times.measurements[0].median(), times.measurements[1].median(),
                               {std::exp(centre - margin), std::exp(centre + margin)}, tolerance);
  return times;
}

/// A slowdown that is overlooked passes its gate. So half of the tolerance is enough for one, and
/// so is an interval that reaches to twice the tolerance.
inline bool looks_changed(const Interleaved& times, Tolerance tolerance) {
  const Seconds before = times.measurements[0].median();
  const Seconds after = times.measurements[1].median();
  const double worst = times.comparisons[1].value().ratio_high;
  if (worst > 1 && differs(before, before * std::sqrt(worst), tolerance)) return true;
  if (after > before) tolerance = {tolerance.rtol / 2, tolerance.atol / 2};
  return differs(before, after, tolerance);
}

/// A small difference in the `first` pair takes a second. More follow while it stays open, up to
/// twenty, but none begins after `patience`. On a busy CPU, any difference takes five at least.
/// `another` times the two sides in new processes.
FXBENCH_LAZY Interleaved over_pairs(Interleaved first, const std::function<Interleaved()>& another,
                                    Tolerance tolerance, Seconds patience,
                                    const std::function<Seconds()>& clock = now) {
  constexpr double plain = 1.3;  // Two processes of the same code are seldom a tenth apart.
  constexpr std::size_t most_pairs = 20;
  // Under load, a process is up to 1.8 times slower for the cores that it happens to keep.
  constexpr std::size_t fewest_when_busy = 5;
  const auto is_busy = [](const Interleaved& pair) { return was_starved(pair.measurements[0]); };
  const auto found = first.comparisons[1];
  if (!found || !looks_changed(first, tolerance)) return first;
  if ((found->ratio_low > plain || found->ratio_high < 1 / plain) && !is_busy(first)) return first;
  const Seconds deadline = clock() + patience;
  std::vector<Interleaved> pairs{std::move(first)};
  while (true) {
    if (!pairs.emplace_back(another()).comparisons[1]) return pairs.back();
    Interleaved times = pooled(pairs, tolerance);
    const Comparison all = times.comparisons[1].value();
    // Two disturbed pairs can agree on the verdict, and both be far from the change's true size.
    const bool open =
        all.verdict == Verdict::inconclusive || all.ratio_high > plain * all.ratio_low;
    if (!looks_changed(times, tolerance)) return times;
    if (pairs.size() < fewest_when_busy && std::ranges::any_of(pairs, is_busy)) continue;
    if (!open) return times;
    if (pairs.size() < most_pairs && clock() < deadline) continue;
    // Two errors of a few pairs miss one time in ten, and would suggest a change that is not there.
    return all.verdict == Verdict::inconclusive ? pooled(pairs, tolerance, 4) : times;
  }
}

}  // namespace fxbench::detail
