// The files beside a graph or script that hold the user's data, and that only their owner can read.
#pragma once

#include <strings.h>
#include <unistd.h>

#include <cstddef>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <fxbench/core/detail/document.hpp>
#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/detail/private_values.hpp>
#include <fxbench/graph/format.hpp>
#include <fxbench/graph/summary.hpp>

namespace fxbench::detail {

inline constexpr std::string_view values_prefix = "values-";
inline constexpr std::size_t values_digits = 12;

/// Whether the name is one that we give: "values-", twelve hexadecimal digits, and ".private" or,
/// for the tensors of --save-inputs, ".pt".
inline bool is_values_name(std::string_view name) {
  constexpr std::size_t stem = values_prefix.size() + values_digits;
  return name.starts_with(values_prefix) &&
         name.find_first_not_of("0123456789abcdef", values_prefix.size()) == stem &&
         is_among(name.substr(stem), {".private", ".pt"});
}

/// ".json" in any case.
inline bool has_graph_extension(const std::filesystem::path& path) {
  return ::strcasecmp(path.extension().c_str(), ".json") == 0;
}

/// The `.private` files that a graph file or script names. None if it cannot be read.
FXBENCH_LAZY std::set<std::string> private_files_of(const std::filesystem::path& file) {
  std::set<std::string> names;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file, ignored) || ::access(file.c_str(), R_OK) != 0)
    return names;
  const std::string text = read_file(file);
  for (auto at = text.find(values_prefix); at != text.npos; at = text.find(values_prefix, at + 1)) {
    const std::string name = text.substr(at, text.find('"', at) - at);
    if (is_values_name(name) && name.ends_with(".private")) names.insert(name);
  }
  return names;
}

/// Those of `names` that no graph file or script in `folder` names. The file `except` does not
/// count.
FXBENCH_LAZY std::set<std::string> unused_values(const std::filesystem::path& folder,
                                                 std::set<std::string> names,
                                                 const std::filesystem::path& except = {}) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    if (names.empty()) break;
    const bool reads = file.extension() == ".py" || has_graph_extension(file);
    if (!reads || file == except || !fs::is_regular_file(file, ignored)) continue;
    if (::access(file.c_str(), R_OK) != 0) return {};  // It may name any.
    const std::string text = read_file(file);
    std::erase_if(names, [&](const std::string& name) { return text.find(name) != text.npos; });
  }
  return names;
}

FXBENCH_LAZY void remove_if_unused(const std::filesystem::path& folder,
                                   const std::set<std::string>& names) {
  std::error_code ignored;
  for (const std::string& name : unused_values(folder, names))
    std::filesystem::remove(folder / name, ignored);
}

/// Runs `change`, which replaces or removes `file`, and removes the data that only the old one
/// read.
template <class Change>
void with_its_values(const std::filesystem::path& file, const Change& change) {
  std::set<std::string> dropped = private_files_of(file);
  change();
  if (dropped.empty()) return;
  for (const std::string& name : private_files_of(file)) dropped.erase(name);
  remove_if_unused(file.parent_path(), dropped);
}

/// Puts the graph's saved tensors in `folder`, so that the folder can be moved as a whole.
/// Returns the file's name, or nothing for a graph without them.
inline std::string place_values(const Graph& graph, const std::filesystem::path& folder) {
  namespace fs = std::filesystem;
  if (graph.values_file.empty()) return "";
  // The name is unique to the contents, so a file that is there already is the same one.
  const fs::path name = fs::path(graph.values_file).filename();
  std::error_code error;
  if (!fs::exists(folder / name, error)) {
    make_folder_for(folder / name);
    // A link would share the permissions of a file that others can read.
    const fs::perms others = fs::perms::group_read | fs::perms::others_read;
    const bool open = (fs::status(graph.values_file, error).permissions() & others) != fs::perms{};
    if (!open) fs::create_hard_link(graph.values_file, folder / name, error);
    if (open || error) copy_whole_file(graph.values_file, folder / name, for_its_owner);
  }
  return name.string();
}

/// A graph as its file and its scripts show it, and the data that goes beside those.
class SharedGraph {
 public:
  FXBENCH_LAZY explicit SharedGraph(Graph graph)
      : graph_(std::move(graph)), tensors_{.values_file = graph_.values_file} {
    validate(graph_);
    graph_.values_file = std::filesystem::path(graph_.values_file).filename();
    const PrivateValues values = take_private_values(graph_);
    if (values.empty()) return;
    private_text_ = dump_document({{"values", encode(values)}});
    Hasher hash;
    hash.add(private_text_);
    graph_.private_file =
        std::string(values_prefix) + hash.hex().substr(0, values_digits) + ".private";
  }

  /// It names its values files without their folder.
  [[nodiscard]] const Graph& graph() const { return graph_; }

  /// Writes `text`, which was made from `graph()`, after its values files.
  FXBENCH_LAZY void write(const std::filesystem::path& file, std::string_view text) const {
    const std::filesystem::path folder = file.parent_path();
    place_values(tensors_, folder);
    if (!private_text_.empty())
      write_file(folder / graph_.private_file, private_text_, for_its_owner);
    try {
      with_its_values(file, [&] { write_file(file, text); });
    } catch (const InputError&) {
      if (!private_text_.empty()) remove_if_unused(folder, {graph_.private_file});
      throw;
    }
  }

 private:
  Graph graph_;
  Graph tensors_;
  std::string private_text_;
};

/// The whole graph, from a decoded file of `folder`. Throws InputError if either is damaged.
FXBENCH_LAZY Graph with_values_from(Graph graph, const std::filesystem::path& folder) {
  const auto is_there = [&](const std::string& name) {
    return ::access((folder / name).c_str(), R_OK) == 0;
  };
  if (const std::string name = std::exchange(graph.values_file, ""); !name.empty()) {
    if (is_there(name)) graph.values_file = std::filesystem::absolute(folder / name);
    if (graph.values_file.empty()) graph.ambient.missing_values = name;
  }
  std::optional<PrivateValues> values;
  if (!graph.private_file.empty() && is_there(graph.private_file)) {
    values = load_document(folder / graph.private_file, "values file", [](std::string_view text) {
      return decoded<PrivateValues>(parse_document(text).value("values", Json()));
    });
  }
  return completed(std::move(graph), values);
}

}  // namespace fxbench::detail
