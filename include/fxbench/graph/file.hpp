// Saves and loads graphs.
#pragma once

#include <algorithm>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <fxbench/core/detail/document.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/detail/values_files.hpp>
#include <fxbench/graph/format.hpp>

namespace fxbench {

/// Whether a file that exists may be replaced.
enum class Overwrite : bool { no, yes };

namespace detail {

inline void refuse_existing(const std::filesystem::path& path, Overwrite overwrite) {
  std::error_code ignored;
  if (overwrite == Overwrite::no &&
      std::filesystem::exists(std::filesystem::symlink_status(path, ignored))) {
    throw InputError(
        path.string() +
        " exists already; choose another folder, or pass --overwrite (in C++, Overwrite::yes)");
  }
}

/// For a text that did not load as a graph.
inline bool seems_a_report(std::string_view text) {
  const auto has = [&](std::string_view key) { return text.find(key) != std::string_view::npos; };
  return has(R"("results":)") && has(R"("comparisons":)") && !has(R"("nodes":)");
}

/// The subfolders, such as "rank0", in which a script with several processes left graphs.
inline std::vector<std::string> rank_folders(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("rank") && name.find_first_not_of("0123456789", 4) == name.npos &&
        std::filesystem::exists(entry.path() / "graph0.json", ignored)) {
      names.push_back(name);
    }
  }
  std::sort(names.begin(), names.end(), natural_less);
  return names;
}

FXBENCH_LAZY void require_distinct_names(const std::vector<Graph>& graphs) {
  std::set<std::string> names;
  for (const Graph& graph : graphs) {
    if (!names.insert(graph.name).second) throw InputError("two graphs are named " + graph.name);
  }
}

}  // namespace detail

/// The user's data goes into a values file beside `file`, which only its owner can read.
FXBENCH_LAZY void save_graph(Graph graph, const std::filesystem::path& file,
                             Overwrite overwrite = Overwrite::no) {
  detail::refuse_existing(file, overwrite);
  const detail::SharedGraph shared(std::move(graph));
  shared.write(file, to_json(shared.graph()));
}

/// Writes `folder/NAME.json` for each graph. If one of them exists, none is written.
FXBENCH_LAZY void save_graphs(const std::vector<Graph>& graphs, const std::filesystem::path& folder,
                              Overwrite overwrite = Overwrite::no) {
  detail::require_distinct_names(graphs);
  for (const Graph& graph : graphs) {
    validate(graph);
    detail::refuse_existing(folder / (graph.name + ".json"), overwrite);
  }
  for (const Graph& graph : graphs) save_graph(graph, folder / (graph.name + ".json"), overwrite);
}

/// Without its values file it gives a graph that draws values, whose `ambient.missing_values` is
/// set.
FXBENCH_LAZY Graph load_graph(const std::filesystem::path& file) {
  return detail::load_document(file, "graph", [&](std::string_view text) {
    try {
      return detail::with_values_from(detail::decode_graph(text), file.parent_path());
    } catch (const InputError&) {
      if (!detail::seems_a_report(text)) throw;
      throw InputError("it is a report, not a graph; its graphs are in the folders beside it");
    }
  });
}

/// Loads every .json file in `folder` but report.json, in the natural order of their names.
/// Then come those of its folders `rank0`, `rank1` and so on, with names such as `rank0_graph0`.
FXBENCH_LAZY std::vector<Graph> load_graphs(const std::filesystem::path& folder) {
  std::error_code error;
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    const std::string name = entry.path().filename();
    if (detail::has_graph_extension(name) && name != "report.json" && !name.starts_with('.')) {
      files.push_back(entry.path());
    }
  }
  if (error) throw InputError("cannot read " + folder.string() + ": " + error.message());
  std::sort(files.begin(), files.end(), detail::natural_less);
  std::vector<Graph> graphs;
  graphs.reserve(files.size());
  for (const std::string& file : files) graphs.push_back(load_graph(file));
  for (const std::string& rank : detail::rank_folders(folder)) {
    for (Graph& graph : load_graphs(folder / rank)) {
      graph.name.insert(0, rank + '_');
      graphs.push_back(std::move(graph));
    }
  }
  if (graphs.empty()) throw InputError("there is no graph file in " + folder.string());
  detail::require_distinct_names(graphs);
  return graphs;
}

}  // namespace fxbench
