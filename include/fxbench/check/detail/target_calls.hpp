// Makes a target's calls one by one, and keeps all that each leaves behind.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <fxbench/check/detail/checksums.hpp>
#include <fxbench/check/detail/outcome.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/cuda/detail/device.hpp>
#include <fxbench/subject/detail/compiled.hpp>
#include <fxbench/subject/detail/target_side.hpp>

namespace fxbench::detail {

struct CallResult {
  std::optional<Problem> raised{};
  std::optional<Problem> backward_raised{};
  std::string form{};   ///< The result's structure.
  std::string texts{};  ///< The strings in it, which no message may show.
  Outcome outcome{};
  bool wants_backward = false;  ///< Eager's call has one.
  bool ran_backward = false;
  Seconds took{};
  std::set<std::size_t> changed{};  ///< The inputs that differ from before the first call.
};

struct CallOptions {
  std::set<std::size_t> written{};  ///< The inputs that eager writes to.
  bool backward = true;
  bool keep_inputs = true;  ///< Otherwise the outcome lets go of those that are not `written`.
  PassHook entering = [](Phase) {};
  bool opposite_gradients = false;  ///< Backward starts from the negatives of the usual ones.
};

/// What the backward pass of the call that has just run starts from. All sides share them.
FXBENCH_LAZY Tensors output_gradients(const TargetSide& side, const std::string& call) {
  Tensors gradients = side.tensors("side.output_gradients(" + call + ')');
  std::erase_if(gradients, [](const at::Tensor& one) { return layout_of(one).address == 0; });
  return gradients;
}

/// Calls that were not checked, such as the timed ones, may have written to them.
inline void redraw_output_gradients(const TargetSide& side) {
  side.run("whole.redraw_output_gradients()");
}

/// The caller has entered the side.
FXBENCH_LAZY CallResult make_call(const TargetSide& side, std::size_t call, std::uint64_t seed,
                                  const CallOptions& options) {
  const std::string number = std::to_string(call);
  Tensors inputs = side.tensors("side.inputs");
  Tensors before(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (options.written.contains(i)) {
      before[i] = inputs[i];
    } else if (!options.keep_inputs) {
      inputs[i] = inputs[i].detach().new_empty({0});
    }
  }
  before = kept(before);
  CallResult result;
  const auto timed = [&](Phase phase, const std::string& statement) {
    options.entering(phase);
    const Seconds start = now();
    auto problem = attempt([&] {
      side.run(statement);
      cuda::synchronize(side.device());
    });
    result.took += now() - start;
    return problem;
  };
  result.raised =
      timed(Phase::forward, "side.forward(" + number + ", " + std::to_string(seed) + ')');
  if (result.raised) return result;
  result.form = side.text("side.form");
  result.texts = side.text("ascii(side.texts)");
  Outcome& outcome = result.outcome = observe(side.tensors("side.outputs"), inputs, {}, before);
  outcome.names[Group::output] = side.texts("side.output_names");
  outcome.names[Group::input] = side.texts("side.names");
  outcome.names[Group::gradient] = side.texts("side.gradient_names");
  result.wants_backward = side.holds("whole.roots[" + number + ']');
  if (options.backward && side.holds("side.roots_of(" + number + ", side.outputs)")) {
    // Some backward kernels write to the gradient that they are given.
    std::optional<SavedValues> given;
    attempt([&] { given.emplace(output_gradients(side, number)); });
    if (given && options.opposite_gradients) negate(given->places());
    result.backward_raised =
        timed(Phase::backward, "gradients = side.backward(" + number + ", side.outputs)");
    result.ran_backward = !result.backward_raised;
    if (result.ran_backward) observe_gradients(outcome, side.tensors("gradients"));
  }
  outcome.random = side.holds("side.drew_numbers()");
  side.run("gradients = side.outputs = []");
  return result;
}

/// All of the calls in order, with checksums to show what they write to.
FXBENCH_LAZY std::vector<CallResult> make_calls(const TargetSide& side,
                                                const CallOptions& options) {
  const auto ambient = side.enter();
  const Tensors inputs = side.tensors("side.inputs");
  std::vector<std::size_t> sums;
  for (const at::Tensor& input : inputs) sums.push_back(checksum(input));
  std::vector<CallResult> results;
  for (std::size_t call = 0, calls = side.calls(); call < calls; ++call) {
    CallResult& result = results.emplace_back(make_call(side, call, 0, options));
    if (cuda::context_is_broken()) break;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (checksum(inputs[i]) != sums[i]) result.changed.insert(i);
    }
  }
  return results;
}

/// Makes the calls from `first` to `last`, and gives the last. The caller has entered the side.
FXBENCH_LAZY Outcome replay(const TargetSide& side, std::size_t first, std::size_t last,
                            std::uint64_t seed, const CallOptions& options) {
  for (std::size_t i = first; i < last; ++i) make_call(side, i, 0, options);
  CallResult result = make_call(side, last, seed, options);
  if (const auto& raised = result.raised ? result.raised : result.backward_raised)
    throw Error(raised->reason);
  return std::move(result.outcome);
}

/// A rival says nothing about the tensors that only the callable has.
FXBENCH_LAZY void leave_out(Outcome& actual, const Outcome& expected,
                            const std::vector<std::string>& names) {
  for (const Group group : {Group::input, Group::gradient}) {
    for (std::size_t i = 0; i < std::min(actual[group].size(), expected[group].size()); ++i) {
      if (std::find(names.begin(), names.end(), actual.names[group].at(i)) != names.end())
        actual[group][i] = expected[group][i];
    }
  }
}

}  // namespace fxbench::detail
