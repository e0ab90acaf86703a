// The two further runs of a script that is set against another version. They are only timed.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/trial/detail/short_steps.hpp>
#include <fxbench/trial/detail/step_rows.hpp>

namespace fxbench::detail {

/// The check sets this version under the spec against the other in eager mode. These complete the
/// two pairs: the other version under the spec, and this one in eager mode.
class Bystanders {
 public:
  /// Both must outlive it. Unless they run `apart`, they start now.
  Bystanders(const ScriptPlan& plan, const ScriptSide& leader, bool apart)
      : plan_(&plan), leader_(&leader), apart_(apart) {
    for (Run& run : runs_) {
      if (!apart) run.side.emplace(plan, run.role, &leader, /*is_silent=*/true);
    }
  }

  /// Has each make its steps up to that one. `ready` comes before each.
  FXBENCH_LAZY void catch_up(std::size_t steps, const std::function<void(ScriptSide&)>& ready) {
    for (Run& run : runs_) {
      if (!run.side && !run.ended) run.side.emplace(*plan_, run.role, leader_, /*is_silent=*/true);
      try {
        while (!run.ended && run.history.size() < steps) {
          ready(*run.side);
          run.ended = !run.side->advance();
          if (!run.ended) note_step(run.history, *run.side);
        }
      } catch (const SideEnded& ended) {
        run.failure = {Status::failed, ended.what()};
        run.ended = true;
      }
      if (apart_) end(run);
    }
  }

  /// For the step in which `own` is found wrong. If the other version's has given the very same
  /// under the spec, and goes on to the same losses, the change is not to blame.
  FXBENCH_LAZY void note_mismatch(ScriptSide& own) {
    Run& other = runs_[0];
    if (!other.side || other.ended) return;
    was_alike_ = std::ranges::all_of(own.records(), [&](const StepRecord& one) {
      return own.ask(one.rank, "side.digest()") == other.side->ask(one.rank, "side.digest()");
    });
  }

  void end() {
    for (Run& run : runs_) end(run);
  }

  /// Those that have not failed.
  void add_to(std::vector<PastRun>& all) {
    for (Run& run : runs_) {
      if (!run.failure && !run.history.empty()) all.push_back({run.role, &run.history});
    }
  }

  /// Once they have ended. `rows` are the other version's in eager mode and this one's under the
  /// spec, as `step_rows` gave them for `all`. Gives all four, each of this version with its
  /// change.
  FXBENCH_LAZY std::vector<Row> complete(std::vector<Row> rows, const StepHistories& all,
                                         Tolerance tolerance) {
    const auto& [other, plain] = runs_;
    const auto rows_of = [&](const StepHistory& base, const StepHistory& own, const Run& run) {
      return step_rows(plan_->spec.name, {base, own, apart_}, run.captured, {}, run.failure,
                       tolerance);
    };
    Row eager = rows_of(plain.history, all.eager, plain)[0];
    if (plain.failure) eager.measurement = plain.failure->as_measurement("wall");
    eager.notes.emplace_back("not checked by itself: a script is checked in its compiled run");
    eager.change = rows_of(all.eager, plain.history, plain)[1].comparison;
    Row theirs = rows_of(all.own, other.history, other)[1];
    Row& own = rows[1];
    own.comparison.reset();
    if (own.measurement.ok() && theirs.measurement.ok())
      own.change = rows_of(other.history, all.own, other)[1].comparison;
    theirs.comparison.reset();
    if (own.measurement.status == Status::mismatch && was_alike_ && own.losses == theirs.losses) {
      theirs.measurement.status = Status::mismatch;
      theirs.measurement.reason = own.measurement.reason;
    }
    for (Row* row : {rows.data(), &theirs}) {
      row->other = true;
      row->spec = in_other_version(row->spec);
    }
    return {rows[0], eager, theirs, own};
  }

 private:
  struct Run {
    Role role = Role::other;
    std::optional<ScriptSide> side{};
    StepHistory history{};
    ScriptOutcome captured{};
    std::optional<Problem> failure{};
    bool ended = false;
  };

  static void end(Run& run) {
    if (run.side) run.captured = run.side->end();
    run.side.reset();
    run.ended = true;
  }

  const ScriptPlan* plan_;
  const ScriptSide* leader_;
  bool apart_;
  bool was_alike_ = false;
  std::array<Run, 2> runs_{{{Role::other}, {Role::plain}}};
};

}  // namespace fxbench::detail
