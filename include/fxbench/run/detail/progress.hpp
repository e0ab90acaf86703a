// What a report says while it runs: the first results, and how much is left.
#pragma once

#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/units.hpp>
#include <fxbench/report/detail/numbers.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/report/detail/speed_words.hpp>
#include <fxbench/report/record.hpp>
#include <fxbench/run/detail/task.hpp>

namespace fxbench::detail {

/// `say` may be called from several threads.
class Progress {
 public:
  /// `context` must outlive it.
  FXBENCH_LAZY Progress(const RunContext& context, const std::vector<Task>& tasks)
      : context_(&context) {
    for (const Task& task : tasks) {
      numbers_.emplace(task.name, numbers_.size() + 1);
      cost_left_ += weight(task);
    }
  }

  FXBENCH_LAZY void say(const std::string& subject, const std::string& doing) {
    print(subject + " (" + std::to_string(numbers_.at(subject)) + '/' +
          std::to_string(numbers_.size()) + "): " + doing);
  }

  /// Of a whole run: "inductor by wall: 1.61 times faster".
  FXBENCH_LAZY void show_results(const Task& task, const std::string& timer) {
    std::vector<std::string> parts;
    for (const Row& run : context_->store->runs_of(task.name)) {
      const std::optional<Comparison>& found = run.change ? run.change : run.comparison;
      if (!found || run.timer != timer) continue;
      parts.push_back(run.spec + " by " + timer + ": " +
                      speed_words(*found, context_->options.tolerance));
    }
    if (!parts.empty()) say(task.name, join(parts, "; "));
  }

  /// A whole run's faults are shown now, since the last check may overturn its times.
  FXBENCH_LAZY void finished(const Task& task) {
    std::vector<std::string> parts;
    for (const Row& run : context_->store->runs_of(task.name)) {
      if (is_fault(run.measurement.status))
        add_once(parts, run.spec + ": " + std::string(to_string(run.measurement.status)));
    }
    if (!parts.empty()) say(task.name, join(parts, "; "));
    ++done_;
    cost_done_ += weight(task);
    cost_left_ -= weight(task);
  }

  /// After a batch. The rest is taken to go at the same pace, operator for operator.
  FXBENCH_LAZY void show_time_to_go() {
    if (done_ == numbers_.size()) return;
    const double seconds = (now() - start_).count() * cost_left_ / cost_done_;
    print(
        std::to_string(done_) + " done, " + std::to_string(numbers_.size() - done_) +
        " left, about " +
        (seconds < 100 ? format_fixed(seconds, 0) + " s" : format_fixed(seconds / 60, 0) + " min") +
        " to go");
  }

 private:
  /// Starting and timing a task take about as long as compiling ten operators.
  static double weight(const Task& task) { return 10 + static_cast<double>(task.cost); }

  FXBENCH_LAZY void print(const std::string& line) {
    const std::scoped_lock lock(mutex_);
    if (context_->options.progress) context_->options.progress(line);
  }

  const RunContext* context_;
  std::mutex mutex_;
  std::map<std::string, std::size_t> numbers_;
  Seconds start_ = now();
  std::size_t done_ = 0;
  double cost_done_ = 0;
  double cost_left_ = 0;
};

}  // namespace fxbench::detail
