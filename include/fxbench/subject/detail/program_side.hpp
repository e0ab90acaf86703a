// A graph or a function under one spec.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/graph/detail/private_values.hpp>
#include <fxbench/subject/detail/program_scene.hpp>
#include <fxbench/subject/detail/slope.hpp>
#include <fxbench/timer/detail/peak_bytes.hpp>

namespace fxbench::detail {

/// A template, so that only the units that make one pay to compile it.
template <class = void>
class ProgramSide final : public Side {
 public:
  /// `notes` are the subject's.
  ProgramSide(Program program, CompileFunction compile, std::vector<std::string> notes)
      : program_(std::move(program)), compile_(std::move(compile)), notes_(std::move(notes)) {}

  std::vector<FirstCall> start(BuildStatus& build, const Passes& passes,
                               const Watch& watch) override {
    FirstCall first;
    const FirstRunHook record = watch.values ? recorder(first) : FirstRunHook{};
    build.forward_problem = attempt([&] { compiled_.emplace(program_, compile_, record); });
    if (build.forward_problem) return {};
    first.differentiable = build.has_backward = compiled_->has_backward();
    if (build.has_backward && passes.backward) {
      passes.entering(Phase::backward);
      build.backward_problem = attempt([&] { compiled_->compile_backward(record); });
      first.ran_backward = !build.backward_problem;
    }
    attempt([&] { program_.restore(); });
    const Executable& executable = compiled_->executable();
    build.compile_time = compiled_->compile_time();
    build.replay = executable.dynamic ? Replay::dynamic_shapes : Replay::static_shapes;
    build.notes = executable.notes;
    build.notes.insert(build.notes.end(), notes_.begin(), notes_.end());
    const Graph* graph = program_.graph();
    for (const Phase phase : {Phase::forward, Phase::backward}) {
      if (graph != nullptr && !graph->ambient.missing_values.empty())
        first.doubts.emplace_back(phase, drawn_values_note(graph->ambient));
      if (compiled_->lost_settings())
        first.doubts.emplace_back(phase, "it was compiled without one of the program's settings");
    }
    return {first};
  }

  Outcome again(std::size_t /*call*/, std::uint64_t seed, const Passes& passes) override {
    return run_once(*compiled_, passes.backward, seed, passes.entering);
  }

  void settle(BuildStatus& /*build*/, const Passes& /*passes*/) override {
    attempt([&] {
      for (std::size_t i = 0; i < originals_.size(); ++i) {
        const at::Tensor& input = program_.inputs()[i];
        const c10::InferenceMode mode(input.is_inference());
        if (checksum(input) != sums_[i]) compact(input.variable_data()).copy_(originals_[i]);
      }
    });
    originals_.clear();
  }

  void age(const Passes& passes) override {
    for (int call = 0; call < calls_to_age; ++call) {
      with_workload(passes.backward ? Phase::backward : Phase::forward, [](const Workload& work) {
        work.prepare();
        work.run();
      });
    }
  }

  std::optional<Scene> stage(Occasion occasion, bool rotates, const Passes& passes,
                             std::optional<std::size_t> /*call*/) override {
    return stage_program(*compiled_, occasion, rotates, passes);
  }

  double derivative_gap(bool of_eager, std::uint64_t seed, double step) override {
    return slope_gap(of_eager ? Compiled(program_, compile_eager) : *compiled_, seed, step);
  }

  Measurement sample(Phase phase, const AnyTimer& timer, const MeasureOptions& options) override {
    Measurement result = compiled_->with_workload(
        phase, [&](const Workload& work) { return sample_workload(work, timer, options); });
    if (compiled_->executable().private_memory) result.peak_bytes.reset();
    return result;
  }

  std::optional<std::int64_t> peak(Phase phase) override {
    if (compiled_->executable().private_memory) return std::nullopt;
    return compiled_->with_workload(phase, [](const Workload& work) { return peak_bytes(work); });
  }

  void with_workload(Phase phase, const UseWorkload& use) override {
    compiled_->with_workload(phase, use);
  }

  [[nodiscard]] bool same_random() const override { return compiled_->executable().same_random; }

  [[nodiscard]] std::string sites() const override {
    return program_.detail_state().scope->call("labelled_sites").str();
  }

 private:
  /// Records the first run of each pass. A Function's tensors are the user's own, so it also keeps
  /// them from harm by a wrong spec.
  FirstRunHook recorder(FirstCall& first) {
    program_.restore();
    Tensors before(program_.inputs().size());
    for (std::size_t i = 0; i < before.size(); ++i) {
      const at::Tensor& input = program_.inputs()[i];
      if (program_.detail_state().inputs->is_mutated(i)) before[i] = input;
      if (program_.function() == nullptr) continue;
      originals_.push_back(compact(input.detach()).clone());
      sums_.push_back(checksum(input));
    }
    // Only which of them are defined counts, in any outcome but eager's.
    return [this, &first, before](Phase phase, const Tensors& tensors) {
      if (phase == Phase::backward) {
        observe_gradients(first.outcome, tensors);
      } else {
        first.outcome = observe(tensors, program_.inputs(), {}, before);
      }
    };
  }

  Program program_;
  CompileFunction compile_;
  std::vector<std::string> notes_;
  std::optional<Compiled> compiled_;
  Tensors originals_;
  std::vector<std::size_t> sums_;
};

}  // namespace fxbench::detail
