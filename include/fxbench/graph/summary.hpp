// Facts about a graph: its operators, its structure, its device and its size.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/enum.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/detail/regions.hpp>
#include <fxbench/graph/graph.hpp>
#include <fxbench/graph/print.hpp>

namespace fxbench {

struct OperatorCount {
  std::string name{};
  std::int64_t count = 0;

  bool operator==(const OperatorCount&) const = default;
};

/// How often each operator occurs, nested bodies included, most frequent first.
FXBENCH_LAZY std::vector<OperatorCount> operator_counts(const Graph& graph) {
  std::map<std::string, std::int64_t> counts;
  detail::for_each_node(graph, [&](const Node& node) {
    if (!detail::is_operator(node)) return;
    ++counts[(node.kind == Node::Kind::call_method ? "Tensor." : "") + node.target];
  });
  std::vector<OperatorCount> sorted;
  sorted.reserve(counts.size());
  for (const auto& [name, count] : counts) sorted.push_back({name, count});
  detail::sort_stably(sorted, [](const auto& a, const auto& b) { return a.count > b.count; });
  return sorted;
}

namespace detail {

FXBENCH_LAZY std::int64_t count_operators(const Graph& graph) {
  std::int64_t count = 0;
  for (const OperatorCount& entry : operator_counts(graph)) count += entry.count;
  return count;
}

inline const SeenSize& current_of(const SeenSizes& sizes) {
  return sizes.seen.at(static_cast<std::size_t>(sizes.current));
}

/// "x[1] from 9 to 256", for the first three axes that varied.
inline std::string describe_seen_sizes(const SeenSizes& sizes) {
  std::vector<std::string> parts;
  for (std::size_t axis = 0; axis < sizes.axes.size(); ++axis) {
    const auto [low, high] = std::minmax_element(
        sizes.seen.begin(), sizes.seen.end(),
        [&](const SeenSize& a, const SeenSize& b) { return a.extents[axis] < b.extents[axis]; });
    if (low->extents[axis] == high->extents[axis]) continue;
    if (parts.size() == 3) return join(parts, ", ") + ", ...";
    parts.push_back(sizes.axes[axis] + " from " + std::to_string(low->extents[axis]) + " to " +
                    std::to_string(high->extents[axis]));
  }
  return join(parts, ", ");
}

/// The first three inputs that have a symbolic size, with the sizes that a replay gives them.
inline std::string describe_dynamic_sizes(const Graph& graph) {
  std::vector<std::string> parts;
  for (const Input& input : graph.inputs) {
    const bool is_axis = graph.sizes && std::count(graph.sizes->axes.begin(),
                                                   graph.sizes->axes.end(), input.name) > 0;
    if (input.tensor ? input.tensor->dynamic.empty() : !is_axis) continue;
    if (parts.size() == 3) return join(parts, ", ") + ", ...";
    if (!input.tensor) {
      parts.push_back(input.name + " = " + input.value.text);
      continue;
    }
    std::vector<std::string> sizes;
    for (const std::int64_t size : input.tensor->size) sizes.push_back(std::to_string(size));
    parts.push_back(input.name + " [" + join(sizes, ", ") + ']');
  }
  return join(parts, ", ");
}

/// FNV-1a. Reports store the result, so it must never change.
class Hasher {
 public:
  void add(std::string_view text) {
    for (const char c : text) mix(static_cast<unsigned char>(c));
    mix(0xFF);
  }

  [[nodiscard]] std::string hex() const {
    std::string text;
    for (unsigned i = 16; i-- > 0;) text += "0123456789abcdef"[(state_ >> (4 * i)) & 0xFU];
    return text;
  }

 private:
  void mix(unsigned char byte) { state_ = (state_ ^ byte) * 0x100000001B3; }
  std::uint64_t state_ = 0xCBF29CE484222325;
};

FXBENCH_LAZY void hash_nodes(Hasher& hash, const std::vector<Node>& nodes,
                             const std::vector<Body>& bodies) {
  std::unordered_map<std::string_view, std::string> numbers;
  for (const Node& node : nodes) {
    Node plain{.name = "",
               .kind = node.kind,
               .target = node.target,
               .args = node.args,
               .kwargs = node.kwargs};
    for_each_use(plain, [&](std::string& name) { name = numbers.at(name); });
    for (const Body& body : bodies) {
      if (node.kind != Node::Kind::get_attr && node.kind != Node::Kind::call_module) break;
      if (body.name != node.target) continue;
      hash_nodes(hash, body.nodes, body.bodies);
      plain.target.clear();
    }
    hash.add(node.kind == Node::Kind::placeholder ? "input" : python_statement(plain));
    numbers.emplace(node.name, '%' + std::to_string(numbers.size()));
  }
}

/// The devices other than the CPU that the graph reads or writes.
inline std::set<std::string> accelerators(const Graph& graph) {
  std::set<std::string> devices;
  for (const Storage& storage : graph.storages) devices.insert(storage.device);
  for_each_node(graph, [&](const Node& node) {
    for (const Shape& shape : node.outputs) devices.insert(shape.device);
  });
  devices.erase("cpu");
  devices.erase("meta");
  return devices;
}

inline std::string device_of(const Graph& graph) {
  const std::set<std::string> devices = accelerators(graph);
  return devices.empty() ? "cpu" : *devices.begin();
}

inline double storage_bytes(const Graph& graph) {
  double bytes = 0;
  for (const Storage& storage : graph.storages) bytes += static_cast<double>(storage.bytes);
  return bytes;
}

/// A generous guess at the memory of one forward and backward pass: inputs and their gradients,
/// and four bytes for each element that any node produces.
inline double working_bytes(const Graph& graph) {
  double bytes = 2 * storage_bytes(graph);
  std::int64_t unknown = 1;
  if (graph.sizes) {
    for (const std::int64_t extent : current_of(*graph.sizes).extents)
      unknown = std::max(unknown, extent);
  }
  for_each_node(graph, [&](const Node& node) {
    if (!is_call(node)) return;
    for (const Shape& shape : node.outputs) {
      double elements = 1;
      for (const std::int64_t size : shape.size) {
        elements *= static_cast<double>(size < 0 ? unknown : size);
      }
      bytes += 4 * elements;
    }
  });
  return bytes;
}

}  // namespace detail

/// Equal for graphs with the same operators, input layouts and ambient state, whatever their names,
/// source lines and tensor values.
FXBENCH_LAZY std::string structure_hash(const Graph& graph) {
  validate(graph);
  detail::Hasher hash;
  detail::hash_nodes(hash, graph.nodes, graph.bodies);
  std::map<std::int64_t, std::size_t> storages;
  std::map<std::string, std::size_t> parts;
  for (const Input& input : graph.inputs) {
    Input unnamed{.value = input.value};
    detail::for_each_part(unnamed, [&](std::string& name) {
      name = std::to_string(parts.emplace(name, parts.size()).first->second);
    });
    hash.add(detail::python_value(unnamed.value));
    if (!input.tensor) continue;
    const TensorInput& tensor = *input.tensor;
    const Storage& storage = graph.storages[static_cast<std::size_t>(tensor.storage)];
    hash.add(std::to_string(storages.emplace(tensor.storage, storages.size()).first->second));
    hash.add(storage.device.substr(0, storage.device.find(':')) + (storage.pinned ? "!" : ""));
    hash.add(tensor.dtype + detail::python_tuple(tensor.size) +
             detail::python_tuple(tensor.stride) + detail::python_tuple(tensor.dynamic) +
             std::to_string(tensor.offset) + detail::python_bool(tensor.requires_grad));
  }
  const Ambient& ambient = graph.ambient;
  hash.add(detail::python_bool(ambient.grad) + detail::python_bool(ambient.inference) +
           ambient.matmul_precision + ambient.default_dtype);
  for (const Autocast& autocast : ambient.autocast) hash.add(autocast.device + autocast.dtype);
  hash.add(detail::join(detail::python_keywords(ambient.flags), ","));
  for (const Setting& setting : ambient.settings) {
    hash.add(std::string(to_string(setting.group)) + '.' + setting.name);
    hash.add(detail::python_value(setting.value) + setting.pickle + setting.lost);
    for (const std::string& source : setting.sources) hash.add(source);
  }
  hash.add(graph.unsupported);
  return hash.hex();
}

}  // namespace fxbench
