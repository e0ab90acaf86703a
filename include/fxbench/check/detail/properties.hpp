// Compares what tensors have beside their values: form, aliasing and strides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <fxbench/check/detail/judgement.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/outcome.hpp>

namespace fxbench::detail {

inline Mismatch mismatch_at(const Outcome& expected, Place place, const std::string& what,
                            Flaw flaw = Flaw::values) {
  return {.reason = expected.label(place) + ' ' + what,
          .group = place.group,
          .index = static_cast<std::int64_t>(place.index),
          .flaw = flaw,
          .tensor = expected.label(place)};
}

inline void add_deviation(Judgement& result, const std::string& text) {
  add_once(result.checked.deviations, text);
  add_once(result.notes, text);
}

/// How the two differ in type, device or dtype, and with `sizes` in those. Empty if they do not.
FXBENCH_LAZY std::string other_form(const Outcome& actual, const Outcome& expected, Place place,
                                    bool sizes) {
  const at::Tensor a = actual.find(place);
  const at::Tensor b = expected.find(place);
  if (!a.defined() || !b.defined()) return "";
  const Layout& own = actual.layouts[place.group].at(place.index);
  const Layout& eager = expected.layouts[place.group].at(place.index);
  // A sparse gradient and a dense one do the same to a weight.
  if (own.type != eager.type &&
      (place.group != Group::gradient || !eager.type.starts_with("Sparse")))
    return "is a " + own.type + ", and eager's is a " + eager.type;
  if (own.device != eager.device)
    return "is on " + own.device.str() + ", and eager's is on " + eager.device.str();
  if (a.scalar_type() == b.scalar_type() && (!sizes || a.sizes() == b.sizes())) return "";
  return c10::str("is ", a.scalar_type(), a.sizes(), ", and eager's is ", b.scalar_type(),
                  b.sizes());
}

/// The first output that shares memory with other inputs or outputs than eager's does.
FXBENCH_LAZY std::optional<Mismatch> compare_aliasing(const Outcome& actual,
                                                      const Outcome& expected, Judgement& result) {
  for (std::size_t i = 0; i < expected[Group::output].size(); ++i) {
    const Layout& own = actual.layouts[Group::output].at(i);
    const Layout& eager = expected.layouts[Group::output].at(i);
    if (own.address == 0 || eager.address == 0) continue;
    for (const Group group : {Group::input, Group::output}) {
      const std::size_t count = group == Group::output ? i : expected[group].size();
      for (std::size_t k = 0; k < count; ++k) {
        const Layout& own_other = actual.layouts[group].at(k);
        const Layout& eager_other = expected.layouts[group].at(k);
        if (spans_meet(own, own_other) == spans_meet(eager, eager_other)) continue;
        const bool shares = share_an_element(own, own_other);
        if (shares == share_an_element(eager, eager_other)) continue;
        Mismatch found =
            mismatch_at(expected, {Group::output, i},
                        (shares ? "shares memory with " : "does not share memory with ") +
                            expected.label({group, k}) +
                            (shares ? ", and eager's does not" : ", and eager's does"),
                        Flaw::aliasing);
        // An operator with nothing to do, as dropout in eval mode, may return its argument or a
        // copy.
        const bool idle =
            !shares && eager == eager_other && !expected.find_before({group, k}).defined();
        if (!idle) return found;
        add_deviation(result, found.reason);
      }
    }
  }
  return std::nullopt;
}

/// An optimizer passes over a parameter whose gradient is None, and decays one whose gradient is
/// zeros. From `one_output` alone that is a deviation, since the real loss may use them all.
FXBENCH_LAZY std::optional<Mismatch> compare_presence(const Outcome& actual,
                                                      const Outcome& expected, bool one_output,
                                                      Judgement& result) {
  for (const std::size_t i : expected.parameters) {
    const Place place{Group::gradient, i};
    const bool present = actual.find(place).defined();
    if (present == expected.find(place).defined()) continue;
    Mismatch found = mismatch_at(
        expected, place,
        std::string(present ? "is zeros, and eager's is None" : "is None, and eager's is zeros") +
            ", which an optimizer treats differently",
        Flaw::presence);
    if (!one_output) return found;
    add_deviation(result, found.reason);
    break;
  }
  return std::nullopt;
}

/// Tells of the first output whose strides are not eager's.
FXBENCH_LAZY void compare_strides(const Outcome& actual, const Outcome& expected,
                                  Judgement& result) {
  for (std::size_t i = 0; i < expected[Group::output].size(); ++i) {
    const Layout& own = actual.layouts[Group::output].at(i);
    const Layout& eager = expected.layouts[Group::output].at(i);
    if (same_strides(own, eager)) continue;
    add_deviation(result, c10::str(expected.label({Group::output, i}), " has the strides ",
                                   at::IntArrayRef(own.strides), ", and eager's has ",
                                   at::IntArrayRef(eager.strides), ", so a later view may fail"));
    return;
  }
}

}  // namespace fxbench::detail
