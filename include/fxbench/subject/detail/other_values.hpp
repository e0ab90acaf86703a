// Other values for live inputs, of a kind that the program can take. Scripts make the same.
#pragma once

#include <ATen/ops/stack.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/pieces.hpp>

namespace fxbench::detail {

/// What an input may be given.
enum class Freedom : std::uint8_t {
  none,     ///< A weight that is not being trained, which a compiler may fold into its code.
  weight,   ///< Other real numbers.
  argument  ///< Other indices and masks too.
};

struct ValueRange {
  double low = std::numeric_limits<double>::infinity();  ///< Of the finite elements.
  double high = -low;
  bool fractions = false;  ///< Without any, the values may be indices or flags.
};

FXBENCH_LAZY ValueRange range_of(const at::Tensor& tensor) {
  ValueRange range;
  for_each_piece({tensor}, [&](const Tensors& piece) {
    const at::Tensor x = piece[0].to(at::kDouble);
    const at::Tensor odd = x.isfinite().logical_not_();
    const at::Tensor found =
        at::stack({x.masked_fill(odd, range.low).min(), x.masked_fill(odd, range.high).max(),
                   x.masked_fill(odd, 0).frac_().ne(0).any().to(at::kDouble)})
            .cpu();
    const auto* row = found.const_data_ptr<double>();
    range = {std::min(range.low, row[0]), std::max(range.high, row[1]),
             range.fractions || row[2] > 0};
  });
  return range;
}

/// Moves the slices of the first long dimension on by one, unless that would unsort a sorted list.
/// Each row stays what it was: a distribution, a mask or a set of boundaries.
FXBENCH_LAZY bool rotate(const at::Tensor& place, const at::Tensor& values) {
  if (place.numel() < 2) return false;
  std::int64_t dim = 0;
  while (place.size(dim) == 1) ++dim;
  const std::int64_t size = place.size(dim);
  if (size == place.numel() && !place.is_complex()) {
    bool rises = true;
    bool falls = true;
    for_each_piece({values.slice(dim, 1), values.slice(dim, 0, -1)}, [&](const Tensors& in) {
      if (!rises && !falls) return;
      const at::Tensor next = in[0].to(at::kDouble);
      rises = rises && next.ge(in[1].to(at::kDouble)).all().template item<bool>();
      falls = falls && next.le(in[1].to(at::kDouble)).all().template item<bool>();
    });
    if (rises || falls) return false;
  }
  copy_in_pieces(place.slice(dim, 1), values.slice(dim, 0, -1));
  copy_in_pieces(place.slice(dim, 0, 1), values.slice(dim, size - 1));
  return true;
}

/// Moves a position, or a run of consecutive ones, back by one. None becomes zero.
FXBENCH_LAZY bool step_back(const at::Tensor& place, const ValueRange& range) {
  // Dynamo may read such a scalar as a Python number, and guard on its value.
  const bool guarded = place.dim() == 0 && place.is_cpu() &&
                       (!place.is_floating_point() || place.scalar_type() == at::kDouble);
  const bool run = range.high - range.low + 1 == static_cast<double>(place.numel());
  if (guarded || !run || range.low < 2) return false;
  place.copy_(place.to(at::kLong).sub(1));
  return true;
}

/// Moves a sorted list on by one between its ends, so that its first element comes twice.
FXBENCH_LAZY bool slide(const at::Tensor& place, const at::Tensor& values) {
  if (place.squeeze().dim() != 1 || place.numel() < 3) return false;
  copy_in_pieces(place.squeeze().slice(0, 1, -1), values.squeeze().slice(0, 0, -2));
  return true;
}

/// Takes the values a quarter of the way towards the point of their range that is nearest to zero.
/// Their order and their signs stay. A constant has no range, and goes towards zero.
/// With `shifts`, those of both signs go towards a point above zero, and only zeros stay: scaling
/// alone would not change the angle between two arguments.
FXBENCH_LAZY void shrink(const at::Tensor& place, const ValueRange& range, bool shifts) {
  const double goal = shifts && range.low < 0 ? std::max(range.high / 8, 0.0) : 0;
  const double pivot = range.low < range.high ? std::clamp(goal, range.low, range.high) : 0;
  for_each_piece({place}, [&](const Tensors& piece) {
    const at::Tensor x = piece[0].to(at::kDouble).mul(0.75);
    piece[0].copy_(pivot == 0 ? x : x.add(pivot / 4).where(x.ne(0), x));
  });
}

/// Overwrites the inputs for as long as it lives.
template <class = void>
class OtherValues {
 public:
  /// Without `rotates`, matrices keep such properties as being triangular or positive definite.
  OtherValues(const Tensors& inputs, const std::vector<Freedom>& freedoms, bool rotates)
      : saved_(free_places(inputs, freedoms)) {
    const Tensors& places = saved_.places();
    const auto is_int32 = [&](std::size_t i) {
      return places[i].defined() && freedoms[i] == Freedom::argument &&
             places[i].scalar_type() == at::kInt;
    };
    std::size_t int32s = 0;
    for (std::size_t i = 0; i < places.size(); ++i) int32s += is_int32(i) ? 1 : 0;
    std::size_t reals = 0;
    for (std::size_t i = 0; i < places.size(); ++i)
      reals +=
          places[i].defined() && freedoms[i] == Freedom::argument && is_inexact(places[i]) ? 1 : 0;
    bool changed = false;
    std::vector<std::size_t> left;
    for (std::size_t i = 0; i < places.size(); ++i) {
      if (!places[i].defined()) continue;
      const bool argument = freedoms[i] == Freedom::argument;
      // Tensors of int32 often describe one another, as a block mask's do.
      if (vary(i, rotates, argument && (int32s == 1 || !is_int32(i)), argument && reals > 1)) {
        changed = changed || argument;
      } else if (argument) {
        left.push_back(i);
      }
    }
    for (const std::size_t i : left) changed = changed || vary_at_last(i, rotates);
  }

  [[nodiscard]] const SavedValues& originals() const { return saved_; }

 private:
  static Tensors free_places(const Tensors& inputs, const std::vector<Freedom>& freedoms) {
    Tensors places(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const at::Tensor& input = inputs[i];
      const bool dense = input.layout() == at::kStrided && !input.is_quantized();
      if (freedoms[i] != Freedom::none && dense && input.numel() > 0) places[i] = input;
    }
    return places;
  }

  /// A type that only holds bits, such as packed 4-bit floats, has no range.
  static ValueRange range_if_any(const at::Tensor& place) {
    ValueRange range;
    attempt([&] { range = range_of(as_real(place)); });
    return range;
  }

  bool vary(std::size_t i, bool rotates, bool whole_numbers_too, bool shifts) {
    const at::Tensor& place = saved_.places()[i];
    const c10::InferenceMode mode(place.is_inference());
    const ValueRange range = range_if_any(place);
    if (range.fractions) {
      const bool rotated = rotates && rotate(place, saved_.values()[i]);
      shrink(as_real(place), range, rotated && shifts);
      return true;
    }
    if (!rotates || !whole_numbers_too || place.is_complex()) return false;
    // A mask of zeros and infinities stays, since the program may also be told that it is causal.
    return (range.low < range.high && rotate(place, saved_.values()[i])) || step_back(place, range);
  }

  /// For when no argument has changed. These values are less sure to suit the program.
  bool vary_at_last(std::size_t i, bool rotates) {
    const at::Tensor& place = saved_.places()[i];
    const at::Tensor& values = saved_.values()[i];
    const c10::InferenceMode mode(place.is_inference());
    const ValueRange range = range_if_any(place);
    if (rotates && range.low != range.high) return rotate(place, values) || slide(place, values);
    if (range.low != range.high || !is_inexact(place)) return false;
    for_each_piece({as_real(place)}, [&](const Tensors& piece) {
      piece[0].copy_(piece[0].to(at::kDouble).add(range.low == 0 ? 0.25 : -range.low / 4));
    });
    return true;
  }

  SavedValues saved_;
};

}  // namespace fxbench::detail
