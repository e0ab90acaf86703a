// Checks for a test suite, as plain functions: matches_eager and no_slower_than.
#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <fxbench/benchmark.hpp>
#include <fxbench/check/assessment.hpp>
#include <fxbench/check/detail/assessor.hpp>
#include <fxbench/core/interleave.hpp>

namespace fxbench {
namespace detail {

/// What is known of the run that a script should repeat.
struct Evidence {
  std::optional<Mismatch> mismatch{};
  std::optional<Seconds> forward{};
  std::optional<Seconds> backward{};
};

/// `Policy` is a timer, or void for a script that runs once. A Function has no script.
template <class Spec, class Policy, Subject T>
void save_script(Assessor& assessor, const T& subject, const Evidence& evidence) {
  if constexpr (ScriptSubject<T> && Scriptable<Spec> &&
                (std::is_void_v<Policy> || Scriptable<Policy>)) {
    const auto problem = attempt([&] {
      Script script = require_script<Spec>(subject);
      if constexpr (!std::is_void_v<Policy>) {
        script.timer = {std::string(Policy::name), Policy::to_source()};
      }
      script.mismatch = evidence.mismatch;
      script.cache = assessor.options().measure.cache;
      script.forward = evidence.forward;
      script.backward = evidence.backward;
      script.forward_only = !assessor.options().backward;
      assessor.add_script(write_script(subject, script, assessor.new_folder(), Overwrite::no));
    });
    if (problem) assessor.add_line("no script could be saved: " + problem->reason);
  } else if constexpr (ScriptSubject<T>) {
    assessor.add_line("there is no script for " + std::string(Spec::name) +
                      ", since a policy lacks to_source");
  }
}

template <Subject T>
std::string subject_name(const T& subject) {
  if constexpr (std::same_as<T, Function>) {
    return "the function";
  } else {
    return subject.name;
  }
}

/// Adds a checked build of `Spec`.
template <class Spec, Subject T>
void assess_results(Assessor& assessor, const BuildStatus& build, const T& subject) {
  assessor.add_check(Spec::name, build);
  if (assessor.has_failed())
    save_script<Spec, void>(assessor, subject,
                            {.mismatch = build.mismatch ? build.mismatch : build.failed_call});
}

/// What the two sides go by in their trial, since their own names may be the same.
inline constexpr const char* baseline_side = "baseline";
inline constexpr const char* candidate_side = "candidate";

template <class Spec, Subject T>
Entrant entrant(const char* name, bool checked) {
  Entrant side{runnable_spec<Spec, T>(), checked};
  side.spec.name = name;
  return side;
}

/// Times both sides in turns, a pass at a time. Gives what each one's script should record.
FXBENCH_LAZY std::pair<Evidence, Evidence> assess_times(Assessor& assessor, Trial& trial,
                                                        const Matchup& matchup,
                                                        const AnyTimer& timer) {
  const BuildStatus& baseline = trial.prepare(baseline_side).build;
  const BuildStatus& candidate = trial.of(candidate_side).build;
  assessor.add_builds(matchup, baseline, candidate);
  std::pair<Evidence, Evidence> evidence;
  for (const Phase phase : {Phase::forward, Phase::backward}) {
    const bool wanted =
        phase == Phase::forward ||
        (assessor.options().backward && baseline.has_backward && candidate.has_backward);
    if (!wanted || baseline.problem(phase) || candidate.problem(phase)) continue;
    const Interleaved timed = trial.time(timer, phase, {baseline_side, candidate_side}).times;
    assessor.add_times(matchup, phase, timed);
    if (!timed.comparisons[1]) continue;
    const auto field = phase == Phase::forward ? &Evidence::forward : &Evidence::backward;
    evidence.first.*field = timed.measurements[0].median();
    evidence.second.*field = timed.measurements[1].median();
  }
  return evidence;
}

}  // namespace detail

/// Whether outputs, gradients and mutated inputs under `Spec` agree with eager's.
template <class Spec, Subject T>
Assessment matches_eager(const T& subject, const CheckOptions& options = {}) {
  if constexpr (detail::check_compiles<Spec>()) {
    detail::Assessor assessor(
        detail::subject_name(subject) + " under " + std::string(Spec::name) + " should match eager",
        options);
    detail::assess_results<Spec>(
        assessor, detail::checked_build<Spec>(subject, options.tolerance, options.backward),
        subject);
    return assessor.result();
  } else {
    return {};
  }
}

/// Whether each pass under `Spec` takes at most `1 + tolerance` times as long as under `Baseline`.
/// Wrong results fail it too, however fast they come.
template <class Spec, class Baseline, class Policy, Subject T>
Assessment no_slower_than(const T& subject, double tolerance = 0.05,
                          const CheckOptions& options = {}) {
  if constexpr (detail::check_compiles<Spec>() && detail::check_compiles<Baseline>() &&
                detail::check_times<Policy>()) {
    detail::validate(options.measure);
    if (!detail::is_finite_and_not_negative(tolerance)) {
      throw InputError("the tolerance must be a finite share, such as 0.05");
    }
    const detail::Matchup matchup{std::string(Spec::name), std::string(Baseline::name),
                                  std::string(Policy::name), tolerance};
    detail::Assessor assessor(matchup.claim(detail::subject_name(subject)), options);
    // A Tolerance is a share of the longer time, and ours is one of the baseline's.
    const Tolerance limit{tolerance / (1 + tolerance)};
    // The claim is about the spec's results, not the baseline's.
    detail::Trial trial(
        std::make_unique<detail::LocalVenue<T>>(subject, options.tolerance, options.measure, limit),
        {detail::entrant<Baseline, T>(detail::baseline_side, false),
         detail::entrant<Spec, T>(detail::candidate_side, true)},
        {.check = options.check_results, .backward = options.backward, .needs_reference = true});
    const detail::BuildStatus& first = trial.prepare(detail::candidate_side).build;
    const auto& problem = first.problem(options.backward ? Phase::backward : Phase::forward);
    if (options.check_results && problem &&
        (first.forward_problem || problem->status != Status::skipped)) {
      detail::assess_results<Spec>(assessor, first, subject);
      return assessor.result();
    }
    const auto [base, own] =
        detail::assess_times(assessor, trial, matchup, detail::runnable_timer<Policy>());
    if (assessor.has_failed()) {
      detail::save_script<Spec, Policy>(assessor, subject, own);
      detail::save_script<Baseline, Policy>(assessor, subject, base);
    } else if (options.check_results) {
      detail::assess_results<Spec>(assessor, trial.conclude(detail::candidate_side).build, subject);
    }
    return assessor.result();
  } else {
    return {};
  }
}

}  // namespace fxbench
