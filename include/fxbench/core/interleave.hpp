// Comparing candidates in alternating rounds, so that a drifting machine affects them alike.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include <fxbench/core/concepts.hpp>
#include <fxbench/core/detail/rounds.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/measure.hpp>
#include <fxbench/core/measurement.hpp>
#include <fxbench/core/sampling.hpp>
#include <fxbench/core/statistics.hpp>
#include <fxbench/core/verdict.hpp>

namespace fxbench {

struct Interleaved {
  std::vector<Measurement> measurements{};
  /// Each against the first measurement. Empty for the first, and where either is not ok.
  std::vector<std::optional<Comparison>> comparisons{};

  bool operator==(const Interleaved&) const = default;
};

namespace detail {

using Candidate = std::function<Measurement(const MeasureOptions&)>;

FXBENCH_LAZY bool is_open(const std::vector<Rounds>& all, Tolerance tolerance) {
  return std::any_of(all.begin() + 1, all.end(), [&](const Rounds& rounds) {
    const std::optional<Comparison> comparison = rounds.against(all[0], tolerance);
    return comparison && comparison->verdict == Verdict::inconclusive;
  });
}

/// Tight samples settle a candidate that has nothing to be compared with.
FXBENCH_LAZY std::optional<Stop> settled(const std::vector<Rounds>& all,
                                         const MeasureOptions& options, Tolerance tolerance) {
  if (std::any_of(all.begin(), all.end(), [](const Rounds& r) { return r.is_warming_up(); }))
    return std::nullopt;
  if (is_open(all, tolerance)) return std::nullopt;
  if (all[0].centres().size() < rounds_to_choose_from && are_at_odds(all)) return std::nullopt;
  if (all[0].ok() &&
      std::any_of(all.begin() + 1, all.end(), [](const Rounds& r) { return r.ok(); }))
    return Stop::decided;
  const bool tight = std::all_of(all.begin(), all.end(), [&](const Rounds& rounds) {
    return !rounds.ok() || is_tight(rounds.samples(), options.precision);
  });
  return tight ? std::optional(Stop::tight) : std::nullopt;
}

/// Whether the middle half of the samples lies within half of what counts as a difference.
inline bool is_steady(const std::vector<Seconds>& samples, Tolerance tolerance) {
  return samples.size() >= 3 &&
         quantile(samples, 0.75) - quantile(samples, 0.25) <= tolerance.rtol / 2 * median(samples);
}

/// The options of one short round, of which `rounds` must fit into `max_samples`. A `brief` one
/// takes a quarter of the time, and so fewer samples of a long call.
inline MeasureOptions round_options(MeasureOptions options, const Rounds& so_far,
                                    std::size_t rounds, bool brief) {
  constexpr std::size_t round_samples = 8;
  // A short call refills the caches that the previous candidate emptied. A long one hardly notices.
  constexpr Seconds long_call{0.01};
  if (!so_far.samples().empty()) options.warm_up = so_far.samples().back() < long_call;
  const std::size_t room =
      options.max_samples - std::min(so_far.samples().size(), options.max_samples);
  options.max_samples =
      std::clamp<std::size_t>(std::min(options.max_samples / rounds, room), 1, round_samples);
  options.min_samples = std::clamp<std::size_t>(options.min_samples / rounds, 1, round_samples);
  options.budget /= brief ? 80 : 20;
  return options;
}

/// Each candidate has `options.budget`, and they spend it together. There are at least three
/// rounds whatever the options say, since fewer give no useful interval. An inconclusive verdict
/// gets `patience` on top.
FXBENCH_LAZY Interleaved interleave(const std::vector<Candidate>& candidates,
                                    const MeasureOptions& options, Tolerance tolerance,
                                    const std::function<Seconds()>& clock = now,
                                    Seconds patience = {}) {
  validate(options);
  validate(tolerance);
  const std::size_t count = candidates.size();
  if (count == 0) return {};
  if (count == 1) return {{candidates[0](options)}, {std::nullopt}};

  const std::size_t min_samples = std::min(options.min_samples, options.max_samples);
  const std::size_t min_rounds = std::clamp<std::size_t>(min_samples, 3, 5);
  std::vector<Rounds> all(count);
  std::vector<Rounds> judged;
  const auto any_live = [&](const auto& test) {
    return std::any_of(all.begin(), all.end(),
                       [&](const Rounds& r) { return r.ok() && test(r.samples().size()); });
  };
  Seconds deadline{};
  std::optional<Stop> stop;
  bool waits = true;
  for (std::size_t round = 0, next_look = min_rounds; !stop; ++round) {
    for (std::size_t turn = 0; turn < count; ++turn) {
      const std::size_t i = (round + turn) % count;
      if (!all[i].ok()) continue;
      // The interval comes from the rounds, and more samples in each narrow it only if they vary.
      const bool brief =
          round == 0 || (round < min_rounds && is_steady(all[i].samples(), tolerance));
      all[i].add(candidates[i](round_options(options, all[i], min_rounds, brief)));
    }
    // The first round may compile and tune, which is not sampling.
    if (round == 0) deadline = clock() + options.budget * static_cast<double>(count);
    if (round + 1 < min_rounds || any_live([&](auto n) { return n < min_samples; })) continue;

    const bool full = any_live([&](auto n) { return n >= options.max_samples; });
    const Seconds over = clock() - deadline;
    const bool late = over >= patience || (over >= Seconds{} && !waits);
    // Looks grow apart, because each is a chance to stop on luck.
    if (round + 1 >= next_look || full || late) {
      judged = at_one_speed(all, min_samples);
      stop = settled(judged, options, tolerance);
      waits = is_open(judged, tolerance);
      next_look = (round + 1) * 3 / 2;
    }
    if (!stop && (full || late)) stop = full ? Stop::max_samples : Stop::budget;
  }

  Interleaved result;
  for (std::size_t i = 0; i < count; ++i) {
    result.measurements.push_back(judged[i].finish(*stop));
    result.comparisons.push_back(i == 0 ? std::nullopt : judged[i].against(judged[0], tolerance));
  }
  return result;
}

}  // namespace detail

/// Times two callables or Workloads in alternating rounds. The verdict is in `comparisons[1]`.
template <class Policy, detail::Runnable Baseline, detail::Runnable Candidate>
Interleaved compare(Baseline&& baseline, Candidate&& candidate, Tolerance tolerance = {},
                    const MeasureOptions& options = {}) {
  if constexpr (detail::check_times<Policy>()) {
    return detail::interleave(
        {[&](const MeasureOptions& round) { return measure<Policy>(baseline, round); },
         [&](const MeasureOptions& round) { return measure<Policy>(candidate, round); }},
        options, tolerance);
  } else {
    return {};
  }
}

}  // namespace fxbench
