// Turns the trials of a search into its Tuning, which is whole after each of them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <fxbench/core/detail/contention.hpp>
#include <fxbench/report/detail/compile_cost.hpp>
#include <fxbench/report/render/detail/answer_lines.hpp>
#include <fxbench/report/tuning.hpp>
#include <fxbench/tune/detail/contest.hpp>

namespace fxbench::detail {

template <class = void>
class Logbook {
 public:
  /// Both must outlive it. `calls` is how many of the target's make up one sample.
  Logbook(Tuning& tuning, const Switchboard<>& board, std::int64_t calls)
      : tuning_(&tuning), board_(&board), calls_(std::max<std::int64_t>(calls, 1)) {}

  /// The first two trials, of which one is ok.
  void begin(const Contender& plain, const Contender& eager) {
    has_plain_ = plain.ok();
    if (eager.ok()) eager_ = eager.relative;
    if (has_plain_) tuning_->plain_code = board_->prescription({}).program();
    add(plain, eager.set, TuningTrial::Purpose::search);
    add(eager, plain.set, TuningTrial::Purpose::search);
  }

  void add(const Contender& one, const Items& against, TuningTrial::Purpose purpose) {
    const Row& row = one.row;
    const bool compiles = !Switchboard<>::is_eager(one.set);
    const std::optional<Seconds> compile = compiles ? row.compile_work() : std::nullopt;
    if (first_.emplace(one.set, Compiled{compile, row.compiling.cached}).second && compiles)
      ++tuning_->compilations;
    tuning_->trials.push_back(
        {.switches = board_->names(one.set),
         .code = board_->prescription(one.set).program(),
         .purpose = purpose,
         .lossy = board_->roundoff(one.set) > 0,
         .status = row.measurement.status,
         .reason = one.ok() ? row.doubt : row.measurement.reason,
         .checked = row.checked,
         .accuracy = row.accuracy,
         .time = one.ok() ? std::optional(one.time()) : std::nullopt,
         .compile = compile,
         .cached = row.compiling.cached,
         .peak_bytes = memory_of(row),
         .against = board_->names(against),
         .comparison = row.comparison,
         .ratio = one.ok() && has_plain_ ? std::optional(one.relative) : std::nullopt});
    add_notes(one);
  }

  /// `winner` has been added.
  [[nodiscard]] Advice advice(const Contender& winner, bool verified) const {
    const Row& row = winner.row;
    Advice found{.switches = board_->names(winner.set),
                 .code = board_->prescription(winner.set).program(),
                 .verified = verified,
                 .lossy = board_->roundoff(winner.set) > 0,
                 .time = winner.time(),
                 .compile = first_.at(winner.set).time,
                 .cached = first_.at(winner.set).cached,
                 .peak_bytes = memory_of(row),
                 .checked = row.checked,
                 .doubt = row.doubt,
                 .accuracy = row.accuracy};
    for (const std::size_t place : winner.set) {
      if (const Switch& one = board_->at(place); !one.condition.empty())
        found.conditions.push_back("With " + one.name + ": " + one.condition);
    }
    if (row.compiling.set_aside_bytes)
      found.conditions.emplace_back("Its peak memory is what the CUDA graphs set aside for good.");
    if (has_plain_) found.ratio = winner.relative;
    if (!found.compile) return found;
    if (const auto& [plain, cached] = first_.at({}); has_plain_ && plain && cached == found.cached)
      found.repaid_after = calls_to_repay(*found.compile - *plain, winner, 1);
    if (eager_) found.repaid_over_eager = calls_to_repay(*found.compile, winner, *eager_);
    return found;
  }

 private:
  struct Compiled {
    std::optional<Seconds> time{};
    double cached = 0;
  };

  void add_notes(const Contender& one) {
    const Measurement& measurement = one.row.measurement;
    for (const std::string& why : one.row.compiling.ungraphed)
      add_once(tuning_->notes, "CUDA graphs were skipped: " + why + '.');
    if (was_starved(measurement)) add_once(tuning_->notes, busy_sentence);
    // "Nothing helps" must not pass for a verdict on lines that were mistyped.
    if (measurement.status == Status::failed && one.set.size() == 1 && board_->is_own(one.set[0])) {
      add_once(tuning_->notes, "Your switch " + board_->at(one.set[0]).name +
                                   " failed, so it was not timed: " + measurement.reason);
    }
  }

  static std::optional<std::int64_t> memory_of(const Row& row) {
    const std::optional<std::int64_t>& set_aside = row.compiling.set_aside_bytes;
    return set_aside ? set_aside : row.measurement.peak_bytes;
  }

  /// Empty if it saves nothing over one that takes `other` times as long as the standard.
  [[nodiscard]] std::optional<std::int64_t> calls_to_repay(Seconds cost, const Contender& winner,
                                                           double other) const {
    return detail::calls_to_repay(cost, winner.time() * (other / winner.relative - 1), calls_);
  }

  Tuning* tuning_;
  const Switchboard<>* board_;
  std::int64_t calls_;
  bool has_plain_ = false;
  std::optional<double> eager_;  ///< As `relative` in a Contender.
  std::map<Items, Compiled> first_;
};

}  // namespace fxbench::detail
