// Targets that are folders of KernelBench files, and which shard takes which target.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include <fxbench/capture/detail/target_name.hpp>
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

/// The Python files of a folder, at any depth and in natural order. Links are followed, and each
/// folder is entered once.
FXBENCH_LAZY std::vector<std::string> python_files_in(const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  std::vector<std::string> files;
  std::error_code error;
  if (!fs::is_directory(folder, error) || holds_results(folder)) return files;
  std::set<fs::path> entered{fs::canonical(folder, error)};
  for (fs::recursive_directory_iterator
           at(folder, fs::directory_options::follow_directory_symlink, error),
       end;
       !error && at != end; at.increment(error)) {
    const fs::path& path = at->path();
    std::error_code ignored;
    if (path.filename().string().starts_with('.') || holds_results(path) ||
        (at->is_directory(ignored) && !entered.insert(fs::canonical(path, ignored)).second)) {
      at.disable_recursion_pending();
    } else if (path.extension() == ".py" && at->is_regular_file(ignored)) {
      files.push_back(path);
    }
  }
  if (error) throw InputError("cannot read " + folder.string() + ": " + error.message());
  sort_stably(files, natural_less);
  return files;
}

struct SuiteFiles {
  std::vector<std::string> problems{};  ///< They define or import `get_inputs`.
  std::vector<std::string> others{};    ///< Such as their helpers.
};

/// Python parses the files, and runs none of them.
FXBENCH_LAZY SuiteFiles suite_files(const std::filesystem::path& folder) {
  const std::vector<std::string> all = python_files_in(folder);
  SuiteFiles files;
  constexpr std::size_t at_once = 1000;  // A command's length has a limit.
  for (std::size_t first = 0; first < all.size(); first += at_once) {
    const std::size_t count = std::min(at_once, all.size() - first);
    std::vector<std::string> command{python::executable(), "-c",
                                     source_text(capture_modules().source("target_form")) +
                                         "print(mark_problems(sys.argv[1:]))"};
    for (std::size_t i = 0; i < count; ++i) command.push_back(all[first + i]);
    const std::string marks = first_line_of(command);
    if (marks.size() != count)
      throw InputError(python::executable() + " could not read the files in " + folder.string());
    for (std::size_t i = 0; i < count; ++i)
      (marks[i] == '1' ? files.problems : files.others).push_back(all[first + i]);
  }
  return files;
}

/// With each folder of problems replaced by its files. `notes` are told of those that are left out.
FXBENCH_LAZY std::vector<Target> with_suites_opened(const std::vector<Target>& given,
                                                    std::vector<std::string>& notes) {
  std::vector<Target> targets;
  for (const Target& target : given) {
    auto [problems, others] = suite_files(target.name);
    if (problems.empty()) targets.push_back(target);
    for (const std::string& file : problems) targets.emplace_back(target).name = file;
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
