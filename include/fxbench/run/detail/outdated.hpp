// Removes the files of an overwritten report that would pass for findings of the new one.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <system_error>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/detail/values_files.hpp>
#include <fxbench/report/file.hpp>

namespace fxbench::detail {

/// Removes the input values that neither `in_use` nor a graph or script in `folder` names. The
/// graph file `replaced` does not count.
FXBENCH_LAZY void remove_unused_values(const std::filesystem::path& output,
                                       const std::filesystem::path& folder,
                                       const std::filesystem::path& replaced,
                                       const std::set<std::string>& in_use) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  std::set<std::string> names;
  for (const fs::path& file : fs::directory_iterator(output / folder, ignored)) {
    const std::string name = file.filename();
    if (is_values_name(name) && !in_use.contains(name)) names.insert(name);
  }
  for (const std::string& name : unused_values(output / folder, names, output / replaced)) {
    fs::remove(output / folder / name, ignored);
    fs::remove(output / "inputs" / name, ignored);
  }
}

/// Spares a file that has been edited since the report was saved. Says whether it is gone.
FXBENCH_LAZY bool remove_unedited(const std::filesystem::path& output,
                                  const std::filesystem::path& file) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  // The files of a folder that was copied are a moment apart, in any order.
  const auto saved = fs::last_write_time(output / "report.json", ignored) + std::chrono::seconds(2);
  return fs::last_write_time(output / file, ignored) <= saved && fs::remove(output / file, ignored);
}

FXBENCH_LAZY void clear_graph_folder(const std::filesystem::path& output, const GraphSummary& old,
                                     const std::set<std::string>& in_use) {
  namespace fs = std::filesystem;
  const fs::path home = old.name;
  // The graph file needs its data until it is replaced.
  const std::set<std::string> own = private_files_of(output / old.file);
  std::set<fs::path, std::greater<>> folders{home, home / "failed", home / "minimized"};
  for (const std::string& file : old.other_files) {
    remove_unedited(output, file);
    folders.insert(fs::path(file).parent_path());
  }
  for (const fs::path& folder : folders) {
    std::set<std::string> kept = in_use;
    if (folder == home) kept.insert(own.begin(), own.end());
    remove_unused_values(output, folder, old.file, kept);
    ::rmdir((output / folder).c_str());  // It fails unless the folder is empty.
  }
}

/// Only what the old report lists is removed, with the values that it alone read. A graph that none
/// of `graphs` replaces loses its scripts and keeps the rest, which may be its only copy.
FXBENCH_LAZY void remove_outdated(const std::filesystem::path& output,
                                  const std::vector<Graph>& graphs) {
  Report old;
  try {
    old = load_report(output / "report.json");
  } catch (const InputError&) {
    return;  // No file is known to be ours.
  }
  for (const Row& row : old.results) {
    if (row.script && row.script->ends_with(".py")) remove_unedited(output, *row.script);
  }
  for (const Row& run : old.runs) {
    if (!run.script || !run.script->ends_with(".py") || !remove_unedited(output, *run.script))
      continue;
    std::error_code ignored;
    std::filesystem::path path = std::filesystem::path(*run.script).parent_path();
    // Its folders go too, if they are empty.
    while (!path.empty() && std::filesystem::remove(output / path, ignored))
      path = path.parent_path();
  }
  std::set<std::string> in_use;
  for (const Graph& graph : graphs)
    in_use.insert(std::filesystem::path(graph.values_file).filename());
  for (const GraphSummary& before : old.graphs) {
    const auto replaces = [&](const Graph& graph) { return graph.name == before.name; };
    if (std::any_of(graphs.begin(), graphs.end(), replaces))
      clear_graph_folder(output, before, in_use);
  }
}

}  // namespace fxbench::detail
