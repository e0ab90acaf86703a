// The entry points for one graph, function or target: benchmark, check, profile and write_repro.
#pragma once

#include <concepts>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/concepts.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/profile.hpp>
#include <fxbench/core/result.hpp>
#include <fxbench/repro/detail/script.hpp>
#include <fxbench/timer/profile.hpp>
#include <fxbench/worker/detail/policies.hpp>
#include <fxbench/worker/detail/session.hpp>

namespace fxbench {

/// What a spec can compile.
template <class T>
concept Subject = std::same_as<T, Graph> || std::same_as<T, Function> || std::same_as<T, Target>;

/// Whether a spec's outputs, gradients and mutated inputs agree with eager's.
struct Check {
  Status status = Status::ok;
  std::string reason{};
  std::vector<std::string> notes{};  ///< Among them, what could not be checked.
  Checked checked = Checked::no;     ///< The lesser of its passes'. Mind it when the status is ok.
  /// The tensor of each pass that came nearest to its limit, or went beyond it.
  std::optional<Accuracy> forward{};
  std::optional<Accuracy> backward{};

  [[nodiscard]] bool ok() const { return status == Status::ok; }

  /// The figures of `forward` and `backward` do not count.
  bool operator==(const Check& other) const {
    return status == other.status && reason == other.reason && notes == other.notes &&
           checked == other.checked;
  }
};

struct ReproOptions {
  std::optional<Result> recorded{};  ///< Times for the script to print beside its own.
  Overwrite overwrite = Overwrite::no;
};

namespace detail {

/// The build of `spec`, in a session that was asked to check. If it is `to_be_timed`, the second
/// part of the check is left to the caller.
inline BuildStatus checked_build(Session& session, const AnySpec& spec, bool backward = true,
                                 bool to_be_timed = false) {
  std::optional<Problem> problem = session.loaded().problem;
  if (!problem) {
    const BuildStatus& build = session.compile(spec, backward).build;
    return to_be_timed ? build : session.recheck(spec.name).build;
  }
  if (problem->status == Status::failed) problem->reason.insert(0, "eager fails: ");
  return {.forward_problem = problem};
}

FXBENCH_LAZY Profile profile_pass(Session& session, const AnySpec& spec, Phase phase,
                                  const MeasureOptions& options) {
  const BuildStatus& build = session.compile(spec, phase == Phase::backward).build;
  if (const auto& problem = build.problem(phase)) {
    if (problem->status == Status::skipped) throw Skipped(problem->reason);
    throw Error(problem->reason);
  }
  if (phase == Phase::backward && !build.has_backward) throw Skipped("no output is differentiable");
  Profile result;
  session.with_workload(spec.name, phase,
                        [&](const Workload& work) { result = profile_workload(work, options); });
  result.compile_time = build.compile_time.value_or(Seconds{});
  return result;
}

inline Check check_of(const BuildStatus& build) {
  const auto& backward = build.backward_problem;
  const auto& problem = build.forward_problem || !backward || backward->status == Status::skipped
                            ? build.forward_problem
                            : backward;
  return {problem ? problem->status : Status::ok,
          problem ? problem->reason : "",
          build.notes,
          build.least_checked(),
          build.checked.forward_accuracy,
          build.checked.backward_accuracy};
}

}  // namespace detail

/// Compiles `subject` and times its forward and backward passes apart. A compiler or timer that
/// fails or does not apply gives a status with the reason, and no time.
template <class Spec, class Policy, Subject T>
Result benchmark(const T& subject, const MeasureOptions& options = {}) {
  if constexpr (detail::check_compiles<Spec>() && detail::check_times<Policy>()) {
    detail::Session session(subject, {.check = false});
    detail::validate(options);
    const detail::AnySpec spec = detail::runnable_spec<Spec, T>();
    const detail::BuildStatus& build = session.compile(spec).build;
    const auto time = [&](Phase phase) {
      return session.time({spec.name}, phase, detail::runnable_timer<Policy>(), options)
          .measurements[0];
    };
    Result result{.spec = spec.name,
                  .forward = time(Phase::forward),
                  .compile_time = build.compile_time.value_or(Seconds{}),
                  .replay = build.replay,
                  .notes = build.notes};
    if (build.has_backward) result.backward = time(Phase::backward);
    if constexpr (!std::same_as<T, Function>) result.graph = subject.name;
    return result;
  } else {
    return {};
  }
}

/// Compares calls under `Spec` with calls in eager mode, within the user's own limits.
template <class Spec, Subject T>
Check check(const T& subject, const CheckTolerance& tolerance) {
  if constexpr (detail::check_compiles<Spec>()) {
    detail::Session session(subject, {.check = true, .tolerance = tolerance});
    return detail::check_of(detail::checked_build(session, detail::runnable_spec<Spec, T>()));
  } else {
    return {};
  }
}

/// The same within the default limits.
template <class Spec, Subject T>
Check check(const T& subject) {
  return check<Spec>(subject, CheckTolerance{});
}

/// What one call runs on the GPU. Throws Skipped without one, and whatever the compiler throws.
template <class Spec, Subject T>
Profile profile(const T& subject, Phase phase = Phase::forward,
                const MeasureOptions& options = {}) {
  if constexpr (detail::check_compiles<Spec>() && std::same_as<T, Target>) {
    detail::Session session(subject, {.check = false});
    return detail::profile_pass(session, detail::runnable_spec<Spec, T>(), phase, options);
  } else if constexpr (detail::check_compiles<Spec>()) {
    const Program program(subject);
    detail::cuda::require_gpu(program.device());
    detail::Compiled compiled(program, detail::runnable_spec<Spec, T>().compile);
    if (phase == Phase::backward) {
      if (!compiled.has_backward()) throw Skipped("no output is differentiable");
      compiled.compile_backward();
    }
    Profile result = compiled.with_workload(
        phase, [&](const Workload& work) { return detail::profile_workload(work, options); });
    result.compile_time = compiled.compile_time();
    std::tie(result.input_bytes, result.output_bytes) = compiled.bytes(phase);
    return result;
  } else {
    return {};
  }
}

/// Writes `folder/GRAPH_SPEC_TIMER.py`, which times the graph. Returns its path.
template <class Spec, class Policy>
std::filesystem::path write_repro(const Graph& graph, const std::filesystem::path& folder,
                                  const ReproOptions& options = {}) {
  if constexpr (detail::check_spec_source<Spec>() && detail::check_timer_source<Policy>()) {
    detail::Script script =
        detail::script_for(graph, {std::string(Spec::name), detail::spec_source<Spec>(graph)});
    script.timer = {std::string(Policy::name), Policy::to_source()};
    if (const auto& recorded = options.recorded) {
      script.cache = recorded->forward.cache;
      if (recorded->forward.ok()) script.forward = recorded->forward.median();
      if (recorded->backward && recorded->backward->ok())
        script.backward = recorded->backward->median();
    }
    return detail::write_script(graph, script, folder, options.overwrite);
  } else {
    return {};
  }
}

/// Writes `folder/GRAPH_SPEC.py`, which runs the graph once. Returns its path.
template <class Spec>
std::filesystem::path write_repro(const Graph& graph, const std::filesystem::path& folder,
                                  const ReproOptions& options = {}) {
  if constexpr (detail::check_spec_source<Spec>()) {
    const detail::Script script =
        detail::script_for(graph, {std::string(Spec::name), detail::spec_source<Spec>(graph)});
    return detail::write_script(graph, script, folder, options.overwrite);
  } else {
    return {};
  }
}

}  // namespace fxbench
