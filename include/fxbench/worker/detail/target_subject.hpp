// A target in a session: the user's real callable, compiled, checked and run until it settles.
#pragma once

#include <algorithm>
#include <concepts>
#include <memory>
#include <optional>
#include <string>

#include <fxbench/check/detail/target_recheck.hpp>
#include <fxbench/check/detail/target_reference.hpp>
#include <fxbench/core/target.hpp>
#include <fxbench/worker/detail/live_subject.hpp>

namespace fxbench::detail {

/// A template, so that only the units that make one pay to compile it.
template <std::same_as<Target> Subject>
class TargetSubject final : public LiveSubject {
 public:
  /// Eager runs here even with no check, since it shows what the calls write to and differentiate.
  TargetSubject(const Subject& target, const LoadOptions& options)
      : together_(options.together), tolerance_(options.tolerance) {
    const Source source = whole_source(target);
    FileGuard::of_this_process().start(/*in_worker=*/false);
    problem_ = attempt([&] {
      target_ = std::make_shared<const LiveTarget>(source, options.share);
      reference_.emplace(target_, options.tolerance, options.needed_file);
    });
    if (!options.check) drop_reference();
  }

  Loaded take_reference() override {
    return {problem_, !together_ && reference_ && reference_->has_backward()};
  }

  void drop_reference() override {
    if (reference_) reference_->drop_values();
  }

  Compilation compile(const AnySpec& spec, bool backward, const PassHook& entering) override {
    Compilation result;
    BuildStatus& build = result.prepared.build;
    build.forward_problem = problem_;
    if (!spec.callable_source)
      build.forward_problem = {Status::skipped,
                               "it compiles single graphs, and is no backend of torch.compile"};
    if (build.forward_problem) return result;

    const PassHook announce = [&](Phase phase) { entering(together_ ? Phase::forward : phase); };
    std::shared_ptr<const TargetSide> side;
    bool both = false;
    const auto problem = attempt([&] {
      side = std::make_shared<const TargetSide>(target_, *spec.callable_source,
                                                spec.is_rival ? spec.name : "");
      build = reference_->judge(*side, backward, announce);
      if (const std::string why = side->text("side.remarks.no_backward");
          !why.empty() && build.has_backward)
        build.backward_problem = {Status::skipped, why};
      both = backward && build.has_backward && !build.backward_problem;
      if (together_) join_passes(build);
      if (!build.forward_problem)
        settle(*side, build, backward && !build.backward_problem, announce);
      for (const std::string& note : side->texts("side.notes()")) add_once(build.notes, note);
    });
    if (problem) build.forward_problem = problem;
    if (build.forward_problem) return result;
    result.private_memory = side->holds("side.remarks.private_memory");
    result.with_workload = [side, together = together_, writes = reference_->writes()](
                               Phase phase, const UseWorkload& use) {
      const auto ambient = side->enter();
      use(phase == Phase::backward
              ? side->workload("run_backward", "prepare_backward")
              : side->workload(together ? "run_both" : "run_forward", writes ? "restore" : ""));
    };
    // Where only one instance fits, a new one for eager would end the side that was timed.
    if (build.checked.forward != Checked::no && !spec.is_eager && !target_->shares()) {
      result.recheck = [this, side, both](Prepared& prepared, bool, const PassHook& hook) {
        recheck(prepared.build, *side, both, hook);
      };
    }
    return result;
  }

 private:
  void recheck(BuildStatus& build, const TargetSide& side, bool backward,
               const PassHook& entering) {
    CallOptions options = reference_->options();
    options.backward = backward;
    options.entering = [&](Phase phase) { entering(together_ ? Phase::forward : phase); };
    Judgement found;
    auto problem = attempt([&] {
      run_guarded([&] { found = TargetRecheck<>(target_, side, options, tolerance_).run(); });
    });
    if (problem && problem->status == Status::skipped) {
      build.set_not_rechecked(problem->reason);
    } else if (problem) {
      problem->reason += occasion(Trial::other_values);
      build.forward_problem = problem;
    }
    build.checked.add(found.checked);
    for (const std::string& note : found.notes) add_once(build.notes, note);
    if (found.mismatch) build.set_mismatch(*found.mismatch);
    if (together_) join_passes(build);
  }

  static void join_passes(BuildStatus& build) {
    Coverage& checked = build.checked;
    if (build.has_backward) {
      checked.add({.forward = checked.backward,
                   .forward_accuracy = checked.backward_accuracy,
                   .forward_doubt = checked.backward_doubt});
      checked.forward = std::min(checked.forward, checked.backward);
    }
    if (!build.forward_problem) build.forward_problem = build.backward_problem;
    build.backward_problem.reset();
    build.has_backward = false;
  }

  /// Repeats the calls until Dynamo has stopped compiling, so that what is timed is what lasts.
  static void settle(const TargetSide& side, BuildStatus& build, bool backward,
                     const PassHook& announce) {
    // Dynamo gives up on a function after 8 compilations, but a program may raise that limit.
    constexpr int most_rounds = 32;
    const auto ambient = side.enter();
    const std::string round =
        backward ? "side.compiles_in(side.run_both)" : "side.compiles_in(side.run_forward)";
    for (int rounds = 0, quiet = side.holds("side.compiles") ? 0 : 2; quiet < 2; ++rounds) {
      if (rounds == most_rounds) {
        build.notes.push_back("it was still compiling after " + std::to_string(most_rounds) +
                              " rounds of calls, so its time may include that");
        break;
      }
      announce(Phase::forward);
      const Seconds start = now();
      quiet = side.holds(round) ? 0 : quiet + 1;
      if (quiet == 0) *build.compile_time += now() - start;
    }
  }

  bool together_;
  CheckTolerance tolerance_;
  std::shared_ptr<const LiveTarget> target_;
  std::optional<TargetReference> reference_;
  std::optional<Problem> problem_;  ///< Why the target cannot be built.
};

}  // namespace fxbench::detail
