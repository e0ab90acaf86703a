// Checks for a test suite, as plain functions: matches_eager and no_slower_than.
#pragma once

#include <concepts>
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

/// `Policy` is a timer, or void for a script that runs once. Only a Graph has a script.
template <class Spec, class Policy, Subject T>
void save_script(Assessor& assessor, const T& subject, const Evidence& evidence) {
  if constexpr (std::same_as<T, Graph> && Scriptable<Spec> &&
                (std::is_void_v<Policy> || Scriptable<Policy>)) {
    const auto problem = attempt([&] {
      Script script = script_for(subject, {std::string(Spec::name), spec_source<Spec>(subject)});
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
  } else if constexpr (std::same_as<T, Graph>) {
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

/// Adds a checked build of `Spec`. Empty if it gives wrong results or none.
template <class Spec, Subject T>
std::optional<BuildStatus> assess_results(Assessor& assessor, BuildStatus build, const T& subject) {
  assessor.add_check(Spec::name, build);
  if (assessor.has_failed())
    save_script<Spec, void>(assessor, subject,
                            {.mismatch = build.mismatch ? build.mismatch : build.failed_trial});
  if (assessor.has_failed() || build.forward_problem) return std::nullopt;
  return build;
}

/// What the two sides go by in their session, since their own names may be the same.
inline constexpr const char* baseline_side = "baseline";
inline constexpr const char* candidate_side = "candidate";

template <class Spec, Subject T>
AnySpec side(const char* name) {
  AnySpec spec = runnable_spec<Spec, T>();
  spec.name = name;
  return spec;
}

/// Times both sides in turns, a pass at a time. Gives what each one's script should record.
FXBENCH_LAZY std::pair<Evidence, Evidence> assess_times(Assessor& assessor, Session& session,
                                                        const BuildStatus& baseline,
                                                        const BuildStatus& candidate,
                                                        const Matchup& matchup,
                                                        const AnyTimer& timer) {
  std::pair<Evidence, Evidence> evidence;
  for (const Phase phase : {Phase::forward, Phase::backward}) {
    const bool wanted =
        phase == Phase::forward ||
        (assessor.options().backward && baseline.has_backward && candidate.has_backward);
    if (!wanted || baseline.problem(phase) || candidate.problem(phase)) continue;
    // A Tolerance is a share of the longer time, and ours is one of the baseline's.
    const Tolerance tolerance{matchup.tolerance / (1 + matchup.tolerance)};
    const Interleaved timed = session.time({baseline_side, candidate_side}, phase, timer,
                                           assessor.options().measure, tolerance);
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
    detail::Session session(subject, {.check = true, .tolerance = options.tolerance});
    detail::assess_results<Spec>(
        assessor,
        detail::checked_build(session, detail::runnable_spec<Spec, T>(), options.backward),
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
    detail::Session session(subject,
                            {.check = options.check_results, .tolerance = options.tolerance});
    const detail::AnySpec spec = detail::side<Spec, T>(detail::candidate_side);
    const std::optional<detail::BuildStatus> candidate =
        options.check_results
            ? detail::assess_results<Spec>(
                  assessor, detail::checked_build(session, spec, options.backward, true), subject)
            : session.compile(spec, options.backward).build;
    if (!candidate) return assessor.result();
    session.drop_reference();  // The claim is about the spec's results, not the baseline's.
    const detail::BuildStatus& baseline =
        session.compile(detail::side<Baseline, T>(detail::baseline_side), options.backward).build;
    assessor.add_builds(matchup, baseline, *candidate);
    const auto [base, own] = detail::assess_times(assessor, session, baseline, *candidate, matchup,
                                                  detail::runnable_timer<Policy>());
    if (assessor.has_failed()) {
      detail::save_script<Spec, Policy>(assessor, subject, own);
      detail::save_script<Baseline, Policy>(assessor, subject, base);
    } else if (options.check_results) {
      detail::assess_results<Spec>(assessor, session.recheck(spec.name).build, subject);
    }
    return assessor.result();
  } else {
    return {};
  }
}

}  // namespace fxbench
