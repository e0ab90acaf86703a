// Errors in elements that are too small to count beside the rest of their tensor.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <fxbench/check/detail/leeway.hpp>
#include <fxbench/check/detail/properties.hpp>

namespace fxbench::detail {

/// Looks at the elements of `passed` that could have been zeroed within its limit. They are wrong
/// if they are off by a good part of their own size, where rounding moves eager's far less.
template <class Void>
std::optional<Mismatch> find_wrong_small_elements(const std::vector<Suspect>& passed,
                                                  Leeway<Void>& leeway, const Outcome& expected) {
  constexpr double share = 0.1;
  constexpr double times_rounding = 30;
  constexpr double least = 1e-30;  // Hardware may flush what is near the end of its range.
  std::vector<Suspect> small;
  for (const Suspect& whole : passed) {
    const Figures& figures = whole.figures;
    if (figures.is_discrete() || figures.users_limit || figures.change || !whole.repeats ||
        figures.is_residue() || figures.found.error.max == 0 ||
        rule_on(figures).kind > Ruling::Kind::widened) {
      continue;
    }
    Suspect& part = small.emplace_back(Suspect{whole.place, whole.pair, {.dtype = figures.dtype}});
    part.pair.part.low = std::max(whole.pair.part.low, least);
    part.pair.part.high = std::min(whole.pair.part.high, plain_limit(figures).max);
  }
  Suspects open;
  for (Suspect& suspect : small) open.push_back(&suspect);
  measure_each(
      open, [](const Suspect& suspect) { return suspect.pair; },
      [](Suspect& suspect, const Difference& found) { suspect.figures.found = found; });
  const auto limit_of = [&](const Figures& figures) {
    const double own = figures.own ? figures.own->error.rms : 0;
    return std::max(share * figures.found.scale.rms,
                    times_rounding * std::max(own, figures.moved.value_or(Distance{}).rms));
  };
  const auto exceeds = [&](const Suspect& one) {
    const Figures& figures = one.figures;
    const bool is_noise = figures.own && figures.own->error.rms > figures.found.scale.rms / 100;
    return !is_noise && figures.found.error.rms > limit_of(figures);
  };
  open = leeway.measure_rounding(open, exceeds);
  if (open.empty()) return std::nullopt;
  const Suspect& wrong = *open[0];
  const Distance limit{limit_of(wrong.figures), unlimited, unlimited, 0, any_number};
  Mismatch found = mismatch_at(
      expected, wrong.place,
      "differs from eager by RMS " + figure(wrong.figures.found.error.rms) + " in the " +
          std::to_string(wrong.figures.found.count) + " elements below " +
          figure(wrong.pair.part.high) + ", whose own RMS is " +
          figure(wrong.figures.found.scale.rms) + distances_from_float64(wrong.figures));
  found.limit = limit;
  found.part = wrong.pair.part;
  found.unwritten = wrong.pair.skip.defined();
  return found;
}

}  // namespace fxbench::detail
