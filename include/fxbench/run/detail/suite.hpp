// Targets that are folders of KernelBench files, and which shard takes which target.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/target.hpp>
#include <fxbench/graph/file.hpp>

namespace fxbench::detail {

/// A folder of graphs, or of an earlier report.
inline bool holds_results(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / "report.json", ignored) ||
         std::filesystem::exists(folder / "graph0.json", ignored);
}

/// The files at any depth that define `get_inputs`, in natural order. Others may be their helpers.
FXBENCH_LAZY std::vector<std::string> problem_files(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  std::error_code error;
  if (!fs::is_directory(folder, error) || holds_results(folder)) return files;
  for (fs::recursive_directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    const fs::path& path = at->path();
    if (path.filename().string().starts_with('.') || holds_results(path)) {
      at.disable_recursion_pending();
    } else if (path.extension() == ".py" && at->is_regular_file()) {
      const std::string text = '\n' + read_file(path);
      const auto has = [&](const char* words) { return text.find(words) != text.npos; };
      if (has("\ndef get_inputs(") || has("\nget_inputs =")) files.push_back(path);
    }
  }
  if (error) throw InputError("cannot read " + folder.string() + ": " + error.message());
  sort_stably(files, natural_less);
  return files;
}

/// With each folder of problems replaced by its files.
FXBENCH_LAZY std::vector<Target> with_suites_opened(const std::vector<Target>& given) {
  std::vector<Target> targets;
  for (const Target& target : given) {
    const std::vector<std::string> files = problem_files(target.name);
    if (files.empty()) targets.push_back(target);
    for (const std::string& file : files) targets.push_back({file, target.device, target.grad});
  }
  return targets;
}

/// Before a target has run, the length of its file is all that tells of its size. Starting on one
/// costs about as much as 2,000 bytes of a model's source do.
inline std::size_t expected_cost(const std::string& file) {
  return 2000 + static_cast<std::size_t>(std::filesystem::file_size(file));
}

}  // namespace fxbench::detail
