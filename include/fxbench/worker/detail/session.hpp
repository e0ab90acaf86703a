// The one driver that compiles, checks and times a subject, for the library and for workers alike.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/detail/contention.hpp>
#include <fxbench/core/detail/file_guard.hpp>
#include <fxbench/core/interleave.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/timer/detail/peak_bytes.hpp>
#include <fxbench/worker/detail/live_subject.hpp>
#include <fxbench/worker/detail/program_subject.hpp>
#include <fxbench/worker/detail/target_subject.hpp>

namespace fxbench::detail {

/// What a worker does around the calls of one spec in one round. Either may be empty.
struct TurnHooks {
  std::function<void(const std::string& spec)> before{};
  std::function<void(const Measurement&)> after{};
};

/// One subject under any number of specs. Each is compiled once, however often it is timed.
class Session {
 public:
  /// A malformed graph is the caller's mistake, and so an exception and not a status.
  template <class Subject>
  Session(const Subject& subject, const LoadOptions& options) {
    if constexpr (std::same_as<Subject, Graph>) validate(subject);
    validate(options.tolerance);
    if constexpr (std::same_as<Subject, Target>) {
      subject_ = std::make_unique<TargetSubject<Subject>>(subject, options);
    } else {
      subject_ = std::make_unique<ProgramSubject<Subject>>(subject, options);
    }
    if (options.check) loaded_ = subject_->take_reference();
  }

  [[nodiscard]] const Loaded& loaded() const { return loaded_; }

  /// Later compilations are not checked.
  void drop_reference() { subject_->drop_reference(); }

  /// The compilation goes by the spec's name from then on.
  const Prepared& compile(
      const AnySpec& spec, bool backward = true, const PassHook& entering = [](Phase) {}) {
    Compilation made = subject_->compile(spec, backward, entering);
    made.prepared.recheck_due = made.recheck != nullptr;
    return compilations_.insert_or_assign(spec.name, std::move(made)).first->second.prepared;
  }

  /// For a pass that has no problem.
  void with_workload(const std::string& spec, Phase phase, const UseWorkload& use) const {
    compilations_.at(spec).with_workload(phase, use);
  }

  /// Those of the spec that was compiled last, if that is labelled, as JSON.
  [[nodiscard]] std::string sites(const std::string& spec) const {
    return compilations_.at(spec).sites();
  }

  /// The second part of the check. Whatever timing there is comes first, since this may make the
  /// code meet other addresses and sizes.
  const Prepared& recheck(const std::string& spec, const PassHook& entering = [](Phase) {}) {
    Compilation& compilation = compilations_.at(spec);
    drop_reference();
    if (compilation.recheck) compilation.recheck(compilation.prepared, compilation.timed, entering);
    compilation.recheck = nullptr;
    compilation.prepared.recheck_due = false;
    return compilation.prepared;
  }

  /// From one untimed call. Empty if the pass does not run, or works in memory of its own.
  FXBENCH_LAZY [[nodiscard]] std::optional<std::int64_t> peak(const std::string& spec,
                                                              Phase phase) const {
    const Compilation& compilation = compilations_.at(spec);
    std::optional<std::int64_t> bytes;
    if (compilation.prepared.build.problem(phase) || compilation.private_memory) return bytes;
    attempt([&] {
      compilation.with_workload(phase, [&](const Workload& work) { bytes = peak_bytes(work); });
    });
    return bytes;
  }

  /// Times one pass in alternating rounds. The first of `specs` is what the others are compared
  /// with. A pass that has a problem, or meets one, gets that status.
  FXBENCH_LAZY Interleaved time(const std::vector<std::string>& specs, Phase phase,
                                const AnyTimer& timer, const MeasureOptions& options,
                                Tolerance tolerance = {}, const TurnHooks& hooks = {}) {
    drop_reference();
    std::vector<Candidate> candidates;
    candidates.reserve(specs.size());
    for (const std::string& spec : specs) {
      compilations_.at(spec).timed = true;
      candidates.emplace_back([&](const MeasureOptions& round) {
        if (hooks.before) hooks.before(spec);
        Measurement result = take_turn(compilations_.at(spec), phase, timer, round);
        if (hooks.after) hooks.after(result);
        return result;
      });
    }
    const ContentionWatch watch;
    Interleaved timed = interleave(candidates, options, tolerance);
    if (watch.was_starved())
      std::for_each(timed.measurements.begin(), timed.measurements.end(), ContentionWatch::warn);
    return timed;
  }

 private:
  /// So that the guard can tell the program's files from the timer's.
  FXBENCH_LAZY static Workload as_program(const Workload& workload) {
    const auto marked = [](auto step) {
      return [step] {
        const FileGuard::Running running(FileGuard::Running::Code::program);
        step();
      };
    };
    std::function<void()> prepare;
    if (workload.needs_prepare()) prepare = marked([workload] { workload.prepare(); });
    return Workload(marked([workload] { workload.run(); }), prepare, workload.device());
  }

  FXBENCH_LAZY static Measurement take_turn(const Compilation& compilation, Phase phase,
                                            const AnyTimer& timer, const MeasureOptions& options) {
    Measurement result;
    std::optional<Problem> problem = compilation.prepared.build.problem(phase);
    if (!problem) {
      problem = attempt([&] {
        compilation.with_workload(phase, [&](const Workload& workload) {
          const FileGuard::Running running(FileGuard::Running::Code::timer);
          const bool diverting = FileGuard::of_this_process().is_diverting();
          result = run_timer(timer.name, timer.time, diverting ? as_program(workload) : workload,
                             options);
        });
      });
    }
    if (problem) return problem->as_measurement(timer.name);
    if (compilation.private_memory) result.peak_bytes.reset();
    return result;
  }

  std::unique_ptr<LiveSubject> subject_;
  Loaded loaded_;
  std::map<std::string, Compilation> compilations_;
};

}  // namespace fxbench::detail
