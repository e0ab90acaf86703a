// Lets tasks into a batch for as long as they fit, from any thread.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/run/detail/task.hpp>

namespace fxbench::detail {

/// A task is busy while it is compiled and checked, and has its peak memory set aside. Then it
/// rests until the batch is timed, and counts only for what its worker still holds.
class Intake {
 public:
  /// What a thread that has no task could help with.
  struct Outlook {
    std::vector<const Task*> busy{};
    std::vector<const Task*> waiting{};  ///< Without the graphs whose whole run has begun.
  };

  /// Takes its tasks out of `backlog`, which must outlive it.
  Intake(std::vector<const Task*>& backlog, std::size_t most_runs, std::size_t most_graphs)
      : backlog_(&backlog), runs_left_(most_runs), graphs_left_(most_graphs) {}

  /// The first task that fits, as soon as one does, or null once the batch is complete. Until then
  /// it calls `help`, which says whether it found anything to do.
  FXBENCH_LAZY const Task* next(const std::function<bool(const Outlook&)>& help) {
    std::unique_lock lock(mutex_);
    while (!closed_) {
      const auto found = std::find_if(backlog_->begin(), backlog_->end(),
                                      [&](const Task* task) { return fits(*task); });
      if (found != backlog_->end()) return admit(found);
      if (busy_.empty()) break;
      const Outlook outlook = look();
      const std::size_t seen = changes_;
      lock.unlock();
      const bool helped = help(outlook);
      lock.lock();
      if (!helped) changed_.wait(lock, [&] { return changes_ != seen; });
    }
    closed_ = true;
    return nullptr;
  }

  /// `share` is all that `holder` now holds, for this task and its earlier ones.
  FXBENCH_LAZY void rest(const Task& task, const void* holder, double share) {
    change([&] {
      std::erase(busy_, &task);
      resting_[holder] = share;
    });
  }

  /// Sets memory aside for a helper, if there is that much. One that makes no tensors may use some
  /// of what a report otherwise leaves free.
  FXBENCH_LAZY bool borrow(double share, bool tensors) {
    const std::scoped_lock lock(mutex_);
    if (taken() + share > 1 && (tensors || lent_ + share > 0.05)) return false;
    lent_ += share;
    return true;
  }

  FXBENCH_LAZY void give_back(double share) {
    change([&] { lent_ -= share; });
  }

  /// Lets no more in.
  FXBENCH_LAZY void close() {
    change([&] { closed_ = true; });
  }

 private:
  FXBENCH_LAZY void change(const std::function<void()>& apply) {
    const std::scoped_lock lock(mutex_);
    apply();
    ++changes_;
    changed_.notify_all();
  }

  [[nodiscard]] double taken() const {
    double share = lent_;
    for (const Task* task : busy_) share += task->peak;
    for (const auto& [holder, held] : resting_) share += held;
    return share;
  }

  /// It must also leave room to time the largest call while all rest.
  [[nodiscard]] bool fits(const Task& task) const {
    if (busy_.empty() && resting_.empty()) return true;
    return (task.run != nullptr ? runs_left_ : graphs_left_) > 0 &&
           taken() + std::max(task.peak, task.held + largest_call_) <= 1;
  }

  FXBENCH_LAZY const Task* admit(std::vector<const Task*>::iterator place) {
    const Task* task = *place;
    backlog_->erase(place);
    --(task->run != nullptr ? runs_left_ : graphs_left_);
    largest_call_ = std::max(largest_call_, task->call);
    busy_.push_back(task);
    ++changes_;
    changed_.notify_all();
    return task;
  }

  FXBENCH_LAZY [[nodiscard]] Outlook look() const {
    Outlook outlook{busy_};
    std::set<std::string> begun;
    for (const Task* task : busy_) begun.insert(task->name);
    for (const Task* task : *backlog_) {
      if (task->graph != nullptr && !begun.contains(task->target)) outlook.waiting.push_back(task);
    }
    return outlook;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t changes_ = 0;
  std::vector<const Task*>* backlog_;
  std::size_t runs_left_;
  std::size_t graphs_left_;
  std::vector<const Task*> busy_;
  std::map<const void*, double> resting_;
  double lent_ = 0;
  double largest_call_ = 0;
  bool closed_ = false;
};

}  // namespace fxbench::detail
