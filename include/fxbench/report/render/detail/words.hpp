// Names, lists and messages as people are shown them.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/text.hpp>

namespace fxbench::detail {

/// Of a call. A time below it is left out, as microseconds are in a call of a second.
inline constexpr double negligible_share = 0.001;

/// Without the namespaces that push what tells ATen's kernels apart out of sight.
FXBENCH_LAZY std::string plain_kernel_name(std::string_view kernel) {
  std::string name(kernel.substr(kernel.starts_with("void ") ? 5 : 0));
  for (const std::string_view noise : {"at::native::", "(anonymous namespace)::"}) {
    for (auto at = name.find(noise); at != std::string::npos; at = name.find(noise, at)) {
      name.erase(at, noise.size());
    }
  }
  return name;
}

/// Cuts between characters.
FXBENCH_LAZY std::string shortened(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  while (bytes > 0 && (static_cast<unsigned char>(text[bytes]) & 0xC0U) == 0x80) --bytes;
  return std::string(text.substr(0, bytes)) + "…";
}

/// Cuts between words, where there is more than one.
FXBENCH_LAZY std::string shortened_at_word(std::string_view text, std::size_t bytes) {
  const std::size_t space = text.size() > bytes ? text.rfind(' ', bytes) : text.npos;
  return shortened(text, space != text.npos && space > bytes / 2 ? space : bytes);
}

/// Of a long message, its first sentences and the place that it ends with.
FXBENCH_LAZY std::string gist(const std::string& message) {
  constexpr std::size_t most = 240;
  if (message.size() <= most) return message;
  const std::size_t at = message.ends_with(')') ? message.rfind(" (at ") : message.npos;
  std::string place = at == message.npos ? "" : message.substr(at);
  if (const std::size_t slash = place.rfind('/'); slash != place.npos) place.erase(5, slash - 4);
  const std::string text = message.substr(0, at);
  const std::size_t stop = std::min(text.rfind(". ", most), text.size());
  const bool has_stop = stop <= most && stop >= most / 6;
  return (has_stop ? text.substr(0, stop) : shortened_at_word(text, most)) + place;
}

/// "a, b and c", or with a limit "a, b and 3 more".
FXBENCH_LAZY std::string listed(std::vector<std::string> items, std::size_t most = 8) {
  if (items.size() > most + 1) {
    const std::string rest = std::to_string(items.size() - most) + " more";
    items.resize(most);
    items.push_back(rest);
  }
  if (items.size() < 2) return join(items, "");
  return join({items.begin(), items.end() - 1}, ", ") + " and " + items.back();
}

/// As one argument of a command that is to be copied into a shell.
FXBENCH_LAZY std::string shell_word(const std::string& text) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_-./:@+=,").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return text;
  return '\'' + join(split(text, '\''), R"('\'')") + '\'';
}

}  // namespace fxbench::detail
