// Finds the graphs that are identical, and the work that belongs to this shard.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/summary.hpp>
#include <fxbench/report/record.hpp>
#include <fxbench/run/detail/balance.hpp>
#include <fxbench/run/detail/folder.hpp>
#include <fxbench/run/detail/target_progress.hpp>
#include <fxbench/run/options.hpp>

namespace fxbench::detail {

/// What can make two graphs of one structure do different work. Weights' values cannot; indices,
/// masks and the user's own functions can.
FXBENCH_LAZY std::string contents_key(const Graph& graph) {
  Hasher hash;
  if (!graph.ambient.missing_values.empty()) hash.add("drawn");
  for (const Import& import : graph.imports)
    hash.add(import.pickle.empty() ? import.file : import.module);
  for (const Input& input : graph.inputs) {
    if (!input.tensor) continue;
    const TensorInput& tensor = *input.tensor;
    hash.add(to_string(tensor.role));
    if (tensor.values.rule == Values::Rule::normal) continue;
    hash.add(join(python_keywords(tensor.values.parameters), ","));
  }
  return hash.hex();
}

/// The graphs that are identical to an earlier one in all but their real numbers. They may take its
/// times, but not its check.
FXBENCH_LAZY std::set<std::string> with_other_values(const std::vector<Graph>& graphs,
                                                     const std::vector<GraphSummary>& summaries) {
  const auto values_of = [](const Graph& graph) {
    std::vector<Values> values;
    for (const Input& input : graph.inputs) {
      if (input.tensor) values.push_back(input.tensor->values);
    }
    return std::tuple(values, graph.values_file, graph.other_sizes);
  };
  std::map<std::string, const Graph*> by_name;
  std::set<std::string> names;
  for (std::size_t i = 0; i < graphs.size(); ++i) {
    by_name[graphs[i].name] = &graphs[i];
    const std::string& first = summaries[i].same_as;
    if (!first.empty() && values_of(graphs[i]) != values_of(*by_name.at(first)))
      names.insert(graphs[i].name);
  }
  return names;
}

/// Summarises the graphs of this shard, and drops the others. Identical graphs stay together.
FXBENCH_LAZY std::vector<GraphSummary> deal_out(std::vector<Graph>& graphs,
                                                const ReportOptions& options, Shard shard) {
  std::map<std::string, std::pair<std::string, std::size_t>> firsts;  // A name and its place.
  std::vector<std::pair<std::string, std::string>> keys;
  std::vector<std::size_t> costs;
  // Little may be known of a graph that cannot be replayed, so it is identical to no other.
  const auto apart = [](const Graph& graph) { return graph.unsupported.empty() ? "" : graph.name; };
  for (const Graph& graph : graphs) {
    const auto& [hash, contents] = keys.emplace_back(structure_hash(graph), contents_key(graph));
    if (firsts.try_emplace(hash + contents + apart(graph), graph.name, costs.size()).second)
      costs.push_back(compile_cost(graph));
  }
  // More shards than graphs change nothing but the size of the table.
  const std::vector<std::size_t> shard_of =
      balance(costs, std::min(costs.size(), static_cast<std::size_t>(shard.count)));
  std::vector<GraphSummary> summaries;
  std::vector<Graph> mine;
  for (std::size_t i = 0; i < graphs.size(); ++i) {
    Graph& graph = graphs[i];
    const auto& [hash, contents] = keys[i];
    const auto& [first, place] = firsts.at(hash + contents + apart(graph));
    if (static_cast<std::int64_t>(shard_of[place]) != shard.index) continue;
    GraphSummary& summary = summaries.emplace_back(summary_of(graph));
    summary.hash = hash;
    summary.contents = contents;
    if (first != graph.name) summary.same_as = first;
    if (!options.output.empty()) summary.file = graph_file(graph);
    if (gets_pytest_file(graph, options)) summary.other_files = {pytest_file(graph)};
    mine.push_back(std::move(graph));
  }
  graphs = std::move(mine);
  return summaries;
}

/// Keeps the whole runs of this shard, and marks their targets as unfinished. They are dealt from
/// the last shard down, since graphs are dealt from the first up.
FXBENCH_LAZY void deal_out(std::vector<PlannedRun>& runs, std::vector<TargetSummary>& targets,
                           Shard shard) {
  std::vector<PlannedRun> mine;
  std::set<std::string> names;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (static_cast<std::int64_t>(i) % shard.count != shard.count - 1 - shard.index) continue;
    names.insert(runs[i].target.name);
    mine.push_back(std::move(runs[i]));
  }
  runs = std::move(mine);
  for (TargetSummary& target : targets) target.finished = !names.contains(target.name);
}

}  // namespace fxbench::detail
