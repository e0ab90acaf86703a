// The Python that rebuilds a graph, its inputs and its ambient state. Benchmarks and scripts run
// the same text.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include <fxbench/core/enum.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/graph/detail/private_values.hpp>
#include <fxbench/graph/graph.hpp>
#include <fxbench/graph/print.hpp>
#include <fxbench/graph/summary.hpp>
#include <fxbench/subject/detail/modules.hpp>

namespace fxbench::detail {

/// What the text of `graph_source` calls. Any spec may rely on it too.
inline Source replay_source() {
  return subject_modules()
      .source("ambient arguments draw rebuild replay")
      .include(capture_modules().source("calls"));
}

FXBENCH_LAZY std::string tensor_expression(const TensorInput& tensor, std::size_t seed) {
  std::vector<std::string> values = python_keywords(tensor.values.parameters);
  values.insert(values.begin(), {"rule=" + python_string(to_string(tensor.values.rule)),
                                 "seed=" + std::to_string(seed)});
  std::vector<std::string> arguments{"torch." + tensor.dtype, python_tuple(tensor.size),
                                     python_tuple(tensor.stride), std::to_string(tensor.offset),
                                     "dict(" + join(values, ", ") + ')'};
  if (tensor.requires_grad)
    arguments.emplace_back(tensor.leaf ? "grad=\"leaf\"" : "grad=\"computed\"");
  if (tensor.mutated) arguments.emplace_back("mutated=True");
  if (tensor.role != TensorInput::Role::argument) {
    arguments.push_back("role=" + python_string(to_string(tensor.role)));
  }
  if (!tensor.dynamic.empty()) arguments.push_back("dynamic=" + python_tuple(tensor.dynamic));
  return "tensor(" + join(arguments, ", ") + ')';
}

/// Of an input that is no plain tensor. A wrapper's parts go by their names.
FXBENCH_LAZY std::string value_expression(Argument value, const std::vector<Import>& imports) {
  walk(value, [&](Argument& argument) {
    if (argument.kind == Argument::Kind::node) argument.kind = Argument::Kind::string;
    if (argument.kind != Argument::Kind::name) return;
    const std::string top = split(argument.text, '.')[0];
    const bool own = std::any_of(imports.begin(), imports.end(), [&](const Import& import) {
      return !(import.file + import.pickle).empty() && split(import.module, '.')[0] == top;
    });
    if (own) argument.text.replace(0, top.size(), "graph_names[" + python_string(top) + ']');
  });
  return python_value(value);
}

/// Statements of a function that fill the dictionary `inputs`.
FXBENCH_LAZY std::string inputs_source(const Graph& graph) {
  std::vector<int> views(graph.storages.size());
  std::vector<std::string> wholes(views.size());  // Of a dense input that covers the storage.
  for (const Input& input : graph.inputs) {
    if (!input.tensor) continue;
    const TensorInput& tensor = *input.tensor;
    const auto storage = static_cast<std::size_t>(tensor.storage);
    ++views[storage];
    std::int64_t bytes = tensor.element_bytes;
    for (std::size_t dim = tensor.size.size(); dim-- > 0; bytes *= tensor.size[dim]) {
      if (tensor.size[dim] != 1 && tensor.stride[dim] * tensor.element_bytes != bytes) bytes = 0;
    }
    if (bytes == 0 || bytes != graph.storages[storage].bytes || !wholes[storage].empty()) continue;
    wholes[storage] = ", whole=(torch." + tensor.dtype + ", " + python_tuple(tensor.size) + ", " +
                      python_tuple(tensor.stride) + ')';
  }
  std::string out;
  std::vector<std::string> storages;
  for (std::size_t i = 0; i < views.size(); ++i) {
    const Storage& storage = graph.storages[i];
    storages.push_back("Storage(" + std::to_string(storage.bytes) + ", " +
                       python_string(storage.device) + (storage.pinned ? ", pinned=True" : "") +
                       (views[i] > 1 ? ", shared=True" + wholes[i] + ')' : ")"));
    if (views[i] < 2) continue;
    out += "    storage" + std::to_string(i) + " = " + storages[i] + '\n';
    storages[i] = "storage" + std::to_string(i);
  }
  out += "    # tensor(dtype, size, stride, offset, values, ...)\n    inputs = {\n";
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    const Input& input = graph.inputs[i];
    out += "        " + python_string(input.name) + ": " +
           (input.tensor ? storages[static_cast<std::size_t>(input.tensor->storage)] + '.' +
                               tensor_expression(*input.tensor, i)
                         : value_expression(input.value, graph.imports)) +
           ",\n";
  }
  return out + "    }\n";
}

/// `values_path` is a Python expression for the file of real values, or empty.
FXBENCH_LAZY std::string make_inputs_source(const Graph& graph, const std::string& values_path) {
  return "def make_inputs():\n" + inputs_source(graph) +
         (values_path.empty() ? "" : "    load_values(inputs, " + values_path + ")\n") +
         "    return CallArguments(inputs)";
}

FXBENCH_LAZY std::string unpickle_expression(const std::vector<std::string>& sources,
                                             const std::string& pickle, std::size_t depth) {
  std::string out = "unpickle([";
  const std::string indent = '\n' + std::string(depth, ' ');
  for (const std::string& source : sources) {
    for (const std::string& line : split(source, '\n')) out += indent + python_string(line + '\n');
    out += ',';
  }
  const bool is_private = pickle.starts_with('#') && is_integer_text(pickle.substr(1));
  return out + indent + "], " +
         (is_private ? "private_pickle(" + pickle.substr(1) + ')' : python_string(pickle)) + ')';
}

/// Empty for torch.compile's own arguments.
inline std::string config_module(Setting::Group group) {
  constexpr auto modules = std::to_array<const char*>(
      {"", "torch._inductor.config", "torch._inductor.config", "torch._functorch.config",
       "torch._dynamo.config", "torch.compiler.config", "torch.fx.experimental._config"});
  return modules.at(static_cast<std::size_t>(group));
}

FXBENCH_LAZY std::string setting_expression(const Setting& setting) {
  std::string out = "Setting(" + python_string(to_string(setting.group)) + ", " +
                    python_string(setting.name) + ", ";
  if (!setting.lost.empty()) return out + "lost=" + python_string(setting.lost) + ')';
  if (setting.pickle.empty()) return out + python_value(setting.value) + ')';
  return out + "load=lambda: " + unpickle_expression(setting.sources, setting.pickle, 16) + ')';
}

/// Defines `function`, which gives a list of the graph's inputs with `arguments` made anew.
FXBENCH_LAZY std::string other_inputs_source(const Graph& graph, const Arguments& arguments,
                                             const std::string& function = "other_inputs") {
  const Graph alone{
      .imports = graph.imports, .storages = arguments.storages, .inputs = arguments.inputs};
  return "@torch.inference_mode(False)\n@torch.enable_grad()\ndef " + function + "(first):\n" +
         inputs_source(alone) + "    return CallArguments(first.named | inputs)";
}

FXBENCH_LAZY std::string ambient_source(const Graph& graph) {
  const Ambient& ambient = graph.ambient;
  std::vector<std::string> state{"grad=" + python_bool(ambient.grad),
                                 "inference=" + python_bool(ambient.inference),
                                 "matmul_precision=" + python_string(ambient.matmul_precision),
                                 "default_dtype=torch." + ambient.default_dtype};
  for (std::string& flag : python_keywords(ambient.flags)) state.push_back(std::move(flag));
  if (!ambient.backend.empty()) state.push_back("backend=" + python_string(ambient.backend));
  std::vector<std::string> left_out = ambient.left_out;
  if (!ambient.missing_values.empty()) left_out.push_back(drawn_values_note(ambient));
  if (!left_out.empty()) state.push_back("left_out=" + python_list(left_out));
  std::string settings;
  for (const Setting& setting : ambient.settings) {
    settings += "            " + setting_expression(setting) + ",\n";
  }
  if (!settings.empty()) state.push_back("settings=[\n" + settings + "        ]");
  std::vector<std::string> autocast;
  for (const auto& [device, dtype] : ambient.autocast) {
    autocast.push_back(python_string(device) + ": torch." + dtype);
  }
  // A graph that ends in another grad mode than it began in would change its own next call.
  std::string mode = python_bool(ambient.grad);
  for (const Node& node : graph.nodes) {
    if (node.target == "torch._C._set_grad_enabled" && !node.args.empty()) mode = node.args[0].text;
  }
  return "def ambient():\n    return global_state(\n        " + join(state, ",\n        ") +
         ",\n    )\n\n\ndef in_call_state(function):\n    return each_call_in(function, "
         "autocast={" +
         join(autocast, ", ") +
         "}, grad=" + (mode == python_bool(ambient.grad) ? "None" : python_bool(ambient.grad)) +
         ')';
}

/// Defines `Graph`, `DEVICE`, `make_inputs`, `ambient` and `in_call_state`. Its `call` imports
/// the user's own files that the graph needs, and must run after `replay_source`.
FXBENCH_LAZY Source graph_source(const Graph& graph, const std::string& values_path) {
  std::string printed = to_python(graph);
  printed.pop_back();
  Source source{
      .imports = {"import torch"},
      .helpers = {std::move(printed), make_inputs_source(graph, values_path), ambient_source(graph),
                  "DEVICE = torch.device(" + python_string(device_of(graph)) + ')'}};
  if (graph.sizes && graph.sizes->current != 0) {
    source.helpers.push_back(other_inputs_source(
        graph, graph.sizes->seen[0].arguments.value_or(Arguments{}), "inputs_of_first_call"));
    source.call += "first_calls.append(inputs_of_first_call)\n";
  }
  for (const Import& import : graph.imports) {
    const std::string name = python_string(import.module);
    if (!import.pickle.empty()) {
      source.include(capture_modules().source("unpickle"));
      source.call += "with settings_restored():\n    graph_names[" + name +
                     "] = " + unpickle_expression(import.sources, import.pickle, 8) + '\n';
    } else if (!import.file.empty()) {
      source.call += "with settings_restored():\n    import_for_graph(" + name + ", " +
                     python_string(import.file) + ")\n";
    } else {
      source.imports.push_back("import " + import.module);
    }
  }
  for (const Setting& setting : graph.ambient.settings) {
    if (!setting.pickle.empty()) source.include(capture_modules().source("unpickle"));
  }
  return source;
}

/// Skips a graph that eager mode cannot run on drawn values.
inline constexpr const char* require_fit_call =
    "require_fit(make_inputs, ambient, in_call_state(build_graph(Graph)))\n";

/// Defines `compile_graph` from a spec's call.
inline std::string compile_graph_source(const Source& spec) {
  return "def compile_graph(graph_module, inputs):\n    return " + spec.call;
}

}  // namespace fxbench::detail
