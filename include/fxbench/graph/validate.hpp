// Checks that a graph is well formed, and that nothing in it can be read as code by accident.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/graph/graph.hpp>

namespace fxbench {
namespace detail {

using NameSet = std::unordered_set<std::string_view>;

inline void require_identifier(const std::string& text, const char* what) {
  if (!is_identifier(text)) {
    throw InputError(std::string(what) + ' ' + python_string(text) + " is not an identifier");
  }
}

inline void require_dotted_name(const std::string& text, const char* what) {
  if (!is_dotted_name(text)) {
    throw InputError(std::string(what) + ' ' + python_string(text) + " is not a dotted name");
  }
}

inline bool is_integer_text(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos &&
         (text.size() == 1 || text[0] != '0');
}

inline bool is_real_text(const std::string& text) {
  double value = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  return parsed.ec == std::errc{} && Argument::real(value).text == text;
}

/// "cpu", "cuda" or "cuda:1".
inline bool is_device(std::string_view text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return is_identifier(text);
  const std::string_view index = text.substr(colon + 1);
  return is_identifier(text.substr(0, colon)) && is_integer_text(index) && index[0] != '-' &&
         index.size() <= 3;
}

FXBENCH_LAZY void validate_argument(const Argument& root, const NameSet& defined) {
  walk(root, [&](const Argument& argument) {
    using Kind = Argument::Kind;
    const std::string& text = argument.text;
    const bool constant = text == "None" || text == "True" || text == "False";
    if (argument.kind == Kind::call || (argument.kind == Kind::name && !constant)) {
      require_dotted_name(text, "the name");
    } else if ((argument.kind == Kind::integer && !is_integer_text(text)) ||
               (argument.kind == Kind::real && !is_real_text(text))) {
      throw InputError(python_string(text) + " is not a number");
    } else if (argument.kind == Kind::node && !defined.contains(text)) {
      throw InputError("it uses " + python_string(text) + ", which no earlier node defines");
    } else if (argument.kind == Kind::dict && argument.items.size() % 2 != 0) {
      throw InputError("a dict has a key without a value");
    }
  });
}

FXBENCH_LAZY void validate_keywords(const std::vector<Keyword>& keywords, const NameSet& defined) {
  NameSet seen;
  for (const Keyword& keyword : keywords) {
    require_identifier(keyword.name, "the keyword");
    if (!seen.insert(keyword.name).second) throw InputError(keyword.name + " is given twice");
    validate_argument(keyword.value, defined);
  }
}

FXBENCH_LAZY void validate_node(const Node& node, const NameSet& defined, const NameSet& bodies) {
  using Kind = Node::Kind;
  require_identifier(node.name, "the name");
  if (defined.contains(node.name)) throw InputError("the name is used twice");
  if (node.kind == Kind::call_function) {
    require_dotted_name(node.target, "the target");
  } else {
    require_identifier(node.target, "the target");
  }
  if ((node.kind == Kind::get_attr || node.kind == Kind::call_module) &&
      !bodies.contains(node.target)) {
    throw InputError("there is no body named " + node.target);
  }
  if (node.kind == Kind::call_method &&
      (node.args.empty() || node.args[0].kind != Argument::Kind::node)) {
    throw InputError("a method needs a node as its first argument");
  }
  if (node.kind == Kind::output && node.args.size() != 1) {
    throw InputError("an output node takes one argument");
  }
  for (const Argument& argument : node.args) validate_argument(argument, defined);
  validate_keywords(node.kwargs, defined);
  for (const Shape& shape : node.outputs) {
    if (!is_device(shape.device)) throw InputError(python_string(shape.device) + " is no device");
  }
}

FXBENCH_LAZY void validate_nodes(const std::vector<Node>& nodes, const std::vector<Body>& bodies) {
  NameSet body_names;
  for (const Body& body : bodies) {
    require_identifier(body.name, "the body name");
    if (body.name == "forward" || !body_names.insert(body.name).second) {
      throw InputError("the body name " + body.name + " is taken");
    }
    validate_nodes(body.nodes, body.bodies);
  }
  if (nodes.empty() || nodes.back().kind != Node::Kind::output) {
    throw InputError("the last node must be the output");
  }
  NameSet defined;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    try {
      validate_node(node, defined, body_names);
      if (i > 0 && nodes[i - 1].kind == Node::Kind::output)
        throw InputError("it follows the output");
      if (i > 0 && node.kind == Node::Kind::placeholder && nodes[i - 1].kind != node.kind) {
        throw InputError("placeholders must come first");
      }
    } catch (const InputError& error) {
      throw InputError("node " + python_string(node.name) + ": " + error.what());
    }
    defined.insert(node.name);
  }
}

FXBENCH_LAZY void validate_tensor(const TensorInput& tensor, const std::vector<Storage>& storages) {
  require_identifier(tensor.dtype, "the dtype");
  validate_keywords(tensor.values.parameters, {});
  if (tensor.storage < 0 || tensor.storage >= std::ssize(storages)) {
    throw InputError("there is no storage " + std::to_string(tensor.storage));
  }
  if (tensor.size.size() != tensor.stride.size()) throw InputError("each size needs one stride");
  for (const std::int64_t dimension : tensor.dynamic) {
    if (dimension < 0 || dimension >= std::ssize(tensor.size)) {
      throw InputError("it has no dimension " + std::to_string(dimension));
    }
  }
  if (tensor.offset < 0 || tensor.element_bytes < 1) throw InputError("its layout is negative");
  long double end = static_cast<long double>(tensor.offset) + 1;
  long double elements = 1;
  for (std::size_t i = 0; i < tensor.size.size(); ++i) {
    if (tensor.size[i] < 0 || tensor.stride[i] < 0) throw InputError("its layout is negative");
    end += static_cast<long double>(tensor.size[i] - 1) * tensor.stride[i];
    elements *= tensor.size[i];
  }
  const std::int64_t bytes = storages[static_cast<std::size_t>(tensor.storage)].bytes;
  if (elements != 0 && end * tensor.element_bytes > bytes) {
    throw InputError("it reaches past the end of its storage");
  }
}

FXBENCH_LAZY void validate_storages(const std::vector<Storage>& storages) {
  for (const Storage& storage : storages) {
    if (!is_device(storage.device))
      throw InputError(python_string(storage.device) + " is no device");
    // No machine has 2^50 bytes, and below it sums of sizes cannot overflow.
    if (storage.bytes < 0 || storage.bytes > (std::int64_t{1} << 50U)) {
      throw InputError("a storage cannot hold " + std::to_string(storage.bytes) + " bytes");
    }
  }
}

/// `tensors` names the tensor inputs so far, and gets this one's name if it is one.
FXBENCH_LAZY void validate_input(const Input& input, const std::vector<Storage>& storages,
                                 NameSet& tensors) {
  const NameSet none;
  validate_argument(input.value, is_wrapper_input(input) ? tensors : none);
  if (!input.tensor) return;
  validate_tensor(*input.tensor, storages);
  tensors.insert(input.name);
}

/// The inputs that only go into tensor subclasses. The graph is not called with them.
FXBENCH_LAZY NameSet part_names(const Graph& graph) {
  NameSet names;
  for (const Input& input : graph.inputs)
    for_each_part(input, [&](const std::string& name) { names.insert(name); });
  return names;
}

FXBENCH_LAZY void validate_arguments(const Graph& graph, const Arguments& arguments,
                                     const char* key) {
  validate_storages(arguments.storages);
  NameSet tensors;
  for (const Input& input : arguments.inputs) {
    try {
      if (std::none_of(graph.inputs.begin(), graph.inputs.end(), [&](const Input& own) {
            return own.name == input.name && own.tensor.has_value() == input.tensor.has_value();
          })) {
        throw InputError("the graph has no such input");
      }
      validate_input(input, arguments.storages, tensors);
    } catch (const InputError& error) {
      throw InputError(std::string(key) + ": input " + python_string(input.name) + ": " +
                       error.what());
    }
  }
}

FXBENCH_LAZY void validate_sizes(const Graph& graph, const SeenSizes& sizes) {
  if (sizes.current < 0 || sizes.current >= std::ssize(sizes.seen))
    throw InputError("sizes: `current` is not a place in `seen`");
  if (sizes.current != 0 && !sizes.seen[0].arguments)
    throw InputError("sizes: the first call's arguments are missing");
  for (const SeenSize& size : sizes.seen) {
    if (size.extents.size() != sizes.axes.size() || size.calls < 0 || size.elements < 0) {
      throw InputError("sizes: each needs one extent for each axis, and no count below zero");
    }
    if (size.arguments) validate_arguments(graph, *size.arguments, "sizes");
  }
}

FXBENCH_LAZY void validate_inputs(const Graph& graph) {
  validate_storages(graph.storages);
  if (graph.other_sizes) validate_arguments(graph, *graph.other_sizes, "other_sizes");
  if (graph.sizes) validate_sizes(graph, *graph.sizes);
  const auto placeholders = std::count_if(graph.nodes.begin(), graph.nodes.end(), [](auto& node) {
    return node.kind == Node::Kind::placeholder;
  });
  if (placeholders != std::ssize(graph.inputs)) {
    throw InputError("it has " + std::to_string(placeholders) + " placeholders but " +
                     std::to_string(graph.inputs.size()) + " inputs");
  }
  const NameSet parts = part_names(graph);
  for (const Node& node : graph.nodes) {
    for_each_use(node, [&](const std::string& used) {
      if (parts.contains(used)) throw InputError(node.name + " reads the part " + used);
    });
  }
  NameSet tensors;
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    const Input& input = graph.inputs[i];
    try {
      if (input.name != graph.nodes[i].name) throw InputError("its placeholder has another name");
      validate_input(input, graph.storages, tensors);
    } catch (const InputError& error) {
      throw InputError("input " + python_string(input.name) + ": " + error.what());
    }
  }
}

}  // namespace detail

/// Throws InputError with the first fault. Loading, printing and running a graph all call it.
FXBENCH_LAZY void validate(const Graph& graph) {
  detail::require_identifier(graph.name, "the graph name");
  if (graph.name.size() > 150) throw InputError("the graph name is too long for a file name");
  if (graph.calls < 0) throw InputError("the number of calls is negative");
  detail::validate_nodes(graph.nodes, graph.bodies);
  detail::validate_inputs(graph);
  for (const Import& import : graph.imports)
    detail::require_dotted_name(import.module, "the module");
  for (const Autocast& autocast : graph.ambient.autocast) {
    detail::require_identifier(autocast.dtype, "the dtype");
  }
  detail::require_identifier(graph.ambient.default_dtype, "the dtype");
  detail::validate_keywords(graph.ambient.flags, {});
  for (const Setting& setting : graph.ambient.settings)
    detail::validate_argument(setting.value, {});
}

}  // namespace fxbench
