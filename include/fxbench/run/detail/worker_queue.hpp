// One worker and the subjects that it holds.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/run/detail/subject_progress.hpp>

namespace fxbench::detail {

using Say = std::function<void(const std::string& subject, const std::string& doing)>;

class WorkerQueue {
 public:
  /// With `defers`, a subject that runs out of memory is left unfinished, to be tried again alone.
  WorkerQueue(Worker& worker, Say say, bool defers)
      : worker_(&worker), say_(std::move(say)), defers_(defers) {}

  [[nodiscard]] bool is_deferred(const std::string& subject) const {
    return deferred_.contains(subject);
  }

  /// `serial` is as in LoadOptions.
  FXBENCH_LAZY void add(std::unique_ptr<SubjectProgress> subject, bool serial) {
    const auto say = [say = say_, name = subject->name()](const std::string& doing) {
      say(name, doing);
    };
    subject->begin(*worker_, serial, {.defers = defers_, .say = say});
    subjects_.push_back(std::move(subject));
  }

  /// Compiles and checks all that has results to come. A crash takes all of it with the worker, so
  /// this goes on until all is there. `await` is for the subject that was added last.
  FXBENCH_LAZY void prepare(const AwaitWarmUp& await = {}) {
    for (bool ready = false; !std::exchange(ready, true);) {
      for_each_subject([&](SubjectProgress& subject) {
        const bool last = &subject == subjects_.back().get();
        ready = subject.prepare(last ? await : AwaitWarmUp{}) && ready;
      });
    }
  }

  /// Has the worker free what timing does not need. Gives the bytes of a GPU that it still holds.
  FXBENCH_LAZY double rest() {
    try {
      return worker_->running() ? worker_->rest() : 0;
    } catch (const WorkerLost&) {
      return 0;  // Timing starts another.
    }
  }

  FXBENCH_LAZY void time(const AnyTimer& timer) {
    for_each_subject([&](SubjectProgress& subject) {
      for (const Phase phase : {Phase::forward, Phase::backward}) {
        if (subject.time(timer, phase) && timer.attaches_profiler && subject.device() != "cpu")
          profiled_ = true;
      }
      subject.write_scripts(timer);
    });
  }

  FXBENCH_LAZY void recheck() {
    for_each_subject([](SubjectProgress& subject) { subject.recheck(); });
  }

  FXBENCH_LAZY void finish() {
    for_each_subject([](SubjectProgress& subject) { subject.finish(); });
    for (const auto& subject : subjects_) subject->release();
  }

  /// A profiler slows a process's launches for good, so later wall times need a new one.
  [[nodiscard]] bool was_profiled() const { return profiled_; }

 private:
  FXBENCH_LAZY void for_each_subject(const std::function<void(SubjectProgress&)>& step) {
    for (const auto& subject : subjects_) {
      if (is_deferred(subject->name())) continue;
      try {
        step(*subject);
      } catch (const RanOut&) {
        say_(subject->name(), "ran out of memory, and will be measured alone");
        deferred_.insert(subject->name());
        subject->release();
      }
    }
  }

  Worker* worker_;
  Say say_;
  bool defers_;
  std::set<std::string> deferred_;
  std::vector<std::unique_ptr<SubjectProgress>> subjects_;
  bool profiled_ = false;
};

}  // namespace fxbench::detail
