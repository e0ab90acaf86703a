// The entry points for one graph, function or target: benchmark, check, profile and write_repro.
#pragma once

#include <concepts>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/concepts.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/profile.hpp>
#include <fxbench/core/result.hpp>
#include <fxbench/repro/detail/script.hpp>
#include <fxbench/repro/detail/target_script.hpp>
#include <fxbench/timer/profile.hpp>
#include <fxbench/trial/detail/local_venue.hpp>
#include <fxbench/trial/detail/policies.hpp>
#include <fxbench/trial/detail/trial.hpp>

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

/// Of one spec, with the whole check.
template <class Spec, Subject T>
BuildStatus checked_build(const T& subject, CheckTolerance tolerance, bool backward = true) {
  const AnySpec spec = runnable_spec<Spec, T>();
  Trial trial(std::make_unique<LocalVenue<T>>(subject, tolerance), {{spec}},
              {.backward = backward, .needs_reference = true});
  return trial.conclude(spec.name).build;
}

template <std::same_as<Target> T>
Profile profile_target(const T& target, const AnySpec& spec, Phase phase,
                       const MeasureOptions& options) {
  auto venue = std::make_unique<LocalVenue<T>>(target);
  const LocalVenue<T>& here = *venue;
  Trial trial(std::move(venue), {{spec}}, {.check = false, .backward = phase == Phase::backward});
  const BuildStatus& build = trial.prepare(spec.name).build;
  if (const auto& problem = build.problem(phase)) {
    if (problem->status == Status::skipped) throw Skipped(problem->reason);
    throw Error(problem->reason);
  }
  if (phase == Phase::backward && !build.has_backward) throw Skipped("no output is differentiable");
  Profile result;
  here.side(spec.name).with_workload(
      phase, [&](const Workload& work) { result = profile_workload(work, options); });
  result.compile_time = build.compile_time.value_or(Seconds{});
  return result;
}

/// Empty if the spec cannot take a target in a script.
template <class Spec>
std::optional<Script> script_for(const Target& target) {
  const std::optional<Source> source = callable_source<Spec>();
  if (!source) return std::nullopt;
  return Script{.spec = {std::string(Spec::name), *source},
                .environment = current_environment(
                    target.device.empty() ? 0 : gpu_index(target.device).value_or(0))};
}

template <class Spec>
std::optional<Script> script_for(const Graph& graph) {
  return script_for(graph, {std::string(Spec::name), spec_source<Spec>(graph)});
}

template <class Spec, class T>
Script require_script(const T& subject) {
  if (std::optional<Script> script = script_for<Spec>(subject)) return std::move(*script);
  throw InputError(std::string(Spec::name) +
                   " has no script for a target, since it compiles in C++");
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
    detail::validate(options);
    const detail::AnySpec spec = detail::runnable_spec<Spec, T>();
    detail::Trial trial(std::make_unique<detail::LocalVenue<T>>(subject, CheckTolerance{}, options),
                        {{spec}}, {.check = false});
    const detail::BuildStatus& build = trial.prepare(spec.name).build;
    const auto time = [&](Phase phase) {
      return trial.time(detail::runnable_timer<Policy>(), phase, {spec.name}).times.measurements[0];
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
    return detail::check_of(detail::checked_build<Spec>(subject, tolerance));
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
    return detail::profile_target(subject, detail::runnable_spec<Spec, T>(), phase, options);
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

/// What a script can be written for.
template <class T>
concept ScriptSubject = std::same_as<T, Graph> || std::same_as<T, Target>;

/// Writes `folder/NAME_SPEC_TIMER.py`, which times the graph or target. Returns its path.
template <class Spec, class Policy, ScriptSubject T = Graph>
std::filesystem::path write_repro(const T& subject, const std::filesystem::path& folder,
                                  const ReproOptions& options = {}) {
  if constexpr (detail::check_spec_source<Spec>() && detail::check_timer_source<Policy>()) {
    detail::Script script = detail::require_script<Spec>(subject);
    script.timer = {std::string(Policy::name), Policy::to_source()};
    if (const auto& recorded = options.recorded) {
      script.cache = recorded->forward.cache;
      if (recorded->forward.ok()) script.forward = recorded->forward.median();
      if (recorded->backward && recorded->backward->ok())
        script.backward = recorded->backward->median();
    }
    return detail::write_script(subject, script, folder, options.overwrite);
  } else {
    return {};
  }
}

/// Writes `folder/NAME_SPEC.py`, which runs the graph or target once. Returns its path.
template <class Spec, ScriptSubject T = Graph>
std::filesystem::path write_repro(const T& subject, const std::filesystem::path& folder,
                                  const ReproOptions& options = {}) {
  if constexpr (detail::check_spec_source<Spec>()) {
    return detail::write_script(subject, detail::require_script<Spec>(subject), folder,
                                options.overwrite);
  } else {
    return {};
  }
}

}  // namespace fxbench
