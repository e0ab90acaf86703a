// A target's side on the occasions that follow its timing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <fxbench/subject/detail/step_eager.hpp>

namespace fxbench::detail {

/// One call of one side on one occasion.
template <class = void>
struct Staging {
  std::shared_ptr<LiveTarget<>> target;
  bool dropout;
  TargetInstance<>* side;
  std::size_t call;
  bool is_last;  ///< It is the one that the further tests go with.
  bool varies;   ///< It has made-up values.
  Passes passes;
  std::string setup;  ///< As in Varied.

  void keep_outputs(TargetInstance<>& instance) const {
    instance.host().execute("kept = " +
                            python_call("KeptOutputs", Code{"observer"}, passes.backward));
  }

  /// Comes before the side's calls. The `first` time, it keeps an earlier call's outputs.
  void ready(bool first) const {
    if (varies) side->host().divert();
    passes.entering(Phase::forward);
    if (first && is_last) keep_outputs(*side);
  }

  /// Which of those have changed since, as a list in Python.
  [[nodiscard]] std::string changed_outputs() const {
    return is_last ? side->host().text("kept.overwritten()") : "[]";
  }

  /// One of those that eager's next call leaves alone.
  [[nodiscard]] std::optional<Place> overwritten(const std::string& changed) const {
    if (changed == "[]") return std::nullopt;
    TargetInstance<> eager(target, dropout);
    keep_outputs(eager);
    const Varied<> varied(eager, setup);
    eager.replay(0, call, 0, {passes.backward});
    const Json own = parse_json(
        eager.host().text("json.dumps(sorted({*" + changed + "} - {*kept.overwritten()}))"));
    if (own.empty()) return std::nullopt;
    return Place{decoded<Group>(own.back()[0]), decoded<std::size_t>(own.back()[1])};
  }
};

/// Each side makes the calls up to this one, from its first tensors.
template <class = void>
class StagedCall {
 public:
  explicit StagedCall(Staging<> staging)
      : at_(std::move(staging)),
        eager_(std::make_shared<TargetEager<>>(at_.target, at_.dropout, at_.setup)) {}

  EagerCall eager() {
    EagerCall call{{.outcome = eager_->on_new_instance(at_.call, {at_.passes.backward})}};
    call.ran_backward = at_.passes.backward && !call.outcome[Group::gradient].empty();
    TargetEager<>::equip(eager_, call, at_.call);
    return call;
  }

  Outcome own(std::uint64_t seed, const std::string& more = {}) {
    TargetInstance<>& side = *at_.side;
    const bool first = made_.empty();
    at_.ready(first);
    if (first) made_ = side.host().text("side.made");
    const Varied<> varied(side, at_.setup + '\n' + more + "\nobserver.note_values()");
    Outcome outcome = side.replay(0, at_.call, seed, at_.passes);
    if (first) {
      changed_ = at_.changed_outputs();
      movable_ = at_.is_last && at_.varies && side.host().holds("variation.movable()");
    }
    return outcome;
  }

  std::optional<Place> overwritten() { return at_.overwritten(changed_); }

  std::optional<Outcome> elsewhere() {
    // A copy of them may not fit.
    if (!movable_ || at_.target->options.crowded) return std::nullopt;
    return own(0, "variation.move()");
  }

  Outcome aged_eager() {
    return eager_->on_new_instance(at_.call, {at_.passes.backward},
                                   python_call("side.age", Code{made_}, at_.passes.backward));
  }

 private:
  Staging<> at_;
  std::shared_ptr<TargetEager<>> eager_;
  std::string made_;  ///< How many calls the side had made before.
  std::string changed_;
  bool movable_ = false;
};

template <class Void>
Scene call_scene(Staging<Void> staging) {
  const auto staged = std::make_shared<StagedCall<Void>>(std::move(staging));
  return {.eager = [staged] { return staged->eager(); },
          .own = [staged](std::uint64_t seed) { return staged->own(seed); },
          .overwritten = [staged] { return staged->overwritten(); },
          .elsewhere = [staged] { return staged->elsewhere(); },
          .aged_eager = [staged] { return staged->aged_eager(); }};
}

/// Eager follows the side, so the side's step is made at once. Throws what it throws.
template <class Void>
Scene step_scene(Staging<Void> at, const std::shared_ptr<StepEager<Void>>& steps) {
  const auto failing = [](const Problem& problem) {
    return Scene{.eager = [problem] { return EagerCall{{.outcome = outcome_of({problem})}}; }};
  };
  // Values that the program cannot take are not to be held against the side.
  const auto unfit = attempt([&] {
    if (at.varies)
      TargetEager<Void>(at.target, at.dropout, at.setup).on_new_instance(at.call, {false});
  });
  if (unfit) return failing(*unfit);
  at.ready(/*first=*/true);
  const Varied<Void> varied(*at.side, at.setup + "\nobserver.note_values()");
  at.side->host().text(python_call("observer.skip_over", 0, at.call, false));
  StepPair pair = steps->step(*at.side, at.call, at.passes, at.setup);
  Outcome own = outcome_of(std::move(pair.own));
  if (pair.eager.raised) return failing(*pair.eager.raised);
  return {.eager = [eager = std::move(pair.eager)] { return eager; },
          .own =
              [at, steps, own = std::move(own)](std::uint64_t seed) {
                if (seed == 0) return own;
                const Varied<Void> again(*at.side, at.setup);
                return steps->repeat(*at.side, seed, at.passes);
              },
          .overwritten = [at, changed = at.changed_outputs()] { return at.overwritten(changed); },
          .began_alike = [steps](Flaw flaw) { return steps->began_alike(flaw); }};
}

}  // namespace fxbench::detail
