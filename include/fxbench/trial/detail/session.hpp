// One subject with its reference and its sides, in the process that holds them.
#pragma once

#include <ATen/Parallel.h>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <fxbench/check/detail/recheck.hpp>
#include <fxbench/check/detail/reference.hpp>
#include <fxbench/core/detail/contention.hpp>
#include <fxbench/core/detail/pairs.hpp>
#include <fxbench/core/interleave.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/drift.hpp>
#include <fxbench/subject/detail/program_subject.hpp>
#include <fxbench/subject/detail/target_subject.hpp>
#include <fxbench/trial/detail/answers.hpp>

namespace fxbench::detail {

/// What a worker does around the calls of one spec in one round. Either may be empty.
struct TurnHooks {
  std::function<void(const std::string& spec)> before{};
  std::function<void(const Measurement&)> after{};
};

/// It does each step that a Trial asks of it. A side is compiled once, however often it is timed.
/// A template, so that only the units that make one pay to compile it.
template <class = void>
class BasicSession {
 public:
  /// A malformed graph is the caller's mistake, and so an exception and not a status. Without
  /// `start_host`, a target's sides share this process.
  template <class Subject>
  BasicSession(const Subject& subject, const LoadOptions& options, StartHost start_host = {})
      : options_(options) {
    validate(options.tolerance);
    if constexpr (std::same_as<Subject, Target>) {
      subject_ = std::make_unique<TargetSubject<>>(
          subject, TargetOptions{options.share, options.together, std::move(start_host)});
    } else {
      if constexpr (std::same_as<Subject, Graph>) validate(graph_.emplace(subject));
      subject_ = std::make_unique<ProgramSubject<Subject>>(subject, options.share);
    }
    // A real callable's sides need what eager's run shows, even with no check.
    if (!options.check && !subject_->has_state()) return;
    loaded_.problem = attempt([&] { reference_.emplace(*subject_, options.tolerance); });
    loaded_.has_backward = !options.together && reference_ && reference_->has_backward();
    if (!options.check) drop_reference();
  }

  [[nodiscard]] const Loaded& loaded() const { return loaded_; }

  /// The side goes by the spec's name from then on. Whatever goes wrong is a status.
  Prepared prepare(
      const AnySpec& spec, bool backward, bool checked, const PassHook& entering = [](Phase) {}) {
    Held& held = held_[spec.name] = {.context = spec.context};
    BuildStatus& build = held.prepared.build;
    const python::Entered context = enter(held.context);
    const Passes passes{backward, announcing(entering)};
    build.forward_problem = subject_->has_state() ? loaded_.problem : std::nullopt;
    if (!build.forward_problem)
      build.forward_problem = attempt([&] { held.side = subject_->open(spec); });
    if (build.forward_problem) return held.prepared;
    const bool judged = checked && reference_ && reference_->has_values();
    const bool is_reference = spec.is_eager && !subject_->has_state();
    if (reference_ && !is_reference && (judged || subject_->has_state())) {
      held.judgement = reference_->judge(spec, *held.side, build, passes, judged);
    } else {
      held.side->start(build, passes, {});
      build.checked = {judged, judged};
    }
    passes.entering(Phase::forward);
    held.side->settle(build, passes);
    if (const auto& problem = build.problem(Phase::backward);
        options_.times_wrong && problem && problem->status == Status::mismatch) {
      BuildStatus anyway;
      held.side->settle(anyway, passes);
      held.prepared.runs_wrong = !anyway.forward_problem;
      if (anyway.graphs) build.graphs = anyway.graphs;
    }
    if (build.graphs == 0 && !build.forward_problem) {
      held.judgement.lower(Phase::forward, Checked::partly, "nothing was compiled");
      record(build, held.judgement);
    }
    build.checked.awaits_recheck = build.checked.forward && !spec.is_eager;
    held.prepared.events = held.side->events();
    held.prepared.compiling = held.side->compile_facts();
    held.prepared.loaded = held.side->loaded();
    if (graph_ && spec.source_for)
      attempt([&] { held.prepared.source = spec.source_for(*graph_); });
    return finished(held);
  }

  /// The second part of the check. Whatever timing there is comes first, since this may make the
  /// code meet other addresses and sizes.
  Prepared recheck(const std::string& spec, const PassHook& entering = [](Phase) {}) {
    Held& held = held_.at(spec);
    drop_reference();
    if (!held.prepared.recheck_due()) return finished(held);
    const python::Entered context = enter(held.context);
    Recheck<>(*subject_, *held.side, options_.tolerance, held.judgement)
        .run(held.prepared.build, held.timed, announcing(entering));
    return finished(held);
  }

  /// For one that has no problem in forward.
  [[nodiscard]] Side& side(const std::string& spec) const { return *held_.at(spec).side; }

  /// From one untimed call. Empty if the pass does not run, or works in memory of its own.
  [[nodiscard]] std::optional<std::int64_t> peak(const std::string& spec, Phase phase) const {
    std::optional<std::int64_t> bytes;
    if (!problem_in(spec, phase)) attempt([&] { bytes = side(spec).peak(phase); });
    return bytes;
  }

  /// Times one pass in alternating rounds. The first of `specs` is what the others are compared
  /// with. A pass that has a problem, or meets one, gets that status.
  Timed time(const std::vector<std::string>& specs, Phase phase, const AnyTimer& timer,
             const MeasureOptions& options, Tolerance tolerance = {}, const TurnHooks& hooks = {}) {
    drop_reference();
    Timed timed{.problems = std::vector<std::optional<Problem>>(specs.size())};
    TurnWatch watch(/*sifts=*/options_.renews);
    const auto take_round = [&](Side& own, const MeasureOptions& round) {
      const Suspended others(processes_beside(own.process()));
      return watch.take(own, [&] { return own.sample(phase, timer, round); });
    };
    std::vector<Candidate> candidates;
    for (std::size_t i = 0; i < specs.size(); ++i) {
      held_.at(specs[i]).timed = true;
      candidates.emplace_back([&, i](const MeasureOptions& round) {
        if (hooks.before) hooks.before(specs[i]);
        Measurement result;
        std::optional<Problem>& problem = timed.problems[i] = problem_in(specs[i], phase);
        if (!problem) problem = attempt([&] { result = take_round(side(specs[i]), round); });
        if (problem) result = problem->as_measurement(timer.name);
        if (hooks.after) hooks.after(result);
        return result;
      });
    }
    timed.times = steady_times(specs, candidates, watch, options, tolerance);
    return timed;
  }

  /// Frees what timing does not need. Gives the bytes of GPUs that its sides' processes hold.
  double rest() {
    drop_reference();
    double bytes = 0;
    for (auto& [name, held] : held_) {
      if (Side* own = held.side.get()) attempt([&] { bytes += own->rest(); });
    }
    return bytes;
  }

 private:
  struct Held {
    std::optional<Source> context{};
    std::unique_ptr<Side> side{};
    Prepared prepared{};  ///< With the passes apart.
    Judgement judgement{};
    bool timed = false;
  };

  static python::Entered enter(const std::optional<Source>& context) {
    if (!context) return {};
    return python::Entered(python::Namespace(*context).eval(context->call));
  }

  /// Takes them again where the CPU was busy, or where one pair of processes cannot decide.
  Interleaved steady_times(const std::vector<std::string>& specs,
                           const std::vector<Candidate>& candidates, TurnWatch& watch,
                           const MeasureOptions& options, Tolerance tolerance) {
    const auto take_times = [&] {
      if (subject_->is_crowded()) return one_by_one(candidates, options, tolerance);
      return interleave(candidates, options, tolerance, now, patience(specs, options));
    };
    const int threads = options_.together ? at::get_num_threads() : 1;
    // Threads that wake for a short turn often wait for each other's core, though others are free.
    const auto is_busy = [&] {
      if (!watch.is_busy() || threads == 1) return watch.is_busy();
      const Suspended all(processes_beside("self"));
      return are_cores_short(threads);
    };
    Interleaved times = take_times();
    // Sleeping threads make short operators slower, so a passing disturbance is waited out first.
    if (watch.is_busy() && threads > 1) {
      if (is_busy()) std::this_thread::sleep_for(2 * options.budget);
      watch.restart();
      times = take_times();
    }
    bool was_busy = is_busy();
    if (was_busy && stop_spinning(specs)) {
      threads_sleep_ = true;
      times = take_times();
    }
    const auto with_warning = [&](Interleaved taken) {
      if (was_busy || threads_sleep_)
        std::ranges::for_each(taken.measurements, ContentionWatch::warn);
      return taken;
    };
    const auto in_new_processes = [&] {
      for (const std::string& spec : specs) side(spec).renew();
      watch.restart();
      Interleaved more = take_times();
      was_busy = was_busy || is_busy();
      return with_warning(std::move(more));
    };
    if (options_.renews && specs.size() == 2)
      times = over_pairs(with_warning(times), in_new_processes, tolerance, 240 * options.budget);
    return with_warning(std::move(times));
  }

  /// Half of what compiling took, since that was spent to get this very verdict.
  [[nodiscard]] Seconds patience(const std::vector<std::string>& specs,
                                 const MeasureOptions& options) const {
    if (!options_.patient) return {};
    Seconds compiling{};
    for (const std::string& spec : specs)
      compiling += held_.at(spec).prepared.build.compile_time.value_or(Seconds{});
    const Seconds least = (options_.renews ? 10 : 2) * options.budget;
    return std::clamp(compiling / 2, least, 30 * options.budget);
  }

  static Interleaved one_by_one(const std::vector<Candidate>& candidates,
                                const MeasureOptions& options, Tolerance tolerance) {
    Interleaved times;
    for (const Candidate& candidate : candidates) times.measurements.push_back(candidate(options));
    for (Measurement& own : times.measurements) {
      const bool first = times.comparisons.empty();
      times.comparisons.push_back(first ? std::nullopt
                                        : compare_apart(times.measurements[0], own, tolerance));
      if (times.comparisons.back())
        own.warn("it does not fit beside the baseline, so it was timed after it, not in turns");
    }
    return times;
  }

  /// None if the work is on a GPU, where the sides do not compete for cores.
  [[nodiscard]] std::vector<pid_t> processes_beside(const std::string& own) const {
    std::vector<pid_t> found;
    if (!cuda::devices_in_use({}).empty()) return found;
    for (const auto& [name, held] : held_) {
      const std::string process = held.side ? held.side->process() : "";
      if (!process.empty() && process != "self" && process != own)
        found.push_back(std::stoi(process));
    }
    return found;
  }

  /// On a busy CPU, each operator's threads would spin for a time slice while one has no core.
  bool stop_spinning(const std::vector<std::string>& specs) {
    bool any = false;
    for (const std::string& spec : specs) {
      if (Side* own = held_.at(spec).side.get())
        attempt([&] { any = own->stop_spinning() || any; });
    }
    return any;
  }

  /// Later sides are not checked.
  void drop_reference() {
    if (reference_) reference_->drop_values();
  }

  [[nodiscard]] PassHook announcing(const PassHook& entering) const {
    return [entering, together = options_.together](Phase phase) {
      entering(together ? Phase::forward : phase);
    };
  }

  [[nodiscard]] std::optional<Problem> problem_in(const std::string& spec, Phase phase) const {
    return held_.at(spec).prepared.obstacle(options_.together ? Phase::backward : phase);
  }

  Prepared finished(Held& held) {
    BuildStatus& build = held.prepared.build;
    attempt([&] {
      const auto spoilt = subject_->spoilt_input();
      held.prepared.spoilt = spoilt.has_value();
      if (spoilt && (!build.forward_problem || build.forward_problem->status == Status::mismatch))
        build.set_mismatch(stray_write(spoilt->first, spoilt->second));
    });
    if (build.forward_problem) build.checked.awaits_recheck = false;
    Prepared shown = held.prepared;
    if (options_.together) shown.build = build.with_passes_joined();
    // Its process and its memory are of no more use.
    if (shown.obstacle(Phase::forward)) held.side.reset();
    return shown;
  }

  LoadOptions options_;
  std::optional<Graph> graph_;
  std::unique_ptr<LiveSubject> subject_;
  std::optional<Reference<>> reference_;
  Loaded loaded_;
  std::map<std::string, Held> held_;
  bool threads_sleep_ = false;  ///< That lasts, and lengthens later times too.
};

using Session = BasicSession<>;

}  // namespace fxbench::detail
