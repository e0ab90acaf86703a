// Splits a tensor where its magnitudes leave a gap, so that large elements cannot hide the rest.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include <fxbench/core/detail/mismatch.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/pieces.hpp>

namespace fxbench::detail {

/// A magnitude below this hides nothing that matters, so most tensors need not be looked at.
inline constexpr double large_magnitude = 64;

/// How many elements have each of a double's exponents. The first count is of zeros and specials.
FXBENCH_LAZY std::vector<std::int64_t> count_exponents(const at::Tensor& tensor) {
  constexpr std::int64_t exponents = 2048;
  at::Tensor counts;
  for_each_piece(
      {as_real(tensor)},
      [&](const Tensors& piece) {
        const at::Tensor magnitude =
            piece[0].to(at::kDouble).nan_to_num(0, 0, 0).abs_().reshape(-1);
        const at::Tensor some =
            magnitude.view(at::kLong).bitwise_right_shift(52).bincount({}, exponents);
        counts = counts.defined() ? counts.add_(some) : some;
      },
      working_device(tensor, tensor));
  counts = counts.cpu();
  const auto* first = counts.const_data_ptr<std::int64_t>();
  return {first, first + exponents};
}

/// The parts between the gaps in `counts`, from small to large. A gap spans a factor of 32 or more.
/// It may hold `stray` times as many elements as the lesser of its sides.
inline std::vector<Part> parts_between_gaps(const std::vector<std::int64_t>& counts, double stray) {
  constexpr std::size_t width = 5;
  constexpr std::size_t most_parts = 4;
  const auto magnitude = [](std::size_t at) {
    return std::ldexp(1.0, static_cast<int>(at) - 1023);
  };
  std::vector<std::int64_t> below(counts.size() + 1);
  std::partial_sum(counts.begin(), counts.end(), below.begin() + 1);
  std::vector<Part> parts(1);
  std::size_t start = 0;  // Of the last part.
  for (std::size_t gap = 1; gap + width < counts.size() - 1 && parts.size() < most_parts; ++gap) {
    const std::size_t end = gap + width;
    const std::int64_t above = below.back() - below[end];
    const std::int64_t small = below[gap] - below[std::max<std::size_t>(start, 1)];
    const auto inside = static_cast<double>(below[end] - below[gap]);
    if (counts[end] == 0 || magnitude(end) < large_magnitude) continue;
    // One or two small elements may be large ones that cancelled, unless the rest is a mask's fill.
    const bool fill = counts[end] == above && magnitude(end) >= 16 * large_magnitude;
    if (small < 3 && (!fill || below[gap] == below[start])) continue;
    if (inside > stray * static_cast<double>(std::min(small, above))) continue;
    start = gap + 1;
    parts.back().high = magnitude(start);
    parts.push_back({.low = magnitude(start)});
    gap = end;
  }
  return parts;
}

FXBENCH_LAZY std::vector<Part> parts_of(const at::Tensor& expected) {
  // In a short type, a large element that has cancelled carries too much error to join small ones.
  const bool wide = as_real(expected).element_size() >= 4;
  return parts_between_gaps(count_exponents(expected), wide ? 0.05 : 0);
}

}  // namespace fxbench::detail
