// Cuts part of a graph out as a graph of its own.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include <fxbench/core/detail/fields.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/detail/regions.hpp>
#include <fxbench/graph/graph.hpp>
#include <fxbench/graph/validate.hpp>

namespace fxbench {

/// A node that wrote to a storage.
struct Write {
  std::string node{};
  std::int64_t storage = 0;

  bool operator==(const Write&) const = default;
};

/// What one run of a graph saw, so that any value in it can become an input. `observe` makes one.
struct Observation {
  std::vector<Storage> storages{};
  std::vector<Input> values{};  ///< By node name. A value that cannot be an input is left out.
  std::vector<Write> writes{};
  std::string values_file{};
  std::vector<Import> imports{};  ///< What the tensor subclasses among the values need.

  bool operator==(const Observation&) const = default;
};

/// Cuts any number of slices from one graph. Both arguments must outlive it.
class Slicer {
 public:
  FXBENCH_LAZY Slicer(const Graph& graph, const Observation& observation)
      : graph_(&graph), observation_(&observation), users_(graph.nodes.size()) {
    validate(graph);
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
      index_.emplace(graph.nodes[i].name, i);
      detail::for_each_use(graph.nodes[i],
                           [&](const std::string& used) { users_[index_.at(used)].push_back(i); });
      if (detail::state_effect(graph.nodes[i]) != detail::StateEffect::none) has_regions_ = true;
    }
    for (const Input& value : observation.values) values_.emplace(value.name, &value);
  }

  /// The graph of the named nodes. What they read from other nodes becomes inputs, and what other
  /// nodes read from them becomes outputs. Regions such as autocast come along, balanced.
  FXBENCH_LAZY [[nodiscard]] Graph operator()(const std::vector<std::string>& nodes,
                                              std::string name) const {
    const std::vector<bool> keep = select(nodes);
    Graph part{.name = std::move(name),
               .parent = graph_->name,
               .unsupported = graph_->unsupported,
               .calls = graph_->calls,
               .ambient = graph_->ambient,
               .imports = graph_->imports,
               .values_file = observation_->values_file};
    for (const Import& import : observation_->imports) {
      const auto same = [&](const Import& own) { return own.module == import.module; };
      if (std::none_of(part.imports.begin(), part.imports.end(), same))
        part.imports.push_back(import);
    }
    add_inputs(part, keep);
    std::vector<Argument> outputs;
    for (std::size_t i = 0; i < keep.size(); ++i) {
      if (!keep[i]) continue;
      add_node(part, graph_->nodes[i], keep);
      if (is_output(i, keep)) outputs.push_back(Argument::node(graph_->nodes[i].name));
    }
    part.nodes.push_back({.name = graph_->nodes.back().name,
                          .kind = Node::Kind::output,
                          .target = "output",
                          .args = {Argument::tuple(std::move(outputs))}});
    return part;
  }

  /// The nodes that can be chosen, in order: operators, but not the items of their tuples.
  FXBENCH_LAZY [[nodiscard]] std::vector<std::string> operators() const {
    std::vector<std::string> names;
    for (std::size_t i = 0; i < graph_->nodes.size(); ++i) {
      if (is_choice(i)) names.push_back(graph_->nodes[i].name);
    }
    return names;
  }

 private:
  /// An item of a tuple comes with the tuple. Without it, it is a value like any other.
  FXBENCH_LAZY [[nodiscard]] bool is_choice(std::size_t i) const {
    const Node& node = graph_->nodes[i];
    const bool item = !node.args.empty() && node.args[0].kind == Argument::Kind::node &&
                      is_item_of(i, index_.at(node.args[0].text));
    return detail::is_operator(node) && !item;
  }

  FXBENCH_LAZY [[nodiscard]] const Input* value_of(std::size_t i) const {
    const auto found = values_.find(graph_->nodes[i].name);
    return found == values_.end() ? nullptr : found->second;
  }

  /// Tensors and symbolic sizes. Any other observed value is written in place as a constant.
  FXBENCH_LAZY [[nodiscard]] bool becomes_input(std::size_t i) const {
    const Input* value = value_of(i);
    return value != nullptr && (value->tensor || detail::is_wrapper_input(*value) ||
                                graph_->nodes[i].kind == Node::Kind::placeholder);
  }

  FXBENCH_LAZY [[nodiscard]] bool is_item_of(std::size_t user, std::size_t producer) const {
    return graph_->nodes[user].target == "operator.getitem" && value_of(producer) == nullptr;
  }

  FXBENCH_LAZY [[nodiscard]] std::vector<bool> select(const std::vector<std::string>& names) const {
    const std::vector<Node>& nodes = graph_->nodes;
    std::vector<bool> keep(nodes.size());
    for (const std::string& name : names) {
      const auto found = index_.find(name);
      if (found == index_.end()) throw InputError(graph_->name + " has no node named " + name);
      keep[found->second] = is_choice(found->second);
    }
    for (std::vector<bool> before; before != keep;) {
      before = keep;
      if (has_regions_) detail::keep_regions(nodes, keep);
      for (std::size_t i = nodes.size(); i-- > 0;) {
        if (keep[i]) keep_producers(nodes[i], keep);
      }
      for (std::size_t i = 0; i < nodes.size(); ++i) {
        if (!keep[i]) continue;
        for (const std::size_t user : users_[i]) keep[user] = keep[user] || is_item_of(user, i);
      }
    }
    return keep;
  }

  FXBENCH_LAZY void keep_producers(const Node& node, std::vector<bool>& keep) const {
    detail::for_each_use(node, [&](const std::string& used) {
      const std::size_t producer = index_.at(used);
      if (value_of(producer) != nullptr) return;
      if (graph_->nodes[producer].kind == Node::Kind::placeholder) {
        throw InputError("the observation has no value for the input " + used);
      }
      keep[producer] = true;
    });
  }

  FXBENCH_LAZY void add_inputs(Graph& part, const std::vector<bool>& keep) const {
    std::unordered_set<std::int64_t> written;
    for (const Write& write : observation_->writes) {
      if (keep[index_.at(write.node)]) written.insert(write.storage);
    }
    std::map<std::int64_t, std::int64_t> storages;
    std::unordered_set<std::string> added;
    const auto add = [&](Input input, const std::vector<Shape>& shapes) {
      if (!added.insert(input.name).second) return;
      if (input.tensor) {
        TensorInput& tensor = *input.tensor;
        tensor.mutated = written.contains(tensor.storage);
        const auto [place, fresh] = storages.emplace(tensor.storage, std::ssize(storages));
        if (fresh) {
          part.storages.push_back(
              observation_->storages.at(static_cast<std::size_t>(tensor.storage)));
        }
        tensor.storage = place->second;
      }
      part.nodes.push_back({.name = input.name,
                            .kind = Node::Kind::placeholder,
                            .target = input.name,
                            .outputs = shapes});
      part.inputs.push_back(std::move(input));
    };
    const auto kept = [&](std::size_t user) { return keep[user]; };
    for (std::size_t i = 0; i < keep.size(); ++i) {
      if (keep[i] || std::none_of(users_[i].begin(), users_[i].end(), kept)) continue;
      if (!becomes_input(i)) continue;
      detail::for_each_part(*value_of(i),
                            [&](const std::string& name) { add(*values_.at(name), {}); });
      add(*value_of(i), graph_->nodes[i].outputs);
    }
  }

  FXBENCH_LAZY void add_node(Graph& part, Node node, const std::vector<bool>& keep) const {
    detail::for_each_argument(node, [&](Argument& argument) {
      if (argument.kind != Argument::Kind::node) return;
      const std::size_t producer = index_.at(argument.text);
      if (!keep[producer] && !becomes_input(producer)) argument = value_of(producer)->value;
    });
    if (node.kind == Node::Kind::get_attr || node.kind == Node::Kind::call_module) {
      const auto named = [&](const Body& body) { return body.name == node.target; };
      if (std::none_of(part.bodies.begin(), part.bodies.end(), named)) {
        part.bodies.push_back(*std::find_if(graph_->bodies.begin(), graph_->bodies.end(), named));
      }
    }
    part.nodes.push_back(std::move(node));
  }

  FXBENCH_LAZY [[nodiscard]] bool is_output(std::size_t i, const std::vector<bool>& keep) const {
    if (!detail::is_operator(graph_->nodes[i])) return false;
    const bool read_outside = std::any_of(users_[i].begin(), users_[i].end(),
                                          [&](std::size_t user) { return !keep[user]; });
    return read_outside && !graph_->nodes[i].outputs.empty();
  }

  const Graph* graph_;
  const Observation* observation_;
  std::unordered_map<std::string_view, std::size_t> index_;
  std::unordered_map<std::string_view, const Input*> values_;
  std::vector<std::vector<std::size_t>> users_;
  bool has_regions_ = false;
};

/// One slice for each run of operators that came from the same module, named `GRAPH_module_N`.
///
/// Modules count down to the first numbered one, so that each layer of a stack is a slice.
FXBENCH_LAZY std::vector<Graph> slice_by_module(const Graph& graph,
                                                const Observation& observation) {
  const auto layer_of = [](const std::string& path) {
    std::vector<std::string> parts = detail::split(path, '.');
    const auto number = std::find_if(parts.begin(), parts.end(), detail::is_integer_text);
    if (number != parts.end()) parts.erase(number + 1, parts.end());
    return detail::join(parts, ".");
  };
  std::vector<std::pair<std::string, std::vector<std::string>>> runs;
  for (const Node& node : graph.nodes) {
    if (!detail::is_operator(node)) continue;
    const std::string layer = layer_of(node.module);
    if (runs.empty() || runs.back().first != layer) runs.push_back({layer, {}});
    runs.back().second.push_back(node.name);
  }
  const Slicer slice(graph, observation);
  std::vector<Graph> parts;
  for (const auto& [layer, nodes] : runs) {
    Graph part = slice(nodes, graph.name + "_module_" + std::to_string(parts.size()));
    const bool writes = std::any_of(part.inputs.begin(), part.inputs.end(), [](const Input& input) {
      return input.tensor && input.tensor->mutated;
    });
    if (part.nodes.back().args[0].items.empty() && !writes) continue;
    part.split_reason = layer.empty() ? "outside any submodule" : "module " + layer;
    parts.push_back(std::move(part));
  }
  return parts;
}

}  // namespace fxbench

FXBENCH_DETAIL_FIELDS(fxbench::Write, node, storage);
FXBENCH_DETAIL_FIELDS(fxbench::Observation, storages, values, writes, values_file, imports);
