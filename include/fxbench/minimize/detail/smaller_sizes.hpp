// A graph with smaller tensors.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/slice.hpp>

namespace fxbench::detail {

/// From an extent to the one that replaces it, wherever it stands.
using ExtentMap = std::map<std::int64_t, std::int64_t>;

/// The strides of a dense tensor of `size` whose dimensions lie in the order of `like`.
FXBENCH_LAZY std::vector<std::int64_t> dense_strides(const std::vector<std::int64_t>& size,
                                                     const std::vector<std::int64_t>& like) {
  std::vector<std::size_t> order(size.size());
  std::iota(order.rbegin(), order.rend(), 0);
  sort_stably(order, [&](std::size_t a, std::size_t b) { return like[a] < like[b]; });
  std::vector<std::int64_t> strides(size.size());
  std::int64_t step = 1;
  for (const std::size_t dim : order) {
    if (like[dim] == 0) continue;
    strides[dim] = step;
    step *= size[dim];
  }
  return strides;
}

/// Those worth shrinking, largest first. A smaller number among the arguments may be a dimension.
/// Real values, varying sizes, nested graphs and kernels that are kept whole allow none.
FXBENCH_LAZY std::vector<std::int64_t> shrinkable_extents(const Graph& graph) {
  constexpr std::int64_t small = 8;
  if (!graph.values_file.empty() || !graph.bodies.empty() || graph.sizes || graph.other_sizes)
    return {};
  for (const Import& import : graph.imports) {
    if (!import.pickle.empty()) return {};
  }
  std::set<std::int64_t> extents;
  std::set<std::int64_t> storages;
  for (const Input& input : graph.inputs) {
    if (!input.tensor || !storages.insert(input.tensor->storage).second) return {};
    extents.insert(input.tensor->size.begin(), input.tensor->size.end());
  }
  std::erase_if(extents, [](std::int64_t extent) { return extent <= small; });
  return {extents.rbegin(), extents.rend()};
}

/// A rule that draws values like these at any size. Indices stay below their extent.
FXBENCH_LAZY std::optional<Values> values_at_any_size(Values values, const ExtentMap& smaller) {
  if (values.rule == Values::Rule::packed || values.rule == Values::Rule::listed)
    return std::nullopt;
  std::erase_if(values.parameters, [](const Keyword& given) {
    return given.name == "exact" || given.name.ends_with("_at");
  });
  if (values.rule != Values::Rule::integers) return values;
  for (Keyword& given : values.parameters) {
    if (given.name != "high" && given.name != "low") continue;
    const auto bound = smaller.upper_bound(std::stoll(given.value.text));
    if (bound != smaller.end() && std::stoll(given.value.text) >= bound->second)
      given.value = Argument::integer(given.name == "low" ? 0 : bound->second - 1);
  }
  return values;
}

/// It may not run, and its nodes still have their old shapes.
FXBENCH_LAZY std::optional<Graph> with_extents(Graph graph, const ExtentMap& smaller) {
  for (Input& input : graph.inputs) {
    if (!input.tensor) continue;
    TensorInput& tensor = *input.tensor;
    const std::vector<std::int64_t> before = tensor.size;
    for (std::int64_t& extent : tensor.size)
      extent = smaller.contains(extent) ? smaller.at(extent) : extent;
    if (tensor.size == before && tensor.values.rule != Values::Rule::integers) continue;
    const std::optional<Values> values = values_at_any_size(tensor.values, smaller);
    if (!values) return std::nullopt;
    tensor.values = *values;
    tensor.stride = dense_strides(tensor.size, tensor.stride);
    tensor.offset = 0;
    std::int64_t& bytes = graph.storages[static_cast<std::size_t>(tensor.storage)].bytes;
    bytes = tensor.element_bytes;
    for (std::size_t dim = 0; dim < before.size(); ++dim)
      bytes *= tensor.stride[dim] == 0 ? 1 : tensor.size[dim];
  }
  for (Node& node : graph.nodes) {
    for_each_argument(node, [&](Argument& argument) {
      for (const auto& [from, to] : smaller) {
        if (argument != Argument::integer(from)) continue;
        argument = Argument::integer(to);
        break;
      }
    });
  }
  return graph;
}

/// Gives the nodes the shapes that a run saw. Those of a node with several results become unknown.
FXBENCH_LAZY void take_shapes(Graph& graph, const Observation& seen) {
  for (Node& node : graph.nodes) {
    for (Shape& shape : node.outputs) std::fill(shape.size.begin(), shape.size.end(), -1);
    for (const Input& value : seen.values) {
      if (value.name == node.name && value.tensor && node.outputs.size() == 1)
        node.outputs[0].size = value.tensor->size;
    }
  }
}

}  // namespace fxbench::detail
