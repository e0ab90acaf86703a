// Location and confidence intervals for timing samples, which are skewed and have outliers.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

#include <fxbench/core/error.hpp>

namespace fxbench {

template <class Value>
struct Interval {
  Value low{};
  Value high{};

  bool operator==(const Interval&) const = default;
};

namespace detail {

template <class Value>
std::vector<Value> sorted(std::vector<Value> values) {
  if (values.empty()) throw Error("there are no samples");
  std::sort(values.begin(), values.end());
  return values;
}

/// Interpolates linearly between ranks, as NumPy does by default.
template <class Value>
Value quantile(const std::vector<Value>& values, double q) {
  if (std::isnan(q) || q < 0 || q > 1) throw InputError("a quantile must be between 0 and 1");
  const std::vector<Value> ranks = sorted(values);
  const double position = q * static_cast<double>(ranks.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, ranks.size() - 1);
  return ranks[below] + (ranks[above] - ranks[below]) * (position - static_cast<double>(below));
}

template <class Value>
Value median(const std::vector<Value>& values) {
  return quantile(values, 0.5);
}

template <class Value>
Value mean(const std::vector<Value>& values) {
  if (values.empty()) throw Error("there are no samples");
  return std::accumulate(values.begin(), values.end(), Value{}) /
         static_cast<double>(values.size());
}

/// The mean of the middle half. It resists outliers as the median does, and it also resolves
/// differences smaller than one step of the clock.
template <class Value>
Value midmean(const std::vector<Value>& values) {
  const std::vector<Value> ranks = sorted(values);
  const auto cut = static_cast<std::ptrdiff_t>((ranks.size() + 1) / 4);
  return mean(std::vector<Value>(ranks.begin() + cut, ranks.end() - cut));
}

/// A distribution-free 95% interval for the median. With under six values it is their range.
template <class Value>
Interval<Value> median_interval(const std::vector<Value>& values) {
  const std::vector<Value> ranks = sorted(values);
  const auto n = static_cast<double>(ranks.size());
  // The normal approximation to the binomial, with its continuity correction.
  const double rank = std::floor((n + 1 - 1.96 * std::sqrt(n)) / 2);
  const auto cut = static_cast<std::size_t>(std::max(rank - 1, 0.0));
  return {ranks[cut], ranks[ranks.size() - 1 - cut]};
}

/// The two-sided 99% point of Student's t distribution.
inline double student_t99(std::size_t degrees) {
  constexpr std::array<double, 4> exact{63.657, 9.925, 5.841, 4.604};
  if (degrees <= exact.size()) return exact.at(degrees - 1);
  const double x = 1 / static_cast<double>(degrees);  // Fisher's expansion.
  return 2.5758 + x * (4.9165 + x * (8.8347 + x * (12.144 + x * 12.059)));
}

/// Tukey and McLaughlin's 99% interval for the mean of `ranks` without `cut` values at each end.
inline Interval<double> trimmed_interval(std::vector<double> ranks, std::size_t cut) {
  const auto offset = static_cast<std::ptrdiff_t>(cut);
  const std::vector<double> kept(ranks.begin() + offset, ranks.end() - offset);
  for (double& value : ranks) value = std::clamp(value, kept.front(), kept.back());
  const double clamped_mean = mean(ranks);
  double squares = 0;
  for (const double value : ranks) squares += (value - clamped_mean) * (value - clamped_mean);
  const auto count = static_cast<double>(kept.size());
  const double margin = student_t99(kept.size() - 1) * std::sqrt(squares / (count * (count - 1)));
  return {mean(kept) - margin, mean(kept) + margin};
}

/// An interval for the centre of two or more independent values. From eight values on, a fifth is
/// trimmed from each end, so that one disturbed value cannot widen it. A busy machine disturbs
/// half of them, so from thirty on two fifths are, if that narrows it. The narrower of two
/// intervals is often so by luck, so the second is widened first, by as much as keeps them at about
/// 99%.
inline Interval<double> centre_interval(const std::vector<double>& values) {
  if (values.size() < 2) throw Error("an interval needs two values");
  const std::vector<double> ranks = sorted(values);
  const Interval<double> usual = trimmed_interval(ranks, ranks.size() < 8 ? 0 : ranks.size() / 5);
  if (ranks.size() < 30) return usual;
  const auto [low, high] = trimmed_interval(ranks, ranks.size() * 2 / 5);
  const double more = 0.35 * (high - low);
  const Interval<double> deep{low - more, high + more};
  return deep.high - deep.low < usual.high - usual.low ? deep : usual;
}

}  // namespace detail
}  // namespace fxbench
