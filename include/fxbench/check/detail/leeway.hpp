// Further runs of eager, which show how far a right result may lie from its first.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/check/detail/difference.hpp>
#include <fxbench/check/detail/limits.hpp>
#include <fxbench/check/detail/probe.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/attempt.hpp>
#include <fxbench/subject/detail/outcome.hpp>

namespace fxbench::detail {

/// A part of a tensor that is not eager's bit for bit.
struct Suspect {
  Place place{};
  Pair pair{};
  Figures figures{};
  bool repeats = true;  ///< Eager gives it again, so runs that are altered on purpose can be read.

  /// The same elements of two other tensors.
  [[nodiscard]] Pair between(const at::Tensor& actual, const at::Tensor& expected) const {
    return {actual, expected, pair.part, pair.expected, pair.skip};
  }
};

using Suspects = std::vector<Suspect*>;

template <class Test>
Suspects those(Suspects suspects, const Test& test) {
  std::erase_if(suspects, [&](const Suspect* suspect) { return !test(*suspect); });
  return suspects;
}

/// Measures the pair that `make` gives for each suspect, if it is whole, and hands it to `use`.
FXBENCH_LAZY void measure_each(const Suspects& suspects,
                               const std::function<Pair(const Suspect&)>& make,
                               const std::function<void(Suspect&, const Difference&)>& use) {
  std::vector<Pair> pairs;
  Suspects measured;
  for (Suspect* suspect : suspects) {
    Pair pair = make(*suspect);
    const auto fits = [&](const at::Tensor& tensor) {
      const at::Tensor& like = suspect->pair.expected;
      return tensor.defined() && tensor.sizes() == like.sizes() &&
             tensor.is_complex() == like.is_complex();
    };
    if (!fits(pair.actual) || !fits(pair.expected)) continue;
    pairs.push_back(std::move(pair));
    measured.push_back(suspect);
  }
  const std::vector<Difference> found = differences(pairs);
  for (std::size_t i = 0; i < found.size(); ++i) use(*measured[i], found[i]);
}

/// Each run is made when it is first needed, and then serves every later judgement.
template <class = void>
class Leeway {
 public:
  Leeway(const Outcome& expected, Again again, Exact exact)
      : expected_(&expected), again_(std::move(again)), exact_(std::move(exact)) {}

  /// The judged side's own roundoff, if it is declared lossy, and otherwise zero.
  void allow(double roundoff) { allowed_ = roundoff; }

  /// Leaves out what eager never writes, and notes where eager does not repeat itself.
  void find_unspecified(const Suspects& suspects) {
    if (suspects.empty() || !again_) return;
    const Outcome& poisoned = probed(Action::poison);
    Suspects unsteady;
    measure_each(suspects, against_expected(poisoned), [&](Suspect& suspect, auto& found) {
      // Eager's first run may have got memory that held the poison already: NaN, or one.
      const Figures& figures = suspect.figures;
      const bool hidden = figures.found.error.specials > 0 || figures.is_discrete();
      if (hidden || !found.error.within(plain_limit(figures))) unsteady.push_back(&suspect);
    });
    if (unsteady.empty()) return;
    const Outcome& cleared = probed(Action::clear);
    if (!cleared_again_) cleared_again_ = probe(Action::clear);
    for (Suspect* suspect : unsteady) {
      suspect->pair.skip = unwritten(poisoned.find(suspect->place), cleared.find(suspect->place),
                                     cleared_again_->find(suspect->place));
    }
    measure_each(
        those(unsteady, [](auto& suspect) { return suspect.pair.skip.defined(); }),
        [](auto& suspect) { return suspect.pair; },
        [](Suspect& suspect, auto& found) { suspect.figures.found = found; });
    find_unrepeated(unsteady);
  }

  /// Compares two more runs of eager with its first.
  void find_unrepeated(const Suspects& suspects) {
    if (suspects.empty() || !again_) return;
    const Outcome& cleared = probed(Action::clear);
    if (!cleared_again_) cleared_again_ = probe(Action::clear);
    // A callable whose state has moved on is not expected to repeat itself.
    const bool same_state = starts_as_expected(cleared);
    for (const Outcome* run : {&cleared, &std::as_const(*cleared_again_)}) {
      measure_each(suspects, against_expected(*run), [&](Suspect& suspect, auto& found) {
        if (found.error.within(plain_limit(suspect.figures))) return;
        suspect.repeats = false;
        if (same_state) raise(suspect.figures.unrepeated, found.error);
      });
    }
  }

  /// Fills in what rounding explains. The cheapest evidence comes first, and may be enough.
  void find_rounding(const Suspects& all) {
    if (all.empty()) return;
    const double roundoff = find_roundoff();
    for (Suspect* suspect : all) {
      suspect->figures.roundoff = roundoff;
      suspect->figures.declared = allowed_;
    }
    // Integers that come from exact values have no rounding to be explained by.
    const bool rounds =
        seen_ ? seen_->rounded_steps || (!seen_->steps && seen_->roundoff > 0) : true;
    const Suspects suspects =
        those(all, [&](auto& suspect) { return rounds || !suspect.figures.is_discrete(); });
    const auto unexplained = [](const Suspect& suspect) {
      return !suspect.figures.found.error.within(rounding_limit(suspect.figures));
    };
    if (!suspects.empty()) compare_with_float64(suspects);
    const Suspects left = those(suspects, unexplained);
    const auto has_exact = [&](const Suspect& one) { return one.figures.own && !other_stream_; };
    const bool may_jitter = !seen_ || !seen_->exact_steps;
    if (const Suspects some = those(left, has_exact); may_jitter && !some.empty())
      jitter_inputs(some, jitter_for(roundoff));
    // One kink can weigh much in a gradient. The opposite move crosses those that the first did
    // not.
    const Suspects kinked = those(left, [&](const Suspect& one) {
      const Figures& figures = one.figures;
      return figures.gradient && figures.moved && roundoff > unit_roundoff(figures.dtype) &&
             unexplained(one);
    });
    if (!kinked.empty()) jitter_inputs(kinked, -jitter_for(roundoff));
    if (!again_) return;
    shake(those(left, [](auto& one) { return !one.figures.moved && one.repeats; }));
    // What is zero on paper stays so for any inputs, and only the steps on the way can move it.
    const auto is_noise = [&](const Suspect& one) {
      return one.repeats && one.figures.is_residue() && !one.figures.gradient && unexplained(one);
    };
    shake(those(left, is_noise), Action::lean);
    find_jumps(those(all, [&](const Suspect& suspect) {
      const Figures& figures = suspect.figures;
      return suspect.repeats && (!figures.gradient || unexplained(suspect));
    }));
  }

  /// Those that still `exceed` once every kind of rounding has been measured for them. None if that
  /// cannot be done.
  Suspects measure_rounding(Suspects suspects, const std::function<bool(const Suspect&)>& exceed) {
    suspects = those(suspects, exceed);
    if (suspects.empty() || !again_) return {};
    const double roundoff = find_roundoff();
    compare_with_float64(suspects);
    suspects = those(suspects, [&](auto& one) { return one.figures.to_exact && exceed(one); });
    if (!suspects.empty()) jitter_inputs(suspects, jitter_for(roundoff));
    shake(those(suspects, exceed));
    return those(suspects, exceed);
  }

  /// That of the program's coarsest arithmetic.
  double find_roundoff() {
    if (again_) probed(Action::poison);
    return coarsest_roundoff();
  }

  /// Why there is no run in float64, if one was tried.
  [[nodiscard]] const std::string& float64_problem() const { return float64_problem_; }

 private:
  using Action = Probe<>::Action;

  static void raise(std::optional<Distance>& distance, const Distance& to) {
    distance = larger_of(distance.value_or(Distance{}), to);
  }

  static std::function<Pair(const Suspect&)> against_expected(const Outcome& run) {
    return [&run](const Suspect& suspect) {
      return suspect.between(run.find(suspect.place), suspect.pair.expected);
    };
  }

  /// The elements that follow what fresh memory holds. Undefined if there are none.
  static at::Tensor unwritten(const at::Tensor& poisoned, const at::Tensor& cleared,
                              const at::Tensor& again) {
    if (!poisoned.defined() || !cleared.defined() || !again.defined() ||
        poisoned.sizes() != cleared.sizes() || again.sizes() != cleared.sizes()) {
      return {};
    }
    const at::Tensor like = as_real(cleared);
    at::Tensor mask = like.new_empty(like.sizes(), like.options().dtype(at::kBool));
    for_each_piece({mask, as_real(poisoned), like, as_real(again)}, [](const Tensors& in) {
      const at::Tensor a = in[1].to(in[0].device());
      in[0].copy_(a.is_floating_point() ? a.isnan().logical_and(in[2].isnan().logical_not())
                                        : a.ne(in[2]).logical_and(in[3].to(a.device()).eq(in[2])));
    });
    if (cleared.is_complex()) mask = mask.any(-1, /*keepdim=*/true).expand_as(like);
    return mask.any().template item<bool>() ? mask : at::Tensor();
  }

  [[nodiscard]] bool starts_as_expected(const Outcome& run) const {
    std::vector<Pair> pairs;
    for (std::size_t i = 0; i < expected_->before.size(); ++i) {
      const at::Tensor now = run.find_before({Group::input, i});
      const at::Tensor& then = expected_->before[i];
      if (!now.defined() || !then.defined()) continue;
      if (now.sizes() != then.sizes()) return false;
      pairs.push_back({now, then});
    }
    const std::vector<bool> same = identical(pairs);
    return std::find(same.begin(), same.end(), false) == same.end();
  }

  [[nodiscard]] double coarsest_roundoff() const {
    double roundoff = std::max(seen_ ? seen_->roundoff : expected_->roundoff, allowed_);
    if (roundoff > 0) return roundoff;
    for (const Tensors& group : expected_->tensors.values) {
      for (const at::Tensor& tensor : group) {
        if (tensor.defined()) roundoff = std::max(roundoff, unit_roundoff(tensor.scalar_type()));
      }
    }
    return roundoff;
  }

  /// An empty outcome if the run fails. What is eager's bit for bit takes no memory of its own.
  Outcome probe(Action action) {
    Outcome run;
    attempt([&] {
      const Probe<> watching(action);
      run = again_(0);
      if (action == Action::poison) seen_ = watching.seen();
    });
    std::vector<Pair> pairs;
    std::vector<at::Tensor*> slots;
    for (const Group group : {Group::output, Group::gradient}) {
      for (std::size_t i = 0; i < run[group].size(); ++i) {
        at::Tensor& own = run[group][i];
        const at::Tensor first = expected_->find({group, i});
        if (!own.defined() || !first.defined() || own.sizes() != first.sizes() ||
            own.scalar_type() != first.scalar_type()) {
          continue;
        }
        pairs.push_back({own, first});
        slots.push_back(&own);
      }
    }
    const std::vector<bool> same = identical(pairs);
    for (std::size_t i = 0; i < same.size(); ++i) {
      if (same[i]) *slots[i] = pairs[i].expected;
    }
    return run;
  }

  const Outcome& probed(Action action) {
    if (!probed_.contains(action)) probed_.emplace(action, probe(action));
    return probed_.at(action);
  }

  /// An empty outcome if there can be none.
  const Outcome& in_float64(double jitter) {
    const auto [place, is_new] = exact_runs_.try_emplace(jitter);
    Outcome& run = place->second;
    if (!is_new || !float64_problem_.empty()) return run;
    if (!exact_) float64_problem_ = "the program has no float64 form";
    if (!exact_) return run;
    if (const auto problem = attempt([&] { run = exact_(jitter, narrow_draws_); }))
      float64_problem_ = problem->reason;
    // The other inputs are the run's live tensors, and would keep their memory.
    for (std::size_t i = 0; i < run[Group::input].size(); ++i) {
      if (!run.find_before({Group::input, i}).defined()) run[Group::input][i].reset();
    }
    return run;
  }

  void compare_with_float64(const Suspects& all) {
    // Nothing rounds in an input that eager leaves alone.
    const auto computed = [&](const Suspect& suspect) {
      const auto& change = suspect.figures.change;
      return !change || change->max > 0;
    };
    const Suspects suspects = those(all, computed);
    if (suspects.empty()) return;
    const Outcome& exact = in_float64(0);
    if (exact.is_shaken) {
      compare_with_shaken(suspects, exact);
      return;
    }
    measure_each(suspects, against_expected(exact),
                 [](Suspect& suspect, auto& found) { suspect.figures.own = found; });
    measure_each(
        suspects,
        [&](auto& suspect) {
          return suspect.between(suspect.pair.actual, exact.find(suspect.place));
        },
        [](Suspect& suspect, auto& found) { suspect.figures.to_exact = found.error; });
    if (other_stream_ || (narrow_draws_ && !float64_problem_.empty()) ||
        (expected_->random && has_other_stream(suspects))) {
      for (Suspect* suspect : suspects) {
        suspect->figures.own.reset();
        suspect->figures.to_exact.reset();
      }
      // That is the second choice, since the rounding in what draws then stays.
      if (!std::exchange(narrow_draws_, true)) {
        exact_runs_.clear();
        compare_with_float64(suspects);
        return;
      }
      other_stream_ = true;
      float64_problem_ = "it draws other random numbers";
      if (again_) compare_with_shaken(suspects, probed(Action::shake));
      // That stands in only where it is enough, since the limit without any is wider.
      for (Suspect* suspect : suspects) {
        if (rule_on(suspect->figures).kind > Ruling::Kind::widened) suspect->figures.own.reset();
      }
      return;
    }
  }

  /// Whether the run in float64 has drawn other random numbers, and so says nothing about rounding.
  bool has_other_stream(const Suspects& suspects) {
    std::size_t far = 0;
    for (const Suspect* suspect : suspects) {
      const auto& own = suspect->figures.own;
      if (own && !suspect->figures.gradient && own->error.rms > 0.3 * own->scale.rms) return true;
    }
    if (!again_) return false;
    measure_each(suspects, against_expected(probed(Action::shake)), [&](Suspect& one, auto& found) {
      const auto& own = one.figures.own;
      const auto& theirs = one.figures.to_exact;
      // If the judged side is near it, eager is only biased.
      const double nearest = own && theirs ? std::min(own->error.rms, theirs->rms) : 0;
      far += found.error.rms > 0 && nearest > 5 * found.error.rms ? 1 : 0;
    });
    return 2 * far > suspects.size();
  }

  static void compare_with_shaken(const Suspects& suspects, const Outcome& shaken) {
    measure_each(suspects, against_expected(shaken), [](Suspect& suspect, auto& found) {
      if (found.error.max > 0 || found.error.specials > 0) suspect.figures.own = found;
    });
  }

  void jitter_inputs(const Suspects& suspects, double jitter) {
    const Outcome& exact = in_float64(0);
    const Outcome& moved = in_float64(jitter);
    const auto pair = [&](const Suspect& suspect) {
      return suspect.between(moved.find(suspect.place), exact.find(suspect.place));
    };
    measure_each(suspects, pair,
                 [](Suspect& suspect, auto& found) { raise(suspect.figures.moved, found.error); });
    // An input that is updated keeps its own jitter, which is no error of the update.
    const auto as_change = [&](const Suspect& suspect) {
      Pair changes = pair(suspect);
      changes.actual_before = moved.find_before(suspect.place);
      changes.expected_before = exact.find_before(suspect.place);
      return changes.actual_before.defined() && changes.expected_before.defined() ? changes
                                                                                  : Pair{};
    };
    measure_each(those(suspects, [](auto& suspect) { return suspect.figures.change.has_value(); }),
                 as_change, [](Suspect& suspect, auto& found) {
                   if (found.error.rms < suspect.figures.moved->rms)
                     suspect.figures.moved = found.error;
                 });
  }

  void shake(const Suspects& suspects, Action how = Action::shake) {
    if (suspects.empty()) return;
    measure_each(suspects, against_expected(probed(how)),
                 [](Suspect& suspect, auto& found) { raise(suspect.figures.moved, found.error); });
  }

  void find_jumps(const Suspects& suspects) {
    if (suspects.empty() || !seen_ || (!seen_->rounded_steps && !seen_->ties)) return;
    const Outcome& up = probed(Action::up);
    const Outcome& down = probed(Action::down);
    const auto take = [](Suspect& suspect, auto& found) {
      raise(suspect.figures.jumps, found.error);
    };
    measure_each(suspects, against_expected(up), take);
    measure_each(suspects, against_expected(down), take);
    measure_each(
        suspects,
        [&](auto& suspect) {
          return suspect.between(up.find(suspect.place), down.find(suspect.place));
        },
        take);
  }

  const Outcome* expected_;
  Again again_;
  Exact exact_;
  std::optional<Probe<>::Seen> seen_;
  std::map<Action, Outcome> probed_;
  std::optional<Outcome> cleared_again_;
  std::map<double, Outcome> exact_runs_;
  std::string float64_problem_;
  bool narrow_draws_ = false;  ///< As in Exact.
  bool other_stream_ = false;
  double allowed_ = 0;
};

}  // namespace fxbench::detail
