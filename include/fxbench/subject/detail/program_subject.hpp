// A graph or a function as a subject: its inputs, and eager's call on them.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/subject/detail/program_side.hpp>

namespace fxbench::detail {

/// A template, so that only the units that make one pay to compile it.
template <class Subject>
  requires std::same_as<Subject, Graph> || std::same_as<Subject, Function>
class ProgramSubject final : public LiveSubject {
 public:
  /// Every spec works on a Function's own tensors. With `share`, they do on one set of a graph's.
  explicit ProgramSubject(Subject subject, bool share = false)
      : subject_(std::move(subject)), share_(share) {}

  std::vector<EagerCall> run_eager() override {
    std::vector<EagerCall> calls;
    // The second round has every write marked that the first one met.
    for (bool again = true; again;) {
      calls.clear();
      const Program own = program();
      const Checksums sums(own);
      calls.push_back(run_eager_on(own, true));
      again = mark_writes(sums.changed());
    }
    if (shared_) shared_sums_.emplace(*shared_);
    return calls;
  }

  std::unique_ptr<Side> open(const AnySpec& spec) override {
    return std::make_unique<ProgramSide<>>(program(), spec.compile, notes_);
  }

  std::unique_ptr<LiveSubject> without_dropout() override {
    if constexpr (is_graph) {
      Graph plain = detail::without_dropout(subject_);
      if (plain != subject_) return std::make_unique<ProgramSubject>(std::move(plain));
    }
    return nullptr;
  }

  std::optional<std::pair<std::size_t, std::string>> spoilt_input() override {
    const std::vector<std::size_t> inputs =
        shared_sums_ ? shared_sums_->changed() : std::vector<std::size_t>{};
    if (inputs.empty()) return std::nullopt;
    Outcome named;
    name_tensors(named, *shared_);
    return std::pair(inputs[0], named.label({Group::input, inputs[0]}));
  }

 private:
  static constexpr bool is_graph = std::same_as<Subject, Graph>;

  Program program() {
    if constexpr (is_graph) {
      if (share_ && !shared_) shared_.emplace(subject_);
    }
    return shared_ ? *shared_ : Program(subject_);
  }

  /// Capture cannot see a write that left its values as they were. Returns whether any was new.
  bool mark_writes([[maybe_unused]] const std::vector<std::size_t>& places) {
    bool any = false;
    if constexpr (is_graph) {
      const std::vector<std::string> names = input_names(subject_);
      std::size_t place = 0;
      for (Input& input : subject_.inputs) {
        if (!input.tensor) continue;
        if (!input.tensor->mutated && std::count(places.begin(), places.end(), place) > 0) {
          input.tensor->mutated = any = true;
          notes_.push_back(
              "eager would not repeat itself, since it writes to input " + names[place] +
              ", which the graph does not mark as mutated; it was put back after each call");
        }
        ++place;
      }
    }
    if (any) shared_.reset();
    return any;
  }

  Subject subject_;
  bool share_;
  std::optional<Program> shared_;
  std::optional<Checksums> shared_sums_;
  std::vector<std::string> notes_;  ///< For every spec.
};

}  // namespace fxbench::detail
