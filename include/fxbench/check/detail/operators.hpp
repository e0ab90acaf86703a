// What the check needs to know about PyTorch's operators.
#pragma once

#include <ATen/Context.h>
#include <ATen/core/ivalue.h>
#include <ATen/ops/arange.h>

#include <cstdint>
#include <string_view>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/subject/detail/rounding.hpp>

namespace fxbench::detail {

enum class OperatorKind : std::uint8_t {
  other,           ///< It may round.
  exact,           ///< It moves values about, or makes constants.
  sum_or_product,  ///< It is exact on whole numbers.
  uninitialised,
  step,        ///< Its result jumps at some values, as that of `floor` does.
  tally,       ///< It counts the elements between steps, so crossings in one direction cancel.
  quotient,    ///< A step that rounds on its own, since it divides first.
  remainder,   ///< The same, with a slope between the jumps.
  order,       ///< It gives the indices of ranked elements, and says which of a tie comes first.
  loose_order  ///< The same, but it leaves that open.
};

inline bool is_step(OperatorKind kind) { return kind >= OperatorKind::step; }

/// `name` is such as "aten::floor_", and `arguments` follow the operator's schema.
FXBENCH_LAZY OperatorKind kind_of_operator(std::string_view name, std::string_view overload,
                                           const std::vector<c10::IValue>& arguments) {
  using enum OperatorKind;
  if (!name.starts_with("aten::")) return other;
  name.remove_prefix(6);
  if (name.ends_with('_')) name.remove_suffix(1);
  if (is_among(name, {"empty", "empty_strided", "empty_like", "empty_permuted", "new_empty",
                      "new_empty_strided"})) {
    return uninitialised;
  }
  if (overload.ends_with("out") || overload.find("values") != std::string_view::npos) return other;
  if (name == "_to_copy" && !arguments.at(1).isNone() &&
      c10::isIntegralType(arguments[1].toScalarType(), /*includeBool=*/false)) {
    return step;
  }
  if (name == "histc") return tally;
  if (name == "round" && overload == "decimals") return quotient;
  if (is_among(name, {"floor", "ceil", "round", "trunc", "sign", "sgn", "signbit", "heaviside",
                      "gt", "ge", "lt", "le", "bucketize", "searchsorted"})) {
    return step;
  }
  if (name == "floor_divide" || (name == "div" && arguments.size() == 3 && !arguments[2].isNone()))
    return quotient;
  if (is_among(name, {"remainder", "fmod", "frac"})) return remainder;
  const bool stable = overload == "stable" && arguments.at(1).isBool() && arguments[1].toBool();
  if (name == "sort") return stable ? order : loose_order;
  if (is_among(name, {"topk", "kthvalue", "mode"})) return loose_order;
  if (is_among(name, {"median", "nanmedian"}) && overload == "dim") return loose_order;
  if (is_among(name, {"max", "min"}) && overload == "dim") return order;
  if (is_among(name, {"argmax", "argmin", "cummax", "cummin"})) return order;
  if (is_among(name, {"add", "sub", "rsub", "mul", "sum", "cumsum", "arange"}))
    return sum_or_product;
  const bool moves =
      is_among(name, {"to",          "_to_copy",     "type_as",       "copy",       "clone",
                      "contiguous",  "reshape",      "flatten",       "cat",        "stack",
                      "index",       "index_select", "gather",        "embedding",  "where",
                      "masked_fill", "flip",         "roll",          "repeat",     "neg",
                      "abs",         "relu",         "clamp",         "clamp_min",  "clamp_max",
                      "max",         "min",          "maximum",       "minimum",    "amax",
                      "amin",        "fill",         "zero",          "zeros",      "zeros_like",
                      "new_zeros",   "ones",         "ones_like",     "full",       "full_like",
                      "tril",        "triu",         "scalar_tensor", "lift_fresh", "detach",
                      "resize",      "set"});
  return moves ? exact : other;
}

/// Equality with a number is a step too, but only for values that have been rounded.
inline bool tests_equality(std::string_view name, std::string_view overload) {
  return is_among(name, {"aten::eq", "aten::ne"}) && overload == "Scalar";
}

/// Whether the operator leaves open which of several writes to one index wins.
FXBENCH_LAZY bool has_racing_writes(std::string_view name, std::string_view overload,
                                    const std::vector<c10::IValue>& arguments) {
  if (name.ends_with('_')) name.remove_suffix(1);
  if (name == "aten::scatter") return overload == "src";
  if (name == "aten::index_put") return overload.empty() && !arguments.at(3).toBool();
  return name == "aten::index_copy" && overload.empty();
}

/// Makes such an operator's writes to `result` again, in the opposite order.
FXBENCH_LAZY void write_in_reverse(std::string_view name, const std::vector<c10::IValue>& arguments,
                                   const at::Tensor& result) {
  if (name.starts_with("aten::index_put")) {
    // The same indexing of the elements' numbers tells where each value goes.
    const at::Tensor numbers = at::arange(result.numel(), result.options().dtype(at::kLong));
    const at::Tensor places =
        numbers.view(result.sizes()).index(arguments[1].toOptionalTensorList());
    const at::Tensor values = arguments[2].toTensor().to(result.device()).expand_as(places);
    result.put_(places.flatten().flip(0), values.flatten().flip(0));
    return;
  }
  const std::int64_t dim = arguments[1].toInt();
  const at::Tensor& index = arguments[2].toTensor();
  const at::Tensor& source = arguments[3].toTensor();
  if (name.starts_with("aten::scatter")) {
    result.scatter_(dim, index.flip(dim), source.narrow(dim, 0, index.size(dim)).flip(dim));
  } else {
    result.index_copy_(dim, index.flip(0), source.flip(dim));
  }
}

/// The unit roundoff of the operator that gave `output`, which may have worked in TF32.
FXBENCH_LAZY double roundoff_of(std::string_view name, const at::Tensor& output) {
  const double own = unit_roundoff(output.scalar_type());
  if (output.scalar_type() != at::kFloat || !output.is_cuda()) return own;
  const bool convolves = name == "aten::convolution" || name == "aten::_cudnn_rnn";
  if (!convolves && !is_among(name, {"aten::mm", "aten::addmm", "aten::bmm", "aten::baddbmm"}))
    return own;
  try {
    const at::Context& context = at::globalContext();
    if (!(convolves ? context.allowTF32CuDNN() : context.allowTF32CuBLAS())) return own;
  } catch (const c10::Error&) {
    // It refuses once the per-backend settings have been used, most likely to allow TF32.
  }
  return unit_roundoff(at::kHalf);
}

}  // namespace fxbench::detail
