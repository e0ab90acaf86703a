// How far tensors are from one another. repro/detail/check.py does the same in scripts.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/stack.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <fxbench/check/detail/limits.hpp>
#include <fxbench/core/detail/mismatch.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/pieces.hpp>

namespace fxbench::detail {

/// Gathers small results from devices, and waits for each device only once.
class Readback {
 public:
  using Row = std::vector<double>;

  /// `row` has one dimension, the same length each time, and doubles.
  FXBENCH_LAZY void add(std::size_t owner, const at::Tensor& row) {
    Pending& pending = pending_[row.device().str()];
    pending.owners.push_back(owner);
    if (row.is_cpu()) {
      // A small tensor that stays would split the block that a piece has freed, and the heap would
      // grow by a piece for each row.
      append(pending.numbers, row);
    } else {
      pending.rows.push_back(row);
    }
  }

  /// The rows of each of so many owners.
  FXBENCH_LAZY [[nodiscard]] std::vector<std::vector<Row>> read(std::size_t count) const {
    std::vector<std::vector<Row>> all(count);
    for (const auto& [device, pending] : pending_) {
      Row numbers = pending.numbers;
      if (!pending.rows.empty()) append(numbers, at::stack(pending.rows).cpu());
      const std::size_t length = numbers.size() / pending.owners.size();
      const double* next = numbers.data();
      for (const std::size_t owner : pending.owners) {
        all[owner].emplace_back(next, next + length);
        next += length;
      }
    }
    return all;
  }

 private:
  struct Pending {
    std::vector<std::size_t> owners;
    Tensors rows;  ///< A GPU's.
    Row numbers;   ///< The CPU's rows, one after another.
  };

  FXBENCH_LAZY static void append(Row& numbers, const at::Tensor& tensor) {
    const at::Tensor dense = tensor.contiguous();
    const auto* first = dense.const_data_ptr<double>();
    numbers.insert(numbers.end(), first, first + dense.numel());
  }

  std::map<std::string, Pending> pending_;
};

/// Two tensors of one size, and which of their elements to compare.
struct Pair {
  at::Tensor actual{};
  at::Tensor expected{};
  Part part{};
  at::Tensor key{};   ///< Eager's result, whose magnitudes `part` goes by. By default `expected`.
  at::Tensor skip{};  ///< True for the elements to leave out, after `as_real`.
  /// If defined, each side is taken as its change from this.
  at::Tensor actual_before{};
  at::Tensor expected_before{};
};

/// Whether each pair is the same bit for bit. Both sides have one dtype.
FXBENCH_LAZY std::vector<bool> identical(const std::vector<Pair>& pairs) {
  const auto bits = [](const at::Tensor& tensor) {
    if (!tensor.is_floating_point()) return tensor;
    const std::int64_t bytes = tensor.element_size();
    return tensor.view(bytes == 8   ? at::kLong
                       : bytes == 4 ? at::kInt
                       : bytes == 2 ? at::kShort
                                    : at::kByte);
  };
  Readback differs;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const at::Device device = working_device(pairs[i].actual, pairs[i].expected);
    for_each_piece(
        {as_real(pairs[i].actual), as_real(pairs[i].expected)},
        [&](const Tensors& in) {
          differs.add(i, bits(in[0]).ne(bits(in[1])).any().to(at::kDouble).view(1));
        },
        device);
  }
  std::vector<bool> result;
  for (const auto& rows : differs.read(pairs.size()))
    result.push_back(std::all_of(rows.begin(), rows.end(), [](auto& row) { return row[0] == 0; }));
  return result;
}

/// Values in float64. Those that `dtype` cannot hold are infinite, as they would be in it.
FXBENCH_LAZY at::Tensor widened_for(const at::Tensor& piece, at::ScalarType dtype) {
  at::Tensor wide = piece.to(at::kDouble);
  if (piece.scalar_type() == dtype || c10::elementSize(dtype) == 1) return wide;
  const at::Tensor narrow = wide.to(dtype);
  return wide.where(narrow.isfinite(), narrow.to(at::kDouble));
}

/// The sums and maxima of one piece of a Pair's five tensors and its mask, as one row.
FXBENCH_LAZY at::Tensor measure_piece(const Tensors& in, const Part& part) {
  const at::Tensor& key = in[2];
  const at::ScalarType dtype = key.scalar_type();
  const bool floats = key.is_floating_point();
  at::Tensor a = floats ? widened_for(in[0], dtype) : in[0].to(at::kLong);
  at::Tensor b = floats ? widened_for(in[1], dtype) : in[1].to(at::kLong);
  at::Tensor counts = in[5].defined() ? in[5].logical_not() : at::Tensor();
  if (!part.is_whole()) {
    const at::Tensor magnitude = key.to(at::kDouble).nan_to_num(0, 0, 0).abs();
    const at::Tensor inside = magnitude.ge(part.low).logical_and(magnitude.lt(part.high));
    counts = counts.defined() ? counts.logical_and(inside) : inside;
  }
  if (counts.defined()) {
    a = a.where(counts, 0);
    b = b.where(counts, 0);
  }
  const at::Tensor zero = a.new_zeros({}, a.options().dtype(at::kDouble));
  const auto number = [](const at::Tensor& flags) { return flags.sum().to(at::kDouble); };
  at::Tensor error;
  Tensors rare{zero, zero, zero};
  if (floats) {
    const at::Tensor equal = a.eq(b);
    const at::Tensor nan = b.isnan();
    const at::Tensor odd = a.isfinite().logical_and_(b.isfinite()).logical_not_();
    const at::Tensor alike = a.isnan().logical_and_(nan).logical_or_(equal);
    rare = {number(odd.gt(alike)), number(nan),
            number(a.signbit().ne(b.signbit()).logical_and_(equal))};
    if (in[3].defined()) {
      a = a.sub(in[3].to(at::kDouble).nan_to_num(0, 0, 0));
      b = b.sub(in[4].to(at::kDouble).nan_to_num(0, 0, 0));
    }
    error = a.sub(b).abs_().masked_fill_(odd, 0);
    b = b.abs().masked_fill_(odd, 0);
  } else {
    // Doubles cannot tell large integers apart.
    error = a.to(at::kDouble).sub_(b.to(at::kDouble)).abs_().maximum(a.ne(b).to(at::kDouble));
    b = b.to(at::kDouble).abs_();
  }
  const at::Tensor differing =
      part.rtol == 0 ? error.gt(part.atol) : error.gt(b.mul(part.rtol).add_(part.atol));
  return at::stack({counts.defined() ? number(counts) : zero.add(key.numel()), error.square().sum(),
                    error.max(), error.sum(), rare[0], number(differing), b.square().sum(), b.max(),
                    rare[1], rare[2]});
}

FXBENCH_LAZY std::vector<Difference> differences(const std::vector<Pair>& pairs) {
  Readback sums;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const Pair& pair = pairs[i];
    const at::Device device = working_device(pair.actual, pair.expected);
    Tensors all{
        pair.actual,        pair.expected,        pair.key.defined() ? pair.key : pair.expected,
        pair.actual_before, pair.expected_before, pair.skip};
    std::transform(all.begin(), all.end(), all.begin(), as_real<>);
    for_each_piece(
        all, [&](const Tensors& pieces) { sums.add(i, measure_piece(pieces, pair.part)); }, device);
  }
  std::vector<Difference> result;
  for (const auto& rows : sums.read(pairs.size())) {
    auto& [error, scale, count, zero_signs] = result.emplace_back();
    for (const Readback::Row& row : rows) {
      const auto whole = [&](std::size_t at) { return static_cast<std::int64_t>(row[at]); };
      count += whole(0);
      error = {error.rms + row[1], std::max(error.max, row[2]), error.mean + row[3],
               error.specials + whole(4), error.differing + whole(5)};
      scale = {scale.rms + row[6], std::max(scale.max, row[7]), 0, scale.specials + whole(8)};
      zero_signs += whole(9);
    }
    const auto elements = static_cast<double>(std::max<std::int64_t>(count, 1));
    for (Distance* distance : {&error, &scale}) {
      // Squares of doubles may overflow.
      distance->max = std::min(distance->max, unlimited);
      distance->rms = std::min(std::sqrt(distance->rms / elements), distance->max);
      distance->mean = std::min(distance->mean / elements, distance->max);
    }
  }
  return result;
}

/// The tensors must have the same sizes.
FXBENCH_LAZY Difference difference(const at::Tensor& actual, const at::Tensor& expected) {
  return differences({{plain(actual), plain(expected)}})[0];
}

}  // namespace fxbench::detail
