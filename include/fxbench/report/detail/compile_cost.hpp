// What compiling costs, when it pays, and what makes it slow.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/detail/line_summary.hpp>

namespace fxbench::detail {

/// Empty if nothing is `saved`, which is what so many `calls` save together.
inline std::optional<std::int64_t> calls_to_repay(Seconds cost, Seconds saved, std::int64_t calls) {
  if (!(saved > Seconds{1e-12})) return std::nullopt;
  const double all = std::max(cost, Seconds{}) / saved * static_cast<double>(calls);
  return static_cast<std::int64_t>(std::ceil(std::min(all, 1e15)));
}

/// Against the first spec, by the row's timer. Empty unless it is clearly faster.
FXBENCH_LAZY std::optional<std::int64_t> calls_to_repay(const Section& whole, const Row& row) {
  const std::optional<Seconds> cost = row.compile_work();
  if (!cost || !row.comparison || row.comparison->ratio_high >= 1) return std::nullopt;
  return calls_to_repay(*cost, row.measurement.median() * (1 / row.comparison->ratio - 1),
                        whole.run->target.calls);
}

/// Two digits are all that such a count is good for.
inline std::string about_so_many(std::int64_t count, const std::string& noun) {
  std::int64_t unit = 1;
  while (count / unit >= 100) unit *= 10;
  std::string digits = std::to_string((count + unit / 2) / unit * unit);
  for (auto at = std::ssize(digits) - 3; at > 0; at -= 3) digits.insert(digits.begin() + at, ',');
  return digits + ' ' + noun + (count == 1 ? "" : "s");
}

inline std::string cache_words(double cached) {
  return cached >= 1 ? "a warm cache" : cached > 0 ? "a partly warm cache" : "a cold cache";
}

/// "compiling takes 41.0 s with a cold cache, repaid after 26,000 calls". Empty without a compiler.
FXBENCH_LAZY std::string compile_words(const Section& whole, const Row& row) {
  if (!row.compile || row.graphs.value_or(0) == 0) return "";
  const std::optional<std::int64_t> calls = calls_to_repay(whole, row);
  return "compiling takes " + format_time(*row.compile_work()) + " with " +
         cache_words(row.compiling.cached) +
         (calls ? ", repaid after " +
                      about_so_many(*calls, whole.run->target.steps > 0 ? "step" : "call")
                : "");
}

/// "the loop at model.py:16 is unrolled 48 times, into 528 of a graph's 532 operators"
FXBENCH_LAZY std::string repetition_words(const Repetition& found) {
  const std::string times = counted(found.times, "time");
  return (found.block.empty() ? "the loop at " + short_place(found.source) + " is unrolled " + times
                              : found.block + " is compiled " + times) +
         ", into " + std::to_string(found.operators) + " of a graph's " +
         counted(found.all_operators, "operator");
}

inline std::string repetition_advice(const Repetition& found) {
  const std::string change =
      found.block.empty()
          ? "move the body of the loop at " + short_place(found.source) +
                " into a function, and compile only that"
          : "call .compile() on each " + found.block + " in place of compiling the model";
  return change + ". It may then run slower";
}

/// Whether a whole run's compile time deserves attention. A cache hides what a repetition costs
/// with the next change, so one that is long counts however quickly it came.
inline bool compiles_slowly(const Row& row) {
  constexpr Seconds long_time{60};
  constexpr Seconds notable{30};
  constexpr std::int64_t many = 32;
  const Seconds time = row.compile_work().value_or(Seconds{});
  const std::optional<Repetition>& repeated = row.compiling.repetition;
  return row.graphs.value_or(0) > 0 &&
         (time >= long_time || (repeated && (time >= notable || repeated->times >= many)));
}

}  // namespace fxbench::detail
