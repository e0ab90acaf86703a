// Variants of a graph that the correctness check runs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/graph.hpp>

namespace fxbench::detail {

/// Where one of PyTorch's own operators takes a dropout probability.
struct DropoutArgument {
  std::size_t position = 1;
  std::string_view keyword = "p";
};

inline std::optional<DropoutArgument> dropout_argument(std::string_view target) {
  for (const std::string_view suffix : {".default", "_"}) {
    if (target.ends_with(suffix)) target.remove_suffix(suffix.size());
  }
  const std::size_t dot = target.rfind('.');
  const auto among = [](std::string_view word, std::initializer_list<std::string_view> words) {
    return std::find(words.begin(), words.end(), word) != words.end();
  };
  if (!among(target.substr(0, dot),
             {"torch", "torch.nn.functional", "torch._C._nn", "torch._VF", "torch.ops.aten"})) {
    return std::nullopt;
  }
  const std::string_view name = target.substr(dot + 1);
  if (name == "scaled_dot_product_attention") return DropoutArgument{4, "dropout_p"};
  if (name == "multi_head_attention_forward") return DropoutArgument{10, "dropout_p"};
  if (among(name, {"dropout", "dropout1d", "dropout2d", "dropout3d", "alpha_dropout",
                   "feature_dropout", "feature_alpha_dropout", "native_dropout"})) {
    return DropoutArgument{};
  }
  return std::nullopt;
}

/// The graph with every dropout probability set to zero. It equals `graph` if there is none.
inline Graph without_dropout(Graph graph) {
  for_each_node(graph, [](Node& node) {
    if (node.kind != Node::Kind::call_function) return;
    const std::optional<DropoutArgument> probability = dropout_argument(node.target);
    if (!probability) return;
    if (probability->position < node.args.size()) {
      node.args[probability->position] = Argument::real(0);
      return;
    }
    for (Keyword& given : node.kwargs) {
      if (given.name != probability->keyword) continue;
      given.value = Argument::real(0);
      return;
    }
    // Its default is 0.5.
    if (probability->keyword == "p") node.kwargs.push_back({"p", Argument::real(0)});
  });
  return graph;
}

/// The tensors that a caller may pass anew in each call: all but weights and views of them.
FXBENCH_LAZY Arguments arguments_of(const Graph& graph) {
  std::set<std::int64_t> weights;
  for (const Input& input : graph.inputs) {
    if (input.tensor && input.tensor->role != TensorInput::Role::argument)
      weights.insert(input.tensor->storage);
  }
  Arguments arguments{.storages = graph.storages};
  for (const Input& input : graph.inputs) {
    if (input.tensor && !weights.contains(input.tensor->storage)) arguments.inputs.push_back(input);
  }
  return arguments;
}

/// The graph with `arguments` in place of its inputs of the same names.
FXBENCH_LAZY Graph with_arguments(Graph graph, const Arguments& arguments) {
  for (Input input : arguments.inputs) {
    if (input.tensor) input.tensor->storage += std::ssize(graph.storages);
    for (Input& own : graph.inputs) {
      if (own.name == input.name) own = input;
    }
  }
  graph.storages.insert(graph.storages.end(), arguments.storages.begin(), arguments.storages.end());
  return graph;
}

/// The float64 counterpart of a dtype, if it has one. Rounding to fp8 is meant, so that stays.
inline std::optional<std::string> widened(std::string_view dtype) {
  if (dtype == "float16" || dtype == "bfloat16" || dtype == "float32") return "float64";
  if (dtype == "complex32" || dtype == "complex64") return "complex128";
  return std::nullopt;
}

/// The graph computing in float64, with inputs of zeros for the caller to fill.
/// Empty if one storage is read as several dtypes.
FXBENCH_LAZY std::optional<Graph> in_float64(Graph graph) {
  std::map<std::int64_t, std::string> dtypes;
  for (Input& input : graph.inputs) {
    if (!input.tensor) continue;
    TensorInput& tensor = *input.tensor;
    tensor.values = {};
    const auto [seen, first] = dtypes.emplace(tensor.storage, tensor.dtype);
    if (seen->second != tensor.dtype) return std::nullopt;
    const std::optional<std::string> wide = widened(tensor.dtype);
    if (!wide) continue;
    const std::int64_t bytes = *wide == "float64" ? 8 : 16;
    if (first) {
      graph.storages[static_cast<std::size_t>(tensor.storage)].bytes *=
          bytes / tensor.element_bytes;
    }
    tensor.dtype = *wide;
    tensor.element_bytes = bytes;
  }
  graph.values_file.clear();
  graph.ambient.missing_values.clear();
  graph.other_sizes.reset();
  graph.sizes.reset();
  graph.ambient.default_dtype = "float64";
  const auto widen = [](Argument& argument) {
    constexpr std::string_view prefix = "torch.";
    if (argument.kind != Argument::Kind::name || !argument.text.starts_with(prefix)) return;
    if (const auto wide = widened(argument.text.substr(prefix.size())))
      argument.text = "torch." + *wide;
  };
  for (Input& input : graph.inputs) walk(input.value, widen);
  for_each_node(graph, [&](Node& node) {
    // Autocast leaves float64 alone, and refuses it as its own dtype.
    if (node.target.find("autocast") != std::string::npos) return;
    const bool cast = node.target == "half" || node.target == "bfloat16" || node.target == "float";
    if (node.kind == Node::Kind::call_method && cast) node.target = "double";
    for_each_argument(node, widen);
  });
  return graph;
}

}  // namespace fxbench::detail
