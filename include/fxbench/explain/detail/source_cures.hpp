// Cures that only a change of the user's source brings.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/report/explanation.hpp>
#include <fxbench/torch/change.hpp>

namespace fxbench::detail {

/// A change for each of the user's own lines in these graphs. Those that cut, share or run again
/// what autograd has recorded come first, and then the later ones.
FXBENCH_LAZY CompilerChanges suspect_lines(const std::vector<const Graph*>& graphs) {
  std::vector<const Node*> nodes;
  for (const Graph* graph : graphs) {
    for (const Node& node : graph->nodes) {
      const std::string& file = node.source.file;
      if (is_call(node) && !file.empty() && !is_installed(file)) nodes.insert(nodes.begin(), &node);
    }
  }
  const auto is_tricky = [](const Node* node) {
    return is_among(operator_name(*node), {"detach", "_get_data_attr", "tag_activation_checkpoint",
                                           "autograd_function_apply", "setitem"});
  };
  sort_stably(nodes, [&](const Node* a, const Node* b) { return is_tricky(a) && !is_tricky(b); });
  CompilerChanges changes;
  for (const Node* node : nodes) {
    add_once(changes, {CompilerChange::Kind::uncompiled, node->source.file,
                       std::to_string(node->source.line)});
  }
  return changes;
}

/// As uncompiled.py takes them.
inline Code places_of(const CompilerChanges& lines) {
  std::vector<std::string> places;
  for (const CompilerChange& line : lines)
    places.push_back('(' + python_string(line.name) + ", " + line.value + ')');
  return {'[' + join(places, ", ") + ']'};
}

/// A write to an input that the compiler has not put back in place, so that it copies all of that
/// input. It shows in the `extra_bytes` that a call needs beyond the baseline's.
FXBENCH_LAZY std::optional<SourceAdvice> copying_write(const Graph& graph,
                                                       std::int64_t extra_bytes) {
  std::map<std::string, const Node*> nodes;
  for (const Node& node : graph.nodes) {
    nodes[node.name] = &node;
    const std::string name = operator_name(node);
    if (!is_call(node) || (name != "setitem" && !name.ends_with('_'))) continue;
    const Node* base = &node;
    int steps = 0;
    for (; is_call(*base) && !base->args.empty() && nodes.contains(base->args[0].text); ++steps)
      base = nodes[base->args[0].text];
    // Inputs come first, in their order.
    const auto place = static_cast<std::size_t>(base - graph.nodes.data());
    if (place >= graph.inputs.size()) continue;
    const std::optional<TensorInput>& input = graph.inputs[place].tensor;
    if (!input || !input->mutated) continue;
    const std::int64_t bytes = graph.storages.at(static_cast<std::size_t>(input->storage)).bytes;
    // A smaller copy is lost in the fixed cost of a call.
    if (constexpr std::int64_t least = 64 << 10; bytes < least || 2 * extra_bytes < bytes) continue;
    return SourceAdvice{node.source,
                        "this write copies all " + format_bytes(bytes) + " of the tensor: " +
                            (steps > 1 ? "index the tensor itself, and not a view of it"
                                       : "make it outside the compiled code")};
  }
  return std::nullopt;
}

}  // namespace fxbench::detail
