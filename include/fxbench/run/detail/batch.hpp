// The scheduler: batches that compile side by side, and are then timed one at a time on a quiet
// machine.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/run/detail/balance.hpp>
#include <fxbench/run/detail/graph_progress.hpp>
#include <fxbench/run/detail/parallel.hpp>
#include <fxbench/run/detail/pool.hpp>
#include <fxbench/run/detail/progress.hpp>
#include <fxbench/run/detail/target_progress.hpp>
#include <fxbench/run/detail/warm_ups.hpp>
#include <fxbench/run/detail/worker_queue.hpp>

namespace fxbench::detail {

/// The share of a device's memory that one batch may take.
inline constexpr double batch_memory_share = 0.5;

/// The share that a batch and the compilations ahead of it may take.
inline constexpr double busiest_memory_share = 0.9;

/// The share of the device's memory that compiling and running the graph once may take.
FXBENCH_LAZY double working_share(const RunContext& context, const Graph& graph) {
  const double total = context.machine.memory_of(device_of(graph));
  return total > 0 ? working_bytes(graph) / total : 0;
}

/// The share of the device's memory that compiling and holding the graph under every spec may take.
FXBENCH_LAZY double memory_share(const RunContext& context, const Graph& graph) {
  return working_share(context, graph) * static_cast<double>(context.specs.size() + 2);
}

/// The same for a whole run. Its float64 run takes about as much as two sides.
FXBENCH_LAZY double memory_share(const RunContext& context, const PlannedRun& run) {
  const double total = context.machine.memory_of(run.device);
  const double others = static_cast<double>(run.sides(context)) * run.facts.held_bytes;
  return total > 0 ? (3 * run.facts.working_bytes + others) / total : 0;
}

/// Subjects that are to be measured, or that are in memory together.
struct Work {
  std::vector<const PlannedRun*> runs{};
  std::vector<const Graph*> graphs{};
  double share = 0;  ///< Of the device's memory.
};

FXBENCH_LAZY std::vector<Work> plan_batches(const RunContext& context, std::size_t workers,
                                            const Work& all) {
  std::vector<Work> batches;
  const auto add = [&](auto list, const auto* subject, std::size_t most) {
    const double own = memory_share(context, *subject);
    if (batches.empty() || (batches.back().*list).size() == most ||
        batches.back().share + own > batch_memory_share)
      batches.emplace_back();
    (batches.back().*list).push_back(subject);
    batches.back().share += own;
  };
  for (const PlannedRun* run : all.runs) add(&Work::runs, run, workers);
  // A larger batch waits less often for its slowest worker, and has more to compile again after a
  // crash.
  for (const Graph* graph : all.graphs) add(&Work::graphs, graph, 8 * workers);
  return batches;
}

/// The first graphs of `next` that can be compiled, once each, while `batch` is in memory.
FXBENCH_LAZY std::vector<const Graph*> fit_beside(const RunContext& context, const Work& batch,
                                                  const Work& next) {
  std::vector<const Graph*> graphs;
  double share = batch.share;
  for (const Graph* graph : next.graphs) {
    share += working_share(context, *graph);
    if (share > busiest_memory_share) break;
    graphs.push_back(graph);
  }
  return graphs;
}

FXBENCH_LAZY void run_batch(const RunContext& context, Pool& pool, const Work& batch,
                            const Work& next, WarmUps& warm_ups, const Say& say) {
  // A target's code may change any setting, so each has a process that ends with the batch.
  std::vector<Worker> own_workers(batch.runs.size(), Worker(pool.options));
  std::vector<WorkerQueue> queues;
  for (std::size_t i = 0; i < batch.runs.size(); ++i)
    queues.emplace_back(own_workers[i], say)
        .add(std::make_unique<TargetProgress<>>(context, *batch.runs[i]));

  const std::vector<const Graph*>& graphs = batch.graphs;
  const std::size_t workers = pool.workers.size();
  const std::size_t used = std::min(workers, graphs.size());
  for (std::size_t i = 0; i < used; ++i) queues.emplace_back(pool.workers[i], say);
  std::vector<std::size_t> costs;
  for (const Graph* graph : graphs) costs.push_back(compile_cost(*graph));
  const std::vector<std::size_t> queue_of = balance(costs, used);
  for (std::size_t i = 0; i < graphs.size(); ++i)
    queues[batch.runs.size() + queue_of[i]].add(
        std::make_unique<GraphProgress<>>(context, *graphs[i]));

  const bool spare = workers > queues.size();
  const std::vector<const Graph*> none;
  warm_ups.plan(spare && batch.share < batch_memory_share / 2 ? graphs : none,
                spare ? fit_beside(context, batch, next) : none);
  std::atomic<std::size_t> busy = queues.size();
  const std::size_t tasks =
      std::max(queues.size(), std::min(workers, queues.size() + warm_ups.size()));
  share_out(workers, tasks, [&](std::size_t /*thread*/, std::size_t i) {
    if (i >= queues.size()) {
      warm_ups.work(pool.workers[used + i - queues.size()]);
      return;
    }
    queues[i].prepare(std::bind_front(&WarmUps::await<>, &warm_ups));
    if (--busy == 0) warm_ups.cancel();
  });

  for (const bool profilers : {false, true}) {
    for (const AnyTimer& timer : context.timers) {
      if (timer.attaches_profiler != profilers) continue;
      for (WorkerQueue& queue : queues) queue.time(timer);
    }
  }
  share_out(workers, queues.size(),
            [&](std::size_t /*thread*/, std::size_t i) { queues[i].recheck(); });
  for (WorkerQueue& queue : queues) queue.finish();
}

/// Puts the results of `all` in the context's store.
FXBENCH_LAZY void measure_in_batches(const RunContext& context, Pool& pool, const Work& all) {
  std::mutex mutex;
  std::map<std::string, std::size_t> numbers;
  for (const PlannedRun* run : all.runs) numbers.emplace(run->target.name, numbers.size() + 1);
  for (const Graph* graph : all.graphs) numbers.emplace(graph->name, numbers.size() + 1);
  const Say say = [&](const std::string& subject, const std::string& doing) {
    const std::scoped_lock lock(mutex);
    if (!context.options.progress) return;
    context.options.progress(subject + " (" + std::to_string(numbers.at(subject)) + '/' +
                             std::to_string(numbers.size()) + "): " + doing);
  };
  std::vector<Work> batches = plan_batches(context, pool.workers.size(), all);
  batches.emplace_back();  // What follows the last.
  WarmUps warm_ups(context);
  const Seconds start = now();
  std::size_t done = 0;
  for (std::size_t i = 0; i + 1 < batches.size(); ++i) {
    run_batch(context, pool, batches[i], batches[i + 1], warm_ups, say);
    for (const PlannedRun* run : batches[i].runs) {
      const std::string found = first_results(context.store->runs_of(run->target.name));
      if (!found.empty()) say(run->target.name, found);
    }
    done += batches[i].runs.size() + batches[i].graphs.size();
    if (context.options.progress && done < numbers.size())
      context.options.progress(time_to_go(done, numbers.size() - done, now() - start));
  }
}

}  // namespace fxbench::detail
