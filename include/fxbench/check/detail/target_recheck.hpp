// The check of a target's real callable after timing, with other values in its tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/check/detail/expectation.hpp>
#include <fxbench/check/detail/other_values.hpp>
#include <fxbench/check/detail/target_calls.hpp>

namespace fxbench::detail {

/// Each run of eager is on a new instance. The last of the target's calls is judged.
template <class = void>
class TargetRecheck {
 public:
  /// `options` are the reference's, and say whether backward runs.
  TargetRecheck(std::shared_ptr<const LiveTarget> target, const TargetSide& side,
                CallOptions options, CheckTolerance tolerance)
      : target_(std::move(target)),
        side_(&side),
        options_(std::move(options)),
        tolerance_(tolerance),
        // A rival may hold its weights in a form of its own.
        weights_(python_bool(!side.holds("side.rival"))),
        unpaired_(side.texts("side.unpaired")),
        last_(side.calls() - 1) {}

  /// Throws what the side throws, and Skipped if other values could reach the user's files.
  Judgement run() {
    FileGuard& guard = FileGuard::of_this_process();
    guard.divert();
    redraw_output_gradients(*side_);
    Outcome expected;
    // The first values are the user's, and others need not be valid.
    if (const auto problem = attempt([&] { expected = eager(); })) {
      if (cuda::context_is_broken()) throw Skipped(problem->reason);
      Judgement untried{.checked = {Checked::fully}};
      untried.lower(
          Phase::forward, Checked::partly,
          "no other values were tried, since eager fails " +
              (guard.has_diverted()
                   ? "on them, or on the stand-ins that keep them out of " + guard.written_files()
                   : "on them") +
              ": " + problem->reason);
      return untried;
    }
    Outcome actual = own();
    leave_out(actual, expected, unpaired_);
    // The first check has shown how this program rounds, and more instances cost seconds each.
    if (!tolerance_.is_set() && !expected.random &&
        !Expectation(expected, {}, {}).judge(actual, {options_.backward}).mismatch) {
      return {};
    }
    Judgement found = judge(std::move(expected), actual);
    if (!found.mismatch) return {};
    if (!eager_is_steady()) {
      const std::string reason = found.mismatch->reason;
      found = {.checked = {Checked::fully}};
      found.lower(Phase::forward, Checked::partly,
                  "it could not be checked after timing, since in eager mode too its calls change "
                  "state that cannot be put back: " +
                      reason);
      return found;
    }
    found.mismatch->trial = Trial::other_values;
    found.mismatch->written_file = guard.written_files();
    found.mismatch->call = static_cast<std::int64_t>(last_);
    found.mismatch->reason += occasion(Trial::other_values);
    return {.mismatch = found.mismatch, .checked = found.checked};
  }

 private:
  /// The caller has entered the side. It has its first values again when the result ends.
  [[nodiscard]] std::unique_ptr<OtherValues<>> give(const TargetSide& side) const {
    const at::DisableRecordFunctionGuard unwatched;
    side.run("side.restore()");
    std::vector<Freedom> freedoms;
    for (const std::string& word : side.texts("side.freedoms(" + weights_ + ')')) {
      freedoms.push_back(word == "argument" ? Freedom::argument
                                            : (word == "weight" ? Freedom::weight : Freedom::none));
    }
    return std::make_unique<OtherValues<>>(side.tensors("side.inputs"), freedoms, true);
  }

  [[nodiscard]] CallOptions options(const PassHook& entering = [](Phase) {}) const {
    return {options_.written, options_.backward, /*keep_inputs=*/false, entering,
            /*opposite_gradients=*/true};
  }

  [[nodiscard]] Outcome own(std::uint64_t seed = 0) const {
    const auto ambient = side_->enter();
    const auto given = give(*side_);
    return replay(*side_, 0, last_, seed, options(options_.entering));
  }

  /// With a `jitter`, it runs in float64.
  [[nodiscard]] Outcome eager(std::uint64_t seed = 0, std::optional<double> jitter = {}) {
    std::optional<at::DisableRecordFunctionGuard> unwatched(std::in_place);
    // With another seed, an instance whose tensors are put back will do.
    if (seed == 0) reseeded_.reset();
    const TargetSide side = reseeded_ ? *reseeded_ : TargetSide(target_);
    if (seed != 0) reseeded_ = side;
    const auto ambient = side.enter();
    const auto given = give(side);
    unwatched.reset();
    if (!jitter) return replay(side, 0, last_, seed, options());
    const auto wide = side.enter_float64(*jitter);
    return replay(side, 0, last_, seed, options());
  }

  /// Whether eager, after as many calls as the side has had, acts as a new instance does.
  bool eager_is_steady() {
    const TargetSide aged(target_);
    Outcome actual;
    const auto problem = attempt([&] {
      const auto ambient = aged.enter();
      aged.run("side.age(" + side_->text("side.made") + ')');
      const auto given = give(aged);
      actual = replay(aged, 0, last_, 0, options());
    });
    return !problem && !judge(eager(), actual).mismatch;
  }

  Judgement judge(Outcome expected, const Outcome& actual) {
    Expectation expectation(
        std::move(expected), [&](std::uint64_t seed) { return eager(seed); },
        [&](double jitter) { return eager(0, jitter); }, tolerance_);
    return expectation.judge(actual, {options_.backward, side_->holds("side.remarks.same_random"),
                                      [&](std::uint64_t seed) { return own(seed); }});
  }

  std::shared_ptr<const LiveTarget> target_;
  const TargetSide* side_;
  CallOptions options_;
  CheckTolerance tolerance_;
  std::string weights_;  ///< In Python: whether weights get other values too.
  std::vector<std::string> unpaired_;
  std::size_t last_;
  std::optional<TargetSide> reseeded_;
};

}  // namespace fxbench::detail
