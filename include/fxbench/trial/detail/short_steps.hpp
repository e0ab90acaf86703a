// Times a script's short steps again, in runs that nothing checks or records. The check's
// bookkeeping, and the cold caches after each of its pauses, add up to a millisecond to a step.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <iterator>
#include <span>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/statistics.hpp>
#include <fxbench/trial/detail/step_rows.hpp>

namespace fxbench::detail {

inline constexpr Seconds short_step{0.02};  ///< In a longer one, the check is a few percent.
inline constexpr std::size_t steps_in_a_turn = warm_up_steps + 3;

/// A run that has ended, with its records.
struct PastRun {
  Role role;
  StepHistory* history;
};

/// Whether they are short, and enough for a verdict.
FXBENCH_LAZY bool has_short_steps(const StepHistories& all) {
  bool settled = false;
  std::vector<Seconds> times;
  for (const std::size_t i : timed_steps(all, settled))
    times.emplace_back(std::min(all.own[i].time.seconds, all.eager[i].time.seconds));
  return settled && times.size() >= fewest_timed_steps && median(times) < short_step;
}

/// The time of each step of each of `runs`, which take turns.
FXBENCH_LAZY std::vector<std::vector<StepTime>> times_in_turns(const ScriptPlan& plan,
                                                               std::span<const PastRun> runs) {
  std::deque<ScriptSide> sides;
  for (const PastRun& run : runs)
    sides.emplace_back(plan, run.role, sides.empty() ? nullptr : &sides[0], /*is_silent=*/true);
  std::vector<std::vector<StepTime>> times(runs.size());
  while (std::ssize(times[0]) < plan.steps) {
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (!sides[i].advance()) throw SideEnded(runs[i].role, "it made fewer steps");
      const std::vector<StepRecord>& ranks = sides[i].records();
      for (std::size_t step = 0; step < ranks[0].turn.size(); ++step) {
        StepTime& time = times[i].emplace_back(ranks[0].turn[step]);
        for (const StepRecord& rank : ranks) time.take_worse(rank.turn.at(step));
      }
    }
  }
  return times;
}

/// Puts new times into the histories, of which the first is the leader's. Throws SideEnded, and
/// then leaves them as they were.
FXBENCH_LAZY void time_again(ScriptPlan plan, const std::vector<PastRun>& runs, bool apart) {
  plan.turn = steps_in_a_turn;
  plan.capture.save_inputs.clear();
  for (const PastRun& run : runs) plan.steps = std::min(plan.steps, std::ssize(*run.history));
  std::vector<std::vector<StepTime>> times;
  const std::size_t at_once = apart ? 1 : runs.size();
  for (std::size_t i = 0; i < runs.size(); i += at_once)
    std::ranges::move(times_in_turns(plan, {&runs[i], at_once}), std::back_inserter(times));
  for (std::size_t i = 0; i < runs.size(); ++i) {
    StepHistory& history = *runs[i].history;
    for (std::size_t step = 0; step < history.size(); ++step) {
      const bool was_timed = step < times[i].size() && !times[i][step].compiled;
      StepRecord& record = history[step];
      if (was_timed && !record.time.compiled) record.time = times[i][step];
      record.slowed = !was_timed || step == 0 || (step - 1) % steps_in_a_turn < warm_up_steps;
    }
  }
}

}  // namespace fxbench::detail
