// How compiling and checking one subject under one spec went.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/accuracy.hpp>
#include <fxbench/core/detail/mismatch.hpp>
#include <fxbench/core/detail/problem.hpp>
#include <fxbench/core/measurement.hpp>
#include <fxbench/core/result.hpp>

namespace fxbench::detail {

struct Coverage {
  Checked forward = Checked::no;
  Checked backward = Checked::no;
  std::optional<Accuracy> forward_accuracy{};
  std::optional<Accuracy> backward_accuracy{};
  /// Differences from eager that are no mismatch, such as other strides. Each is a note too.
  std::vector<std::string> deviations{};
  std::string forward_doubt{};  ///< The first reason why the pass is checked only partly.
  std::string backward_doubt{};

  void doubt(Phase phase, const std::string& why) {
    Checked& pass = phase == Phase::forward ? forward : backward;
    if (pass != Checked::fully) return;
    pass = Checked::partly;
    (phase == Phase::forward ? forward_doubt : backward_doubt) = why;
  }

  /// Adds what was found in another call.
  void add(const Coverage& other) {
    for (const Phase phase : {Phase::forward, Phase::backward}) {
      if (other.of(phase) == Checked::partly) doubt(phase, other.doubt_of(phase));
      std::optional<Accuracy>& own = phase == Phase::forward ? forward_accuracy : backward_accuracy;
      const std::optional<Accuracy>& found = other.accuracy(phase);
      if (found && (!own || share_of_limit(*found) > share_of_limit(*own))) own = found;
    }
    if (deviations.empty()) deviations = other.deviations;
  }

  [[nodiscard]] const std::string& doubt_of(Phase phase) const {
    return phase == Phase::forward ? forward_doubt : backward_doubt;
  }

  [[nodiscard]] const std::optional<Accuracy>& accuracy(Phase phase) const {
    return phase == Phase::forward ? forward_accuracy : backward_accuracy;
  }

  [[nodiscard]] Checked of(Phase phase) const {
    return phase == Phase::forward ? forward : backward;
  }
};

struct BuildStatus {
  /// One in forward stands for backward too.
  std::optional<Problem> forward_problem{};
  std::optional<Problem> backward_problem{};
  bool has_backward = false;
  std::optional<Mismatch> mismatch{};
  Coverage checked{};
  std::optional<Seconds> compile_time{};  ///< Empty if forward never ran.
  Replay replay = Replay::static_shapes;
  std::vector<std::string> notes{};
  /// If it raised in a later call of the check, which call, so that a script can make it again.
  std::optional<Mismatch> failed_trial{};
  bool raises_as_eager = false;  ///< Its problem is only that both sides raise.

  [[nodiscard]] const std::optional<Problem>& problem(Phase phase) const {
    return phase == Phase::backward && !forward_problem ? backward_problem : forward_problem;
  }

  /// The least that was checked of the passes that ran.
  [[nodiscard]] Checked least_checked(bool with_backward = true) const {
    const bool backward = with_backward && has_backward && !backward_problem;
    return backward ? std::min(checked.forward, checked.backward) : checked.forward;
  }

  /// The check after timing could not be made, through no fault of the spec's.
  void set_not_rechecked(const std::string& why) {
    notes.push_back("it was not checked again after timing: " + why);
    for (const Phase phase : {Phase::forward, Phase::backward}) checked.doubt(phase, notes.back());
  }

  void set_mismatch(const Mismatch& found) {
    mismatch = found;
    (found.group == Group::gradient ? backward_problem : forward_problem) =
        Problem{Status::mismatch, found.reason};
  }
};

}  // namespace fxbench::detail
