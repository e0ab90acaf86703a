// Turns the text of a JSON value into a string, a number, a time or a list.
#pragma once

#include <algorithm>
#include <array>
#include <boost/nowide/utf/convert.hpp>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/trace/detail/scanner.hpp>

namespace fxbench::trace::detail {

inline std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

inline std::string_view unquoted(std::string_view raw) {
  return raw.size() >= 2 && raw.front() == '"' ? raw.substr(1, raw.size() - 2) : raw;
}

inline std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The unit of a `\uXXXX` at the start of `text`.
inline std::optional<std::uint32_t> utf16_unit(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return {};
  std::uint32_t unit = 0;
  const char* end = text.data() + 6;
  if (std::from_chars(text.data() + 2, end, unit, 16).ptr != end) return {};
  return unit;
}

/// A string's text as valid UTF-8. A backslash that starts no escape stays as it is.
inline std::string decoded(std::string_view raw) {
  constexpr std::string_view escapes = "\"\\/bfnrt";
  constexpr std::string_view meanings = "\"\\/\b\f\n\r\t";
  std::string out;
  for (std::string_view text = unquoted(raw); !text.empty();) {
    std::size_t used = 1;
    if (text[0] != '\\' || text.size() == 1) {
      used = std::min(text.find('\\', 1), text.size());
      out += text.substr(0, used);
    } else if (const auto unit = utf16_unit(text)) {
      const std::uint32_t low = utf16_unit(text.substr(6)).value_or(0);
      const bool pair = *unit >> 10U == 0x36 && low >> 10U == 0x37;
      const std::array units{static_cast<char16_t>(*unit), static_cast<char16_t>(low)};
      out += boost::nowide::utf::convert_string<char>(units.data(), units.data() + (pair ? 2 : 1));
      used = pair ? 12 : 6;
    } else if (contains(escapes, text.substr(1, 1))) {
      out += meanings[escapes.find(text[1])];
      used = 2;
    } else {
      out += '\\';
    }
    text.remove_prefix(used);
  }
  return fxbench::detail::valid_utf8(out);
}

/// Leaves room to add or subtract any two times or ids. As nanoseconds it is the year 2096.
inline constexpr std::int64_t max_integer = 4'000'000'000'000'000'000;

/// Any decimal number, quoted or not, times 10^`scale`. It is rounded only if `scale` is positive.
inline std::optional<std::int64_t> scaled_decimal(std::string_view raw, int scale) {
  std::string_view text = trimmed(unquoted(raw));
  const bool negative = text.starts_with('-');
  if (negative) text.remove_prefix(1);
  std::int16_t exponent = 0;
  if (const std::size_t e = text.find_first_of("eE"); e != std::string_view::npos) {
    const char* end = text.data() + text.size();
    const char* first = text.data() + e + (text.substr(e + 1).starts_with('+') ? 2 : 1);
    const auto result = std::from_chars(first, end, exponent);
    if (result.ec != std::errc{} || result.ptr != end) return {};
    text = text.substr(0, e);
  }
  std::string digits(text);
  const std::size_t point = std::min(digits.find('.'), digits.size());
  digits.erase(point, 1);
  if (digits.empty() || !std::ranges::all_of(digits, is_digit)) return {};
  const std::int64_t whole = static_cast<std::int64_t>(point) + exponent + scale;
  const auto kept = static_cast<std::size_t>(std::max<std::int64_t>(whole, 0));
  if (scale == 0 && digits.find_first_not_of('0', kept) != std::string::npos) return {};
  digits.resize(kept + 1, '0');
  std::int64_t value = 0;
  for (std::size_t i = 0; i < kept; ++i) {
    if (value >= max_integer / 10) return {};
    value = value * 10 + (digits[i] - '0');
  }
  if (whole >= 0 && digits.back() >= '5') ++value;
  return negative ? -value : value;
}

/// Appends leading digits to `value`, which wraps if there are too many, and drops them.
inline std::size_t take_digits(std::string_view& text, std::uint64_t& value) {
  std::size_t n = 0;
  for (; n + 4 <= text.size(); n += 4) {  // Four at a time, each in a byte of one word.
    std::uint32_t four = 0;
    std::memcpy(&four, text.data() + n, 4);
    four ^= 0x30303030U;
    if ((((four + 0x76767676U) | four) & 0x80808080U) != 0) break;
    four = (four * 10 + (four >> 8U)) & 0x00FF00FFU;
    value = value * 10000 + (four & 0xFFU) * 100 + (four >> 16U);
  }
  for (; n < text.size() && is_digit(text[n]); ++n) {
    value = value * 10 + static_cast<std::uint64_t>(text[n] - '0');
  }
  text.remove_prefix(n);
  return n;
}

inline std::optional<std::int64_t> to_integer(std::string_view raw) {
  if (raw.empty()) return {};
  std::string_view rest = raw;
  std::uint64_t value = 0;
  if (take_digits(rest, value) <= 18 && rest.empty()) return static_cast<std::int64_t>(value);
  return scaled_decimal(raw, 0);
}

/// Microseconds as written to whole nanoseconds. A double cannot hold 1712195495519689.047.
inline std::optional<std::int64_t> to_nanoseconds(std::string_view raw) {
  if (raw.empty()) return {};
  std::string_view rest = raw;
  std::uint64_t value = 0;
  const std::size_t whole = take_digits(rest, value);
  if (rest.starts_with('.')) rest.remove_prefix(1);
  const std::size_t decimals = take_digits(rest, value);
  if (rest.empty() && whole >= 1 && whole <= 16 && decimals <= 3) {
    for (std::size_t i = decimals; i < 3; ++i) value *= 10;
    if (value < static_cast<std::uint64_t>(max_integer)) return static_cast<std::int64_t>(value);
  }
  return scaled_decimal(raw, 3);
}

inline std::string microseconds_text(std::int64_t nanoseconds) {
  const std::int64_t size = std::abs(nanoseconds);
  return (nanoseconds < 0 ? "-" : "") + std::to_string(size / 1000) + '.' +
         std::to_string(1000 + size % 1000).substr(1);
}

/// A finite number, quoted or not.
inline std::optional<double> to_double(std::string_view raw) {
  const std::string_view text = trimmed(unquoted(raw));
  if (text.empty()) return {};
  double value = 0;
  const char* end = text.data() + text.size();
  const auto result = std::from_chars(&text.front(), end, value);
  if (result.ec != std::errc{} || result.ptr != end || !std::isfinite(value)) return {};
  return value;
}

inline std::int64_t checked_sum(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum) || sum >= max_integer || sum <= -max_integer) {
    throw InputError("the trace's times or ids are too large to add up");
  }
  return sum;
}

/// The text of each element of an array. None for any other value.
inline std::vector<std::string_view> elements(std::string_view raw) {
  std::vector<std::string_view> found;
  if (!raw.starts_with('[') || !raw.ends_with(']')) return found;
  const std::string_view text = trimmed(raw.substr(1, raw.size() - 2));
  std::size_t start = 0;
  int depth = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    if (c == '[' || c == '{') ++depth;
    if (c == ']' || c == '}') --depth;
    if (c == ',' && depth == 0) {
      found.push_back(trimmed(text.substr(start, i - start)));
      start = i + 1;
    }
  }
  if (start < text.size()) found.push_back(trimmed(text.substr(start)));
  return found;
}

}  // namespace fxbench::trace::detail
