// How close a result came to eager's, and the user's own limits for that.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>

#include <fxbench/core/error.hpp>

namespace fxbench {

/// With either set, every floating-point element must be within `atol + rtol * |eager's|`, and no
/// limit is widened. With neither, the limits follow the dtype and the program's own rounding.
struct CheckTolerance {
  std::optional<double> rtol{};  ///< Zero if only `atol` is set.
  std::optional<double> atol{};  ///< `rtol` times the tensor's RMS if only `rtol` is set.

  [[nodiscard]] bool is_set() const { return rtol || atol; }
  bool operator==(const CheckTolerance&) const = default;
};

/// The tensor of one pass that came nearest to its limit, or went beyond it.
struct Accuracy {
  std::string tensor{};        ///< Such as "gradient of self.fc.weight".
  double size = 0;             ///< The RMS of eager's values.
  double error = 0;            ///< The RMS of the difference from eager's.
  double limit = 0;            ///< For `error`.
  double max_error = 0;        ///< The largest difference in one element.
  double max_limit = 0;        ///< For `max_error`.
  std::int64_t differing = 0;  ///< The integers that differ, or the floats beyond plain rounding.
  /// The RMS distances of both sides from a run in float64, if there was one.
  std::optional<double> eager_to_float64{};
  std::optional<double> spec_to_float64{};
  /// Set where the elements that differ are counted, as with integers, and not measured. The two
  /// limits above are then only a guide.
  std::optional<std::int64_t> differing_limit{};

  bool operator==(const Accuracy&) const = default;
};

namespace detail {

/// How much of its limit the error takes. Above one, it is beyond it.
inline double share_of_limit(const Accuracy& found) {
  const auto share = [](double used, double allowed) { return used == 0 ? 0 : used / allowed; };
  if (found.differing_limit)
    return share(static_cast<double>(found.differing), static_cast<double>(*found.differing_limit));
  return std::max(share(found.error, found.limit), share(found.max_error, found.max_limit));
}

/// Three significant digits.
inline std::string figure(double value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value,
                                     std::chars_format::general, 3)
                           .ptr};
}

inline double three_digits(double value) {
  const std::string text = figure(value);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// For a file to pass on. With all its digits, the size of a result of one element is its value.
inline Accuracy in_three_digits(Accuracy found) {
  for (double* value :
       {&found.size, &found.error, &found.limit, &found.max_error, &found.max_limit})
    *value = three_digits(*value);
  for (std::optional<double>* value : {&found.eager_to_float64, &found.spec_to_float64}) {
    if (*value) **value = three_digits(**value);
  }
  return found;
}

inline std::string describe(const CheckTolerance& tolerance) {
  if (!tolerance.is_set()) return "the default limits";
  return (tolerance.rtol ? "rtol " + figure(*tolerance.rtol) : "") +
         (tolerance.rtol && tolerance.atol ? " and " : "") +
         (tolerance.atol ? "atol " + figure(*tolerance.atol) : "");
}

inline void validate(const CheckTolerance& tolerance) {
  for (const double value : {tolerance.rtol.value_or(0), tolerance.atol.value_or(0)}) {
    if (!std::isfinite(value) || value < 0)
      throw InputError("the check's rtol and atol must be finite, and zero or more");
  }
}

}  // namespace detail
}  // namespace fxbench
