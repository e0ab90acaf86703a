// The limits for one tensor, and the ruling on it. It needs no tensor, only figures.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include <fxbench/check/detail/judgement.hpp>
#include <fxbench/core/accuracy.hpp>
#include <fxbench/core/detail/mismatch.hpp>
#include <fxbench/subject/detail/rounding.hpp>

namespace fxbench::detail {

struct Difference {
  Distance error{};
  Distance scale{};  ///< The expected tensor's own size. Its `specials` are its NaNs.
  std::int64_t count = 0;
  std::int64_t zero_signs = 0;  ///< Zeros that differ only in their sign.
};

inline Distance larger_of(const Distance& a, const Distance& b) {
  return {std::max(a.rms, b.rms), std::max(a.max, b.max), std::max(a.mean, b.mean),
          std::max(a.specials, b.specials), std::max(a.differing, b.differing)};
}

/// All that is known about one part of one tensor. The optional figures cost runs of eager, and are
/// filled in only if the plain limit is exceeded.
struct Figures {
  c10::ScalarType dtype = c10::kFloat;
  bool gradient = false;
  bool users_limit = false;  ///< The part's `atol` and `rtol` are the user's.
  Difference found{};
  std::optional<Distance> change{};  ///< Of an input, from before eager's call to after it.
  /// A rounding error of the terms that it may have cancelled from: larger gradients or elements.
  double residue = 0;
  double floor = 0;  ///< An error that passes in any case.

  double roundoff = 0;                   ///< Of the coarsest arithmetic in the program.
  double declared = 0;                   ///< The roundoff of a side that is declared lossy.
  std::optional<Difference> own{};       ///< Eager against float64.
  std::optional<Distance> to_exact{};    ///< The judged side against float64.
  std::optional<Distance> moved{};       ///< What inputs or results rounded otherwise do to eager.
  std::optional<Distance> jumps{};       ///< What crossing nearby steps and reordering ties does.
  std::optional<Distance> unrepeated{};  ///< Eager against itself, if beyond the plain limit.

  [[nodiscard]] bool is_discrete() const {
    return !c10::isFloatingType(dtype) && !c10::isComplexType(dtype);
  }

  /// What an error has to be small against.
  [[nodiscard]] Distance size() const {
    return change && change->rms < found.scale.rms ? *change : found.scale;
  }

  /// Eager's values are mostly rounding error, as those of a gradient that is zero on paper are.
  [[nodiscard]] bool is_residue() const { return own && own->error.rms >= 0.1 * found.scale.rms; }
};

inline Distance plain_limit(const Figures& figures) {
  if (figures.is_discrete() || figures.users_limit) return {unlimited, unlimited, unlimited, 0, 0};
  const double t = relative_tolerance(figures.dtype);
  const Distance& scale = figures.found.scale;
  double rms = t * scale.rms;
  double max = 2 * t * scale.max;
  if (const auto& change = figures.change) {
    // Storing the new value rounds it, but that must not excuse a missing change.
    const double last_place = std::max(2 * unit_roundoff(figures.dtype), t < 0.01 ? 0 : t);
    rms = std::min(rms, t * change->rms + std::min(last_place * scale.rms, change->rms / 4));
    max = std::min(max, 2 * t * change->max + last_place * scale.max);
  }
  return {rms + figures.floor, max + figures.floor, rms + figures.floor, 0, any_number};
}

inline bool is_plainly_right(const Figures& figures) {
  return figures.found.error.within(plain_limit(figures));
}

inline void widen(Distance& limit, const Distance& noise, bool discrete) {
  if (discrete) {
    // A count of rare flips scatters, so a few more are allowed.
    if (noise.differing > 0) limit.differing += 3 * noise.differing + 2;
    return;
  }
  const auto add = [](double& to, double more) { to = std::min(to + more, unlimited); };
  add(limit.rms, 3 * noise.rms);
  add(limit.max, 5 * noise.max);
  add(limit.mean, 3 * noise.mean);
  limit.specials += noise.specials;
}

/// The share of a tensor's size that rounding may explain, for all that its dtypes tell.
inline double plausible_rounding(const Figures& figures) {
  return 10 * std::max(relative_tolerance(figures.dtype), relative_tolerance(figures.roundoff));
}

/// Adds what the program's own conditioning explains.
inline Distance rounding_limit(const Figures& figures) {
  Distance limit = plain_limit(figures);
  const bool discrete = figures.is_discrete();
  if (figures.users_limit) return limit;
  const Distance moved = figures.moved.value_or(Distance{});
  widen(limit, figures.own ? larger_of(moved, figures.own->error) : moved, discrete);
  if (discrete) return limit;
  if (const double t = relative_tolerance(figures.declared); t > 0) {
    const Distance size = figures.size();
    limit = larger_of(limit, {t * size.rms, 2 * t * size.max, t * size.rms});
  }
  if (!figures.own) {
    const double t = plausible_rounding(figures);
    const Distance size = figures.size();
    widen(limit, {t * size.rms / 3, 2 * t * size.max / 5, t * size.rms / 3}, false);
  }
  if (figures.is_residue() || (!figures.own && figures.gradient)) {
    // Noise is no measure of other noise, which may well be ten times as large.
    const double noise = figures.own ? std::min(10 * figures.own->error.rms, figures.residue) : 0;
    const double residue = std::max(figures.residue / 100, noise);
    widen(limit, {residue / 3, residue, residue / 3}, false);
  }
  return limit;
}

/// A few elements are a poor sample of the noise, and may all happen to have moved little.
inline void widen_for_few(Distance& limit, const Figures& figures) {
  constexpr std::int64_t few = 32;
  if (!figures.own || figures.found.count > few || figures.change) return;
  const Distance noise = larger_of(figures.own->error, figures.moved.value_or(Distance{}));
  const double more = 4 / static_cast<double>(std::max<std::int64_t>(figures.found.count, 1));
  const double coarse = relative_tolerance(figures.roundoff) - relative_tolerance(figures.dtype);
  const double rms = more * noise.rms + std::max(coarse, 0.0) * figures.size().rms / 3;
  widen(limit, {rms, std::max(rms, more * noise.max), rms}, false);
}

/// Whether it is a gradient that float64 shows to be right, however far eager's own is off. An
/// output may be meant to be rounded.
inline bool is_cleared_by_float64(const Figures& figures) {
  const double t = plausible_rounding(figures) / 2;
  return figures.gradient && is_coarse(figures.roundoff) && figures.to_exact &&
         figures.to_exact->rms <= t * figures.size().rms &&
         figures.to_exact->max <= t * figures.size().max;
}

struct Ruling {
  /// From best to worst. Those from `no_reference` to `unrepeated` are checked partly.
  enum class Kind : std::uint8_t {
    plain,
    widened,
    no_reference,  ///< Rounding may explain it, but there is no float64 run to tell.
    loose,         ///< Rounding explains it, but would explain nearly anything.
    step,
    unrepeated,
    wrong
  };
  Kind kind = Kind::plain;
  Distance limit{};
};

inline Ruling rule_on(const Figures& figures) {
  using enum Ruling::Kind;
  const Distance& error = figures.found.error;
  if (is_plainly_right(figures)) return {plain, plain_limit(figures)};
  Distance limit = rounding_limit(figures);
  if (figures.users_limit) return {wrong, limit};
  const bool discrete = figures.is_discrete();
  if (!error.within(limit) && !discrete) widen_for_few(limit, figures);
  const bool rounding = error.within(limit);
  const Distance jumps = figures.jumps.value_or(Distance{});
  const bool can_jump = !jumps.within(plain_limit(figures));
  // A kink makes gradients jump in any model with a ReLU, and the limit has room for that.
  const bool jumped = can_jump && !figures.gradient && error.max >= jumps.max / 4;
  if (rounding && !discrete && !jumped) {
    if (!figures.own) return {no_reference, limit};
    const Distance size = figures.size();
    // Under autocast, a gradient's terms are rounded more coarsely than its own type tells.
    const double coarser = plausible_rounding(figures) / 10 / relative_tolerance(figures.dtype);
    const bool negligible = figures.is_residue() && error.rms <= coarser * figures.residue;
    // The run in float64 has then drifted too, and its distance is no rounding error.
    const bool drifts =
        figures.unrepeated && figures.unrepeated->rms > plausible_rounding(figures) * size.rms;
    if (drifts && !negligible) return {unrepeated, limit};
    const bool is_loose = limit.rms >= size.rms / (figures.gradient ? 2 : 5) ||
                          error.rms >= 0.15 * size.rms ||
                          (!figures.gradient && error.max >= size.max / 4);
    const bool specials_right =
        error.specials == 0 || (figures.to_exact && figures.to_exact->specials == 0);
    const bool proves = !is_loose || negligible || is_cleared_by_float64(figures);
    return {proves && specials_right ? widened : loose, limit};
  }
  if (can_jump && discrete) {
    limit.differing = std::max(limit.differing, jumps.differing + jumps.differing / 4 + 2);
  } else if (can_jump) {
    // The jumps are all that can happen, not a sample of them, so they need less room.
    widen(limit, {jumps.rms / 2, jumps.max / 2, jumps.mean / 2, jumps.specials}, false);
  }
  if (error.within(limit)) return {step, limit};
  if (figures.unrepeated) widen(limit, *figures.unrepeated, discrete);
  // A few readings of one number, such as a clock's, say nothing about how far the next may be.
  if (figures.unrepeated && figures.found.count == 1 &&
      figures.unrepeated->max > plausible_rounding(figures) * figures.size().max) {
    return {unrepeated, limit};
  }
  if (error.within(limit)) return {unrepeated, limit};
  if (figures.gradient && !figures.to_exact && is_coarse(figures.roundoff)) {
    const double bias = most_bias * figures.size().rms;
    widen(limit, {bias / 3, most_bias * figures.size().max / 5, bias / 3}, false);
  }
  return {error.within(limit) ? no_reference : wrong, limit};
}

/// How much of its limit the error takes.
inline double share_of_limit(const Distance& error, const Distance& limit) {
  const auto share = [](auto used, auto allowed) {
    if (used == 0) return 0.0;
    return allowed == 0 ? unlimited : static_cast<double>(used) / static_cast<double>(allowed);
  };
  return std::max({share(error.rms, limit.rms), share(error.max, limit.max),
                   share(error.specials, limit.specials), share(error.differing, limit.differing)});
}

inline Accuracy accuracy_of(const std::string& tensor, const Figures& figures, const Part& part,
                            const Distance& limit) {
  const Distance& error = figures.found.error;
  const Distance& scale = figures.found.scale;
  Accuracy accuracy{tensor, scale.rms, error.rms, limit.rms, error.max, limit.max, error.differing};
  if (figures.own && figures.to_exact) accuracy.eager_to_float64 = figures.own->error.rms;
  if (figures.to_exact) accuracy.spec_to_float64 = figures.to_exact->rms;
  if (limit.differing != any_number) {
    accuracy.differing_limit = limit.differing;
    accuracy.limit = std::min(part.atol + part.rtol * scale.rms, unlimited);
    accuracy.max_limit = std::min(part.atol + part.rtol * scale.max, unlimited);
  }
  return accuracy;
}

inline std::string elements_that_differ(const Figures& figures) {
  const Distance& error = figures.found.error;
  return std::to_string(error.differing + error.specials) + " of " +
         std::to_string(figures.found.count) + " elements";
}

inline std::string distances_from_float64(const Figures& figures) {
  if (!figures.own || !figures.to_exact || figures.is_discrete()) return "";
  return "; its RMS distance from float64 is " + figure(figures.to_exact->rms) + ", and eager's " +
         figure(figures.own->error.rms);
}

/// What follows the tensor's name in the reason for a mismatch.
inline std::string describe_excess(const Figures& figures, const Part& part,
                                   const Distance& limit) {
  const Distance& error = figures.found.error;
  if (error.specials > limit.specials)
    return "differs from eager in " + std::to_string(error.specials) + " infinite or NaN elements";
  if (figures.users_limit) {
    return "differs from eager in " + elements_that_differ(figures) + " by more than atol " +
           figure(part.atol) + " and rtol " + figure(part.rtol) + ", and by up to " +
           figure(error.max);
  }
  if (figures.is_discrete()) {
    if (figures.found.count == 1) return "differs from eager";
    return "differs from eager in " + elements_that_differ(figures) + "; rounding explains " +
           std::to_string(limit.differing);
  }
  std::string text = "differs from eager by up to " + figure(error.max);
  if (error.max > limit.max) {
    text += "; rounding explains " + figure(limit.max) + " in one element";
  } else if (error.rms > limit.rms) {
    text += ", with an RMS of " + figure(error.rms) + "; rounding explains an RMS of " +
            figure(limit.rms);
  } else {
    text += ", with a mean of " + figure(error.mean) + "; rounding explains a mean of " +
            figure(limit.mean);
  }
  if (part.high != unlimited) text += " among the elements below " + figure(part.high);
  return text + distances_from_float64(figures);
}

/// What follows the tensor's name in the note on a ruling between `plain` and `wrong`.
inline std::string describe_allowance(const Figures& figures, const Ruling& ruling) {
  const Distance& error = figures.found.error;
  const std::string counted = "differs from eager in " + elements_that_differ(figures);
  const std::string measured =
      (error.specials > 0 ? "differs from eager in " + std::to_string(error.specials) +
                                " infinite or NaN elements, and"
                          : "differs from eager") +
      " by up to " + figure(error.max) + " (RMS " + figure(error.rms) + ')';
  const std::string limit = "RMS " + figure(ruling.limit.rms);
  switch (ruling.kind) {
    case Ruling::Kind::widened:
      return measured + ", within a limit widened to " + limit + distances_from_float64(figures);
    case Ruling::Kind::no_reference:
      return measured + ", which rounding may explain, so the limit was widened to " + limit;
    case Ruling::Kind::loose:
      return measured + ", and rounding widened its limit to " + limit +
             ", too near its own size of " + figure(figures.size().rms) + " to prove much" +
             distances_from_float64(figures);
    case Ruling::Kind::step:
      return counted + (figures.is_discrete() ? "" : ", by up to " + figure(error.max)) +
             ", where rounding can cross a step or ties can take another order; its limit is " +
             (figures.is_discrete() ? std::to_string(ruling.limit.differing) + " elements" : limit);
    default:
      return (figures.is_discrete() ? counted : measured) + ", as eager does from itself";
  }
}

}  // namespace fxbench::detail
