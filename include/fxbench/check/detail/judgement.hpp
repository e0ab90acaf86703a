// What the check concludes from one call, and from several.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <fxbench/core/accuracy.hpp>
#include <fxbench/core/detail/build_status.hpp>
#include <fxbench/core/detail/mismatch.hpp>
#include <fxbench/core/detail/sort.hpp>

namespace fxbench::detail {

/// How a reason or a note says which call it is about.
inline std::string occasion_words(Occasion occasion) {
  switch (occasion) {
    case Occasion::first:
      return ", in its first call";
    case Occasion::later:
      return ", in a later call";
    case Occasion::other_values:
      return ", in a later call with other values";
    case Occasion::other_addresses:
      return ", in a later call with other tensors";
    case Occasion::other_sizes:
      return ", at other sizes that capture saw";
    case Occasion::one_output:
      return ", with backward from the first output alone";
    default:
      return "";
  }
}

inline std::string words_for_call(std::size_t i) {
  return "in call " + std::to_string(i + 1) + ", ";
}

struct Judgement {
  std::optional<Mismatch> mismatch{};
  Coverage checked{};
  std::vector<std::string> notes{};
  /// The passes whose results depend on random numbers that are not eager's.
  std::set<Phase> other_stream{};
  bool widened = false;  ///< Some tensor passed only with a wider limit.

  void lower(Phase phase, Checked to, const std::string& note) {
    if (to == Checked::partly) checked.doubt(phase, note);
    add_once(notes, note);
  }

  /// For when nothing else has shown that what depends on those numbers is right.
  void doubt_other_stream() {
    for (const Phase phase : other_stream) {
      lower(phase, Checked::partly,
            "it draws other random numbers than eager, so what depends on them was not compared "
            "value by value");
    }
  }

  /// Whether forward is wrong, which leaves nothing more to find out.
  [[nodiscard]] bool is_settled() const { return mismatch && mismatch->group != Group::gradient; }

  /// Adds that of another of a target's calls. The first fault of each pass stands.
  void add(const Judgement& other) {
    checked.add(other.checked);
    for (const std::string& note : other.notes) add_once(notes, note);
    other_stream.insert(other.other_stream.begin(), other.other_stream.end());
    widened = widened || other.widened;
    if (other.mismatch && (!mismatch || (other.is_settled() && !is_settled())))
      mismatch = other.mismatch;
  }

  /// The same for a training step, whose notes say the same each time with other figures. They
  /// stay only if they are news.
  void add_step(Judgement step) {
    const bool doubts = step.checked.of(Phase::forward) < checked.of(Phase::forward);
    if (!notes.empty() && !doubts && !step.mismatch && (widened || !step.widened))
      step.notes.clear();
    add(step);
  }

  /// Adds the judgement of another call of the same code. Its notes stay only if they are news.
  void absorb(const Judgement& other, Occasion occasion, const std::string& variant = "") {
    const bool wrong = other.mismatch && (!mismatch || (other.is_settled() && !is_settled()));
    bool news = other.widened && !widened;
    for (const Phase phase : {Phase::forward, Phase::backward}) {
      const bool forward = phase == Phase::forward;
      const bool lower =
          other.checked.of(phase) == Checked::partly && checked.of(phase) == Checked::fully;
      if (lower)
        checked.doubt(phase, other.checked.doubt_of(phase) + occasion_words(occasion) + variant);
      news = news || lower;
      std::optional<Accuracy>& own = forward ? checked.forward_accuracy : checked.backward_accuracy;
      const bool fails = wrong && other.is_settled() == forward;
      if (fails || !own || (lower && other.checked.accuracy(phase)))
        own = other.checked.accuracy(phase);
    }
    widened = widened || other.widened;
    if (checked.deviations.empty() && variant.empty()) {
      for (const std::string& deviation : other.checked.deviations) {
        checked.deviations.push_back(deviation + occasion_words(occasion));
        notes.push_back(checked.deviations.back());
      }
    }
    if (news) {
      for (const std::string& note : other.notes) {
        if (std::find(notes.begin(), notes.end(), note) == notes.end())
          add_once(notes, note + occasion_words(occasion) + variant);
      }
    }
    if (!wrong) return;
    mismatch = other.mismatch;
    if (occasion != Occasion::warm) mismatch->occasion = occasion;
    if (mismatch->flaw != Flaw::overwritten) mismatch->reason += occasion_words(occasion) + variant;
  }
};

}  // namespace fxbench::detail
