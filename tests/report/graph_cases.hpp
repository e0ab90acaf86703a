// Random graphs, and what must hold for any text that the graph reader is given.
#pragma once

#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include <fxbench/graph/format.hpp>
#include <fxbench/subject/detail/graph_source.hpp>

#include "dice.hpp"
#include "outcome.hpp"

namespace report_test {

using fxbench::Argument;
using fxbench::Node;

inline Argument random_argument(Dice& dice, const std::vector<Node>& earlier, int depth = 2) {
  using Limits = std::numeric_limits<double>;
  switch (dice.below(depth > 0 ? 7 : 5)) {
    case 0:
      return Argument::name(dice.pick({"None", "True", "False", "torch.float32"}));
    case 1:
      return {Argument::Kind::integer,
              dice.pick({"0", "-7", "18446744073709551615", "-123456789012345678901234567890"})};
    case 2:
      return Argument::real(dice.pick({dice.share(), -0.0, 3.0, 1e300, Limits::denorm_min(),
                                       -Limits::infinity(), Limits::quiet_NaN()}));
    case 3:
      if (!earlier.empty()) return Argument::node(earlier[dice.below(earlier.size())].name);
      [[fallthrough]];
    case 4:
      return Argument::string(dice.text());
    default:
      using enum Argument::Kind;
      Argument nested{dice.pick({tuple, list, dict, call}), ""};
      if (nested.kind == call) nested.text = "slice";
      nested.items.resize(dice.below(3) * (nested.kind == dict ? 2 : 1));
      for (Argument& item : nested.items) item = random_argument(dice, earlier, depth - 1);
      return nested;
  }
}

inline fxbench::Body random_body(Dice& dice, const std::string& name, int depth) {
  using enum Node::Kind;
  fxbench::Body body{.name = name};
  if (depth > 0 && dice.one_in(2)) body.bodies.push_back(random_body(dice, "branch", depth - 1));
  std::vector<Node>& nodes = body.nodes;
  nodes.push_back({dice.pick({"x", "self", "torch"}), placeholder, "L_x_"});
  if (dice.one_in(2)) nodes.push_back({"y", placeholder, "y"});
  for (std::size_t left = dice.below(4); left > 0; --left) {
    Node node{.name = 'n' + std::to_string(left),
              .target = dice.pick({"torch.sin", "operator.add", "torch.ops.aten.mm.default"}),
              .args = {Argument::node(nodes.back().name), random_argument(dice, nodes)},
              .outputs = {{dice.text(), {dice.number(9), -1}, dice.pick({"cpu", "cuda:0"})}},
              .module = dice.text(),
              .source = {dice.text(), dice.number(99), dice.text()}};
    if (dice.one_in(3)) node.kwargs = {{"dim", random_argument(dice, nodes)}};
    if (dice.one_in(2)) {
      node.kind = body.bodies.empty() ? call_method : dice.pick({get_attr, call_module});
      node.target = body.bodies.empty() ? "view" : "branch";
    }
    nodes.push_back(node);
  }
  nodes.push_back({"output", output, "output", {random_argument(dice, nodes)}});
  return body;
}

inline fxbench::Graph random_graph(Dice& dice) {
  const fxbench::Body body = random_body(dice, "graph0", 2);
  fxbench::Graph graph{.name = body.name,
                       .parent = dice.text(),
                       .split_reason = dice.text(),
                       .calls = dice.number(5),
                       .breaks = {{dice.text(), {dice.text(), 1, dice.text()}}},
                       .ambient = {.grad = dice.one_in(2),
                                   .autocast = {{dice.text(), "bfloat16"}},
                                   .flags = {{"deterministic", random_argument(dice, {})}}},
                       .imports = {{dice.pick({"operator", "my.ops"}), dice.text()}},
                       .storages = {{4096, dice.pick({"cpu", "cuda:0"}), dice.one_in(2)}},
                       .nodes = body.nodes,
                       .bodies = body.bodies};
  for (const Node& node : graph.nodes) {
    if (node.kind != Node::Kind::placeholder) break;
    graph.inputs.push_back({.name = node.name});
    if (dice.one_in(4)) {
      graph.inputs.back().value = random_argument(dice, {});
      continue;
    }
    graph.inputs.back().tensor = {
        .size = {dice.number(8), 8},
        .stride = {dice.number(16), 1},
        .offset = dice.number(64),
        .dynamic = {dice.number(2)},
        .requires_grad = dice.one_in(2),
        .mutated = dice.one_in(2),
        .role = dice.any<fxbench::TensorInput::Role>(),
        .values = {dice.any<fxbench::Values::Rule>(), {{"low", random_argument(dice, {})}}}};
    // Packed bytes must fit their tensor, which random ones do not.
    auto& rule = graph.inputs.back().tensor->values.rule;
    if (rule == fxbench::Values::Rule::packed) rule = fxbench::Values::Rule::constant;
  }
  return graph;
}

/// A text is refused with InputError, or it gives a graph that saves and prints.
inline Outcome try_graph(const std::string& text) {
  fxbench::Graph graph;
  try {
    graph = fxbench::graph_from_json(text);
  } catch (const fxbench::InputError& error) {
    return refused(error);
  }
  if (fxbench::graph_from_json(to_json(graph)) != graph) return {"saving changes the graph"};
  fxbench::Graph renamed = graph;
  renamed.name = "another_name";
  if (structure_hash(renamed) != structure_hash(graph)) return {"the hash depends on the name"};
  const fxbench::Source source = fxbench::detail::graph_source(graph, "");
  const std::string python = to_python(graph) + fxbench::detail::join(source.imports, "\n") +
                             fxbench::detail::join(source.helpers, "\n") + source.call;
  if (!is_plain_lines(python)) return {"the Python has a control character"};
  return {.loaded = true};
}

}  // namespace report_test
