// Runs a script in eager mode and under a spec, in turns of one step, and makes their rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/interleave.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/drift.hpp>
#include <fxbench/trial/detail/row.hpp>
#include <fxbench/trial/detail/step_check.hpp>

namespace fxbench::detail {

struct ScriptSteps {
  ScriptOutcome captured{};
  std::string device{};
  std::int64_t steps = 0;
  std::vector<Row> rows{};  ///< Eager's and the spec's. They do not yet name their target.
};

/// A script cannot make a step again, as a Trial asks of its sides. So each is checked and timed in
/// one go.
class Lockstep {
 public:
  /// `judge` is empty for no check.
  Lockstep(ScriptPlan plan, std::optional<WorkerOptions> judge, Tolerance tolerance,
           std::function<void(const std::string&)> say)
      : plan_(std::move(plan)),
        judge_(std::move(judge)),
        tolerance_(tolerance),
        say_(std::move(say)) {}

  /// Throws InputError if the script fails in eager mode, makes no step, or compiles nothing.
  FXBENCH_LAZY ScriptSteps run() {
    try {
      return attempt(/*apart=*/false);
    } catch (const SideEnded& ended) {
      const std::string why = ended.what();
      // Some renamings, and changes below another user's folder, fail in a layer alone.
      for (const char* sign : {"Invalid cross-device link", "Value too large for defined"})
        plan_.layered = plan_.layered && why.find(sign) == std::string::npos;
      if (plan_.layered && ended.role.empty()) throw refusal(why);
      say_("its " + ended.role + " run failed (" + why +
           "), so the two now run one after the other");
    }
    try {
      return attempt(/*apart=*/true);
    } catch (const SideEnded& ended) {
      throw refusal(ended.what());
    }
  }

 private:
  /// Each step's record, as rank 0 gives it, with the time and the peak of the worst rank.
  using History = std::vector<StepRecord>;

  static constexpr std::size_t warm_up_steps = 2;

  static void note(History& history, const ScriptSide& side) {
    StepRecord& step = history.emplace_back(side.records()[0]);
    for (const StepRecord& other : side.records()) {
      step.seconds = std::max(step.seconds, other.seconds);
      step.peak = std::max(step.peak, other.peak);
      step.compiled = step.compiled || other.compiled;
    }
  }

  /// On the host, finding the peak spoils a step's time. It is the first that should not compile.
  [[nodiscard]] std::optional<std::size_t> profiled_step() const {
    for (std::size_t i = 1; i < own_.size(); ++i) {
      if (!own_[i].compiled) return i + 2;
    }
    return std::nullopt;
  }

  void ready(ScriptSide& side, bool keeps) const {
    const bool profiles = profiled_step() == static_cast<std::size_t>(side.steps() + 1);
    for (const StepRecord& one : side.records())
      side.ask(one.rank, python_call("side.ready", profiles, keeps));
  }

  /// False if it has ended.
  FXBENCH_LAZY bool lead(ScriptSide& own, std::optional<StepCheck>& check) {
    ready(own, check && check->wants(own.steps() + 1));
    if (!own.advance()) return false;
    note(own_, own);
    if (check) check->take(own);
    return true;
  }

  FXBENCH_LAZY bool follow(ScriptSide& eager, std::optional<StepCheck>& check) {
    const std::int64_t step = eager.steps() + 1;
    ready(eager, check && check->wants(step));
    while (eager.steps() < step) {
      if (!(check ? check->bring_to(eager, step) : eager.advance())) return false;
    }
    note(eager_, eager);
    if (check) check->take(eager);
    return true;
  }

  FXBENCH_LAZY ScriptSteps attempt(bool apart) {
    own_.clear();
    eager_.clear();
    std::optional<StepCheck> check;
    if (judge_) check.emplace(plan_, *judge_, apart, say_);
    ScriptSide own(plan_, "own", /*is_silent=*/apart);
    std::optional<ScriptSide> eager;
    if (!apart) eager.emplace(plan_, "eager", /*is_silent=*/true);
    if (check) check->start();
    std::optional<Problem> failure;
    Seconds next_word{};
    try {
      while (own.steps() < plan_.steps && lead(own, check)) {
        if (now() > next_word) {
          say_("step " + std::to_string(own.steps()) + " of " + std::to_string(plan_.steps));
          next_word = now() + Seconds(3);
        }
        if (apart) continue;
        if (!follow(*eager, check)) break;
        if (check && check->wants(own.steps())) check->judge(own.steps());
      }
    } catch (const SideEnded& ended) {
      if (ended.role != "own") throw;
      failure = {Status::failed,
                 "in step " + std::to_string(own_.size() + 1) + ", " + ended.what()};
      if (!apart) {
        // If eager fails there too, and alike, it is the script's own fault.
        try {
          while (eager->steps() <= std::ssize(own_) && eager->advance()) continue;
        } catch (const SideEnded& too) {
          if (std::string(too.what()) == ended.what() && !tells_of_a_conflict(too.what()))
            throw SideEnded("", too.what());
        }
        throw;
      }
    }
    ScriptSteps found{own.end()};
    if (apart) {
      eager.emplace(plan_, "eager", /*is_silent=*/true);
      std::optional<StepCheck> none;
      while (eager_.size() < own_.size() + (failure ? 1 : 0) &&
             follow(*eager, eager_.size() < own_.size() ? check : none)) {
      }
      eager.reset();
      if (check && !own_.empty() && !eager_.empty()) check->judge(1);
    }
    if (eager_.empty() && !failure) throw InputError(no_step());
    if (!failure && !found.captured.failure.empty()) throw InputError(found.captured.failure);
    if (check && eager_.size() < own_.size())
      check->doubt("in eager mode it ends after " + std::to_string(eager_.size()) + " steps");
    found.device = eager_.empty() ? "cpu" : eager_[0].device;
    found.steps = std::ssize(eager_);
    add_rows(found, check ? check->result() : Judgement{}, failure, apart);
    return found;
  }

  static InputError refusal(const std::string& why) {
    const bool is_about_files = why.find("[Errno") != why.npos || why.find("such file") != why.npos;
    return InputError{why + (is_about_files ? "; if it works by itself, the cause is that fxbench "
                                              "keeps it from changing your files"
                                            : "")};
  }

  static bool tells_of_a_conflict(const std::string& reason) {
    return reason.find("out of memory") != std::string::npos;
  }

  [[nodiscard]] std::string no_step() const {
    const std::string name = plan_launch(plan_.words).name;
    if (plan_.step.empty()) {
      return name +
             " ended without a step of a torch.optim optimizer; name the function that "
             "makes one step with --step FUNCTION";
    }
    return name + " ended without a step: no function named " + plan_.step +
           " called anything that is compiled";
  }

  /// Those after the warm-up in which neither side did more than a step's work. If there are none,
  /// all but the first, or else that.
  [[nodiscard]] std::vector<std::size_t> timed_steps(bool& settled) const {
    const std::size_t count = std::min(own_.size(), eager_.size());
    std::vector<std::size_t> steps;
    for (std::size_t i = warm_up_steps; i < count; ++i) {
      if (!own_[i].compiled && !own_[i].profiled && !eager_[i].profiled) steps.push_back(i);
    }
    settled = !steps.empty();
    for (std::size_t i = count > 1 ? 1 : 0; i < count && !settled; ++i) steps.push_back(i);
    return steps;
  }

  FXBENCH_LAZY static Row timed_row(const std::string& name, const History& history,
                                    const std::vector<std::size_t>& steps, const BuildStatus& build,
                                    Rounds& rounds) {
    double all = 0;
    std::optional<double> waited;
    for (const std::size_t i : steps) {
      rounds.add({.timer = "wall", .samples = {Seconds(history[i].seconds)}, .kernel_time = false});
      all += history[i].seconds;
      if (history[i].waited) waited = waited.value_or(0) + *history[i].waited;
    }
    Measurement measured = steps.empty() ? Measurement::skipped("there is no step to compare")
                                         : rounds.finish(Stop::max_samples);
    measured.timer = "wall";
    for (std::size_t i = warm_up_steps; i < history.size(); ++i) {
      if (!history[i].compiled)
        measured.peak_bytes = std::max(measured.peak_bytes, history[i].peak);
    }
    if (const auto& problem = build.forward_problem) {
      measured.status = problem->status;
      measured.reason = problem->reason;
      if (problem->status != Status::mismatch) measured.samples.clear();
    }
    Row row = row_of(name, {build}, Phase::forward, std::move(measured));
    row.phase = Phase::both;
    if (waited && all > 0) row.data_share = *waited / all;
    for (std::size_t i = 0; i < history.size(); ++i) {
      row.losses.push_back(history[i].loss);
      if (history[i].compiled && row.graphs)
        row.compiled_at.push_back(static_cast<std::int64_t>(i + 1));
    }
    return row;
  }

  FXBENCH_LAZY void add_rows(ScriptSteps& found, const Judgement& judgement,
                             const std::optional<Problem>& failure, bool apart) const {
    BuildStatus build{.checked = judgement.checked,
                      .compile_time = Seconds(own_.empty() ? 0 : own_.back().compile_seconds),
                      .notes = judgement.notes,
                      .graphs = std::ssize(found.captured.graphs)};
    for (const std::string& note : own_.empty() ? std::vector<std::string>{} : own_.back().notes)
      add_once(build.notes, note);
    if (judgement.mismatch) build.set_mismatch(*judgement.mismatch);
    if (failure && !judgement.mismatch) build.forward_problem = failure;
    if (build.graphs == 0) build.checked.doubt(Phase::forward, "nothing was compiled");
    bool settled = false;
    const std::vector<std::size_t> steps = timed_steps(settled);
    Rounds base;
    Rounds rounds;
    found.rows = {timed_row("eager", eager_, steps, {.checked = {judgement.checked.forward}}, base),
                  timed_row(plan_.spec.name, own_, steps, build, rounds)};
    Row& own = found.rows[1];
    own.events = found.captured.events;
    const Measurement& eager = found.rows[0].measurement;
    if (!own.measurement.ok() || !eager.ok()) return;
    if (steps.size() < (settled ? 3 : 8)) {
      own.measurement.warn(
          "too few steps came after its warm-up for a verdict; ask for more --steps");
    } else if (apart) {
      own.comparison = compare_apart(eager, own.measurement, tolerance_);
      own.measurement.warn("it was timed before eager, and not in turns with it");
    } else {
      own.comparison = rounds.against(base, tolerance_);
    }
    if (!settled) own.measurement.warn("it was still compiling, so its time includes that");
  }

  ScriptPlan plan_;
  std::optional<WorkerOptions> judge_;
  Tolerance tolerance_;
  std::function<void(const std::string&)> say_;
  History own_;
  History eager_;
};

}  // namespace fxbench::detail
