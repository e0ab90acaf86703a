// The search for the fastest switches: measure, climb, confirm, and drop what is not needed.
#pragma once

#include <algorithm>
#include <boost/core/noncopyable.hpp>
#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/report/render/detail/tuning_words.hpp>
#include <fxbench/tune/detail/alarm.hpp>
#include <fxbench/tune/detail/logbook.hpp>

namespace fxbench::detail {

/// After each trial, `report` holds the best so far, and `save` is called.
template <class = void>
class Tuner : boost::noncopyable {
 public:
  /// All must outlive it. The report has one target, and a tuning for it.
  Tuner(Pool& pool, const Gathered& all, const TuneOptions& options, Alarm& alarm, Report& report,
        std::function<void()> save)
      : pool_(&pool),
        all_(&all),
        options_(&options),
        alarm_(&alarm),
        report_(&report),
        save_(std::move(save)),
        specimen_{.run = &all.runs.at(0)},
        board_(all, options),
        contests_(pool, board_, specimen_.device() != "cpu", options.tolerance.rtol),
        log_(tuning(), board_, specimen_.run->facts.calls),
        experiments_(pool, Seconds::max(), alarm.flag()) {}

  /// Throws InputError if neither plain torch.compile nor eager can be checked and timed.
  void run(Seconds deadline) {
    // This stands in the files of a search that is killed.
    tuning().stopped = "it has not ended";
    run_parts(deadline);
    tuning().stopped = stopped_;
  }

 private:
  using Purpose = TuningTrial::Purpose;

  void run_parts(Seconds deadline) {
    const Seconds start = now();
    if (!within(deadline, [&] { take_first_look(); })) return;
    // A confirmation is much like that first trial, and there are two.
    const double turns = experiments_.room(specimen_) > 1 ? 1.5 : 2.5;
    const Seconds reserve = std::min((now() - start) * turns, (deadline - now()) / 2);
    const Seconds left = deadline - now() - reserve;
    experiments_.reprieve = [this, deadline] { return alarm_->put_off(deadline); };
    const Seconds lossless_end = now() + (options_->lossy ? left / 2 : left);
    // A gain that is quick to find is settled before autotuning can use up the time.
    for (const bool costly : {false, true}) {
      if (costly && options_->exhaustive) break;
      within(lossless_end, [&] { search(costly); });
      within(deadline, [&] { settle(); });
    }
    if (!options_->lossy) return;
    lossless_ = Advice(tuning());
    if (winner_) to_beat_ = winner_->relative;
    winner_.reset();
    within(deadline - reserve, [&] { search(/*costly=*/true); });
    within(deadline, [&] { settle(); });
  }

  Tuning& tuning() { return report_->tunings.at(0); }
  [[nodiscard]] bool in_lossy_part() const { return lossless_.has_value(); }
  [[nodiscard]] double rtol() const { return options_->tolerance.rtol; }

  /// Whether `work` came to its end.
  template <class Work>
  bool within(Seconds deadline, const Work& work) {
    const std::string why = alarm_->until(deadline, work);
    if (why.empty()) return true;
    stopped_ = why;
    experiments_.start_afresh();
    return false;
  }

  void say(const std::string& line) const {
    if (options_->progress) options_->progress(line);
  }

  /// Plain torch.compile against eager, which gives the report its runs.
  void take_first_look() {
    say("trying plain torch.compile and eager");
    Contender plain;
    Contender eager;
    const auto end = [&](const Contender& own, const Contender& other) {
      plain = own;
      eager = other;
      return true;
    };
    experiments_.run_all(specimen_, {contests_.experiment({}, {Switchboard<>::eager},
                                                          Purpose::search, end, /*both=*/true)});
    if (!eager.ok()) plain.row.comparison.reset();
    add_runs(plain.row, eager.row);
    for (Contender* one : {&plain, &eager}) require_check(*one);
    // The doubt that compiling nothing leaves is no excuse for a switch.
    least_checked_ = (plain.ok() && plain.row.graphs != 0 ? plain : eager).row.checked;
    if (!plain.ok() && !eager.ok())
      throw InputError(specimen_.name() + " cannot be tuned: " + eager.row.measurement.reason);
    if (const auto back = std::exchange(plain.row.comparison, std::nullopt); back && eager.ok()) {
      eager.row.comparison = reversed(*back);
      eager.relative = eager.row.comparison->ratio;
    }
    best_ = standard_ = plain.ok() ? plain : eager;
    traits_ = traits_of(*all_, plain.row.graphs ? plain.row.events : all_->targets[0].events);
    add_notes();
    log_.begin(plain, eager);
    if (eager.gains(rtol())) leaders_.push_back(eager);
    publish();
  }

  static Comparison reversed(const Comparison& found) {
    Verdict verdict = found.verdict;
    if (found.verdict == Verdict::faster) verdict = Verdict::slower;
    if (found.verdict == Verdict::slower) verdict = Verdict::faster;
    return {1 / found.ratio, 1 / found.ratio_high, 1 / found.ratio_low, verdict};
  }

  void add_runs(const Row& plain, const Row& eager) {
    report_->runs = {eager, plain};
    for (std::size_t i = 0; i < 2; ++i) {
      Row& run = report_->runs[i];
      run.target = specimen_.name();
      run.spec = report_->settings.specs.at(i);
      run.timer = run.measurement.timer = tuning().timer;
      run.phase = Phase::both;
    }
    TargetSummary& target = report_->targets.at(0);
    target.finished = true;
    target.graphs = plain.graphs;
    if (plain.graphs) target.events = plain.events;
  }

  void add_notes() {
    std::vector<std::string>& notes = tuning().notes;
    if (standard_.kernel_time) {
      notes.push_back(format_share(host_share(standard_)) + " of the time of " +
                      switch_words(board_.names(standard_.set)) + " is the host's.");
    }
    if (traits_.contains(Trait::breaks))
      notes.emplace_back(
          "Its graph breaks. A report with --explain says where, and what to change.");
    if (traits_.contains(Trait::varying_sizes))
      notes.emplace_back(
          "The sizes of its inputs vary, so static and dynamic sizes are candidates.");
    if (traits_.contains(Trait::weights) && !traits_.contains(Trait::no_grad) &&
        standard_.row.losses.empty())
      notes.emplace_back("It runs with gradients on. If it is for inference, pass --no-grad.");
    if (!standard_.row.grew.empty())
      notes.push_back(standard_.row.grew + ", so later calls than those given were timed.");
    const std::vector<std::string> fit = board_.names(board_.called_for(traits_, true));
    for (const std::string& name : options_->only) {
      if (name != eager_switch().name && std::find(fit.begin(), fit.end(), name) == fit.end())
        notes.push_back(name + " does not fit this program, or the program sets it itself.");
    }
  }

  [[nodiscard]] double host_share(const Contender& one) const {
    if (!one.kernel_time) return time_ratio(guessed_host_time(*all_), one.time());
    return std::max(0.0, 1 - time_ratio(*one.kernel_time, one.time()));
  }

  /// One that is checked less well than plain torch.compile may be wrong, so it does not count.
  void require_check(Contender& one) const {
    Row& row = one.row;
    // Coarse rounding often leaves a doubt, and its error is shown.
    const Checked least = board_.roundoff(one.set) > 0 ? Checked::partly : least_checked_;
    if (!one.ok() || one.is_dismissed ||
        (row.checked >= std::max(least, Checked::partly) && !row.vacuous))
      return;
    row.measurement = Measurement::skipped("it could not be checked well enough: " +
                                           (row.doubt.empty() ? join(row.notes, "; ") : row.doubt));
    row.comparison.reset();
  }

  /// `heard` gives whether it holds. The other side's `relative` is carried over.
  Experiment contest(const Items& set, const Contender& against, Purpose purpose,
                     const std::function<bool(const Contender&)>& heard) {
    const auto end = [=, this](Contender own, const Contender& other) {
      if (own.ok() && !own.row.comparison)
        own.row.measurement = Measurement::skipped("the other side could not be timed: " +
                                                   other.row.measurement.reason);
      require_check(own);
      if (own.ok()) own.relative = against.relative * own.row.comparison->ratio;
      log_.add(own, against.set, purpose);
      const TuningTrial& trial = tuning().trials.back();
      say("tried " + switch_words(trial.switches) + ": " +
          (trial.time ? format_time(*trial.time) + ", " : "") + result_words(trial));
      const bool holds = heard(own);
      publish();
      return holds;
    };
    return contests_.experiment(set, against.set, purpose, end);
  }

  /// Gives those that gain, the fastest first.
  std::vector<Contender> try_all(const std::vector<Items>& sets, const Contender& against) {
    std::vector<Contender> gainers;
    const auto heard = [&](const Contender& one) {
      if (!one.gains(rtol())) {
        if (one.has_quicker_kernels(against, rtol())) held_back_.push_back(one.set);
        return false;
      }
      gainers.push_back(one);
      if (is_new_advice(one)) leaders_.push_back(one);
      return true;
    };
    std::vector<Experiment> all;
    all.reserve(sets.size());
    for (const Items& set : sets) all.push_back(contest(set, against, Purpose::search, heard));
    experiments_.run_all(specimen_, all);
    sort_stably(gainers, is_faster);
    return gainers;
  }

  static bool is_faster(const Contender& a, const Contender& b) { return a.relative < b.relative; }

  /// A lossy winner must be clearly faster than the lossless one.
  [[nodiscard]] bool is_new_advice(const Contender& one) const {
    return !in_lossy_part() ||
           (board_.roundoff(one.set) > 0 && one.relative < to_beat_ * (1 - rtol()));
  }

  void search(bool costly) {
    if (!options_->exhaustive) {
      climb(costly);
      return;
    }
    Traits traits = traits_;
    traits.insert({Trait::host_bound, Trait::kernel_bound});
    std::vector<Items> sets = board_.combinations(board_.called_for(traits, in_lossy_part()));
    if (in_lossy_part()) std::erase_if(sets, [&](auto& set) { return board_.roundoff(set) == 0; });
    try_all(sets, standard_);
  }

  /// Each round adds to the best so far each switch that its measurements call for and that has
  /// not been tried, and all the other gainers of the round before, with those that the host held
  /// back. One of those may spoil the rest, so if the round gains nothing, the next adds each by
  /// itself.
  void climb(bool with_costly) {
    Contender& best = best_;
    // Where plain torch.compile has a fault, eager is to be beaten, but is not built on.
    Items base = best.set == standard_.set ? Items{} : best.set;
    std::vector<Items> sets;
    std::vector<Items> pairs;
    while (true) {
      const Items places = board_.called_for(
          with_limits(traits_, host_share(best), best.kernel_time.has_value()), in_lossy_part());
      // One long compilation must not hold up the others of its round.
      for (const bool costly : {false, true}) {
        if (costly && (!with_costly || !sets.empty())) break;
        for (const std::size_t place : places) {
          const Items more = board_.joined(base, {place});
          if (board_.at(place).is_costly == costly && more != base && tried_.insert(place).second)
            sets.push_back(more);
        }
      }
      if (sets.empty()) return;
      std::vector<Contender> gainers = try_all(std::exchange(sets, {}), best);
      if (gainers.empty()) {
        sets.swap(pairs);
        continue;
      }
      // With other graphs, what could not help the host before may now.
      if (gainers[0].row.graphs != best.row.graphs) {
        std::erase_if(tried_, [&](std::size_t place) {
          const std::vector<Trait>& needs = board_.at(place).needs;
          return std::count(needs.begin(), needs.end(), Trait::host_bound) > 0;
        });
      }
      best = gainers[0];
      base = best.set;
      std::vector<Items> others(gainers.size());
      std::ranges::transform(gainers, others.begin(), &Contender::set);
      for (const Items& set : std::exchange(held_back_, {})) others.push_back(set);
      Items together = base;
      for (const Items& other : others) together = board_.joined(together, other);
      for (const std::size_t place : together) tried_.insert(place);
      if (together != base) sets.push_back(together);
      pairs.clear();
      for (const Items& other : others) {
        const Items pair = board_.joined(base, other);
        if (pair != base && pair != together) pairs.push_back(pair);
      }
    }
  }

  /// The best of many noisy trials flatters itself, so it must win two more. The less flattering
  /// of those is the one that counts.
  std::optional<Contender> confirmed(const Items& set) {
    std::vector<Contender> won;
    const auto is_refuted = [&](const Contender& one) {
      if (one.verdict() == Verdict::faster && is_new_advice(one)) {
        won.push_back(one);
        return false;
      }
      std::erase_if(leaders_, [&](const Contender& leader) { return leader.set == set; });
      return true;
    };
    const std::vector<Experiment> both({contest(set, standard_, Purpose::confirm, is_refuted),
                                        contest(set, standard_, Purpose::confirm, is_refuted)});
    if (experiments_.first_that_holds(specimen_, both)) return std::nullopt;
    return *std::max_element(won.begin(), won.end(), is_faster);
  }

  void settle() {
    // Each further try is another chance for noise to pass.
    std::optional<Contender> found;
    for (int left = 3; left > 0 && !leaders_.empty() && !found; --left)
      found = confirmed(Items(std::min_element(leaders_.begin(), leaders_.end(), is_faster)->set));
    leaders_.clear();
    if (found && (!winner_ || is_faster(*found, *winner_))) {
      winner_ = found;
      publish();
      drop_unneeded();
    }
    // A confirmation runs no kernel timer, so the search's own figure stays.
    const std::optional<Seconds> kernel_time = best_.kernel_time;
    best_ = winner_.value_or(standard_);
    if (winner_) best_.kernel_time = kernel_time;
    publish();
  }

  void drop_unneeded() {
    const Contender whole = *winner_;
    const auto chosen = [&](const Items& items) {
      Items set;
      for (const std::size_t item : items) set.push_back(whole.set[item]);
      return set;
    };
    const auto is_level = [&](const Contender& one) { return one.is_level(rtol()); };
    const Items fewest =
        chosen(experiments_.fewest_of(specimen_, whole.set.size(), [&](const Items& items) {
          return contest(chosen(items), whole, Purpose::drop, is_level);
        }));
    if (fewest == whole.set) return;
    // The two ratios come from different trials, so each has its own noise.
    const std::optional<Contender> smaller = confirmed(fewest);
    if (smaller && smaller->relative < whole.relative * (1 + 2 * rtol())) winner_ = smaller;
  }

  void publish() {
    std::optional<Advice> best;
    if (winner_) {
      best = log_.advice(*winner_, true);
    } else if (!leaders_.empty()) {
      best = log_.advice(*std::min_element(leaders_.begin(), leaders_.end(), is_faster), false);
    }
    tuning().lossless = best ? lossless_ : std::nullopt;
    if (!best) best = lossless_;
    // Eager is then the only way that is known to be right, and promises no gain.
    if (!best && !standard_.set.empty()) best = log_.advice(standard_, true);
    static_cast<Advice&>(tuning()) = best.value_or(Advice{});
    save_();
  }

  Pool* pool_;
  const Gathered* all_;
  const TuneOptions* options_;
  Alarm* alarm_;
  Report* report_;
  std::function<void()> save_;
  Specimen specimen_;
  Switchboard<> board_;
  Contests<> contests_;
  Logbook<> log_;
  Experiments experiments_;
  std::string stopped_;
  Traits traits_;
  Checked least_checked_ = Checked::partly;  ///< That a switch must reach.
  Contender standard_;                       ///< Plain torch.compile, or eager if that has a fault.
  Contender best_;                           ///< What the search builds on.
  std::set<std::size_t> tried_;
  std::vector<Contender> leaders_;  ///< They gained once, and have not been refuted.
  std::vector<Items> held_back_;    ///< They saved kernel time, but the host was the limit.
  std::optional<Contender> winner_;
  std::optional<Advice> lossless_;  ///< Set once the search has gone on to lossy switches.
  double to_beat_ = 1;              ///< The `relative` of that.
};

}  // namespace fxbench::detail
