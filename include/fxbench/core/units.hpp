// Durations and sizes, to and from text. None of it depends on the locale.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <fxbench/core/error.hpp>
#include <fxbench/core/text.hpp>

namespace fxbench {

using Seconds = std::chrono::duration<double>;

namespace detail {

/// Time on the steady clock, since the first call.
inline Seconds now() {
  static const auto origin = std::chrono::steady_clock::now();
  return std::chrono::steady_clock::now() - origin;
}

inline std::string format_fixed(double value, int decimals) {
  std::array<char, 400> text{};  // The largest double has 309 digits.
  const auto result = std::to_chars(text.data(), text.data() + text.size(), value,
                                    std::chars_format::fixed, std::clamp(decimals, 0, 60));
  return {text.data(), result.ptr};
}

/// Three significant digits, in the first of `units` that keeps the number under 1000.
template <std::size_t N>
std::string format_scaled(double value, double step, const std::array<const char*, N>& units) {
  std::size_t unit = 0;
  for (; unit + 1 < N && std::abs(value) >= 999.5; ++unit) value /= step;
  const double size = std::abs(value);
  int decimals = 0;
  for (double limit = 99.95; size > 0 && size < limit && decimals < 6; limit /= 10) ++decimals;
  return format_fixed(value, decimals) + ' ' + units.at(unit);
}

/// "1.34 µs"
inline std::string format_time(Seconds time) {
  return format_scaled(time.count() * 1e9, 1000, std::array{"ns", "µs", "ms", "s"});
}

/// "512 B", "1.50 MiB"
inline std::string format_bytes(std::int64_t bytes) {
  if (bytes > -1024 && bytes < 1024) return std::to_string(bytes) + " B";
  return format_scaled(static_cast<double>(bytes) / 1024, 1024,
                       std::array{"KiB", "MiB", "GiB", "TiB", "PiB"});
}

/// Reads "5us", "2 ms", "0.5s", "10m" or "1h". A bare number is seconds.
inline Seconds parse_duration(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 9> per_second{{{"", 1},
                                                                           {"h", 1.0 / 3600},
                                                                           {"m", 1.0 / 60},
                                                                           {"s", 1},
                                                                           {"ms", 1e3},
                                                                           {"us", 1e6},
                                                                           {"\u00b5s", 1e6},
                                                                           {"\u03bcs", 1e6},
                                                                           {"ns", 1e9}}};
  double value = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc{} && std::isfinite(value) && !std::signbit(value)) {
    std::string_view unit = text.substr(static_cast<std::size_t>(rest - text.data()));
    if (unit.starts_with(' ')) unit.remove_prefix(1);
    for (const auto& [name, count] : per_second) {
      if (unit == name) return Seconds(value / count);
    }
  }
  throw InputError(python_string(text) + " is not a duration such as 5us, 2ms, 0.5s or 10m");
}

}  // namespace detail

using detail::format_time;

}  // namespace fxbench
