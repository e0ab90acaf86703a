// A compiled graph or function on the occasions that follow its timing.
#pragma once

#include <algorithm>
#include <boost/core/noncopyable.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/detail/rewrite.hpp>
#include <fxbench/subject/detail/checksums.hpp>
#include <fxbench/subject/detail/other_values.hpp>
#include <fxbench/subject/detail/program_calls.hpp>

namespace fxbench::detail {

/// While it lives, the inputs hold other values, and backward starts from the opposite gradients.
/// Eager runs on the candidate's own tensors, so the inputs need no second copy on the device.
template <class = void>
class VariedProgram : boost::noncopyable {
 public:
  VariedProgram(const Compiled& candidate, bool rotates, Passes passes)
      : candidate_(candidate), program_(candidate.program()), passes_(std::move(passes)) {
    hold_outputs();
    Tensors gradients = output_gradients();
    program_.restore();
    other_.emplace(program_.inputs(), freedoms(), rotates);
    inputs().keep_present_values();
    negate(gradients);
    opposite_ = std::move(gradients);
  }

  ~VariedProgram() {
    other_.reset();
    attempt([&] {
      inputs().keep_present_values();
      negate(opposite_);
    });
  }

  EagerCall eager() {
    EagerCall call = run_eager_on(program_, passes_.backward);
    passes_.backward = call.ran_backward;
    sums_.emplace(program_);
    return call;
  }

  Outcome own(std::uint64_t seed) {
    Outcome outcome = run_once(candidate_, passes_.backward, seed, passes_.entering);
    if (seed == 0) outcome.strays = sums_->changed();
    return outcome;
  }

  std::optional<Place> overwritten() {
    const Tensors held = std::exchange(held_, {});
    std::vector<std::size_t> changed;
    for (std::size_t i = 0; i < held.size(); ++i) {
      // PyTorch's own CUDA graphs raise when an output of an earlier call is read.
      bool same = !held[i].defined();
      if (!same) attempt([&] { same = checksum(held[i]) == held_sums_[i]; });
      if (!same) changed.push_back(i);
    }
    if (changed.empty()) return std::nullopt;
    const Compiled eager(program_, compile_eager);
    const Tensors one = outputs_of(eager);
    const Tensors next = outputs_of(eager);
    for (const std::size_t i : changed) {
      if (i < one.size() && !spans_meet(layout_of(one[i]), layout_of(next.at(i))))
        return Place{Group::output, i};
    }
    return std::nullopt;
  }

  /// The new tensors get the present values, and for that one call the old ones get their first.
  std::optional<Outcome> elsewhere() {
    std::optional<Compiled> moved;
    // Native code may be bound to its tensors, and a copy of them may not fit.
    attempt([&] {
      if (candidate_.takes_arguments())
        moved = candidate_.on(program_.detail_with(arguments_of(*program_.graph())));
    });
    if (!moved) return std::nullopt;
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
    moved_inputs.use_gradients_of(inputs());
    for_each_moved([&](std::size_t i) { other_->originals().put_back(i); });
    Outcome outcome = run_once(*moved, passes_.backward, 0, passes_.entering);
    for_each_moved([&](std::size_t i) { write_values(old[i], fresh[i]); });
    return outcome;
  }

 private:
  [[nodiscard]] Inputs& inputs() const { return *program_.detail_state().inputs; }

  /// What backward starts from. None for a native backward pass, which may keep its own copies.
  [[nodiscard]] Tensors output_gradients() const {
    if (!passes_.backward || candidate_.executable().backward) return {};
    const auto ambient = enter_ambient(program_);
    const Tensors outputs = candidate_.forward();
    Tensors gradients;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (!is_differentiable(outputs[i]) || layout_of(outputs[i]).address == 0) continue;
      gradients.push_back(inputs().output_gradient(i, outputs[i]));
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

  /// Keeps one call's outputs, to see whether later calls leave them alone.
  void hold_outputs() {
    if (candidate_.executable().private_memory) return;
    held_ = outputs_of(candidate_);
    for (at::Tensor& output : held_) {
      const Layout layout = layout_of(output);
      const auto is_viewed = [&](auto& input) { return spans_meet(layout, layout_of(input)); };
      const Tensors& all = program_.inputs();
      if (layout.address == 0 || std::any_of(all.begin(), all.end(), is_viewed)) output.reset();
      held_sums_.push_back(checksum(output));
    }
  }

  Compiled candidate_;
  Program program_;
  Passes passes_;
  Tensors held_;
  std::vector<std::size_t> held_sums_;
  Tensors opposite_;
  std::optional<OtherValues<>> other_;
  std::optional<Checksums> sums_;
};

/// The candidate with the inputs that its program has.
FXBENCH_LAZY Scene scene_of(const Compiled& candidate, const Passes& passes) {
  const auto both = std::make_shared<bool>(passes.backward);
  return {[=] {
            EagerCall call = run_eager_on(candidate.program(), *both);
            *both = call.ran_backward;
            return call;
          },
          [=](std::uint64_t seed) { return run_once(candidate, *both, seed, passes.entering); }};
}

/// As `Side::stage`.
FXBENCH_LAZY std::optional<Scene> stage_program(const Compiled& candidate, Occasion occasion,
                                                bool rotates, const Passes& passes) {
  if (occasion == Occasion::later) return scene_of(candidate, passes);
  if (occasion == Occasion::other_values) {
    const auto varied = std::make_shared<VariedProgram<>>(candidate, rotates, passes);
    return Scene{.eager = [varied] { return varied->eager(); },
                 .own = [varied](std::uint64_t seed) { return varied->own(seed); },
                 .overwritten = [varied] { return varied->overwritten(); },
                 .elsewhere = [varied] { return varied->elsewhere(); }};
  }
  const Graph* graph = candidate.program().graph();
  if (occasion != Occasion::other_sizes || graph == nullptr || !graph->other_sizes ||
      !candidate.takes_arguments())
    return std::nullopt;
  std::optional<Program> other;
  if (const auto problem =
          attempt([&] { other = candidate.program().detail_with(*graph->other_sizes); }))
    throw Skipped(problem->reason);
  if (!candidate.serves(*other)) throw Skipped("it would be compiled again for them");
  return scene_of(candidate.on(*other), passes);
}

}  // namespace fxbench::detail
