// Compiles a subject in other ways, side by side, and says whether its fault stays.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/explain/detail/side_by_side.hpp>
#include <fxbench/minimize/detail/run_minimize.hpp>
#include <fxbench/run/detail/target_progress.hpp>

namespace fxbench::detail {

/// A graph, or else a whole run, with the fault that it shows.
struct Specimen {
  const Graph* graph = nullptr;
  const PlannedRun* run = nullptr;
  Symptom symptom{};
  Seconds overhead{};      ///< The part of a slowdown that no cure is expected to win back.
  bool may_hide = false;   ///< The symptom is that of a graph in it, and need not show here.
  bool unchecked = false;  ///< A cure for a slowdown is only timed on it.

  [[nodiscard]] const std::string& name() const {
    return graph != nullptr ? graph->name : run->target.name;
  }
  [[nodiscard]] std::string device() const {
    return graph != nullptr ? device_of(*graph) : run->device;
  }

  /// For eager's results, the check, and three compilations.
  [[nodiscard]] double bytes() const {
    return 3 * (graph != nullptr ? working_bytes(*graph) : run->facts.working_bytes);
  }

  FXBENCH_LAZY std::unique_ptr<Venue> venue(Worker& worker) const {
    return graph != nullptr ? in_worker(worker, *graph) : run->venue(worker, worker.machine(), 3);
  }
};

enum class Showing : std::uint8_t {
  stays,
  gone,
  other  ///< Something else goes wrong, which tells nothing of the fault.
};

struct Experiment {
  std::string title{};
  Variant variant{};
  Showing showing = Showing::other;
  CureTrial record{};
};

/// A variant's context undoes its changes, so a worker serves until it crashes.
class Experiments {
 public:
  /// Both must outlive it.
  Experiments(Pool& pool, const Inquiry& inquiry, Seconds deadline)
      : pool_(&pool), inquiry_(&inquiry), deadline_(deadline) {}

  [[nodiscard]] std::int64_t compilations() const { return compilations_; }

  void start_afresh() { retire_all(*pool_); }

  /// How many can run at once.
  FXBENCH_LAZY [[nodiscard]] std::size_t room(const Specimen& specimen) const {
    return side_by_side(*pool_, specimen.device(), specimen.bytes());
  }

  /// What is asked of an experiment.
  enum class Depth : std::uint8_t {
    fault,  ///< Whether the fault stays.
    cure    ///< That too, and it is checked and timed in both passes.
  };

  /// Takes at most `room` of them. They compile side by side, and are timed one at a time.
  FXBENCH_LAZY void run(const Specimen& specimen, const std::vector<Experiment*>& all,
                        Depth depth) {
    const MinimizeOptions& options = inquiry_->options;
    if (options.stop != nullptr && options.stop->load()) throw Interrupted{};
    if (now() > deadline_) throw OutOfTime{};
    const bool slower = inquiry_->when == When::slower;
    const bool timed = depth == Depth::cure || (depth == Depth::fault && slower);
    compilations_ += std::ssize(all) * (timed && slower ? 2 : 1);
    std::vector<std::optional<Trial>> trials(all.size());
    in_parallel(all.size(), [&](std::size_t i) {
      all[i]->record = {specimen.name(), specimen.graph == nullptr};
      guarded(*all[i], [&] {
        compile(trials[i], pool_->workers[i], specimen, all[i]->variant, depth, timed);
      });
    });
    for (std::size_t i = 0; i < all.size(); ++i) {
      Experiment& one = *all[i];
      if (one.record.status == Status::ok)
        guarded(one, [&] { judge(one, *trials[i], specimen, timed, depth); });
      one.record.cured = one.showing == Showing::gone;
      if (trials[i]) attempt([&] { trials[i]->release(); });
      if (options.progress)
        options.progress("tried " + one.title + ": " +
                         (one.record.cured ? "no fault" : one.record.reason));
    }
  }

 private:
  static constexpr const char* changed = "(trial)";

  template <class Step>
  static void guarded(Experiment& one, const Step& step) {
    if (const auto problem = attempt(step)) {
      one.showing = Showing::other;
      one.record.status = problem->status;
      one.record.reason = problem->reason;
    }
  }

  FXBENCH_LAZY void compile(std::optional<Trial>& trial, Worker& worker, const Specimen& specimen,
                            const Variant& variant, Depth depth, bool timed) const {
    const bool slower = inquiry_->when == When::slower;
    worker.evaluate({.imports = {"import torch"}, .call = "torch.compiler.reset()"});
    const bool check = !slower || (depth == Depth::cure && !specimen.unchecked);
    const bool backward = depth == Depth::cure || !slower || specimen.graph == nullptr ||
                          specimen.symptom.phase == Phase::backward;
    trial.emplace(specimen.venue(worker),
                  std::vector<Entrant>{{{.name = changed}, true, variant},
                                       {inquiry_->baseline, false},
                                       {inquiry_->spec, false}},
                  TrialOptions{.check = check, .backward = backward, .needs_reference = true});
    if (const auto& problem = trial->eager_problem())
      throw Error("eager fails: " + problem->reason);
    trial->prepare(changed);
    // This ends the check, which the other sides do not need, and which can take long.
    if (is_sound(*trial)) trial->conclude(changed);
    if (!timed || !is_sound(*trial)) return;
    trial->prepare(inquiry_->baseline.name);
    if (slower) trial->prepare(inquiry_->spec.name);
  }

  static bool is_sound(const Trial& trial) {
    return !trial.of(changed).build.problem(Phase::backward);
  }

  FXBENCH_LAZY void judge(Experiment& one, Trial& trial, const Specimen& specimen, bool timed,
                          Depth depth) const {
    const Prepared& prepared = trial.of(changed);
    one.showing = Showing::gone;
    if (timed && is_sound(trial)) {
      const bool both = depth == Depth::cure && prepared.build.has_backward;
      const Phase phase = specimen.graph != nullptr && inquiry_->when == When::slower
                              ? specimen.symptom.phase
                              : Phase::forward;
      time(one, trial, specimen, phase, true);
      if (both)
        time(one, trial, specimen, phase == Phase::forward ? Phase::backward : Phase::forward,
             false);
    }
    const BuildStatus& build = prepared.build;
    if (inquiry_->when == When::mismatch && build.raises_as_eager) return;
    one.record.checked = build.least_checked();
    std::optional<Symptom> same;
    if (inquiry_->when == When::fails) same = same_failure(build, specimen.symptom);
    if (inquiry_->when == When::mismatch) same = same_difference(build, specimen.symptom);
    if (const auto& problem = build.problem(Phase::backward)) {
      one.showing = Showing::other;
      one.record.status = problem->status;
      one.record.reason = problem->reason;
    }
    if (inquiry_->when == When::mismatch && one.showing == Showing::gone &&
        one.record.checked == Checked::no) {
      one.showing = Showing::other;
      one.record.reason = "it could not be checked";
    }
    if (!same) return;
    one.showing = Showing::stays;
    one.record.reason = same->description;
  }

  /// A slowdown is gone if the trial is faster than the spec by the verdict, and less of the loss
  /// is left than the minimiser would keep. The other pass must not lose what that wins.
  FXBENCH_LAZY void time(Experiment& one, Trial& trial, const Specimen& specimen, Phase phase,
                         bool at_fault) const {
    const bool slower = inquiry_->when == When::slower;
    std::vector<std::string> sides{changed, inquiry_->baseline.name};
    if (slower) sides.push_back(inquiry_->spec.name);
    Interleaved timed;
    const auto verdict = [&](std::size_t side) {
      return timed.comparisons[side].value_or(Comparison{}).verdict;
    };
    for (int tries = 0;
         tries == 0 || (slower && at_fault && tries < 3 && verdict(2) == Verdict::inconclusive);
         ++tries) {
      timed = trial.time(inquiry_->timer, phase, sides).times;
      for (const Measurement& side : timed.measurements) {
        if (!side.ok() && !slower) return;  // Such as a baseline that cannot run it.
        if (!side.ok()) throw Error(side.reason);
      }
    }
    const Seconds time = timed.measurements[0].median();
    const Seconds baseline = timed.measurements[1].median();
    one.record.timer = inquiry_->timer.name;
    CureTime& row = one.record.times.emplace_back(
        CureTime{specimen.graph != nullptr ? phase : Phase::both, time, {}, baseline});
    if (!slower) return;
    const Seconds before = row.before.emplace(timed.measurements[2].median());
    if (!at_fault) {
      const CureTime& first = one.record.times[0];
      if (one.showing != Showing::gone ||
          time - before < first.before.value_or(first.time) - first.time)
        return;
      one.record.reason = std::string(to_string(phase)) + " loses what that wins";
    } else {
      const bool level = verdict(1) == Verdict::same || verdict(1) == Verdict::slower;
      const bool most = time - baseline - specimen.overhead <
                        inquiry_->options.keep * (before - baseline - specimen.overhead);
      if (verdict(2) == Verdict::slower && (level || most)) return;
      // A whole run may hide a graph's loss, and then the change must only do no harm.
      one.record.hides_fault = specimen.may_hide && level && verdict(2) != Verdict::faster;
      if (one.record.hides_fault) return;
      one.record.reason =
          "it takes " + format_time(time) + ", against " + format_time(before) + " before";
    }
    one.showing = Showing::stays;
  }

  Pool* pool_;
  const Inquiry* inquiry_;
  Seconds deadline_;
  std::int64_t compilations_ = 0;
};

}  // namespace fxbench::detail
