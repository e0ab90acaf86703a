// Checks a compiled graph or function against eager, before it is timed.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <fxbench/check/detail/calls.hpp>
#include <fxbench/check/detail/derivative.hpp>
#include <fxbench/check/detail/expectation.hpp>
#include <fxbench/core/accuracy.hpp>
#include <fxbench/graph/detail/private_values.hpp>
#include <fxbench/graph/detail/rewrite.hpp>
#include <fxbench/subject/detail/eager.hpp>

namespace fxbench::detail {

/// Eager's results on one program's inputs. docs/check.md explains the method.
template <class = void>
class Reference {
 public:
  /// Throws if the forward pass fails in eager mode. Without `backward`, that pass is never run.
  explicit Reference(Program program, CheckTolerance tolerance = {}, bool backward = true)
      : eager_(std::move(program), compile_eager), tolerance_(tolerance) {
    Outcome expected;
    if (backward && eager_.has_backward()) {
      backward_problem_ = attempt([&] {
        eager_.compile_backward();
        expected = run_once(eager_, true);
        has_gradients_ = true;
      });
    }
    if (!has_gradients_) expected = run_once(eager_, false);
    name_tensors(expected, eager_.program());
    const auto again = [eager = eager_, both = has_gradients_](std::uint64_t seed) {
      return run_once(eager, both, seed);
    };
    const auto exact = [own = eager_.program(), both = has_gradients_](double jitter) {
      return run_in_float64(own, jitter, both);
    };
    expectation_.emplace(std::move(expected), again, exact, tolerance);
  }

  [[nodiscard]] const Compiled& eager() const { return eager_; }
  [[nodiscard]] const Outcome& expected() const { return expectation_->expected(); }
  [[nodiscard]] bool has_backward() const { return eager_.has_backward(); }
  [[nodiscard]] bool has_gradients() const { return has_gradients_; }

  /// Records the first run of each pass on `program` in `first`, for `judge`.
  [[nodiscard]] FirstRunHook recorder(Outcome& first, const Program& program) const {
    return [&first, program, before = expected().before](Phase phase, const Tensors& tensors) {
      if (phase == Phase::backward) {
        observe_gradients(first, tensors);
      } else {
        first = observe(tensors, program.inputs(), {}, before);
      }
    };
  }

  /// Judges one call of `candidate`, whose inputs hold the same values as this reference's.
  Judgement judge_call(const Compiled& candidate, bool backward, const PassHook& entering,
                       bool aliasing = true) {
    const Again again = [&](std::uint64_t seed) {
      return run_once(candidate, backward && has_gradients_, seed, entering);
    };
    return expectation_->judge(again(0), {backward && has_gradients_,
                                          candidate.executable().same_random, again, aliasing});
  }

  /// Judges a call that cannot be made again. What depends on random numbers is left out.
  Judgement judge_outcome(const Outcome& outcome, bool backward) {
    Judgement result = expectation_->judge(outcome, {.backward = backward && has_gradients_});
    return result.other_stream ? Judgement{.mismatch = result.mismatch} : result;
  }

  /// `backward` says whether the candidate's backward pass runs. `compile` made the candidate, and
  /// `recorder` filled in `first`.
  Judgement judge(const Compiled& candidate, const Outcome& first, bool backward,
                  const CompileFunction& compile, const PassHook& entering) {
    Judgement result = judge_call(candidate, backward, entering);
    if (backward && backward_problem_) {
      result.notes.push_back("gradients were not checked, since eager's backward fails: " +
                             backward_problem_->reason);
    }
    const Graph* graph = eager_.program().graph();
    for (const Phase phase : {Phase::forward, Phase::backward}) {
      if (graph != nullptr && !graph->ambient.missing_values.empty())
        result.checked.doubt(phase, drawn_values_note(graph->ambient));
      if (candidate.lost_settings())
        result.checked.doubt(phase, "it was compiled without one of the program's settings");
    }
    backward = backward && has_gradients_;
    if (!result.is_settled()) result.absorb(judge_outcome(first, backward), Trial::first);
    if (result.other_stream && backward && !result.mismatch)
      result.mismatch = compare_derivatives(candidate, eager_);
    if (result.other_stream && !result.is_settled())
      judge_without_dropout(result, backward, compile, entering);
    return result;
  }

 private:
  /// This can show a fault value by value. It cannot clear the version that is timed.
  void judge_without_dropout(Judgement& result, bool backward, const CompileFunction& compile,
                             const PassHook& entering) {
    const Graph* graph = eager_.program().graph();
    const Graph plain = graph != nullptr ? without_dropout(*graph) : Graph{};
    if (graph == nullptr || plain == *graph) return;
    const auto problem = attempt([&] {
      if (entering) entering(Phase::forward);
      if (!twin_) twin_ = std::make_unique<Reference>(Program(plain), tolerance_);
      const Compiled candidate(Program(plain), compile);
      // With nothing to drop, dropout may return its argument or a copy.
      Judgement second = twin_->judge_call(candidate, backward, entering, /*aliasing=*/false);
      if (second.mismatch) second.mismatch->without_dropout = true;
      if (!second.mismatch && !second.other_stream)
        result.notes.emplace_back(
            "with dropout switched off, which is not timed, it matches eager");
      result.absorb(second, Trial::warm, ", with dropout switched off");
    });
    if (problem) result.notes.push_back("no check with dropout switched off: " + problem->reason);
  }

  Compiled eager_;
  CheckTolerance tolerance_;
  std::optional<Expectation> expectation_;
  std::optional<Problem> backward_problem_;
  bool has_gradients_ = false;
  std::unique_ptr<Reference> twin_;
};

}  // namespace fxbench::detail
