// Targets that are graphs on disk.
#pragma once

#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/file.hpp>
#include <fxbench/report/file.hpp>
#include <fxbench/run/detail/suite.hpp>

namespace fxbench::detail {

/// A pipe or a compressed file is no model, and the graph reader can say what it is.
inline bool is_saved_target(const std::string& target) {
  std::error_code ignored;
  if (std::filesystem::is_directory(target, ignored)) return suite_files(target).problems.empty();
  return std::filesystem::is_other(target, ignored) || has_graph_extension(target) ||
         target.ends_with(".gz");
}

/// A folder of graph files, the folder of an earlier report, or one graph file.
FXBENCH_LAZY std::vector<Graph> load_saved_target(const std::filesystem::path& path) {
  if (!std::filesystem::is_directory(path)) return {load_graph(path)};
  if (!std::filesystem::exists(path / "report.json") ||
      std::filesystem::exists(path / "graph0.json") || !rank_folders(path).empty()) {
    return load_graphs(path);
  }
  std::vector<Graph> graphs;
  for (const GraphSummary& graph : load_report(path).graphs)
    graphs.push_back(load_graph(path / graph.file));
  return graphs;
}

}  // namespace fxbench::detail
