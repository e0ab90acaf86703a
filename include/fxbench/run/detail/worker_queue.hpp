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
  /// With `defers`, a subject that runs out of memory is left unfinished, to be tried again alone.
  WorkerQueue(Worker& worker, Say say, bool defers)
      : worker_(&worker), say_(std::move(say)), defers_(defers) {}

  [[nodiscard]] bool is_deferred(const std::string& subject) const {
    return deferred_.contains(subject);
  }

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
        const auto due = [&] {
          return subject->needs_recheck(spec) && !is_deferred(subject->name());
        };
        if (due() && !worker_->running()) prepare();
        if (!due()) continue;
        say_(subject->name(), "checking " + spec.name + " again");
        Prepared found = worker_->recheck(subject->name(), spec.name, subject->prepared(spec));
        if (!defer(*subject)) subject->note_rechecked(spec, std::move(found));
      }
    }
  }

  FXBENCH_LAZY void finish() {
    for (const auto& subject : subjects_) {
      if (!is_deferred(subject->name())) subject->finish();
    }
    for (const auto& subject : subjects_) release(*subject);
  }

  /// A profiler slows a process's launches for good, so later wall times need a new one.
  [[nodiscard]] bool was_profiled() const { return profiled_; }

 private:
  FXBENCH_LAZY void release(const SubjectProgress& subject) {
    try {
      worker_->release(subject.name());
    } catch (const WorkerLost&) {
      // Its results are recorded, and the next request starts another.
    }
  }

  /// Says whether the last answer is to be dropped, since it ran out of memory beside others.
  FXBENCH_LAZY bool defer(const SubjectProgress& subject) {
    if (!defers_ || !worker_->ran_out()) return false;
    say_(subject.name(), "ran out of memory, and will be measured alone");
    deferred_.insert(subject.name());
    release(subject);
    return true;
  }

  /// Says whether the last answer is to be dropped, since the program may have read back what it
  /// wrote to a stand-in. It then starts again, in a worker that lets it write.
  FXBENCH_LAZY bool start_again(const SubjectProgress& subject) {
    const std::string& file = worker_->missed_file();
    if (file.empty() || !needed_files_.try_emplace(subject.name(), file).second) return false;
    worker_->retire();
    return true;
  }

  // The next three return false if the worker was lost, with the cause recorded.

  FXBENCH_LAZY bool prepare(SubjectProgress& subject, const AwaitWarmUp& await) {
    const std::vector<AnySpec>& specs = subject.specs();
    const auto wanted = [&](const AnySpec& spec) { return subject.needs_compiled(spec); };
    if (is_deferred(subject.name())) return true;
    if (!held_.contains(subject.name())) {
      if (std::none_of(specs.begin(), specs.end(), wanted)) return true;
      const bool check = subject.wants_reference();
      const auto needed = needed_files_.find(subject.name());
      try {
        const Loaded loaded = subject.load(
            *worker_, {.check = check,
                       .serial = serial_.contains(subject.name()),
                       .needed_file = needed == needed_files_.end() ? "" : needed->second});
        if (defer(subject)) return worker_->running();
        subject.note_loaded(loaded);
      } catch (const WorkerLost& lost) {
        if (defer(subject)) return false;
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
        if (is_deferred(subject.name())) return true;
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
    if (defer(subject) || start_again(subject)) return worker_->running();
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
    if (is_deferred(subject.name())) return true;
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
      const Timed timed = worker_->time(subject.name(), timer.name, phase, names);
      if (start_again(subject)) return false;
      profiled_ = profiled_ || (timer.attaches_profiler && subject.device() != "cpu");
      if (!defer(subject)) subject.note_timed(timer, phase, specs, timed);
      return true;
    } catch (const WorkerLost& lost) {
      if (defer(subject)) return false;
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
  bool defers_;
  std::set<std::string> deferred_;
  std::vector<std::unique_ptr<SubjectProgress>> subjects_;
  std::map<std::string, std::set<std::string>> held_;  ///< The specs of each subject in the worker.
  std::set<std::string> serial_;
  std::map<std::string, std::string> needed_files_;  ///< By subject, as in LoadOptions.
  bool profiled_ = false;
};

}  // namespace fxbench::detail
