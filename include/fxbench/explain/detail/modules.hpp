// Names the modules of a graph so that repeated layers have one name.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/graph/graph.hpp>
#include <fxbench/graph/validate.hpp>

namespace fxbench::detail {

/// For each module's path, the same with `*` for the number of a layer. A number stays where it
/// tells different things apart, as the steps of `Sequential(Linear(), GELU())` are.
FXBENCH_LAZY std::map<std::string, std::string> folded_modules(const Graph& graph) {
  std::map<std::string, std::set<std::string>> operators;
  std::set<std::string> parents;
  for_each_node(graph, [&](const Node& node) {
    if (!is_call(node)) return;
    operators[node.module].insert(node.target);
    for (auto dot = node.module.find('.'); dot != std::string::npos;
         dot = node.module.find('.', dot + 1))
      parents.insert(node.module.substr(0, dot));
  });
  const auto list_of = [](const std::string& path) { return path.substr(0, path.rfind('.') + 1); };
  std::map<std::string, std::set<std::set<std::string>>> kinds;  // Of the numbered items of a list.
  for (const auto& [path, own] : operators) {
    if (is_integer_text(split(path, '.').back())) kinds[list_of(path)].insert(own);
  }
  for (const std::string& path : parents) {
    if (is_integer_text(split(path, '.').back())) kinds[list_of(path)].insert({""});
  }
  std::map<std::string, std::string> folded;
  for (const auto& [path, own] : operators) {
    std::vector<std::string> parts = split(path, '.');
    const bool is_layer = parents.contains(path) || kinds[list_of(path)].size() == 1;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (is_integer_text(parts[i]) && (is_layer || i + 1 < parts.size())) parts[i] = "*";
    }
    folded[path] = join(parts, ".");
  }
  return folded;
}

}  // namespace fxbench::detail
