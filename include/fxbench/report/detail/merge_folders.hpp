// Merges saved reports into a new folder, with their graphs, scripts and input values.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/detail/folder_lock.hpp>
#include <fxbench/report/file.hpp>
#include <fxbench/report/merge.hpp>
#include <fxbench/report/render/detail/output.hpp>

namespace fxbench::detail {

/// Reads block by block, since saved input values can be larger than memory.
inline bool same_contents(const std::filesystem::path& a, const std::filesystem::path& b) {
  namespace fs = std::filesystem;
  if (!fs::is_regular_file(a) || !fs::is_regular_file(b)) return false;
  if (fs::equivalent(a, b)) return true;
  if (fs::file_size(a) != fs::file_size(b)) return false;
  BlockReader first(a);
  BlockReader second(b);
  for (;;) {
    const std::string_view block = first.next();
    if (block != second.next()) return false;
    if (block.empty()) return true;
  }
}

/// The files to copy. Everything is checked before the first one is written.
class CopyPlan {
 public:
  using Path = std::filesystem::path;

  /// Adds what the report links to, and all else in the folders of its graphs and scripts.
  void add(const Report& report, const Path& root) {
    std::set<Path> folders;
    bool links_to_top = false;
    const auto link = [&](const std::string& text) {
      const Path path = Path(text).lexically_normal();
      if (text.empty() || !std::filesystem::is_regular_file(root / path)) return;
      add_file(root, path);
      if (path.has_parent_path()) folders.insert(*path.begin());
      links_to_top = links_to_top || !path.has_parent_path();
    };
    const auto own_folder = [&](const std::string& graph) {
      if (is_identifier(graph) && std::filesystem::is_directory(root / graph))
        folders.insert(graph);
    };
    for (const GraphSummary& graph : report.graphs) {
      link(graph.file);
      own_folder(graph.name);
    }
    for (const Row& row : report.results) {
      link(row.script.value_or(""));
      own_folder(row.graph);
    }
    for (const Row& row : report.runs) link(row.script.value_or(""));
    for (const Path& folder : folders) {
      for (const auto& entry : std::filesystem::recursive_directory_iterator(root / folder)) {
        const Path path = folder / entry.path().lexically_relative(root / folder);
        if (entry.is_regular_file() && !is_litter(path)) add_file(root, path);
      }
    }
    if (!links_to_top) return;
    for (const auto& entry : std::filesystem::directory_iterator(root)) {
      const std::string name = entry.path().filename();
      if (name.starts_with("values-") && (name.ends_with(".pt") || name.ends_with(".private")))
        add_file(root, name);
    }
  }

  [[nodiscard]] bool has(const std::string& path) const {
    return sources_.contains(Path(path).lexically_normal());
  }

  /// A file that is there already with the same contents is left alone.
  void copy_to(const Path& folder, Overwrite overwrite) const {
    std::map<Path, Path> due;
    for (const auto& [path, source] : sources_) {
      if (same_contents(source, folder / path)) continue;
      refuse_existing(folder / path, overwrite);
      due.emplace(folder / path, source);
    }
    for (const auto& [target, source] : due) copy_whole_file(source, target);
  }

 private:
  /// What running a script, or an interrupted write, leaves behind.
  static bool is_litter(const Path& path) {
    return std::any_of(path.begin(), path.end(), [](const Path& part) {
      return part == "__pycache__" || part == ".pytest_cache" ||
             part.string().starts_with(".fxbench-");
    });
  }

  void add_file(const Path& root, const Path& path) {
    const auto& names = report_file_names;
    if (std::find(names.begin(), names.end(), path) != names.end()) return;
    const auto [known, added] = sources_.emplace(path, root / path);
    if (!added && !same_contents(known->second, root / path)) {
      throw InputError("cannot merge: " + known->second.string() + " and " +
                       (root / path).string() + " differ, and both would become " + path.string());
    }
  }

  std::map<Path, Path> sources_;  ///< By the path that each has in the merged folder.
};

/// A report.json may have travelled without its folder. A dead link is dropped, with a note.
inline void drop_dead_links(Report& report, const CopyPlan& plan) {
  std::set<std::string> lost;
  for (GraphSummary& graph : report.graphs) {
    if (graph.file.empty() || plan.has(graph.file)) continue;
    lost.insert(graph.file);
    graph.file.clear();
  }
  const auto drop_if_dead = [&](std::optional<std::string>& script) {
    if (!script || plan.has(*script)) return;
    lost.insert(*script);
    script.reset();
  };
  for (Row& row : report.runs) drop_if_dead(row.script);
  for (Row& row : report.results) drop_if_dead(row.script);
  for_each_search_file(report, drop_if_dead);
  if (lost.empty()) return;
  report.notes.push_back("Not found beside their reports, and so not linked: " +
                         join({lost.begin(), lost.end()}, ", ") + '.');
}

/// Each of `paths` is a report.json or its folder. report.json is written last, so a folder that
/// has one is whole.
inline Report merge_folders(const std::vector<std::filesystem::path>& paths,
                            const std::filesystem::path& folder, Overwrite overwrite) {
  namespace fs = std::filesystem;
  if (folder.empty()) throw InputError("the name of the output folder is empty");
  try {
    const FolderLock lock(folder);
    std::vector<Report> parts;
    for (const fs::path& path : paths) parts.push_back(load_report(path));
    Report merged = merge(parts);
    CopyPlan plan;
    for (std::size_t i = 0; i < paths.size(); ++i) {
      plan.add(parts[i],
               fs::is_directory(paths[i]) ? paths[i] : fs::absolute(paths[i]).parent_path());
    }
    drop_dead_links(merged, plan);
    for (const char* name : report_file_names) refuse_existing(folder / name, overwrite);
    plan.copy_to(folder, overwrite);
    write_report_files(merged, folder);
    save_report(merged, folder / "report.json", Overwrite::yes);
    return merged;
  } catch (const fs::filesystem_error& error) {
    throw InputError("cannot merge: " + error.path1().string() + ": " + error.code().message());
  }
}

}  // namespace fxbench::detail
