// The check after timing: other values, in other tensors, and at other sizes.
#pragma once

#include <algorithm>
#include <boost/core/noncopyable.hpp>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <fxbench/check/detail/checksums.hpp>
#include <fxbench/check/detail/other_values.hpp>
#include <fxbench/check/detail/reference.hpp>
#include <fxbench/graph/detail/rewrite.hpp>

namespace fxbench::detail {

/// Eager runs on the candidate's own tensors here, so the inputs need no second copy on the device.
template <class = void>
class Recheck {
 public:
  /// `result` is the judgement from before timing, and receives what is found.
  Recheck(const Compiled& candidate, bool backward, CheckTolerance tolerance, PassHook entering,
          Judgement& result)
      : candidate_(&candidate),
        program_(candidate.program()),
        backward_(backward),
        tolerance_(tolerance),
        entering_(std::move(entering)),
        result_(&result) {}

  /// Throws what the candidate throws. `running` then says in which call.
  void run(Trial& running) {
    running_ = &running;
    running = Trial::other_values;
    std::optional<OppositeGradients> opposite(std::in_place, output_gradients());
    hold_outputs();
    std::optional<Problem> problem = with_other_values(/*rotates=*/true);
    if (problem) problem = with_other_values(/*rotates=*/false);
    opposite.reset();
    if (problem) {
      Reference<> same(program_, tolerance_, backward_);
      result_->absorb(same.judge_call(*candidate_, backward_, entering_), Trial::later);
      result_->lower(Phase::forward, Checked::partly,
                     "no other values were tried, since eager fails on them: " + problem->reason);
    }
    held_.clear();
    if (!result_->is_settled()) with_other_sizes();
  }

 private:
  /// When it ends, `restore` goes back to what the inputs then hold.
  struct PresentValues {
    Inputs& inputs;
    ~PresentValues() {
      attempt([&] { inputs.keep_present_values(); });
    }
  };

  /// While it lives, backward starts from the opposite gradients.
  struct OppositeGradients : private boost::noncopyable {
    Tensors gradients;
    explicit OppositeGradients(Tensors given) : gradients(std::move(given)) { negate(gradients); }
    ~OppositeGradients() {
      attempt([&] { negate(gradients); });
    }
  };

  /// What backward starts from. None for a native backward pass, which may keep its own copies.
  [[nodiscard]] Tensors output_gradients() const {
    if (!backward_ || candidate_->executable().backward) return {};
    const auto ambient = enter_ambient(program_);
    const Tensors outputs = candidate_->forward();
    Tensors gradients;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!is_differentiable(outputs[i]) || layout_of(outputs[i]).address == 0) continue;
      gradients.push_back(program_.detail_state().inputs->output_gradient(i, outputs[i]));
    }
    return gradients;
  }

  [[nodiscard]] std::vector<Freedom> freedoms() const {
    const Graph* graph = program_.graph();
    if (graph == nullptr) return std::vector(program_.inputs().size(), Freedom::argument);
    std::vector<Freedom> all;
    for (const Input& input : graph->inputs) {
      if (!input.tensor) continue;
      const bool changes =
          input.tensor->mutated || (input.tensor->requires_grad && graph->ambient.grad);
      all.push_back(input.tensor->role == TensorInput::Role::argument
                        ? Freedom::argument
                        : (changes ? Freedom::weight : Freedom::none));
    }
    return all;
  }

  static Tensors outputs_of(const Compiled& compiled) {
    const auto ambient = enter_ambient(compiled.program());
    Tensors outputs = compiled.forward();
    for (at::Tensor& output : outputs) {
      if (output.defined()) output = unwrapped(output).detach();
    }
    compiled.program().restore();
    return outputs;
  }

  /// Keeps one call's outputs, and copies of them, to see whether later calls leave them alone.
  void hold_outputs() {
    if (candidate_->executable().private_memory) return;
    held_ = outputs_of(*candidate_);
    for (at::Tensor& output : held_) {
      const Layout layout = layout_of(output);
      const auto is_viewed = [&](auto& input) { return spans_meet(layout, layout_of(input)); };
      const Tensors& inputs = program_.inputs();
      if (layout.address == 0 || std::any_of(inputs.begin(), inputs.end(), is_viewed))
        output.reset();
    }
    copies_ = kept(held_);
  }

  [[nodiscard]] std::optional<Mismatch> find_overwritten(const Reference<>& reference) const {
    std::vector<bool> same(held_.size(), true);
    for (std::size_t i = 0; i < held_.size(); ++i) {
      // PyTorch's own CUDA graphs raise when an output of an earlier call is read.
      if (held_[i].defined() &&
          attempt([&] { same[i] = identical({{plain(held_[i]), copies_[i]}})[0]; }))
        same[i] = false;
    }
    if (std::find(same.begin(), same.end(), false) == same.end()) return std::nullopt;
    const Tensors one = outputs_of(reference.eager());
    const Tensors next = outputs_of(reference.eager());
    for (std::size_t i = 0; i < std::min(same.size(), one.size()); ++i) {
      if (same[i] || spans_meet(layout_of(one[i]), layout_of(next.at(i)))) continue;
      return mismatch_at(reference.expected(), {Group::output, i},
                         "is overwritten by the next call, and eager's is not", Flaw::overwritten);
    }
    return std::nullopt;
  }

  /// Gives eager's problem with these values, if it has one.
  std::optional<Problem> with_other_values(bool rotates) {
    Inputs& inputs = *program_.detail_state().inputs;
    program_.restore();
    const PresentValues afterwards{inputs};
    const OtherValues<> other(program_.inputs(), freedoms(), rotates);
    inputs.keep_present_values();
    std::optional<Reference<>> reference;
    if (auto problem = attempt([&] { reference.emplace(program_, tolerance_, backward_); })) {
      if (cuda::context_is_broken()) throw Skipped(problem->reason);
      return problem;
    }
    const Checksums sums(program_);
    Judgement judgement = reference->judge_call(*candidate_, backward_, entering_);
    if (auto written = sums.find_overwritten()) judgement.mismatch = written;
    if (!judgement.mismatch) judgement.mismatch = find_overwritten(*reference);
    if (judgement.mismatch) judgement.mismatch->rotates = rotates;
    result_->absorb(judgement, Trial::other_values);
    held_.clear();
    if (!result_->is_settled()) with_other_tensors(*reference, other.originals(), rotates);
    return std::nullopt;
  }

  /// The new tensors get the present values, and for that one call the old ones get their first.
  void with_other_tensors(Reference<>& reference, const SavedValues& originals, bool rotates) {
    std::optional<Compiled> moved;
    // Native code may be bound to its tensors, and a copy of them may not fit.
    attempt([&] {
      if (candidate_->takes_arguments())
        moved = candidate_->on(program_.detail_with(arguments_of(*program_.graph())));
    });
    if (!moved) return;
    *running_ = Trial::other_addresses;
    const Tensors& fresh = moved->program().inputs();
    const Tensors& old = program_.inputs();
    const auto for_each_moved = [&](const auto& visit) {
      for (std::size_t i = 0; i < old.size(); ++i) {
        if (!fresh[i].is_same(old[i])) visit(i);
      }
    };
    for_each_moved([&](std::size_t i) { write_values(fresh[i], old[i]); });
    Inputs& moved_inputs = *moved->program().detail_state().inputs;
    moved_inputs.keep_present_values();
    moved_inputs.use_gradients_of(*program_.detail_state().inputs);
    for_each_moved([&](std::size_t i) { originals.put_back(i); });
    const Outcome outcome = run_once(*moved, backward_ && reference.has_gradients(), 0, entering_);
    for_each_moved([&](std::size_t i) { write_values(old[i], fresh[i]); });
    Judgement judgement = reference.judge_outcome(outcome, backward_);
    if (judgement.mismatch) judgement.mismatch->rotates = rotates;
    result_->absorb(judgement, Trial::other_addresses);
  }

  void with_other_sizes() {
    const Graph* graph = program_.graph();
    if (graph == nullptr || !graph->other_sizes || !candidate_->takes_arguments()) return;
    std::optional<Reference<>> reference;
    std::optional<Compiled> resized;
    const auto problem = attempt([&] {
      const Program other = program_.detail_with(*graph->other_sizes);
      if (!candidate_->serves(other)) throw Skipped("it would be compiled again for them");
      resized = candidate_->on(other);
      reference.emplace(other, tolerance_, backward_);
    });
    if (problem) {
      add_once(result_->notes,
               "the other sizes that capture saw were not checked: " + problem->reason);
      return;
    }
    *running_ = Trial::other_sizes;
    result_->absorb(reference->judge_call(*resized, backward_, entering_), Trial::other_sizes);
  }

  const Compiled* candidate_;
  Program program_;
  bool backward_;
  CheckTolerance tolerance_;
  PassHook entering_;
  Judgement* result_;
  Trial* running_ = nullptr;
  Tensors held_;
  Tensors copies_;
};

}  // namespace fxbench::detail
