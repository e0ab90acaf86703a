// Escaping, so that a user's text stays text wherever it is printed.
#pragma once

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/nowide/utf/utf.hpp>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace fxbench::detail {

inline bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

inline constexpr std::string_view replacement_character = "\xEF\xBF\xBD";

struct CodePoint {
  char32_t value = 0;
  std::size_t length = 0;  ///< In bytes; 0 where the bytes are not UTF-8.
};

/// The code point at the start of a non-empty string.
inline CodePoint first_code_point(std::string_view text) {
  namespace utf = boost::nowide::utf;
  const char* next = text.data();
  const char32_t value = utf::utf_traits<char>::decode(next, text.data() + text.size());
  if (value == utf::illegal || value == utf::incomplete) return {};
  return {value, static_cast<std::size_t>(next - text.data())};
}

/// Control characters, and those that end a line or reorder it on screen.
inline bool is_control(char32_t c) {
  return c < 0x20 || (c >= 0x7F && c <= 0x9F) || (c >= 0x2028 && c <= 0x202E) ||
         (c >= 0x2066 && c <= 0x2069);
}

/// Copies `text`, letting `escape(out, code_point)` write a character and return true.
/// Bytes that are not UTF-8 become U+FFFD.
template <class Escape>
std::string escape_each(std::string_view text, const Escape& escape) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const CodePoint point = first_code_point(text);
    if (point.length == 0) {
      out += replacement_character;
    } else if (!escape(out, point.value)) {
      out += text.substr(0, point.length);
    }
    text.remove_prefix(std::max<std::size_t>(point.length, 1));
  }
  return out;
}

inline std::string valid_utf8(std::string_view text) {
  return escape_each(text, [](std::string&, char32_t) { return false; });
}

/// Spells a control character as Python does. Returns false for any other character.
inline bool escape_control(std::string& out, char32_t c) {
  if (!is_control(c)) return false;
  if (c == '\n' || c == '\t') {
    out += c == '\n' ? "\\n" : "\\t";
    return true;
  }
  out += c < 0x100 ? "\\x" : "\\u";
  for (int shift = c < 0x100 ? 4 : 12; shift >= 0; shift -= 4) {
    out += "0123456789abcdef"[(c >> static_cast<unsigned>(shift)) & 0xFU];
  }
  return true;
}

/// One line that is safe in a terminal and in a source comment.
inline std::string printable(std::string_view text) { return escape_each(text, escape_control); }

/// A Python string literal, quotes included.
inline std::string python_string(std::string_view text) {
  const auto escape = [](std::string& out, char32_t c) {
    if (c == '"' || c == '\\') out += '\\';
    return escape_control(out, c);
  };
  return '"' + escape_each(text, escape) + '"';
}

/// Text for an HTML element or a quoted attribute.
inline std::string html_text(std::string_view text) {
  return escape_each(text, [](std::string& out, char32_t c) {
    if (c == '&' || c == '<' || c == '>' || c == '"' || c == '\'') {
      out += "&#" + std::to_string(static_cast<unsigned>(c)) + ';';
      return true;
    }
    return c != '\n' && escape_control(out, c);
  });
}

/// One line of Markdown that shows `text` as it is, also inside a table.
inline std::string markdown_text(std::string_view text) {
  return escape_each(printable(text), [](std::string& out, char32_t c) {
    constexpr std::u32string_view markup = U"\\`*_[]<>|&~#!$";
    if (markup.find(c) != std::u32string_view::npos) out += '\\';
    return false;
  });
}

/// A CSV field that a spreadsheet reads as text, never as a formula.
inline std::string csv_text(std::string_view text) {
  std::string field = printable(text);
  const std::size_t first = field.find_first_not_of(' ');
  if (first != std::string::npos && std::string_view("=+-@").find(field[first]) != field.npos) {
    field.insert(0, 1, '\'');
  }
  if (field.find_first_of(",;\"") == std::string::npos) return field;
  const auto double_quotes = [](std::string& out, char32_t c) {
    if (c == '"') out += '"';
    return false;
  };
  return '"' + escape_each(field, double_quotes) + '"';
}

/// The number of code points in valid UTF-8.
inline std::size_t text_width(std::string_view text) {
  return static_cast<std::size_t>(std::count_if(
      text.begin(), text.end(), [](char c) { return (static_cast<unsigned>(c) & 0xC0U) != 0x80; }));
}

inline std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  return boost::algorithm::join(parts, separator);
}

/// Splits at every separator, keeping empty parts.
inline std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  boost::algorithm::split(parts, text, [separator](char c) { return c == separator; });
  return parts;
}

/// Orders "graph2" before "graph10".
inline bool natural_less(const std::string& a, const std::string& b) {
  return ::strverscmp(a.c_str(), b.c_str()) < 0;
}

}  // namespace fxbench::detail

namespace fxbench {

using detail::python_string;  // For putting a user's text into a Source.

}  // namespace fxbench
