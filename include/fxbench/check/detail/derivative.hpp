// Whether backward belongs to the forward pass that ran, as it does not with a new dropout mask.
// Scripts do the same.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <fxbench/check/detail/difference.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/side.hpp>

namespace fxbench::detail {

FXBENCH_LAZY bool repeats(Side& side) {
  const Tensors one = side.again(0, 1, {.backward = false})[Group::output];
  const Tensors next = side.again(0, 1, {.backward = false})[Group::output];
  for (std::size_t i = 0; i < one.size(); ++i) {
    if (!one[i].defined()) continue;
    if (one[i].sizes() != next.at(i).sizes()) return false;
    const Figures figures{.dtype = one[i].scalar_type(), .found = difference(next[i], one[i])};
    if (!is_plainly_right(figures)) return false;
  }
  return true;
}

/// Eager takes the same test, which shows how much of a gap curvature and rounding explain.
FXBENCH_LAZY std::optional<Mismatch> compare_derivatives(Side& side) {
  constexpr double least = 0.02;
  constexpr std::uint64_t seeds = 3;
  if (side.derivative_gap(/*of_eager=*/false, 1, 3e-3) <= least) return std::nullopt;
  // With a generator of its own, no two of its calls have one mask.
  if (!repeats(side)) return std::nullopt;
  double best_step = 0;
  double best_gap = unlimited;
  for (const double step : {3e-2, 3e-3, 3e-4}) {
    double gap = 0;
    for (std::uint64_t seed = 1; seed <= seeds; ++seed)
      gap = std::max(gap, side.derivative_gap(/*of_eager=*/true, seed, step));
    // No gap at all means that the step was lost in rounding.
    if (gap >= best_gap || (gap == 0 && best_step > 0)) continue;
    best_gap = gap;
    best_step = step;
  }
  const double limit = least + 5 * best_gap;
  double gap = unlimited;
  for (std::uint64_t seed = 1; seed <= seeds && gap > limit; ++seed)
    gap = std::min(gap, side.derivative_gap(/*of_eager=*/false, seed, best_step));
  if (gap <= limit) return std::nullopt;
  return Mismatch{.reason = "its gradients miss the slope of its own forward pass by " +
                            figure(100 * gap) + "%, and eager's by " + figure(100 * best_gap) +
                            "%: backward may not use forward's random numbers",
                  .group = Group::gradient,
                  .limit = {.rms = limit},
                  .flaw = Flaw::derivative,
                  .step = best_step};
}

}  // namespace fxbench::detail
