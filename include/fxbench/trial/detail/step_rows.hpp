// From the records of a script's steps to its rows.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <fxbench/check/detail/judgement.hpp>
#include <fxbench/core/detail/contention.hpp>
#include <fxbench/core/interleave.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/drift.hpp>
#include <fxbench/trial/detail/row.hpp>
#include <fxbench/trial/detail/script_side.hpp>

namespace fxbench::detail {

/// Each step's record, as rank 0 gives it, with the time and the peak of the worst rank.
using StepHistory = std::vector<StepRecord>;

struct StepHistories {
  StepHistory eager{};
  StepHistory own{};
  bool apart = false;  ///< They ran one after the other.
};

inline constexpr std::size_t warm_up_steps = 2;
inline constexpr std::size_t fewest_timed_steps = 3;  ///< For a verdict.

inline void note_step(StepHistory& history, const ScriptSide& side) {
  StepRecord& step = history.emplace_back(side.records()[0]);
  for (const StepRecord& other : side.records()) {
    step.time.take_worse(other.time);
    step.peak = std::max(step.peak, other.peak);
    step.slowed = step.slowed || other.slowed;
  }
}

/// Those after the warm-up in which neither side did more than a step's work. If there are none,
/// all but the first, or else that.
FXBENCH_LAZY std::vector<std::size_t> timed_steps(const StepHistories& all, bool& settled) {
  const auto& [eager, own, apart] = all;
  const std::size_t count = std::min(own.size(), eager.size());
  std::vector<std::size_t> steps;
  for (std::size_t i = warm_up_steps; i < count; ++i) {
    if (!own[i].time.compiled && !own[i].slowed && !eager[i].slowed) steps.push_back(i);
  }
  settled = !steps.empty();
  for (std::size_t i = count > 1 ? 1 : 0; i < count && !settled; ++i) steps.push_back(i);
  return steps;
}

/// Whether other work took their cores. The script's own loaders may have, so it asks the machine
/// too, once the runs have ended.
FXBENCH_LAZY bool was_busy(const StepHistories& all) {
  bool settled = false;
  double over = 0;
  for (const std::size_t i : timed_steps(all, settled)) {
    for (const StepTime& time : {all.eager[i].time, all.own[i].time})
      over += time.starved - ContentionWatch::starving * time.seconds;
  }
  if (over <= 0) return false;
  std::this_thread::sleep_for(Seconds{0.5});  // Killed processes still free their memory.
  return are_cores_short(all.own[0].threads);
}

FXBENCH_LAZY Row row_of_steps(const std::string& name, const StepHistory& history,
                              const std::vector<std::size_t>& steps, const BuildStatus& build,
                              Rounds& rounds) {
  double all = 0;
  std::optional<double> waited;
  for (const std::size_t i : steps) {
    rounds.add(
        {.timer = "wall", .samples = {Seconds(history[i].time.seconds)}, .kernel_time = false});
    all += history[i].time.seconds;
    if (history[i].time.waited) waited = waited.value_or(0) + *history[i].time.waited;
  }
  Measurement measured = steps.empty() ? Measurement::skipped("there is no step to compare")
                                       : rounds.finish(Stop::max_samples);
  measured.timer = "wall";
  for (std::size_t i = warm_up_steps; i < history.size(); ++i) {
    if (!history[i].time.compiled)
      measured.peak_bytes = std::max(measured.peak_bytes, history[i].peak);
  }
  if (const auto& problem = build.forward_problem) {
    measured.status = problem->status;
    measured.reason = problem->reason;
    if (problem->status != Status::mismatch) measured.samples.clear();
  }
  Row row = row_of(name, {build}, Phase::forward, std::move(measured));
  row.phase = Phase::both;
  if (!history.empty()) row.loaded = history[0].loaded;
  if (waited && all > 0) row.data_share = *waited / all;
  for (std::size_t i = 0; i < history.size(); ++i) {
    row.losses.push_back(history[i].loss);
    if (history[i].time.compiled && row.graphs)
      row.compiled_at.push_back(static_cast<std::int64_t>(i + 1));
  }
  return row;
}

/// Eager's row and the spec's.
FXBENCH_LAZY std::vector<Row> step_rows(const std::string& spec, const StepHistories& all,
                                        const ScriptOutcome& captured, const Judgement& judgement,
                                        const std::optional<Problem>& failure,
                                        Tolerance tolerance) {
  BuildStatus build{.checked = judgement.checked,
                    .compile_time = Seconds(all.own.empty() ? 0 : all.own.back().compile_seconds),
                    .notes = judgement.notes,
                    .graphs = std::ssize(captured.graphs)};
  for (const std::string& note :
       all.own.empty() ? std::vector<std::string>{} : all.own.back().notes)
    add_once(build.notes, note);
  if (judgement.mismatch) build.set_mismatch(*judgement.mismatch);
  if (failure && !judgement.mismatch) build.forward_problem = failure;
  if (build.graphs == 0) build.checked.doubt(Phase::forward, "nothing was compiled");
  bool settled = false;
  const std::vector<std::size_t> steps = timed_steps(all, settled);
  Rounds base;
  Rounds rounds;
  std::vector<Row> rows{
      row_of_steps("eager", all.eager, steps, {.checked = {judgement.checked.forward}}, base),
      row_of_steps(spec, all.own, steps, build, rounds)};
  Row& own = rows[1];
  own.events = captured.events;
  if (!all.own.empty()) own.compiling = all.own.back().compiling;
  const Measurement& eager = rows[0].measurement;
  if (!own.measurement.ok() || !eager.ok()) return rows;
  if (steps.size() < (settled ? fewest_timed_steps : 8)) {
    own.measurement.warn("too few steps came after its warm-up");
  } else if (all.apart) {
    own.comparison = compare_apart(eager, own.measurement, tolerance);
    own.measurement.warn("it was timed before eager, and not in turns with it");
  } else {
    own.comparison = rounds.against(base, tolerance);
  }
  if (settled) return rows;
  const bool compiles = std::any_of(steps.begin(), steps.end(), [&](std::size_t i) {
    return i >= warm_up_steps && all.own[i].time.compiled;
  });
  own.measurement.warn(compiles ? "it was still compiling, so its time includes that"
                                : "no step came after its warm-up that the check did not slow");
  return rows;
}

}  // namespace fxbench::detail
