// at_level(): cuts a graph into segments, modules or fusion regions.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/level.hpp>
#include <fxbench/graph/slice.hpp>
#include <fxbench/subject/detail/thunder_split.hpp>
#include <fxbench/subject/observe.hpp>

namespace fxbench {

namespace detail {

/// Evaluates a call of a function in thunder_levels.py, in the graph's ambient state.
FXBENCH_LAZY Json ask_thunder(const Graph& graph, const std::string& call) {
  const auto scope = python::load(graph);
  const auto own = python::owned(scope->branch());
  own->define(subject_modules().source("thunder_levels"));
  const auto ambient = python::enter_ambient(own.get());
  return parse_json(own->eval(call).str());
}

/// Whether anything would notice if the slice did not run.
FXBENCH_LAZY bool has_effect(const Graph& slice) {
  const auto written = [](const Input& input) { return input.tensor && input.tensor->mutated; };
  return !slice.nodes.back().args[0].items.empty() ||
         std::any_of(slice.inputs.begin(), slice.inputs.end(), written);
}

FXBENCH_LAZY std::vector<Graph> thunder_segments(const Graph& graph) {
  const Json segments =
      ask_thunder(graph, "in_call_state(find_segments)(build_graph(Graph), inputs, " +
                             printed_names(graph) + ')');
  const Observation observation = observe(graph);
  const Slicer slice(graph, observation);
  std::vector<Graph> parts;
  for (const Json& segment : segments) {
    Graph part = slice(segment["nodes"].get<std::vector<std::string>>(),
                       graph.name + '_' + segment["name"].get<std::string>());
    part.split_reason = segment["reason"].get<std::string>();
    if (has_effect(part)) parts.push_back(std::move(part));
  }
  return parts;
}

}  // namespace detail

/// The regions that Thunder's fusion executors make, forward and then backward, as graphs of ATen
/// operators. `executors` is as for ThunderSpec. Without it they are Thunder's defaults where
/// nvFuser runs, and its torch.compile executor elsewhere.
///
/// A segment that Thunder fails on gives one empty graph, whose `unsupported` says why.
/// Throws Skipped without Thunder, or if it fuses nothing.
FXBENCH_LAZY std::vector<Graph> fusion_regions(const Graph& graph,
                                               const std::string& executors = {}) {
  const std::string folder = std::filesystem::path(graph.values_file).parent_path().string();
  auto regions = detail::decoded<std::vector<Graph>>(detail::ask_thunder(
      graph, "find_regions(build_graph(Graph), inputs, " +
                 detail::python_list(detail::thunder_names("executors", executors)) +
                 ", in_call_state, " + detail::python_string(folder) + ')'));
  if (regions.empty()) throw Skipped("Thunder makes no fusion region of " + graph.name);
  for (Graph& region : regions) {
    region.name = graph.name + '_' + region.name;
    region.parent = region.parent.empty() ? graph.name : graph.name + '_' + region.parent;
    region.calls = graph.calls;
    region.ambient.settings = graph.ambient.settings;
    region.ambient.backend = graph.ambient.backend;
    region.ambient.left_out = graph.ambient.left_out;
    region.ambient.missing_values = graph.ambient.missing_values;
    validate(region);
  }
  return regions;
}

/// The parts of `graph` at that level. Without Thunder, its segments are its slices by module.
/// Throws Skipped if the level cannot be had here, and PythonError if the graph raises.
FXBENCH_LAZY std::vector<Graph> at_level(const Graph& graph, Level level) {
  if (level == Level::graph) return {graph};
  if (level == Level::fusion) return fusion_regions(graph);
  if (level == Level::segment && detail::try_importing_thunder()) {
    return detail::thunder_segments(graph);
  }
  return slice_by_module(graph, observe(graph));
}

}  // namespace fxbench
