// Targets that are folders of KernelBench files, and which shard takes which target.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/target.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/graph/file.hpp>

namespace fxbench::detail {

/// A folder of graphs, or of an earlier report.
inline bool holds_results(const std::filesystem::path& folder) {
  std::error_code ignored;
  return std::filesystem::exists(folder / "report.json", ignored) ||
         std::filesystem::exists(folder / "graph0.json", ignored);
}

/// Whether a statement at the top of the file defines or imports `get_inputs`.
FXBENCH_LAZY bool is_problem(const std::filesystem::path& file) {
  for (std::string line : split(read_file(file), '\n')) {
    if (line.starts_with(' ')) continue;
    const bool imports = line.starts_with("from ");
    std::erase_if(line, [](char c) { return c == ' ' || c == '\r'; });
    if (line.starts_with("defget_inputs(") || line.starts_with("get_inputs=") ||
        (imports && (line.ends_with("get_inputs") || line.find("get_inputs,") != line.npos)))
      return true;
  }
  return false;
}

/// The Python files of a folder, at any depth and in natural order.
struct SuiteFiles {
  std::vector<std::string> problems{};
  std::vector<std::string> others{};  ///< Such as their helpers.
};

FXBENCH_LAZY SuiteFiles suite_files(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  SuiteFiles files;
  std::error_code error;
  if (!fs::is_directory(folder, error) || holds_results(folder)) return files;
  for (fs::recursive_directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    const fs::path& path = at->path();
    if (path.filename().string().starts_with('.') || holds_results(path)) {
      at.disable_recursion_pending();
    } else if (path.extension() == ".py" && at->is_regular_file()) {
      (is_problem(path) ? files.problems : files.others).push_back(path);
    }
  }
  if (error) throw InputError("cannot read " + folder.string() + ": " + error.message());
  sort_stably(files.problems, natural_less);
  sort_stably(files.others, natural_less);
  return files;
}

/// With each folder of problems replaced by its files. `notes` are told of those that are left out.
FXBENCH_LAZY std::vector<Target> with_suites_opened(const std::vector<Target>& given,
                                                    std::vector<std::string>& notes) {
  std::vector<Target> targets;
  for (const Target& target : given) {
    auto [problems, others] = suite_files(target.name);
    if (problems.empty()) targets.push_back(target);
    for (const std::string& file : problems) targets.push_back({file, target.device, target.grad});
    if (problems.empty() || others.empty()) continue;
    constexpr std::size_t most = 10;
    const std::size_t more = others.size() - std::min(others.size(), most);
    others.resize(others.size() - more);
    notes.push_back("These files define no get_inputs, and are in no score: " + join(others, ", ") +
                    (more > 0 ? " and " + std::to_string(more) + " more." : "."));
  }
  return targets;
}

/// Before a target has run, the length of its file is all that tells of its size. Starting on one
/// costs about as much as 2,000 bytes of a model's source do.
inline std::size_t expected_cost(const std::string& file) {
  return 2000 + static_cast<std::size_t>(std::filesystem::file_size(file));
}

}  // namespace fxbench::detail
