// Has the workers cut a report's graphs into the parts of its level.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/run/detail/gather.hpp>
#include <fxbench/run/detail/parallel.hpp>
#include <fxbench/run/detail/pool.hpp>
#include <fxbench/run/detail/values_workspace.hpp>

namespace fxbench::detail {

/// A graph that cannot be cut stays whole, and is skipped with the reason.
FXBENCH_LAZY std::vector<Graph> parts_of(Worker& worker, const Graph& graph, Level level) {
  const std::string name(to_string(level));
  std::vector<Graph> parts;
  std::string problem = "it has no part at " + name + " level";
  worker.start();
  try {
    parts = worker.cut(graph, level);
  } catch (const InputError&) {
    throw;  // Such as no room for the values of the parts.
  } catch (const Error& error) {
    problem = "it cannot be cut at " + name + " level: " + error.what();
  }
  if (parts.empty()) parts.emplace_back(graph).unsupported = problem;
  parts[0].breaks = graph.breaks;
  parts[0].events = graph.events;
  for (Graph& part : parts) part.function = graph.function;
  return parts;
}

/// Each graph gives way to its own list, whose graphs belong to its target and are outgrown with
/// it.
FXBENCH_LAZY void replace_graphs(Gathered& all, std::vector<std::vector<Graph>> lists) {
  const std::vector<Graph> wholes = std::exchange(all.graphs, {});
  for (std::size_t i = 0; i < wholes.size(); ++i) {
    for (Graph& part : lists[i]) {
      if (all.target_of.contains(wholes[i].name))
        all.target_of.emplace(part.name, all.target_of[wholes[i].name]);
      if (all.outgrown.contains(wholes[i].name)) all.outgrown.insert(part.name);
      all.graphs.push_back(std::move(part));
    }
  }
}

FXBENCH_LAZY void choose_sizes(Gathered& all, Sizes sizes) {
  std::vector<std::vector<Graph>> lists;
  lists.reserve(all.graphs.size());
  for (const Graph& graph : all.graphs) lists.push_back(at_sizes(graph, sizes));
  replace_graphs(all, std::move(lists));
}

FXBENCH_LAZY void cut_to_level(Pool& pool, Gathered& all, const ReportOptions& options,
                               ValuesWorkspace& workspace) {
  if (options.level == Level::graph) return;
  std::vector<Graph>& graphs = all.graphs;
  for (Graph& graph : graphs) graph = workspace.adopt(std::move(graph));
  if (options.progress)
    options.progress("cutting at " + std::string(to_string(options.level)) + " level");
  const Machine machine = pool.workers[0].machine();
  const bool small = std::all_of(graphs.begin(), graphs.end(), [&](const Graph& graph) {
    return working_bytes(graph) * static_cast<double>(pool.workers.size()) <
           machine.room_on(device_of(graph));
  });
  std::vector<std::vector<Graph>> parts(graphs.size());
  share_out(small ? pool.workers.size() : 1, graphs.size(), [&](std::size_t worker, std::size_t i) {
    parts[i] = parts_of(pool.workers[worker], graphs[i], options.level);
  });
  replace_graphs(all, std::move(parts));
}

}  // namespace fxbench::detail
