// Whether two times differ, given their noise and a tolerance.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include <fxbench/core/error.hpp>
#include <fxbench/core/measurement.hpp>
#include <fxbench/core/statistics.hpp>
#include <fxbench/core/units.hpp>

namespace fxbench {

/// What the candidate is, against the baseline.
enum class Verdict : std::uint8_t { same, faster, slower, inconclusive };

constexpr std::array<std::string_view, 4> enum_names(Verdict /*tag*/) {
  return {"same", "faster", "slower", "inconclusive"};
}

struct Tolerance {
  double rtol = 0.1;
  Seconds atol{0};

  bool operator==(const Tolerance&) const = default;
};

inline bool differs(Seconds a, Seconds b, Tolerance tolerance) {
  return std::chrono::abs(a - b) > std::max(tolerance.rtol * std::max(a, b), tolerance.atol);
}

struct Comparison {
  double ratio = 1;  ///< The candidate's median over the baseline's.
  double ratio_low = 1;
  double ratio_high = 1;
  Verdict verdict = Verdict::inconclusive;

  bool operator==(const Comparison&) const = default;
};

namespace detail {

/// No two values differ by all of the larger one, so from 1 on everything would be the same.
inline void validate_share(double share, const std::string& name) {
  if (share >= 0 && share < 1) return;
  throw InputError(name + " is a share of the larger value, from 0 to below 1: 0.05 is 5%");
}

inline void validate(const Tolerance& tolerance) {
  validate_share(tolerance.rtol, "rtol");
  if (!is_finite_and_not_negative(tolerance.atol.count())) {
    throw InputError("atol must be finite, and zero or more");
  }
}

/// Finite and positive even where a coarse timer reads zero.
inline double time_ratio(Seconds candidate, Seconds baseline) {
  constexpr Seconds least{1e-15};
  return std::max(candidate, least) / std::max(baseline, least);
}

/// The verdict that holds for the whole of `interval`, which is first widened to hold the ratio.
inline Comparison judge(Seconds baseline, Seconds candidate, Interval<double> interval,
                        Tolerance tolerance) {
  const double ratio = time_ratio(candidate, baseline);
  const double low = std::min(interval.low, ratio);
  const double high = std::max(interval.high, ratio);
  const auto at = [&](double end) {
    if (!differs(baseline, baseline > Seconds{} ? baseline * end : candidate, tolerance)) {
      return Verdict::same;
    }
    return end < 1 ? Verdict::faster : Verdict::slower;
  };
  return {ratio, low, high, at(low) == at(high) ? at(low) : Verdict::inconclusive};
}

}  // namespace detail

/// Compares two measurements that were taken apart. The interval covers the noise within each, not
/// a change in the machine between them. Under three samples on a side are always inconclusive.
inline Comparison compare(const Measurement& baseline, const Measurement& candidate,
                          Tolerance tolerance = {}) {
  detail::validate(tolerance);
  const Interval<Seconds> base = baseline.interval();
  const Interval<Seconds> other = candidate.interval();
  Comparison comparison = detail::judge(
      baseline.median(), candidate.median(),
      {detail::time_ratio(other.low, base.high), detail::time_ratio(other.high, base.low)},
      tolerance);
  if (std::min(baseline.samples.size(), candidate.samples.size()) < 3) {
    comparison.verdict = Verdict::inconclusive;
  }
  return comparison;
}

}  // namespace fxbench
