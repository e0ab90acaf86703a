// observe(): runs a graph once and describes every value, so that it can be sliced.
#pragma once

#include <filesystem>
#include <string>
#include <unordered_set>
#include <vector>

#include <fxbench/capture/capture.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/format.hpp>
#include <fxbench/graph/slice.hpp>
#include <fxbench/subject/detail/replay.hpp>

namespace fxbench {

/// Runs `graph` eagerly. If its real input values were saved, those of its nodes are saved beside
/// them. Throws Skipped if it cannot run here, and PythonError if it raises.
FXBENCH_LAZY Observation observe(const Graph& graph) {
  const auto scope = detail::python::load(graph);
  const auto own = detail::python::owned(scope->branch());
  own->define(detail::subject_modules().source("observe"));
  const auto ambient = detail::python::enter_ambient(own.get());
  const detail::python::Object json =
      own->call("observe_values", detail::Code{"build_graph(Graph), inputs, in_call_state"},
                detail::Code{detail::printed_names(graph)},
                std::filesystem::path(graph.values_file).parent_path().string());
  auto seen = detail::decoded<Observation>(detail::parse_json(json.str()));
  // A state node returns None or a context object, and neither is a value to cut at.
  std::unordered_set<std::string> state;
  for (const Node& node : graph.nodes) {
    if (detail::is_call(node) && !detail::is_operator(node)) state.insert(node.name);
  }
  std::erase_if(seen.values, [&](const Input& value) { return state.contains(value.name); });
  return seen;
}

}  // namespace fxbench
