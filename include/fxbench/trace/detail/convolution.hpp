// FLOPs and bytes of convolutions, forward and backward.
#pragma once

#include <cmath>
#include <cstddef>
#include <string>

#include <fxbench/trace/detail/call.hpp>
#include <fxbench/trace/detail/values.hpp>

namespace fxbench::trace::detail {

/// The places of the arguments after input and weight, which differ from backend to backend.
struct Convolution {
  std::size_t bias = nowhere;
  std::size_t stride = nowhere;
  std::size_t padding = nowhere;
  std::size_t dilation = nowhere;
  std::size_t transposed = nowhere;  ///< Without it, an output padding marks a transposed one.
  std::size_t output_padding = nowhere;
  std::size_t group_count = nowhere;  ///< Needed only where it can be transposed.
  std::size_t addend = nowhere;

  Estimate operator()(const Call& call) const {
    const Argument& x = call[0];
    const Argument& w = call[1];
    if (w.rank() < 3 || x.rank() != w.rank() || w.shape[0] == 0) return {};
    const auto flipped =
        transposed == nowhere ? output_padding != nowhere : call[transposed].flag();
    if (!flipped || (*flipped && x.shape[1] != w.shape[0])) return {};
    if (!*flipped && std::fmod(x.shape[1], w.shape[1]) != 0) return {};

    const double outputs = positions(call, *flipped, true);
    // A transposed convolution applies its whole weight at each position of the input.
    double applications = *flipped ? product(x.shape, 2) : outputs;
    if (!*flipped && call.options().ignore_conv_padding)
      applications = positions(call, false, false);
    const double channels = *flipped ? w.shape[1] * groups(call) : w.shape[0];
    return {.flops = 2 * x.shape[0] * product(w.shape) * applications,
            .bytes = x.bytes() + w.bytes() + call[bias].bytes() + call[addend].bytes() +
                     x.shape[0] * channels * outputs * size_of(x.dtype),
            .dtype = x.dtype};
  }

 private:
  [[nodiscard]] double groups(const Call& call) const {
    const double count =
        group_count == nowhere ? 1 : to_double(call[group_count].value).value_or(0);
    return count >= 1 ? count : unknown;
  }

  /// A stride, padding or dilation along one axis. A single number serves every axis.
  static double setting(const Call& call, std::size_t place, std::size_t axis, double usual) {
    if (place == nowhere) return usual;
    const std::string& text = call[place].value;
    const Shape values =
        to_shape(text.starts_with('[') ? text : '[' + text + ']').value_or(Shape{});
    if (values.size() == 1) return values[0];
    return values.size() == call[1].rank() - 2 ? values[axis] : unknown;
  }

  /// The product of the output's spatial extents.
  [[nodiscard]] double positions(const Call& call, bool flipped, bool padded) const {
    double all = 1;
    for (std::size_t axis = 0; axis + 2 < call[0].rank(); ++axis) {
      const double size = call[0].shape[axis + 2];
      const double step = setting(call, stride, axis, 1);
      const double pad = padded ? 2 * setting(call, padding, axis, 0) : 0;
      const double reach = setting(call, dilation, axis, 1) * (call[1].shape[axis + 2] - 1) + 1;
      if (step == 0) return unknown;
      const double extent =
          flipped ? (size - 1) * step - pad + reach + setting(call, output_padding, axis, 0)
                  : std::floor((size + pad - reach) / step) + 1;
      if (extent < 1) return padded ? unknown : 0;
      all *= extent;
    }
    return all;
  }
};

/// The gradients of the input and of the weight each cost one forward pass.
struct ConvolutionBackward {
  std::size_t transposed = nowhere;
  std::size_t mask = nowhere;

  Estimate operator()(const Call& call) const {
    const Argument& gradient = call[0];
    const Argument& x = call[1];
    const Argument& w = call[2];
    const auto flipped = transposed == nowhere ? false : call[transposed].flag();
    const auto wanted = elements(call[mask].value);
    if (w.rank() < 3 || x.rank() != w.rank() || gradient.rank() != w.rank()) return {};
    if (!flipped || wanted.size() != 3) return {};
    const auto is_wanted = [&](std::size_t i) {
      const auto flag = Argument{.value = std::string(wanted[i])}.flag();
      return flag ? static_cast<double>(*flag) : unknown;
    };
    const double forward =
        2 * x.shape[0] * product(w.shape) * product(*flipped ? x.shape : gradient.shape, 2);
    return {.flops = (is_wanted(0) + is_wanted(1)) * forward,
            .bytes = gradient.bytes() + is_wanted(0) * (w.bytes() + x.dense_bytes()) +
                     is_wanted(1) * (x.bytes() + w.dense_bytes()) +
                     is_wanted(2) * gradient.shape[1] * size_of(w.dtype),
            .dtype = x.dtype};
  }
};

}  // namespace fxbench::trace::detail
