// A rule that draws usable values for a tensor, and tells no more than the magnitude of its own.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/detail/packed.hpp>
#include <fxbench/graph/input.hpp>

namespace fxbench::detail {

/// Of fewer elements than this, even the magnitude says too much about each.
inline constexpr double many_elements = 16;

/// Null if the rule has none of that name.
inline const Argument* parameter_of(const Values& values, std::string_view name) {
  for (const Keyword& given : values.parameters) {
    if (given.name == name) return &given.value;
  }
  return nullptr;
}

inline double number_in(const Argument* argument) {
  if (argument == nullptr) return 0;
  const Argument& given = *argument;
  double value = given.text == "True" ? 1 : 0;
  std::from_chars(given.text.data(), given.text.data() + given.text.size(), value);
  return value;
}

inline bool has_many_elements(const TensorInput& tensor) {
  double count = 1;
  for (std::size_t dim = 0; dim < tensor.size.size(); ++dim)
    count *= tensor.stride[dim] == 0 ? 1 : static_cast<double>(tensor.size[dim]);
  return count >= many_elements;
}

/// An empty tensor, or a large one of zeros or of ones, holds nobody's data.
FXBENCH_LAZY bool is_blank(const TensorInput& tensor) {
  const Values& values = tensor.values;
  if (values.rule != Values::Rule::constant || values.parameters.size() != 1) return false;
  const double value = number_in(parameter_of(values, "value"));
  const bool empty = std::count(tensor.size.begin(), tensor.size.end(), 0) > 0;
  return (empty || has_many_elements(tensor)) && (value == 0 || value == 1);
}

/// The first elements of a tensor of integers, or the ends of their range.
FXBENCH_LAZY std::vector<double> integers_of(const TensorInput& tensor) {
  const Values& values = tensor.values;
  std::vector<double> found;
  if (const Argument* listed = parameter_of(values, "values")) {
    for (const Argument& item : listed->items) found.push_back(number_in(&item));
  } else if (const Argument* packed = parameter_of(values, "data")) {
    const std::vector<unsigned char> bytes = inflated_start(from_base64(packed->text));
    const auto width = static_cast<std::size_t>(std::min<std::int64_t>(tensor.element_bytes, 8));
    for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &bytes[at], width);
      const bool negative = tensor.dtype.starts_with("int") && bytes[at + width - 1] >= 0x80;
      found.push_back(negative ? -1 : static_cast<double>(bits));
    }
  } else {
    found = {number_in(parameter_of(values, "low")), number_in(parameter_of(values, "high"))};
    if (number_in(parameter_of(values, "sorted")) == 0) std::swap(found[0], found[1]);
  }
  return found;
}

inline Values constant_values(std::int64_t value) {
  return {Values::Rule::constant, {{"value", Argument::integer(value)}}};
}

/// They stay below the largest real one, so that indices stay in range.
FXBENCH_LAZY Values rough_integers(const TensorInput& tensor) {
  const std::vector<double> found = integers_of(tensor);
  if (found.empty()) return constant_values(0);
  const auto [least, most] = std::minmax_element(found.begin(), found.end());
  if (!(*most >= 1)) return constant_values(0);
  const std::int64_t high = (std::int64_t{1} << std::clamp(std::ilogb(*most), 1, 62)) - 1;
  const bool sorted = std::is_sorted(found.begin(), found.end());
  return {Values::Rule::integers,
          {{"low", Argument::integer(*least >= 1 ? 1 : 0)},
           {"high", Argument::integer(high)},
           {"sorted", Argument::name(sorted ? "True" : "False")}}};
}

/// The power of two of the same sign that `round` picks. float16 holds it.
template <class Round>
double power_of_two(double value, const Round& round) {
  if (value == 0 || std::isnan(value)) return 0;
  const double exponent = std::clamp(round(std::log2(std::abs(value))), -60.0, 15.0);
  return std::copysign(std::exp2(exponent), value);
}

inline Values normal_values(double mean, double deviation, double low, double high) {
  return {Values::Rule::normal,
          {{"mean", Argument::real(mean)},
           {"std", Argument::real(deviation)},
           {"low", Argument::real(low)},
           {"high", Argument::real(high)}}};
}

FXBENCH_LAZY Values rough_normal(const Values& values) {
  const auto given = [&](const char* name) { return number_in(parameter_of(values, name)); };
  const auto nearest = [](double x) { return std::round(x); };
  const auto end = [](double value, bool outward) {
    return power_of_two(value, [&](double x) { return outward ? std::ceil(x) : std::floor(x); });
  };
  const double mean = std::abs(given("mean")) < given("std") / 4 ? 0 : given("mean");
  return normal_values(power_of_two(mean, nearest), power_of_two(given("std"), nearest),
                       end(given("low"), given("low") < 0), end(given("high"), given("high") > 0));
}

/// Where it may tell nothing, it gives what suits most uses: zero is an index into anything, and a
/// number between zero and one may be a variance, a scale or a probability.
FXBENCH_LAZY Values rough_values(const TensorInput& tensor) {
  const Values::Rule rule = tensor.values.rule;
  const bool tells = has_many_elements(tensor) && rule != Values::Rule::constant;
  if (tensor.dtype == "bool") {
    if (!tells) return constant_values(1);
    return {Values::Rule::choice,
            {{"low", Argument::integer(0)},
             {"high", Argument::integer(1)},
             {"share", Argument::real(0.5)}}};
  }
  if (tensor.dtype.find("int") != std::string::npos)
    return tells ? rough_integers(tensor) : constant_values(0);
  return tells && rule == Values::Rule::normal ? rough_normal(tensor.values)
                                               : normal_values(0.5, 0.25, 0.125, 1);
}

}  // namespace fxbench::detail
