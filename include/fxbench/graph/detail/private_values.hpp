// Takes the user's data out of a graph that is to be passed on, and puts it back.
//
// Each piece leaves its place in a list behind, and what stands in for it where that is missing:
//   an argument       the call `private_value(place, stand_in)`
//   a tensor's rule   a rough rule, with the parameter `private`
//   a pickle          "#place"
#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fxbench/core/enum.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/graph/detail/rough_values.hpp>
#include <fxbench/graph/graph.hpp>

namespace fxbench::detail {

using PrivateValues = std::vector<Argument>;

/// Calls `visit` on the graph's inputs, and on those of its calls at other sizes.
template <class Self, class Visit>
void for_each_input(Self& graph, const Visit& visit) {
  const auto each = [&](auto& inputs) {
    for (auto& input : inputs) visit(input);
  };
  each(graph.inputs);
  if (graph.other_sizes) each(graph.other_sizes->inputs);
  if (!graph.sizes) return;
  for (auto& size : graph.sizes->seen) {
    if (size.arguments) each(size.arguments->inputs);
  }
}

/// Whether the strings that this function takes only choose among its own options, as "mean" and
/// "ij,jk->ik" do. That holds for PyTorch's operators, but for those that carry a message.
FXBENCH_LAZY bool takes_only_options(const std::string& target) {
  for (const char* word : {"assert", "_check", "print", "profiler", "record_function", "triton"}) {
    if (target.find(word) != std::string::npos) return false;
  }
  const std::vector<std::string> path = split(target, '.');
  if (path[0] != "torch") return target == "getattr" || path[0] == "einops";
  return path.size() < 3 || path[1] != "ops" || path[2].starts_with("_c10d_functional") ||
         is_among(path[2], {"aten", "prims", "higher_order", "_dtensor"});
}

FXBENCH_LAZY bool takes_only_options(const Node& node) {
  bool own = node.kind == Node::Kind::call_method || takes_only_options(node.target);
  // A higher-order operator hands its arguments on to the operator that it is given.
  for_each_argument(node, [&](const Argument& argument) {
    if (argument.kind == Argument::Kind::name && argument.text.starts_with("torch.ops."))
      own = own && takes_only_options(argument.text);
  });
  return own;
}

/// Whether a list of numbers among its arguments is the contents of a tensor.
FXBENCH_LAZY bool takes_elements(const Node& node) {
  const std::string name = split(node.target, '.').back();
  return name.ends_with("Tensor") ? !node.target.starts_with("torch.ops.")
                                  : is_among(name, {"tensor", "as_tensor", "asarray", "new_tensor",
                                                    "scalar_tensor", "array"});
}

/// A number, or lists and tuples of them at any depth.
inline bool is_numbers(const Argument& argument) {
  if (argument.kind != Argument::Kind::list && argument.kind != Argument::Kind::tuple)
    return argument.kind == Argument::Kind::integer || argument.kind == Argument::Kind::real ||
           argument == Argument::name("True") || argument == Argument::name("False");
  return !argument.items.empty() &&
         std::all_of(argument.items.begin(), argument.items.end(), is_numbers);
}

inline bool takes_index(const Node& node) {
  return is_among(node.target, {"operator.getitem", "operator.setitem"});
}

/// The nodes that are read only as an element of a new tensor or of a list of indices.
FXBENCH_LAZY std::set<std::string> element_names(const Graph& graph) {
  std::map<std::string, std::int64_t> other_uses;
  for (const Node& node : graph.nodes) {
    const bool elements = takes_elements(node);
    for_each_use(node, [&](const std::string& name) { other_uses[name] += elements ? 0 : 1; });
    for_each_argument(node, [&](const Argument& list) {
      if (!takes_index(node) || list.kind != Argument::Kind::list) return;
      for (const Argument& item : list.items) {
        if (item.kind == Argument::Kind::node) --other_uses[item.text];
      }
    });
  }
  std::set<std::string> names;
  for (const auto& [name, count] : other_uses) {
    if (count == 0) names.insert(name);
  }
  return names;
}

class ValueHider {
 public:
  PrivateValues taken;

  /// `is_element` says whether a number in its place would be part of a tensor.
  FXBENCH_LAZY void hide(Input& input, bool is_element = false) {
    if (is_wrapper_input(input)) {
      hide_in_wrapper(input.value);
    } else {
      if (is_element) hide_numbers(input.value, "", true);
      hide_strings(input.value, "");
    }
    if (!input.tensor || is_blank(*input.tensor)) return;
    const Values real = std::exchange(input.tensor->values, rough_values(*input.tensor));
    Argument rule{Argument::Kind::dict, "", {}};
    rule.items = {Argument::string("rule"), Argument::string(std::string(to_string(real.rule)))};
    for (const auto& [name, value] : real.parameters)
      rule.items.insert(rule.items.end(), {Argument::string(name), value});
    input.tensor->values.parameters.push_back({"private", take(std::move(rule))});
  }

  FXBENCH_LAZY void hide(Node& node) {
    const bool options = takes_only_options(node);
    const bool elements = takes_elements(node);
    const auto each = [&](Argument& argument) {
      if (!options) hide_strings(argument, node.source.code);
      if (elements || takes_index(node)) hide_numbers(argument, node.source.code, elements);
    };
    for (Argument& argument : node.args) each(argument);
    for (Keyword& keyword : node.kwargs) {
      if (!elements || is_among(keyword.name, {"data", "obj"})) each(keyword.value);
    }
  }

  /// `code` is an Import or a Setting.
  template <class Code>
  void hide_pickle(Code& code) {
    if (code.pickle.empty() || code.only_code) return;
    code.pickle = '#' + take(Argument::string(code.pickle)).text;
  }

 private:
  Argument take(Argument value) {
    taken.push_back(std::move(value));
    return Argument::integer(std::ssize(taken) - 1);
  }

  void replace(Argument& argument, Argument stand_in) {
    argument = {Argument::Kind::call, "private_value", {take(argument), std::move(stand_in)}};
  }

  /// Those that the line of `code` spells out stay, since that is shown anyway. So do the keys of a
  /// dictionary that could be the names of parameters.
  FXBENCH_LAZY void hide_strings(Argument& argument, const std::string& code) {
    if (argument.kind == Argument::Kind::string) {
      const auto quoted = [&](char quote) {
        return code.find(quote + argument.text + quote) != std::string::npos;
      };
      if (!argument.text.empty() && !quoted('"') && !quoted('\''))
        replace(argument, Argument::string(""));
    } else if (argument.text != "torch.device") {
      for (std::size_t i = 0; i < argument.items.size(); ++i) {
        const bool key = argument.kind == Argument::Kind::dict && i % 2 == 0;
        if (!key || !is_identifier(argument.items[i].text)) hide_strings(argument.items[i], code);
      }
    }
  }

  /// Its last arguments are its layout and role.
  FXBENCH_LAZY void hide_in_wrapper(Argument& wrapper) {
    for (std::size_t i = 1; i < std::min<std::size_t>(wrapper.items.size(), 3); ++i)
      hide_strings(wrapper.items[i], "");
  }

  /// Lists of numbers, and with `any` also tuples and single ones.
  FXBENCH_LAZY void hide_numbers(Argument& argument, const std::string& code, bool any) {
    if (argument.kind == Argument::Kind::call) return;
    if (!is_numbers(argument) || (!any && argument.kind != Argument::Kind::list)) {
      const bool inside = any || argument.kind == Argument::Kind::list;
      for (Argument& item : argument.items) hide_numbers(item, code, inside);
      return;
    }
    Argument stand_in = argument;
    std::size_t read = 0;  // How far the line has spelled them out, in their order.
    walk(stand_in, [&](Argument& item) {
      if (!item.items.empty()) return;
      read = code.find(item.text, read);
      if (read != std::string::npos) read += item.text.size();
      item = item.kind == Argument::Kind::real      ? Argument::real(0.5)
             : item.kind == Argument::Kind::integer ? Argument::integer(0)
                                                    : Argument::name("True");
    });
    if (read == std::string::npos) replace(argument, std::move(stand_in));
  }
};

/// Leaves a graph that holds none of the user's data, and gives that data.
FXBENCH_LAZY PrivateValues take_private_values(Graph& graph) {
  ValueHider hider;
  const std::set<std::string> elements = element_names(graph);
  for_each_input(graph, [&](Input& input) { hider.hide(input, elements.contains(input.name)); });
  for_each_node(graph, [&](Node& node) { hider.hide(node); });
  for (Import& import : graph.imports) hider.hide_pickle(import);
  for (Setting& setting : graph.ambient.settings) hider.hide_pickle(setting);
  return std::move(hider.taken);
}

/// The strings among the graph's data, which an error's message may repeat.
FXBENCH_LAZY std::vector<std::string> private_strings(const Graph& graph) {
  ValueHider hider;
  for (const Input& input : graph.inputs) {
    Input copy{.value = input.value};
    hider.hide(copy);
  }
  for_each_node(graph, [&](Node node) { hider.hide(node); });
  std::vector<std::string> strings;
  for (const Argument& value : hider.taken) {
    if (value.kind == Argument::Kind::string) strings.push_back(value.text);
  }
  return strings;
}

FXBENCH_LAZY Values rule_from(const Argument& given) {
  const auto names = enum_names(Values::Rule{});
  const std::vector<Argument>& items = given.items;
  const auto rule = std::find(names.begin(), names.end(), items.size() < 2 ? "" : items[1].text);
  if (rule == names.end()) throw InputError("its values file has no rule where one belongs");
  Values values{static_cast<Values::Rule>(rule - names.begin()), {}};
  for (std::size_t i = 2; i + 1 < items.size(); i += 2)
    values.parameters.push_back({items[i].text, items[i + 1]});
  return values;
}

/// Gives the piece at a place, or null if its stand-in is to stay.
using FindPrivate = std::function<const Argument*(std::size_t)>;

/// Undoes `take_private_values`. Code whose pickle is not found cannot be run, and the graph says
/// so.
FXBENCH_LAZY void restore_private_values(Graph& graph, const FindPrivate& find) {
  const auto at = [&](std::string_view place) {
    std::size_t index = 0;
    if (std::from_chars(place.begin(), place.end(), index).ec != std::errc{})
      throw InputError(python_string(place) + " is no place in a values file");
    return find(index);
  };
  const auto restore = [&](Argument& argument) {
    if (argument.kind != Argument::Kind::call || argument.text != "private_value") return;
    if (argument.items.size() != 2) throw InputError("private_value takes two arguments");
    const Argument* real = at(argument.items[0].text);
    argument = Argument(real != nullptr ? *real : argument.items[1]);
  };
  for_each_input(graph, [&](Input& input) {
    walk(input.value, restore);
    const Argument* place = input.tensor ? parameter_of(input.tensor->values, "private") : nullptr;
    if (place == nullptr) return;
    Values& values = input.tensor->values;  // NOLINT(bugprone-unchecked-optional-access)
    if (const Argument* real = at(place->text)) values = rule_from(*real);
    std::erase_if(values.parameters, [](const Keyword& given) { return given.name == "private"; });
  });
  for_each_node(graph, [&](Node& node) { for_each_argument(node, restore); });
  const auto is_lost = [&](std::string& pickle) {
    if (!pickle.starts_with('#')) return false;
    const Argument* real = at(std::string_view(pickle).substr(1));
    pickle = real != nullptr ? real->text : "";
    return real == nullptr;
  };
  const std::string why = "constants that are in the values file, which is missing";
  for (Setting& setting : graph.ambient.settings) {
    if (is_lost(setting.pickle)) setting.lost = "it holds " + why;
  }
  for (Import& import : graph.imports) {
    if (is_lost(import.pickle)) graph.unsupported = import.module + " holds " + why;
  }
}

/// The note on each result of a graph whose `missing_values` is set.
inline std::string drawn_values_note(const Ambient& ambient) {
  return "its values are drawn, since the values file " + ambient.missing_values +
         " is missing or cannot be read";
}

}  // namespace fxbench::detail
