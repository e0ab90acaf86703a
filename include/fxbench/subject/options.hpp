// Options of specs: as template arguments, and as text from the command line.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/core/concepts.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/graph/validate.hpp>

namespace fxbench {

/// A string literal as a template argument.
template <std::size_t N>
struct Text {
  constexpr Text(const char (&text)[N]) { std::copy_n(text, N, letters.begin()); }  // NOLINT
  [[nodiscard]] constexpr std::string_view view() const { return {letters.data(), N - 1}; }
  [[nodiscard]] std::string str() const { return std::string(view()); }
  std::array<char, N> letters{};
};

namespace detail {

/// The parts that are not empty, joined by dashes, at compile time.
class SpecName {
 public:
  constexpr SpecName(std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) {
      if (size_ > 0 && !part.empty()) letters_.at(size_++) = '-';
      for (const char c : part) letters_.at(size_++) = c == ',' || c == '+' ? '-' : c;
    }
  }
  [[nodiscard]] constexpr std::string_view view() const { return {letters_.data(), size_}; }

 private:
  std::array<char, 96> letters_{};
  std::size_t size_ = 0;
};

constexpr std::string_view unless(std::string_view value, std::string_view usual) {
  return value == usual ? "" : value;
}

/// `defaults` with `given` laid over it. Throws for a key that is not among the defaults.
inline SpecOptions known_options(std::string_view spec, SpecOptions defaults,
                                 const SpecOptions& given) {
  for (const auto& [key, value] : given) {
    if (!defaults.contains(key)) {
      std::vector<std::string> keys;
      for (const auto& known : defaults) keys.push_back(known.first);
      throw InputError(std::string(spec) + " has no option " + key + "; it has " +
                       join(keys, ", "));
    }
    defaults[key] = value;
  }
  return defaults;
}

/// A Python bool, None or number if the text spells one, and otherwise a string.
inline std::string python_literal(const std::string& text) {
  if (text == "true" || text == "True") return "True";
  if (text == "false" || text == "False") return "False";
  if (text == "none" || text == "None") return "None";
  const bool real = is_real_text(text) && text.find('n') == std::string::npos;
  return is_integer_text(text) || real ? text : python_string(text);
}

}  // namespace detail
}  // namespace fxbench
