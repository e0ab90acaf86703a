// One worker and the subjects that it holds. Whatever kills the worker, the rest goes on in a new
// one.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/run/detail/subject_progress.hpp>
#include <fxbench/worker/detail/worker.hpp>

namespace fxbench::detail {

using Say = std::function<void(const std::string& subject, const std::string& doing)>;

/// Waits until another process has compiled the subject under the spec, if one is doing so, and
/// gives the time that it took.
using AwaitWarmUp = std::function<std::optional<Seconds>(const AnySpec&)>;

class WorkerQueue {
 public:
  WorkerQueue(Worker& worker, Say say) : worker_(&worker), say_(std::move(say)) {}

  /// `serial` is as in LoadOptions.
  void add(std::unique_ptr<SubjectProgress> subject, bool serial) {
    if (serial) serial_.insert(subject->name());
    subjects_.push_back(std::move(subject));
  }

  /// Compiles and checks all that has results to come and is not in the worker. `await` is for the
  /// subject that was added last.
  FXBENCH_LAZY void prepare(const AwaitWarmUp& await = {}) {
    const auto is_ready = [&](const auto& subject) {
      return prepare(*subject, subject == subjects_.back() ? await : AwaitWarmUp{});
    };
    do {
      if (!worker_->running()) held_.clear();
    } while (!std::all_of(subjects_.begin(), subjects_.end(), is_ready));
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
    for (const auto& subject : subjects_) {
      for (const Phase phase : {Phase::forward, Phase::backward}) {
        while (!time(*subject, timer, phase)) prepare();
      }
      subject->write_scripts(timer);
    }
  }

  /// The second part of the check, which follows all timing.
  FXBENCH_LAZY void recheck() {
    for (const auto& subject : subjects_) {
      for (const AnySpec& spec : subject->specs()) {
        if (subject->needs_recheck(spec) && !worker_->running()) prepare();
        if (!subject->needs_recheck(spec)) continue;
        say_(subject->name(), "checking " + spec.name + " again");
        subject->note_rechecked(
            spec, worker_->recheck(subject->name(), spec.name, subject->prepared(spec)));
      }
    }
  }

  FXBENCH_LAZY void finish() {
    for (const auto& subject : subjects_) subject->finish();
    try {
      for (const auto& subject : subjects_) worker_->release(subject->name());
    } catch (const WorkerLost&) {
      // Its results are recorded, and the next request starts another.
    }
  }

  /// A profiler slows a process's launches for good, so later wall times need a new one.
  [[nodiscard]] bool was_profiled() const { return profiled_; }

 private:
  // The next three return false if the worker was lost, with the cause recorded.

  FXBENCH_LAZY bool prepare(SubjectProgress& subject, const AwaitWarmUp& await) {
    const std::vector<AnySpec>& specs = subject.specs();
    const auto wanted = [&](const AnySpec& spec) { return subject.needs_compiled(spec); };
    if (!held_.contains(subject.name())) {
      if (std::none_of(specs.begin(), specs.end(), wanted)) return true;
      const bool check = subject.wants_reference();
      try {
        subject.note_loaded(
            subject.load(*worker_, {.check = check, .serial = serial_.contains(subject.name())}));
      } catch (const WorkerLost& lost) {
        check ? subject.note_loaded({.problem = lost.problem()}) : subject.fail_all(lost.problem());
      }
      if (!worker_->running()) return false;
    }
    const std::set<std::string>& compiled = held_[subject.name()];
    // Those that another process may be compiling come last.
    for (const bool cached : {false, true}) {
      for (const AnySpec& spec : specs) {
        if (spec.caches_on_disk != cached || compiled.contains(spec.name)) continue;
        if (wanted(spec) && !prepare(subject, spec, await)) return false;
      }
    }
    return true;
  }

  FXBENCH_LAZY bool prepare(SubjectProgress& subject, const AnySpec& spec,
                            const AwaitWarmUp& await) {
    const bool backward = subject.may_run_backward(spec);
    say_(subject.name(), (subject.was_tried(spec) ? "compiling again " : "compiling ") + spec.name);
    const std::optional<Seconds> elsewhere = await ? await(spec) : std::nullopt;
    Prepared prepared = worker_->prepare(subject.name(), spec.name, backward);
    BuildStatus& build = prepared.build;
    if (build.compile_time) build.compile_time = std::max(build.compile_time, elsewhere);
    const bool lost = !worker_->running() && !build.forward_problem;
    const bool forward_pending = lost && backward && build.backward_problem;
    if (lost && !forward_pending)
      build.forward_problem = {Status::failed, "it left the GPU unusable for its process"};
    subject.note_prepared(spec, std::move(prepared), forward_pending);
    if (worker_->running()) held_[subject.name()].insert(spec.name);
    return worker_->running();
  }

  FXBENCH_LAZY bool time(SubjectProgress& subject, const AnyTimer& timer, Phase phase) {
    std::vector<const AnySpec*> specs;
    std::vector<std::string> names;
    for (const AnySpec& spec : subject.specs()) {
      if (!subject.needs(timer, phase, spec)) continue;
      specs.push_back(&spec);
      names.push_back(spec.name);
    }
    if (specs.empty() || subject.borrow_times(timer, phase, specs)) return true;
    if (!worker_->running()) return false;
    say_(subject.name(),
         (phase == Phase::forward ? "timing with " : "timing backward with ") + timer.name);
    try {
      subject.note_timed(timer, phase, specs,
                         worker_->time(subject.name(), timer.name, phase, names));
      profiled_ = profiled_ || (timer.attaches_profiler && subject.device() != "cpu");
      return true;
    } catch (const WorkerLost& lost) {
      const auto culprit = std::find_if(specs.begin(), specs.end(), [&](const AnySpec* spec) {
        return spec->name == worker_->stage();
      });
      subject.note_lost(timer, phase, culprit == specs.end() ? *specs[0] : **culprit,
                        lost.problem());
      return false;
    }
  }

  Worker* worker_;
  Say say_;
  std::vector<std::unique_ptr<SubjectProgress>> subjects_;
  std::map<std::string, std::set<std::string>> held_;  ///< The specs of each subject in the worker.
  std::set<std::string> serial_;
  bool profiled_ = false;
};

}  // namespace fxbench::detail
