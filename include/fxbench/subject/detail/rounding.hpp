// How much error each floating-point type explains.
#pragma once

#include <c10/core/ScalarType.h>

namespace fxbench::detail {

/// The largest relative error of one rounding. Zero for integers, and for float8, where rounding is
/// part of the program's meaning.
inline double unit_roundoff(c10::ScalarType dtype) {
  switch (c10::toRealValueType(dtype)) {
    case c10::kDouble:
      return 0x1p-53;
    case c10::kFloat:
      return 0x1p-24;
    case c10::kHalf:
      return 0x1p-11;
    case c10::kBFloat16:
      return 0x1p-8;
    default:
      return 0;
  }
}

/// The relative error that passes without further evidence: about one unit in the last place for
/// short types, and a thousand for float32, whose sums may be taken in any order.
inline double relative_tolerance(double roundoff) {
  if (roundoff == 0) return 0;
  if (roundoff < 1e-12) return 1e-9;
  return roundoff < 1e-6 ? 1e-4 : (roundoff < 1e-3 ? 1e-3 : 8e-3);
}

inline double relative_tolerance(c10::ScalarType dtype) {
  const double roundoff = unit_roundoff(dtype);
  return roundoff == 0 && c10::isFloatingType(dtype) ? 0.06 : relative_tolerance(roundoff);
}

/// Whether it is that of TF32 or of a shorter type. Eager's own backward pass may then be biased by
/// a good part of a gradient's size, which only a run in float64 can show.
inline bool is_coarse(double roundoff) { return roundoff > 1e-6; }

/// The share of a gradient's RMS that such a bias may reach. GPT-2's last norm has 0.15.
inline constexpr double most_bias = 0.4;

/// By how much to move inputs to see what rounding can do. Wide types get far more than their
/// roundoff, so that every ReLU flips that another order of summing could flip.
inline double jitter_for(double roundoff) {
  if (roundoff > 0 && roundoff < 1e-12) return 1e-13;
  return roundoff < 1e-6 ? 1e-5 : roundoff;
}

}  // namespace fxbench::detail
