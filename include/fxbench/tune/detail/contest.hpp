// One set of switches against another: the experiment, and what it shows.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/report/tuning.hpp>
#include <fxbench/search/detail/experiments.hpp>
#include <fxbench/torch/detail/modules.hpp>
#include <fxbench/trial/detail/row.hpp>
#include <fxbench/tune/detail/switchboard.hpp>

namespace fxbench::detail {

/// How one set fared in one trial.
struct Contender {
  Items set{};
  Row row{};  ///< Its comparison is with the other side.
  std::optional<Seconds> kernel_time{};
  /// Its time over the standard's, which is plain torch.compile unless that has a fault.
  double relative = 1;
  bool is_dismissed = false;  ///< It gains nothing, so it was spared the check after timing.

  [[nodiscard]] bool ok() const { return row.measurement.ok(); }
  [[nodiscard]] Seconds time() const { return row.measurement.median(); }
  [[nodiscard]] Verdict verdict() const { return row.comparison.value_or(Comparison{}).verdict; }

  /// Enough to be followed up. Only a confirmation makes a winner.
  [[nodiscard]] bool gains(double rtol) const {
    const std::optional<Comparison>& found = row.comparison;
    return found && (found->verdict == Verdict::faster ||
                     (found->verdict == Verdict::inconclusive && found->ratio_high < 1 &&
                      found->ratio < 1 - rtol));
  }

  /// It loses too little to matter. A loss that is sure matters from half of the tolerance.
  [[nodiscard]] bool is_level(double rtol) const {
    const std::optional<Comparison>& found = row.comparison;
    return ok() && found && found->ratio < 1 + rtol && found->ratio_low < 1 + rtol / 2;
  }

  [[nodiscard]] bool has_quicker_kernels(const Contender& other, double rtol) const {
    return ok() && kernel_time && other.kernel_time &&
           *kernel_time < *other.kernel_time * (1 - rtol);
  }
};

template <class = void>
class Contests {
 public:
  using Purpose = TuningTrial::Purpose;
  /// Hears of the set, and then of the other side. Gives whether the experiment holds.
  using End = std::function<bool(const Contender&, const Contender&)>;

  /// Both must outlive it. The pool's first spec is Inductor, and its first timer decides.
  Contests(const Pool& pool, const Switchboard<>& board, bool gpu, double rtol)
      : pool_(&pool), board_(&board), rtol_(rtol) {
    if (gpu) set_up_ = torch_modules().source("machine", "share_assembler()");
    for (const AnyTimer& timer : pool.timers) {
      if (gpu && timer.times_kernels) kernel_timer_ = &timer;
    }
  }

  /// The other side has passed the check before, and is checked again only with `both`.
  [[nodiscard]] Experiment experiment(const Items& set, const Items& against, Purpose purpose,
                                      const End& end, bool both = false) const {
    const auto own = std::make_shared<Contender>(Contender{set});
    const auto other = std::make_shared<Contender>(Contender{against});
    const auto compile = [both](Trial& trial) {
      if (const auto& problem = trial.eager_problem())
        throw Error("eager fails: " + problem->reason);
      if (!trial.prepare(changed).obstacle(Phase::forward) || both) trial.prepare(unchanged);
    };
    const auto time = [=, this](Trial& trial) {
      if (trial.was_tried(unchanged)) take_times(trial, *own, *other, purpose);
    };
    const auto check = [=, this](Trial& trial) {
      own->is_dismissed = !both && purpose == Purpose::search && !own->gains(rtol_);
      conclude(trial, changed, *own);
      if (both) conclude(trial, unchanged, *other);
    };
    const auto ended = [=](const std::optional<Problem>& problem) {
      if (problem) own->row.measurement = other->row.measurement = problem->as_measurement("");
      if (!own->ok()) own->row.comparison.reset();
      return end(*own, *other);
    };
    return {.sides = {entrant(changed, set, true), entrant(unchanged, against, both)},
            .options = {.needs_reference = true},
            .set_up = set_up_,
            .compile = compile,
            .time = time,
            .check = check,
            .end = ended};
  }

 private:
  static constexpr const char* changed = "(trial)";
  static constexpr const char* unchanged = "(other)";

  [[nodiscard]] Entrant entrant(const char* name, const Items& set, bool checked) const {
    Source source = board_->prescription(set).callable_source();
    if (const double roundoff = board_->roundoff(set); roundoff > 0)
      source.helpers.push_back("whole.roundoff = " + python_value(Argument::real(roundoff)));
    return {{.name = name}, checked, Variant{source, pool_->specs[0].name}};
  }

  /// A search may pass over a gain that is hard to see. A decision on the winner gets more tries.
  void take_times(Trial& trial, Contender& own, Contender& other, Purpose purpose) const {
    for (int left = purpose == Purpose::search ? 1 : 3; left > 0; --left) {
      const Timed timed = trial.time(pool_->timers[0], Phase::forward, {unchanged, changed});
      other.row.measurement = timed.times.measurements[0];
      own.row.measurement = timed.times.measurements[1];
      own.row.comparison = timed.times.comparisons[1];
      if (!own.row.comparison || own.verdict() != Verdict::inconclusive) break;
    }
    // It comes last, since a profiler that has been attached slows the process.
    if (kernel_timer_ == nullptr || purpose != Purpose::search || !own.ok()) return;
    const Timed kernels = trial.time(*kernel_timer_, Phase::forward, {changed});
    if (const Measurement& measured = kernels.times.measurements[0]; measured.ok())
      own.kernel_time = measured.median();
  }

  static void conclude(Trial& trial, const char* side, Contender& contender) {
    const Prepared& prepared = contender.is_dismissed ? trial.of(side) : trial.conclude(side);
    Row& row = contender.row;
    const std::optional<Comparison> comparison = row.comparison;
    const auto& problem = prepared.build.problem(Phase::backward);
    row = row_of(side, prepared, Phase::forward,
                 problem ? problem->as_measurement(row.measurement.timer) : row.measurement);
    row.comparison = comparison;
  }

  const Pool* pool_;
  const Switchboard<>* board_;
  double rtol_;
  std::optional<Source> set_up_;
  const AnyTimer* kernel_timer_ = nullptr;
};

}  // namespace fxbench::detail
