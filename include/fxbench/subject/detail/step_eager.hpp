// Eager's training steps, each from the state in which a side began it and with its gradients.
#pragma once

#include <boost/core/noncopyable.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <fxbench/subject/detail/target_eager.hpp>

namespace fxbench::detail {

struct StepPair {
  FirstCall own{};
  EagerCall eager{};  ///< It can be made again until the next pair, and while its maker lives.
};

/// The side runs freely. One instance keeps pace with it, and makes each step once. Another serves
/// the check's further runs, since going back a step may miss some of a library's state.
template <class = void>
class StepEager : boost::noncopyable {
 public:
  StepEager(const std::shared_ptr<LiveTarget<>>& target, bool dropout)
      : target_(target), dropout_(dropout), pacer_(target, dropout) {}

  ~StepEager() {
    attempt([&] { target_->scope->exec("whole.start = None"); });
  }

  /// Has `side` make call `i`. `setup` is as in Varied, and is in force for the side already.
  StepPair step(TargetInstance<>& side, std::size_t i, const Passes& passes,
                std::string setup = {}) {
    call_ = i;
    setup_ = std::move(setup);
    StepPair pair;
    side.host().text("stepper.lead()");
    pair.own = side.call(i, 0, {false, passes.entering}, true, [&] {
      take_start(side.host());
      if (const auto problem = attempt([&] { pair.eager = {keep_pace()}; }))
        pair.eager.raised = problem;
      if (!pair.eager.raised) side.host().text(python_call("stepper.add_state", names_));
    });
    pair.eager.again = [this](std::uint64_t seed) { return again(seed, std::nullopt); };
    pair.eager.exact = [this](double jitter, bool narrow_draws) {
      FileGuard::of_this_process().divert();
      return again(0, jitter, draws_for(*target_, narrow_draws, [&] { again(0, std::nullopt); }));
    };
    pair.eager.before_made_up_values = [] { FileGuard::of_this_process().divert(); };
    return pair;
  }

  /// The side's last step once more. Its tensors go back, and its Python state does not.
  Outcome repeat(TargetInstance<>& side, std::uint64_t seed, const Passes& passes) {
    side.host().text("stepper.repeat()");
    return outcome_of(side.call(call_, seed, {false, passes.entering}, true, [&] {
      side.host().text(python_call("stepper.add_state", names_));
    }));
  }

  /// As in Scene.
  bool began_alike(Flaw flaw) {
    SideHost& host = pacer_.host();
    return host.holds("stepper.began_alike") &&
           (flaw != Flaw::distribution || !host.holds("stepper.has_moving_numbers()"));
  }

 private:
  void take_start(SideHost& side) {
    const python::Namespace& scope = *target_->scope;
    scope.exec("whole.start = None");
    const std::string outline = side.text("stepper.start.outline()");
    scope.set("sent", side.values("stepper.start.tensors()"));
    scope.exec("whole.start = " + python_call("start_from", outline, Code{"sent"}) + "\ndel sent");
  }

  FirstCall keep_pace() {
    SideHost& host = pacer_.host();
    host.text("stepper.catch_up(whole.start)");
    const Varied<> varied(pacer_, setup_);
    host.text("stepper.follow(whole.start)");
    return pacer_.call(call_, 0, {false}, true, [&] { names_ = host.text("stepper.add_state()"); });
  }

  /// With `jitter`, in float64.
  Outcome again(std::uint64_t seed, std::optional<double> jitter, const Code& draws = {}) {
    std::optional<at::DisableRecordFunctionGuard> unwatched(std::in_place);
    if (!spare_ || !spare_->host().holds("stepper.go_back()")) spare_.emplace(target_, dropout_);
    SideHost& host = spare_->host();
    host.execute("stepper.catch_up(whole.start)\nstepper.set_mark()");
    unwatched.reset();
    const Varied<> varied(*spare_, setup_);
    unwatched.emplace();
    host.text("stepper.follow(whole.start)");
    unwatched.reset();
    std::optional<python::Entered> wide;
    if (jitter) {
      wide.emplace(spare_->local().scope().call(
          "stepper.in_float64", call_, Code{python_value(Argument::real(*jitter))}, draws));
    }
    return outcome_of(spare_->call(call_, seed, {false}, true,
                                   [&] { host.text(python_call("stepper.add_state", names_)); }));
  }

  std::shared_ptr<LiveTarget<>> target_;
  bool dropout_;
  TargetInstance<> pacer_;
  std::optional<TargetInstance<>> spare_;
  std::size_t call_ = 0;
  std::string setup_;
  std::string names_;  ///< Of the state that eager's last step left, as `add_state` gives them.
};

}  // namespace fxbench::detail
