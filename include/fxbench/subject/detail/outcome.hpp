// All that one call leaves behind.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <fxbench/core/detail/mismatch.hpp>
#include <fxbench/core/enum.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/result.hpp>
#include <fxbench/subject/detail/layout.hpp>
#include <fxbench/subject/detail/pieces.hpp>

namespace fxbench::detail {

template <class Value>
struct ByGroup {
  std::array<Value, 3> values{};

  Value& operator[](Group group) { return values.at(static_cast<std::size_t>(group)); }
  const Value& operator[](Group group) const { return values.at(static_cast<std::size_t>(group)); }
};

/// One tensor of an outcome.
struct Place {
  Group group = Group::output;
  std::size_t index = 0;

  [[nodiscard]] Phase phase() const {
    return group == Group::gradient ? Phase::backward : Phase::forward;
  }
  auto operator<=>(const Place&) const = default;
};

/// Make one with `observe`, then fill in `names` and `random`.
struct Outcome {
  ByGroup<Tensors> tensors{};
  /// The user's names, such as "self.fc.weight". A gradient has the name of its input.
  ByGroup<std::vector<std::string>> names{};
  Tensors before{};     ///< What each input held before the call, if the call may write to it.
  bool random = false;  ///< The call drew random numbers: see SeedScope.
  ByGroup<std::vector<Layout>> layouts{};
  std::vector<std::size_t> weights{};  ///< The inputs that are parameters.
  std::vector<std::size_t> strays{};  ///< The inputs that it wrote to, and that eager leaves alone.

  // The rest is for real callables.
  std::string form{};   ///< The result's structure.
  std::string texts{};  ///< A hash of the strings in it.
  /// The last outputs are tensors that it has not returned, but left somewhere. These name them.
  std::vector<std::string> left{};
  bool spoilt_gradient = false;  ///< Backward wrote to a gradient that it was given.
  /// The callable's tensors of which a rival has no counterpart, by name.
  std::vector<std::string> unpaired{};
  std::vector<std::string> constants{};   ///< Those to which another version gives other values.
  std::vector<std::size_t> parameters{};  ///< The gradients that an optimizer would be given.
  /// So many of the last outputs are the state that a training step leaves. They begin with the
  /// gradients that its own backward pass gave.
  std::size_t state = 0;
  std::size_t inner_gradients = 0;
  std::vector<std::string> lacking{};  ///< The names of those of which this side has nothing.
  /// Of its coarsest arithmetic, if no probe can find that out, or if its side is declared lossy.
  double roundoff = 0;
  /// It stands in for a run in float64, and is eager's own with other rounding errors.
  bool is_shaken = false;

  [[nodiscard]] bool is_state(Place place) const {
    return place.group == Group::output && place.index + state >= tensors[Group::output].size();
  }

  [[nodiscard]] bool is_gradient(Place place) const {
    return place.group == Group::gradient ||
           (is_state(place) &&
            place.index + state < tensors[Group::output].size() + inner_gradients);
  }

  Tensors& operator[](Group group) { return tensors[group]; }
  const Tensors& operator[](Group group) const { return tensors[group]; }

  /// Undefined if there is none.
  [[nodiscard]] at::Tensor find(Place place) const {
    const Tensors& group = tensors[place.group];
    return place.index < group.size() ? group[place.index] : at::Tensor();
  }

  /// Undefined for anything but an input that the call may write to.
  [[nodiscard]] at::Tensor find_before(Place place) const {
    const bool known = place.group == Group::input && place.index < before.size();
    return known ? before[place.index] : at::Tensor();
  }

  /// "output 0 (logits)", "input cache", "weight fc.bias" or "gradient of self.fc.weight".
  [[nodiscard]] std::string label(Place place) const {
    const auto [group, i] = place;
    const std::string kind(to_string(group));
    std::string numbered = kind + ' ' + std::to_string(i);
    if (i >= names[group].size() || names[group][i].empty()) return numbered;
    if (is_state(place)) return names[group][i];
    if (group == Group::output) return numbered + " (" + names[group][i] + ')';
    if (group == Group::input && std::count(weights.begin(), weights.end(), i) > 0)
      return "weight " + names[group][i];
    return kind + (group == Group::gradient ? " of " : " ") + names[group][i];
  }
};

/// The same call once more, with this seed. The outcomes that are judged were made with seed 0.
using Again = std::function<Outcome(std::uint64_t seed)>;

/// The same call in float64, with seed 0, and each input off by a random share of up to `jitter`.
/// With `narrow_draws`, what draws random numbers keeps its own dtypes, on which those may depend.
/// It may throw.
using Exact = std::function<Outcome(double jitter, bool narrow_draws)>;

/// Adds the gradients to an outcome that was observed between the two passes.
FXBENCH_LAZY void observe_gradients(Outcome& outcome, const Tensors& gradients) {
  outcome[Group::gradient] = kept(gradients);
  outcome.layouts[Group::gradient].clear();
  for (const at::Tensor& gradient : gradients)
    outcome.layouts[Group::gradient].push_back(layout_of(gradient));
}

/// Records a call from its live tensors, not from copies, since their aliasing, strides and types
/// count too. `before` has a copy, taken before the call, of each input that the call may write to.
/// It is undefined or absent for any other input, and that input is not copied.
FXBENCH_LAZY Outcome observe(const Tensors& outputs, const Tensors& inputs,
                             const Tensors& gradients = {}, const Tensors& before = {}) {
  Outcome outcome{.before = before};
  outcome.before.resize(inputs.size());
  outcome[Group::output] = kept(outputs);
  for (const at::Tensor& output : outputs)
    outcome.layouts[Group::output].push_back(layout_of(output));
  Tensors written(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (outcome.before[i].defined()) written[i] = inputs[i];
    outcome.layouts[Group::input].push_back(layout_of(inputs[i]));
  }
  outcome[Group::input] = kept(written);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!written[i].defined() && inputs[i].defined()) outcome[Group::input][i] = plain(inputs[i]);
  }
  observe_gradients(outcome, gradients);
  return outcome;
}

}  // namespace fxbench::detail
