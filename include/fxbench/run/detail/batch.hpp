// The scheduler: batches that compile side by side, and are then timed one at a time on a quiet
// machine.
#pragma once

#include <algorithm>
#include <cstddef>
#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/run/detail/graph_progress.hpp>
#include <fxbench/run/detail/intake.hpp>
#include <fxbench/run/detail/parallel.hpp>
#include <fxbench/run/detail/pool.hpp>
#include <fxbench/run/detail/progress.hpp>
#include <fxbench/run/detail/warm_ups.hpp>
#include <fxbench/run/detail/worker_queue.hpp>

namespace fxbench::detail {

/// The workers that are ending. Dropping one waits for it.
using Leaving = std::vector<std::future<void>>;

/// The tasks that are in memory together. A template, so that only the units that make one pay to
/// compile it.
template <class = void>
class TaskBatch final {
 public:
  /// All arguments must outlive it.
  TaskBatch(const RunContext& context, Pool& pool, WarmUps& warm_ups, Progress& progress,
            Leaving& leaving)
      : context_(&context),
        pool_(&pool),
        warm_ups_(&warm_ups),
        progress_(&progress),
        leaving_(&leaving) {}

  /// Takes at least one task out of `backlog`, and records all results of those that it takes.
  /// Gives those that ran out of memory, if that may have been the fault of others.
  std::vector<const Task*> run(std::vector<const Task*>& backlog) {
    shared_ = backlog.size() > 1;
    const std::size_t workers = pool_->workers.size();
    crowded_ = workers > 2 && backlog.size() >= workers;
    // A larger batch waits less often for its slowest task. It has more processes, and more to
    // compile again after a crash.
    Intake intake(backlog, 2 * workers - 1, 8 * workers);
    in_parallel(workers, [&](std::size_t thread) {
      try {
        prepare(intake, pool_->workers[thread]);
      } catch (...) {
        intake.close();
        throw;
      }
    });
    leaving_->clear();
    time();
    while (!members_.empty()) finish_some();
    return deferred_;
  }

 private:
  /// A worker and its tasks.
  struct Member {
    /// A target's code may change any setting, so each has a process that ends with the batch.
    std::unique_ptr<Worker> own;
    Worker* worker;
    WorkerQueue queue;
    std::vector<const Task*> tasks{};
    double resting = 0;  ///< Its share of the memory between requests.

    /// What a check takes on top of that.
    [[nodiscard]] double checking() const {
      double most = 0;
      for (const Task* task : tasks) most = std::max(most, task->peak - task->held);
      return most;
    }
  };

  /// Without a `shared` worker, it gets its own.
  Member& add_member(Worker* shared) {
    auto own = shared != nullptr ? nullptr : std::make_unique<Worker>(pool_->options);
    Worker* worker = own ? own.get() : shared;
    WorkerQueue queue(
        *worker, [this](const auto& subject, const auto& doing) { progress_->say(subject, doing); },
        shared_);
    const std::scoped_lock lock(mutex_);
    return members_.emplace_back(Member{std::move(own), worker, std::move(queue)});
  }

  /// One thread's part. All of its graphs go to `worker`.
  void prepare(Intake& intake, Worker& worker) {
    Worker spare(pool_->options);
    Member* graphs = nullptr;
    const auto help = [&](const Intake::Outlook& outlook) {
      if (warm_ups_->help(spare, intake, outlook)) return true;
      spare.retire();  // Nothing is set aside for an idle process.
      return false;
    };
    while (const Task* task = intake.next(help)) {
      spare.retire();
      if (task->graph != nullptr && graphs == nullptr) graphs = &add_member(&worker);
      Member& member = task->graph != nullptr ? *graphs : add_member(nullptr);
      // Starting Inductor's processes takes seconds of a core, and longer than a few kernels do.
      const bool serial = crowded_ && task->cost <= few_kernels_cost && gpu_index(task->device);
      if (task->graph != nullptr) {
        member.queue.add(std::make_unique<GraphProgress<>>(*context_, *task->graph), serial);
      } else {
        member.queue.add(std::make_unique<TargetProgress<>>(*context_, *task->run), serial);
      }
      member.tasks.push_back(task);
      member.queue.prepare([&](const AnySpec& spec) { return warm_ups_->await(*task, spec); });
      member.resting = resting_share(member);
      intake.rest(*task, &member, member.resting);
    }
  }

  /// A process on a GPU says what it holds. On the host, freed memory is seldom given back.
  double resting_share(Member& member) const {
    const Task& last = *member.tasks.back();
    if (!gpu_index(last.device)) return member.resting + last.peak;
    const double measured = usable_share(context_->machine, last.device, member.queue.rest()) +
                            process_share(context_->machine, last.device);
    return std::max(measured, last.held);
  }

  void time() {
    for (const bool profilers : {false, true}) {
      for (const AnyTimer& timer : context_->timers) {
        if (timer.attaches_profiler != profilers) continue;
        for (Member& member : members_) {
          member.queue.time(timer);
          progress_->show_results(*member.tasks[0], timer.name);
        }
      }
    }
  }

  /// Checks again and releases as many as fit side by side, or else the one that needs least.
  void finish_some() {
    members_.sort([](const Member& a, const Member& b) { return a.checking() < b.checking(); });
    double taken = 0;
    for (const Member& member : members_) taken += member.resting;
    std::vector<Member*> some;
    for (Member& member : members_) {
      // On the host, its resting share is its peak.
      if (gpu_index(member.tasks[0]->device)) taken += member.checking();
      if (taken > 1 && !some.empty()) break;
      some.push_back(&member);
    }
    std::reverse(some.begin(), some.end());
    share_out(pool_->workers.size(), some.size(), [&](std::size_t /*thread*/, std::size_t i) {
      Member& member = *some[i];
      member.queue.recheck();
      member.queue.finish();
      // A program's globals may keep its tensors until its process has ended.
      if (member.own && gpu_index(member.tasks[0]->device) && member.queue.rest() > 1e9)
        member.worker->retire();
    });
    for (std::size_t i = 0; i < some.size(); ++i) {
      const Member& member = members_.front();
      for (const Task* task : member.tasks)
        member.queue.is_deferred(task->name) ? deferred_.push_back(task)
                                             : progress_->finished(*task);
      if (member.own || member.queue.was_profiled()) dismiss(*member.worker);
      members_.pop_front();
    }
  }

  /// It holds little by now, so nothing but timing needs to wait for its end.
  void dismiss(Worker& worker) {
    Worker spent = worker;
    worker.retire();
    if (!pool_->isolated) return;
    leaving_->push_back(std::async(std::launch::async, &Worker::retire, std::move(spent)));
  }

  /// That of a graph with twenty operators.
  static constexpr std::size_t few_kernels_cost = 30;

  const RunContext* context_;
  Pool* pool_;
  WarmUps* warm_ups_;
  Progress* progress_;
  Leaving* leaving_;
  std::vector<const Task*> deferred_;
  bool shared_ = false;   ///< There is more than one task to take.
  bool crowded_ = false;  ///< There are tasks enough for all cores.
  std::mutex mutex_;
  std::list<Member> members_;
};

/// Puts the results of `all` in the context's store.
FXBENCH_LAZY void measure_in_batches(const RunContext& context, Pool& pool, const Work& all) {
  const std::vector<Task> tasks = tasks_of(context, all);
  std::vector<const Task*> backlog;
  backlog.reserve(tasks.size());
  for (const Task& task : tasks) backlog.push_back(&task);
  Progress progress(context, tasks);
  WarmUps warm_ups(context, progress);
  Leaving leaving;
  const auto batch = [&] { return TaskBatch<>(context, pool, warm_ups, progress, leaving); };
  while (!backlog.empty()) {
    for (const Task* task : batch().run(backlog)) {
      std::vector<const Task*> alone{task};
      leaving.clear();
      batch().run(alone);
    }
    progress.show_time_to_go();
  }
}

}  // namespace fxbench::detail
