// Whether backward belongs to the forward pass that ran, as it does not with a new dropout mask.
// Scripts do the same.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <fxbench/check/detail/calls.hpp>
#include <fxbench/check/detail/difference.hpp>
#include <fxbench/core/lazy.hpp>

namespace fxbench::detail {

/// Adds up inner products without waiting for the device.
class InnerProducts {
 public:
  FXBENCH_LAZY void add(const at::Tensor& a, const at::Tensor& b, double weight) {
    for_each_piece({as_real(a), as_real(b)}, [&](const Tensors& in) {
      const at::Tensor products = in[0].to(at::kDouble).mul(in[1].to(in[0].device(), at::kDouble));
      parts_.add(0, products.nan_to_num(0, 0, 0).sum().mul(weight).view(1));
    });
  }

  FXBENCH_LAZY [[nodiscard]] double total() const {
    const auto rows = parts_.read(1);
    double sum = 0;
    for (const Readback::Row& row : rows[0]) sum += row[0];
    return sum;
  }

 private:
  Readback parts_;
};

/// Moves the inputs up and down their gradients by `step` times their RMS, with one seed
/// throughout. Gives the share by which the outputs' change misses what the gradients predict.
FXBENCH_LAZY double derivative_gap(const Compiled& compiled, std::uint64_t seed, double step) {
  const Program& program = compiled.program();
  Inputs& inputs = *program.detail_state().inputs;
  const Tensors all_gradients = run_once(compiled, true, seed)[Group::gradient];
  Tensors places;
  Tensors gradients;
  std::vector<Pair> own;
  for (std::size_t k = 0; k < all_gradients.size(); ++k) {
    const std::size_t i = inputs.differentiable_places().at(k);
    const at::Tensor place = program.inputs()[i].detach();
    if (!all_gradients[k].defined() || inputs.is_mutated(i) || !place.is_floating_point() ||
        compact(place).numel() != place.numel() || all_gradients[k].sizes() != place.sizes()) {
      continue;
    }
    places.push_back(place);
    gradients.push_back(all_gradients[k]);
    own.push_back({place, place});
  }
  const std::vector<Difference> sizes = differences(own);
  const SavedValues saved(places);
  const auto ambient = enter_ambient(program);
  InnerProducts predicted;
  InnerProducts found;
  for (const double sign : {1, -1}) {
    saved.put_back();
    for (std::size_t k = 0; k < places.size(); ++k) {
      for_each_piece({places[k], gradients[k]}, [&](const Tensors& in) {
        in[0].add_(in[1].to(in[0].device()).sign(), sign * step * sizes[k].scale.rms);
      });
      predicted.add(places[k], gradients[k], sign);
    }
    const SeedScope seeded(program.detail_state().device, seed);
    const Tensors outputs = compiled.forward();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (is_differentiable(outputs[i]))
        found.add(plain(outputs[i]), plain(inputs.output_gradient(i, outputs[i])), sign);
    }
  }
  const double change = predicted.total();
  return change == 0 ? 0 : std::abs(found.total() / change - 1);
}

FXBENCH_LAZY bool repeats(const Compiled& compiled) {
  const Tensors one = run_once(compiled, false, 1)[Group::output];
  const Tensors next = run_once(compiled, false, 1)[Group::output];
  for (std::size_t i = 0; i < one.size(); ++i) {
    if (!one[i].defined()) continue;
    if (one[i].sizes() != next.at(i).sizes()) return false;
    const Figures figures{.dtype = one[i].scalar_type(), .found = difference(next[i], one[i])};
    if (!is_plainly_right(figures)) return false;
  }
  return true;
}

/// Eager takes the same test, which shows how much of a gap curvature and rounding explain.
FXBENCH_LAZY std::optional<Mismatch> compare_derivatives(const Compiled& candidate,
                                                         const Compiled& eager) {
  constexpr double least = 0.02;
  constexpr std::uint64_t seeds = 3;
  if (derivative_gap(candidate, 1, 3e-3) <= least) return std::nullopt;
  // With a generator of its own, no two of its calls have one mask.
  if (!repeats(candidate)) return std::nullopt;
  double best_step = 0;
  double best_gap = unlimited;
  for (const double step : {3e-2, 3e-3, 3e-4}) {
    double gap = 0;
    for (std::uint64_t seed = 1; seed <= seeds; ++seed)
      gap = std::max(gap, derivative_gap(eager, seed, step));
    // No gap at all means that the step was lost in rounding.
    if (gap >= best_gap || (gap == 0 && best_step > 0)) continue;
    best_gap = gap;
    best_step = step;
  }
  const double limit = least + 5 * best_gap;
  double gap = unlimited;
  for (std::uint64_t seed = 1; seed <= seeds && gap > limit; ++seed)
    gap = std::min(gap, derivative_gap(candidate, seed, best_step));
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
