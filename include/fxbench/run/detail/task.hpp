// The subjects that a report has yet to measure: what each costs, and the order to take them in.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/run/detail/balance.hpp>
#include <fxbench/run/detail/target_progress.hpp>

namespace fxbench::detail {

struct Work {
  std::vector<const PlannedRun*> runs{};
  std::vector<const Graph*> graphs{};
  std::map<std::string, std::string> target_of{};  ///< By a graph's name.
};

/// A whole run or a graph. Its memory is guessed generously, in shares of what a report may use.
struct Task {
  const PlannedRun* run = nullptr;
  const Graph* graph = nullptr;
  std::string name{};
  std::string device{};
  std::string target{};               ///< Of a graph, if that is known.
  std::vector<const Graph*> parts{};  ///< The graphs that compiling it compiles.
  std::size_t cost = 0;               ///< As `compile_cost` gives it.
  double held = 0;                    ///< What its tensors take between calls.
  double call = 0;                    ///< What one call takes on top of that.
  double peak = 0;                    ///< All that it takes while it is checked.
};

/// `bytes` as a share of what a report may use of the device.
inline double usable_share(const Machine& machine, const std::string& device, double bytes) {
  const double usable = machine.usable_bytes(device);
  return usable > 0 ? bytes / usable : 0;
}

/// That of a CUDA context, with the kernels that PyTorch and its libraries load.
inline double process_share(const Machine& machine, const std::string& device) {
  return gpu_index(device) ? usable_share(machine, device, 7e8) : 0;
}

/// A storage that nothing trains has no gradient.
FXBENCH_LAZY double call_bytes(const Graph& graph) {
  std::set<std::int64_t> trained;
  for (const Input& input : graph.inputs) {
    if (input.tensor && input.tensor->requires_grad) trained.insert(input.tensor->storage);
  }
  double bytes = working_bytes(graph) - storage_bytes(graph);
  for (const std::int64_t storage : trained)
    bytes += static_cast<double>(graph.storages.at(static_cast<std::size_t>(storage)).bytes);
  return bytes;
}

/// The check holds eager's results and runs in float64, which take about as much as three calls.
FXBENCH_LAZY Task with_memory(Task task, const RunContext& context, std::size_t sides, double held,
                              double working) {
  const auto share = [&](double bytes) {
    return usable_share(context.machine, task.device, bytes);
  };
  const double process = process_share(context.machine, task.device);
  // Each side of a whole run has a process of its own, and so has the reference.
  task.held = task.run != nullptr ? static_cast<double>(sides + 1) * (share(held) + process)
                                  : share(static_cast<double>(sides) * held) + process;
  task.call = share(working);
  task.peak = task.held + 3 * task.call;
  return task;
}

/// The longest compilations come first, so that a batch's members end together, and runs come
/// before graphs, which then find their kernels in the cache. The largest go ahead of all, while
/// the device is empty.
FXBENCH_LAZY std::vector<Task> tasks_of(const RunContext& context, const Work& work) {
  std::vector<Task> tasks;
  std::map<std::string, std::vector<const Graph*>> parts;
  for (const Graph* graph : work.graphs) {
    Task task{.graph = graph,
              .name = graph->name,
              .device = device_of(*graph),
              .parts = {graph},
              .cost = compile_cost(*graph)};
    if (work.target_of.contains(task.name)) task.target = work.target_of.at(task.name);
    parts[task.target].push_back(graph);
    tasks.push_back(with_memory(task, context, context.specs.size(), storage_bytes(*graph),
                                call_bytes(*graph)));
  }
  for (const PlannedRun* run : work.runs) {
    Task task{.run = run,
              .name = run->target.name,
              .device = run->device,
              .parts = parts[run->target.name]};
    for (const Graph* graph : task.parts) task.cost += compile_cost(*graph);
    // Without its graphs, a model is taken to have about two operators for each tensor.
    if (task.parts.empty()) task.cost = 2 * static_cast<std::size_t>(run->facts.tensors);
    tasks.push_back(with_memory(task, context, run->sides(context), run->facts.held_bytes,
                                run->facts.working_bytes));
  }
  const auto rank = [](const Task& task) {
    return std::tuple(task.peak > 1.0 / 3, task.run != nullptr, task.cost);
  };
  sort_stably(tasks, [&](const Task& a, const Task& b) { return rank(a) > rank(b); });
  return tasks;
}

}  // namespace fxbench::detail
