// Sets a program's gradients against the slope of its forward pass. slope.py does the same.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/program_calls.hpp>

namespace fxbench::detail {

FXBENCH_LAZY double inner_product(const at::Tensor& a, const at::Tensor& b) {
  double sum = 0;
  for_each_piece({as_real(a), as_real(b)}, [&](const Tensors& in) {
    const at::Tensor products = in[0].to(at::kDouble).mul(in[1].to(in[0].device(), at::kDouble));
    sum += products.nan_to_num(0, 0, 0).sum().template item<double>();
  });
  return sum;
}

/// Moves the inputs up and down their gradients by `step` times their RMS, with one seed
/// throughout. Gives the share by which the outputs' change misses what the gradients predict.
FXBENCH_LAZY double slope_gap(const Compiled& compiled, std::uint64_t seed, double step) {
  const Program& program = compiled.program();
  Inputs& inputs = *program.detail_state().inputs;
  const Tensors all_gradients = run_once(compiled, true, seed)[Group::gradient];
  Tensors places;
  Tensors gradients;
  std::vector<double> sizes;
  for (std::size_t k = 0; k < all_gradients.size(); ++k) {
    const std::size_t i = inputs.differentiable_places().at(k);
    const at::Tensor place = program.inputs()[i].detach();
    if (!all_gradients[k].defined() || inputs.is_mutated(i) || !place.is_floating_point() ||
        compact(place).numel() != place.numel() || all_gradients[k].sizes() != place.sizes()) {
      continue;
    }
    places.push_back(place);
    gradients.push_back(all_gradients[k]);
    sizes.push_back(std::sqrt(inner_product(place, place) / static_cast<double>(place.numel())));
  }
  const SavedValues saved(places);
  const auto ambient = enter_ambient(program);
  double predicted = 0;
  double found = 0;
  for (const double sign : {1, -1}) {
    saved.put_back();
    for (std::size_t k = 0; k < places.size(); ++k) {
      for_each_piece({places[k], gradients[k]}, [&](const Tensors& in) {
        in[0].add_(in[1].to(in[0].device()).sign(), sign * step * sizes[k]);
      });
      predicted += sign * inner_product(places[k], gradients[k]);
    }
    const SeedScope seeded(program.detail_state().device, seed);
    const Tensors outputs = compiled.forward();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (is_differentiable(outputs[i]))
        found +=
            sign * inner_product(plain(outputs[i]), plain(inputs.output_gradient(i, outputs[i])));
    }
  }
  return predicted == 0 ? 0 : std::abs(found / predicted - 1);
}

}  // namespace fxbench::detail
