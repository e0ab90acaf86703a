// A program compiled once by one spec, ready for any number of timers.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/measure.hpp>
#include <fxbench/core/result.hpp>
#include <fxbench/core/workload.hpp>
#include <fxbench/cuda/detail/device.hpp>
#include <fxbench/subject/detail/attempt.hpp>
#include <fxbench/subject/program.hpp>

namespace fxbench::detail {

using CompileFunction = std::function<Executable(const Program&)>;

/// Told which pass is about to run, so that a crash can be laid at its door. It may be empty.
using PassHook = std::function<void(Phase)>;

/// Shown the live outputs of the first call, and then its first gradients. It may be empty.
using FirstRunHook = std::function<void(Phase, const Tensors&)>;

[[nodiscard]] inline python::Entered enter_ambient(const Program& program) {
  return python::enter_ambient(program.detail_state().scope.get());
}

class Compiled {
 public:
  /// Compiles and runs the forward pass once, since some compilers wait for the first call.
  Compiled(Program program, const CompileFunction& compile, const FirstRunHook& seen = {})
      : program_(std::move(program)) {
    const auto ambient = enter_ambient(program_);
    const Seconds start = now();
    program_.restore();
    executable_ = compile(program_);
    note_settings();
    if (!executable_.forward) throw Error("the spec returned an Executable without `forward`");
    const Tensors outputs = forward();
    cuda::synchronize(program_.device());
    compile_time_ = now() - start;
    differentiable_ = std::any_of(outputs.begin(), outputs.end(), is_differentiable);
    if (seen) seen(Phase::forward, outputs);
  }

  /// Takes code that is ready, and does not run it.
  Compiled(Program program, Executable executable)
      : program_(std::move(program)), executable_(std::move(executable)) {}

  /// Whether the code is handed its inputs in each call, so that `on` and `serves` may be used.
  [[nodiscard]] bool takes_arguments() const {
    return executable_.forward.target<PythonForward>() != nullptr && !executable_.backward;
  }

  /// The same code, called with the inputs of `other`.
  FXBENCH_LAZY [[nodiscard]] Compiled on(const Program& other) const {
    PythonForward forward = *executable_.forward.target<PythonForward>();
    forward.arguments = other.detail_state().scope->eval("tuple(inputs)");
    Executable executable = executable_;
    executable.forward = forward;
    executable.run = nullptr;
    return {other, std::move(executable)};
  }

  /// Whether Dynamo would call this code for the sizes of `other`, and not compile again.
  FXBENCH_LAZY [[nodiscard]] bool serves(const Program& other) const {
    const python::Lock lock;
    PyObject* serves = executable_.forward.target<PythonForward>()->serves.get();
    const python::Object inputs = other.detail_state().scope->eval("inputs");
    return serves != Py_None && python::Object(PyObject_CallOneArg(serves, inputs.get())).truth();
  }

  /// Runs the backward pass once, which compiles it. Throws Skipped if the spec has none.
  void compile_backward(const FirstRunHook& seen = {}) {
    if (!executable_.no_backward.empty()) throw Skipped(executable_.no_backward);
    if (!program_.detail_state().inputs->any_differentiable()) {
      throw Skipped(
          "an output requires a gradient but no input does; list the parameters as inputs");
    }
    const auto ambient = enter_ambient(program_);
    const Tensors outputs = forward();
    const Seconds start = now();
    const Tensors gradients = backward(outputs);
    cuda::synchronize(program_.device());
    compile_time_ += now() - start;
    if (seen) seen(Phase::backward, gradients);
  }

  /// Whether there is a backward pass to time, or to say a word about.
  [[nodiscard]] bool has_backward() const {
    if (executable_.no_backward.empty()) return differentiable_;
    const Graph* graph = program_.graph();
    return program_.detail_state().inputs->any_differentiable() &&
           (graph == nullptr || graph->ambient.grad);
  }

  /// One call on restored inputs. The caller holds the ambient state.
  [[nodiscard]] Tensors forward() const {
    program_.restore();
    return executable_.forward();
  }

  Tensors backward(const Tensors& outputs) const {
    return executable_.backward ? executable_.backward(outputs) : program_.backward(outputs);
  }

  /// Calls `use` with the phase as a workload, in the ambient state.
  template <class Use>
  auto with_workload(Phase phase, const Use& use) const {
    const auto ambient = enter_ambient(program_);
    const Restored afterwards{program_};
    return use(workload(phase));
  }

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] const Executable& executable() const { return executable_; }
  [[nodiscard]] Seconds compile_time() const { return compile_time_; }

  /// Whether it was compiled without one of the program's settings, and so may not be what the
  /// program runs.
  [[nodiscard]] bool lost_settings() const { return lost_settings_; }

  /// The bytes that go into a pass and come out. Backward takes gradients and gives gradients.
  FXBENCH_LAZY [[nodiscard]] std::pair<std::int64_t, std::int64_t> bytes(Phase phase) const {
    const auto ambient = enter_ambient(program_);
    const Restored afterwards{program_};
    Tensors outputs = forward();
    if (phase == Phase::forward) return {total_bytes(program_.inputs()), total_bytes(outputs)};
    const std::int64_t gradients = total_bytes(backward(outputs));
    std::erase_if(outputs, [](const at::Tensor& output) { return !is_differentiable(output); });
    return {total_bytes(outputs), gradients};
  }

 private:
  void note_settings() {
    const auto& scope = program_.detail_state().scope;
    if (!scope) return;
    for (std::string& note : scope->call("user_settings.notes").strings())
      executable_.notes.push_back(std::move(note));
    lost_settings_ = scope->call("user_settings.any_lost").truth();
  }

  /// A Function's tensors are the user's own, and are left as they were found.
  struct Restored {
    const Program& program;
    ~Restored() {
      attempt([&] { program.restore(); });
    }
  };

  FXBENCH_LAZY [[nodiscard]] Workload workload(Phase phase) const {
    const Device device = program_.device();
    if (phase == Phase::backward) {
      const auto outputs = std::make_shared<Tensors>();
      const auto fresh_forward = [this, outputs] {
        outputs->clear();
        *outputs = forward();
      };
      return Workload([this, outputs] { backward(*outputs); }, fresh_forward, device);
    }
    std::function<void()> restore;
    if (program_.detail_state().inputs->any_mutated()) restore = [this] { program_.restore(); };
    const auto call = [this, arguments = graph_arguments()] {
      // A cache must get no credit for arguments that only a benchmark leaves unchanged.
      for (const at::Tensor& argument : arguments) argument.unsafeGetTensorImpl()->bump_version();
      executable_.run ? executable_.run() : static_cast<void>(executable_.forward());
    };
    return Workload(call, restore, device);
  }

  /// The inputs that are no weights, and that count their versions. A Function's are the user's.
  FXBENCH_LAZY [[nodiscard]] Tensors graph_arguments() const {
    Tensors arguments;
    if (program_.graph() == nullptr) return arguments;
    auto tensor = program_.inputs().begin();
    for (const Input& input : program_.graph()->inputs) {
      if (!input.tensor) continue;
      if (input.tensor->role == TensorInput::Role::argument && !tensor->is_inference())
        arguments.push_back(*tensor);
      ++tensor;
    }
    return arguments;
  }

  Program program_;
  Executable executable_;
  Seconds compile_time_{};
  bool differentiable_ = false;
  bool lost_settings_ = false;
};

}  // namespace fxbench::detail
