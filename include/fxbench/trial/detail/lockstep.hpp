// Runs a script in eager mode and under a spec, in turns of one step, and makes their rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/trial/detail/bystanders.hpp>
#include <fxbench/trial/detail/short_steps.hpp>
#include <fxbench/trial/detail/step_check.hpp>
#include <fxbench/trial/detail/step_rows.hpp>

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
    while (true) {
      try {
        return attempt();
      } catch (const SideEnded& ended) {
        const bool is_others = plan_.other && ended.role == Role::eager;
        const std::string why = (is_others ? "in " + plan_.other->label + ", " : "") + ended.what();
        // Some renamings, and changes below another user's folder, fail in a layer alone.
        for (const char* sign : {"Invalid cross-device link", "Value too large for defined"})
          plan_.layered = plan_.layered && why.find(sign) == std::string::npos;
        if (why_apart_ || (plan_.layered && fails_in_eager_too_)) throw refusal(why);
        say_("a run failed (" + why + "), so the two now run one after the other");
        why_apart_ = why;
      }
    }
  }

 private:
  /// On the host, finding the peak spoils a step's time. It is the first that should not compile.
  [[nodiscard]] std::optional<std::size_t> profiled_step() const {
    for (std::size_t i = 1; i < own_.size(); ++i) {
      if (!own_[i].time.compiled) return i + 2;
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
    note_step(own_, own);
    if (check) check->take(own);
    return true;
  }

  FXBENCH_LAZY bool follow(ScriptSide& eager, std::optional<StepCheck>& check) {
    const std::int64_t step = std::ssize(eager_) + 1;
    ready(eager, check && check->wants(step));
    while (eager.steps() < step) {
      if (!(check ? check->bring_to(eager, step) : eager.advance())) return false;
    }
    note_step(eager_, eager);
    if (check) check->take(eager);
    return true;
  }

  /// They do the same bookkeeping as the sides that they are set against.
  void bring_bystanders(const std::optional<StepCheck>& check) {
    bystanders_->catch_up(own_.size(), [&](ScriptSide& side) {
      ready(side, check && check->wants(side.steps() + 1));
    });
  }

  /// Eager first waits long before the other side has compiled.
  FXBENCH_LAZY static void look_ahead(ScriptSide& eager, StepCheck& check) {
    try {
      if (eager.advance()) check.anticipate(eager.records()[0]);
    } catch (const SideEnded&) {
      // Its turn will show that again, once it is known how the other side fares.
    }
  }

  /// Whether eager fails as the other side just has, for a reason other than the two's company.
  FXBENCH_LAZY bool fails_alike(ScriptSide& eager, const std::string& why) const {
    try {
      while (eager.steps() <= std::ssize(own_) && eager.advance()) continue;
    } catch (const SideEnded& too) {
      return too.what() == why && !tells_of_no_memory(why);
    }
    return false;
  }

  /// `eager` is null if it is to run afterwards. Only then is the other side's failure a result.
  FXBENCH_LAZY std::optional<Problem> take_turns(ScriptSide& own, ScriptSide* eager,
                                                 std::optional<StepCheck>& check) {
    Seconds next_word{};
    try {
      while (own.steps() < plan_.steps && lead(own, check)) {
        if (now() > next_word) {
          say_("step " + std::to_string(own.steps()) + " of " + std::to_string(plan_.steps));
          next_word = now() + Seconds(3);
        }
        if (eager == nullptr) continue;
        if (!follow(*eager, check)) break;
        if (bystanders_) bring_bystanders(check);
        if (!check || !check->wants(own.steps())) continue;
        check->judge(own.steps());
        if (bystanders_ && check->result().mismatch) bystanders_->note_mismatch(own);
      }
    } catch (const SideEnded& ended) {
      if (ended.role != Role::own) throw;
      if (eager == nullptr)
        return Problem{Status::failed,
                       "in step " + std::to_string(own_.size() + 1) + ", " + ended.what()};
      fails_in_eager_too_ = fails_alike(*eager, ended.what());
      throw;
    }
    return std::nullopt;
  }

  FXBENCH_LAZY ScriptSteps attempt() {
    const bool apart = why_apart_.has_value();
    own_.clear();
    eager_.clear();
    ScriptSide own(plan_, Role::own, nullptr, /*is_silent=*/apart);
    std::optional<ScriptSide> eager;
    if (!apart) eager.emplace(plan_, Role::eager, &own, /*is_silent=*/true);
    const std::shared_ptr<void> ending(nullptr, [this](void*) { bystanders_.reset(); });
    if (plan_.other) bystanders_.emplace(plan_, own, apart);
    std::optional<StepCheck> check;
    if (judge_) check.emplace(plan_, own, *judge_, apart, say_);
    if (check && eager) look_ahead(*eager, *check);
    const std::optional<Problem> failure = take_turns(own, eager ? &*eager : nullptr, check);
    ScriptSteps found{own.end()};
    if (apart) {
      eager.emplace(plan_, Role::eager, &own, /*is_silent=*/true);
      std::optional<StepCheck> none;
      while (eager_.size() < own_.size() + (failure ? 1 : 0) &&
             follow(*eager, eager_.size() < own_.size() ? check : none)) {
      }
      eager.reset();
      if (bystanders_) bring_bystanders(check);
      if (check && !own_.empty() && !eager_.empty()) {
        check->judge(1);
        if (plan_.steps > 1 && !check->result().mismatch) {
          check->doubt("only its first step was compared, since two runs side by side failed (" +
                       *why_apart_ + ')');
        }
      }
    }
    if (eager_.empty() && !failure) throw InputError(no_step());
    if (!failure && !found.captured.failure.empty()) throw InputError(found.captured.failure);
    if (check && eager_.size() < own_.size())
      check->doubt("in eager mode it ends after " + std::to_string(eager_.size()) + " steps");
    found.device = eager_.empty() ? "cpu" : eager_[0].device;
    found.steps = std::ssize(eager_);
    const Judgement judgement = check ? check->result() : Judgement{};
    check.reset();
    eager.reset();
    if (bystanders_) bystanders_->end();
    const std::string spoilt = failure ? "" : time_short_steps();
    found.rows = step_rows(plan_.spec.name, {eager_, own_, apart}, found.captured, judgement,
                           failure, tolerance_);
    if (bystanders_)
      found.rows = bystanders_->complete(found.rows, {eager_, own_, apart}, tolerance_);
    const bool busy = was_busy({eager_, own_});
    for (Row& row : found.rows) {
      if (busy) ContentionWatch::warn(row.measurement);
      if (spoilt.empty() || !row.measurement.ok()) continue;
      row.measurement.warn(spoilt);
      row.comparison = row.change = std::nullopt;
    }
    return found;
  }

  /// Gives the reason, if their times stay spoilt.
  FXBENCH_LAZY std::string time_short_steps() {
    if (!has_short_steps({eager_, own_})) return "";
    say_("its steps are short, so it runs again to time them without the check");
    std::vector<PastRun> runs{{Role::own, &own_}, {Role::eager, &eager_}};
    if (bystanders_) bystanders_->add_to(runs);
    try {
      time_again(plan_, runs, why_apart_.has_value());
      return "";
    } catch (const SideEnded& ended) {
      return "the check slows its short steps, and a run without it failed: " +
             std::string(ended.what());
    }
  }

  static InputError refusal(const std::string& why) {
    const bool is_about_files = why.find("[Errno") != why.npos || why.find("such file") != why.npos;
    return InputError{why + (is_about_files ? "; if it works by itself, the cause is that fxbench "
                                              "keeps it from changing your files"
                                            : "")};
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

  ScriptPlan plan_;
  std::optional<WorkerOptions> judge_;
  Tolerance tolerance_;
  std::function<void(const std::string&)> say_;
  StepHistory own_;
  StepHistory eager_;
  std::optional<Bystanders> bystanders_;
  std::optional<std::string> why_apart_;  ///< Set once the runs take place one after the other.
  bool fails_in_eager_too_ = false;
};

}  // namespace fxbench::detail
