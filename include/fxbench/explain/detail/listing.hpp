// Reads the text around the lines that a report names.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/record.hpp>

namespace fxbench::detail {

/// A file that is gone, or has changed since capture, gives none.
FXBENCH_LAZY std::vector<SourceLine> listing_of(const std::vector<LineRow>& rows) {
  constexpr std::int64_t context = 2;
  constexpr std::uintmax_t largest_file = 16U << 20U;
  std::map<std::string, std::map<std::int64_t, std::string>> files;
  for (const LineRow& row : rows) {
    if (!row.source.code.empty()) files[row.source.file][row.source.line] = row.source.code;
  }
  std::vector<SourceLine> listing;
  for (const auto& [file, named] : files) {
    std::error_code error;
    if (std::filesystem::file_size(file, error) > largest_file || error) continue;
    std::vector<std::string> text;
    try {
      text = split(read_file(file), '\n');
    } catch (const InputError&) {
      continue;
    }
    const auto at = [&](std::int64_t line) -> std::string& {
      return text[static_cast<std::size_t>(line - 1)];
    };
    const auto is_there = [&](const auto& entry) {
      return entry.first >= 1 && entry.first <= std::ssize(text) &&
             at(entry.first).find(entry.second) != std::string::npos;
    };
    if (!std::all_of(named.begin(), named.end(), is_there)) continue;
    std::set<std::int64_t> shown;
    for (const auto& [line, code] : named) {
      for (auto near = std::max<std::int64_t>(line - context, 1);
           near <= std::min<std::int64_t>(line + context, std::ssize(text)); ++near)
        shown.insert(near);
    }
    for (const std::int64_t line : shown)
      listing.push_back(
          {file, line, valid_utf8(at(line).substr(0, at(line).find_last_not_of(" \r") + 1))});
  }
  return listing;
}

}  // namespace fxbench::detail
