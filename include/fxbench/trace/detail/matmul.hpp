// FLOPs and bytes of matrix products and attention.
#pragma once

#include <cstddef>
#include <optional>

#include <fxbench/trace/detail/call.hpp>
#include <fxbench/trace/detail/values.hpp>
#include <fxbench/trace/options.hpp>

namespace fxbench::trace::detail {

/// [B,] M, K times [B,] K, N. A vector on either side has no M or no N.
struct Matmul {
  std::size_t left = 0;  ///< The right operand follows it. If it is 1, a bias comes first.
  std::size_t left_rank = 2;
  std::size_t right_rank = 2;
  bool sums_batches = false;
  bool scaled = false;
  std::size_t out_dtype = nowhere;  ///< Of a scaled product.
  std::optional<Dtype> result{};

  Estimate operator()(const Call& call) const {
    const Argument& a = call[left];
    const Argument& b = call[left + 1];
    if (a.rank() != left_rank || b.rank() != right_rank) return {};
    const bool batched = left_rank == 3;
    const double k = a.shape.back();
    if (k != b.shape[batched ? 1 : 0] || (batched && a.shape[0] != b.shape[0])) return {};
    const double batch = batched ? a.shape[0] : 1;
    const double m = left_rank == 1 ? 1 : a.shape[left_rank - 2];
    const double n = right_rank == 1 ? 1 : b.shape.back();
    const double written = (sums_batches ? 1 : batch) * m * n * size_of(result_type(call));
    return {.flops = 2 * batch * m * k * n * (a.dtype == Dtype::float4 ? 2 : 1),
            .bytes = a.bytes() + b.bytes() + other_inputs(call) + written,
            .dtype = a.dtype};
  }

 private:
  /// The `out_dtype` overloads put it right after the operands, ahead of beta and alpha.
  [[nodiscard]] bool names_result(const Call& call) const {
    if (left == 0) return !call[2].value.empty();
    return !call[5].value.empty() && to_double(call[5].value).has_value();
  }

  [[nodiscard]] std::optional<Dtype> result_type(const Call& call) const {
    if (const Argument* out = call.out(scaled ? out_dtype + 1 : left + 2)) return out->dtype;
    if (scaled && !call[out_dtype].value.empty()) return call[out_dtype].named_dtype();
    if (!scaled && names_result(call)) return call[left + 2].named_dtype();
    return result ? result : call[left].dtype;
  }

  [[nodiscard]] double other_inputs(const Call& call) const {
    double bytes = 0;
    for (std::size_t i = 2; scaled && i < out_dtype; ++i) bytes += call[i].bytes();
    const bool reads_bias = left == 1 && to_double(call[names_result(call) ? 4 : 3].value) != 0.0;
    return reads_bias ? call[0].bytes() : bytes;
  }
};

/// Every score counts, masked or not, as in `torch.utils.flop_counter`.
struct Attention {
  bool backward = false;    ///< The output's gradient then precedes query, key and value.
  bool heads_first = true;  ///< [B, H, S, D], or else [B, S, H, D].
  std::size_t bias = nowhere;
  std::size_t offsets = nowhere;  ///< Of packed sequences, whose lengths are not recorded.

  Estimate operator()(const Call& call) const {
    const std::size_t first = backward ? 1 : 0;
    const Argument& q = call[first];
    const Argument& k = call[first + 1];
    const Argument& v = call[first + 2];
    if (q.rank() < 3 || k.rank() != q.rank() || v.rank() != q.rank()) return {};
    const double d = q.shape.back();
    const double dv = v.shape.back();
    if (d == 0 || d != k.shape.back()) return {};
    const double queries = product(q.shape) / d;
    const double output = queries * dv * size_of(q.dtype);
    double bytes = q.bytes() + k.bytes() + v.bytes() + call[bias].bytes() + output;
    if (backward) bytes += call[0].bytes() + q.dense_bytes() + k.dense_bytes() + v.dense_bytes();
    if (q.rank() != 4 || product(call[offsets].shape) > 1)
      return {.bytes = bytes, .dtype = q.dtype};
    // The backward pass computes the scores again, and then two products for each forward one.
    const double width = backward ? 3 * d + 2 * dv : d + dv;
    return {.flops = 2 * queries * k.shape[heads_first ? 2 : 1] * width,
            .bytes = bytes,
            .dtype = q.dtype};
  }
};

}  // namespace fxbench::trace::detail
