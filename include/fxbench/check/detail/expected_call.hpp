// One of eager's calls, and the judgement of a side's call against it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/check/detail/expectation.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/detail/attempt.hpp>
#include <fxbench/subject/detail/side.hpp>

namespace fxbench::detail {

FXBENCH_LAZY Mismatch stray_write(std::size_t input, const std::string& label) {
  return {.reason = label + " differs from eager: it was written to",
          .group = Group::input,
          .index = static_cast<std::int64_t>(input),
          .tensor = label};
}

/// A template, so that only the units that judge pay to compile it.
template <class = void>
class ExpectedCall {
 public:
  ExpectedCall(EagerCall call, CheckTolerance tolerance)
      : has_gradients_(call.ran_backward),
        exact_(call.exact),
        expectation_(std::move(call.outcome), guarded(call), call.exact, tolerance) {}

  [[nodiscard]] const Outcome& expected() const { return expectation_.expected(); }
  [[nodiscard]] bool has_gradients() const { return has_gradients_; }

  Judgement judge(Outcome actual, JudgedSide about) {
    about.backward = about.backward && has_gradients_;
    if (auto other = compare_apart_from_values(actual))
      return {.mismatch = other, .checked = {true, about.backward}};
    leave_out_unpaired(actual);
    Judgement found = expectation_.judge(actual, about);
    if (about.measures_float64)
      attempt([&] { found.checked.to_float64 = distance_from_float64(actual); });
    if (!found.mismatch && actual.spoilt_gradient && !expected().spoilt_gradient) {
      found.mismatch = {.reason = "its backward pass writes to the gradient that it is given",
                        .group = Group::gradient,
                        .flaw = Flaw::overwritten};
    }
    if (found.mismatch && !actual.constants.empty())
      found.mismatch->reason.insert(0,
                                    "the constant " + actual.constants[0] + " has changed, and ");
    if (!actual.lacking.empty())
      found.lower(Phase::forward, Checked::partly, "it has no counterpart of " + actual.lacking[0]);
    if (actual.unpaired.empty()) return found;
    const std::string doubt =
        "it has no counterpart of " + actual.unpaired[0] + ", so it keeps its own values";
    if (found.mismatch) found.mismatch->reason += "; " + doubt;
    found.lower(actual.state > 0 ? Phase::forward : Phase::backward, Checked::partly, doubt);
    return found;
  }

  /// For a call that cannot be made again. What depends on random numbers is left out.
  Judgement judge_once(const Outcome& actual, bool backward) {
    Judgement found = judge(actual, {.backward = backward});
    return found.other_stream.empty() ? found : Judgement{.mismatch = found.mismatch};
  }

 private:
  static Again guarded(const EagerCall& call) {
    if (!call.again || !call.before_made_up_values) return call.again;
    return [again = call.again, before = call.before_made_up_values](std::uint64_t seed) {
      if (Probe<>::makes_up_values()) before();
      return again(seed);
    };
  }

  /// The first of `names` that is not among `others`.
  static std::optional<std::string> first_lacking(const std::vector<std::string>& names,
                                                  const std::vector<std::string>& others) {
    const std::set<std::string> known(others.begin(), others.end());
    for (const std::string& name : names) {
      if (!known.contains(name)) return name;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Mismatch> compare_apart_from_values(const Outcome& actual) const {
    const Outcome& eager = expected();
    if (actual.form != eager.form) {
      constexpr std::size_t most = 200;
      return Mismatch{valid_utf8("it returns (" + actual.form.substr(0, most) +
                                 "), and eager returns (" + eager.form.substr(0, most) + ')')};
    }
    if (actual.texts != eager.texts) return Mismatch{"it returns other text than eager does"};
    if (const auto extra = first_lacking(actual.left, eager.left))
      return Mismatch{"it leaves a tensor in " + *extra + ", and eager does not"};
    if (const auto missing = first_lacking(eager.left, actual.left))
      return Mismatch{"it leaves no tensor in " + *missing + ", and eager does"};
    if (actual.strays.empty()) return std::nullopt;
    return stray_write(actual.strays[0], eager.label({Group::input, actual.strays[0]}));
  }

  /// A rival says nothing about the tensors that only the callable has.
  void leave_out_unpaired(Outcome& actual) const {
    for (const Group group : {Group::output, Group::input, Group::gradient}) {
      const auto& names = group == Group::output ? actual.lacking : actual.unpaired;
      const std::size_t count = std::min(actual[group].size(), expected()[group].size());
      for (std::size_t i = 0; i < count && !names.empty(); ++i) {
        if (std::find(names.begin(), names.end(), actual.names[group].at(i)) == names.end())
          continue;
        actual[group][i] = expected()[group][i];
        if (group == Group::gradient) actual.layouts[group].at(i) = expected().layouts[group].at(i);
      }
    }
  }

  /// The sides then differ by PyTorch's version, and neither one's eager mode is the truth.
  std::optional<double> distance_from_float64(const Outcome& actual) {
    if (!exact_ || expected().random) return std::nullopt;
    if (!wide_) wide_ = exact_(0, false);
    double error = 0;
    double size = 0;
    for (const Group group : {Group::output, Group::gradient}) {
      for (std::size_t i = 0; i < actual[group].size(); ++i) {
        const at::Tensor own = actual[group][i];
        const at::Tensor exact = wide_->find({group, i});
        if (!own.defined() || !exact.defined() || !own.is_floating_point() ||
            own.sizes() != exact.sizes())
          continue;
        const Difference found = difference(own.to(at::kDouble), exact.to(at::kDouble));
        error = std::hypot(error, found.error.rms);
        size = std::hypot(size, found.scale.rms);
      }
    }
    return size > 0 ? std::optional(error / size) : std::nullopt;
  }

  bool has_gradients_;
  Exact exact_;
  std::optional<Outcome> wide_;
  Expectation expectation_;
};

/// Runs `judge`. An exception is a problem of the pass that it came from, and after one in
/// backward, forward is judged alone.
FXBENCH_LAZY void judge_passes(BuildStatus& build, const Passes& passes,
                               const std::function<void(const Passes&)>& judge) {
  Phase running = Phase::forward;
  const PassHook hook = [&](Phase phase) {
    running = phase;
    passes.entering(phase);
  };
  const bool backward = passes.backward && !build.backward_problem;
  build.forward_problem = attempt([&] { judge({backward, hook}); });
  if (!build.forward_problem || running != Phase::backward) return;
  build.backward_problem = std::exchange(build.forward_problem, std::nullopt);
  // After a device-side assert, only another process can check forward.
  if (!cuda::context_is_broken()) build.forward_problem = attempt([&] { judge({false, hook}); });
}

FXBENCH_LAZY void record(BuildStatus& build, const Judgement& judgement) {
  build.checked = judgement.checked;
  for (const std::string& note : judgement.notes) add_once(build.notes, note);
  if (judgement.mismatch) build.set_mismatch(*judgement.mismatch);
}

}  // namespace fxbench::detail
