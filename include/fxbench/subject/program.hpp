// What a spec compiles: a Graph or a Function, with live inputs.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/workload.hpp>
#include <fxbench/graph/detail/rewrite.hpp>
#include <fxbench/graph/graph.hpp>
#include <fxbench/graph/summary.hpp>
#include <fxbench/subject/detail/inputs.hpp>
#include <fxbench/subject/detail/replay.hpp>
#include <fxbench/subject/detail/tensors.hpp>
#include <fxbench/subject/function.hpp>

namespace fxbench {
namespace detail {

struct ProgramState {
  std::optional<Graph> graph;
  std::shared_ptr<const python::Namespace> scope;
  std::optional<Function> function;
  at::Device device = at::kCPU;
  std::optional<Inputs> inputs;
};

/// A compiled Python callable with its arguments. Unlike native code, it can be given others.
struct PythonForward {
  std::shared_ptr<ProgramState> state;
  std::shared_ptr<const python::Namespace> scope;
  python::Object compiled;
  python::Object arguments;
  python::Object flatten;
  python::Object serves;  ///< Whether other sizes may use this compilation, or None.

  [[nodiscard]] PyObject* call() const {
    return python::checked(PyObject_CallObject(compiled.get(), arguments.get()));
  }

  Tensors operator()() const {
    const python::Lock lock;
    const python::Object result(call());
    return tensors_of(python::Object(PyObject_CallOneArg(flatten.get(), result.get())));
  }
};

/// Runs the function once to see which inputs it writes to, and puts them back.
FXBENCH_LAZY std::vector<bool> find_mutated(const Function& function) {
  Tensors before;
  for (const at::Tensor& input : function.inputs) before.push_back(compact(input.detach()).clone());
  function.code(function.inputs);
  std::vector<bool> mutated;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const at::Tensor now = compact(function.inputs[i].detach());
    if (now.sizes() != before[i].sizes())
      throw InputError("the function reshapes an input in place");
    const auto bytes = [](const at::Tensor& t) { return t.flatten().clone().view(at::kByte); };
    mutated.push_back(now.numel() > 0 && !bytes(now).equal(bytes(before[i])));
  }
  for (std::size_t i = 0; i < before.size(); ++i) {
    const c10::InferenceMode mode(function.inputs[i].is_inference());
    if (mutated[i]) compact(function.inputs[i].detach()).copy_(before[i]);
  }
  return mutated;
}

}  // namespace detail

/// A handle: copies share the same input tensors.
class Program {
 public:
  /// Rebuilds the graph's inputs. Throws Skipped if it cannot run on this machine.
  FXBENCH_LAZY explicit Program(const Graph& graph)
      : state_(std::make_shared<detail::ProgramState>()) {
    state_->scope = detail::python::load(graph);
    state_->graph = graph;
    state_->device = at::Device(detail::device_of(graph));
    if (state_->device.is_cuda() && !state_->device.has_index()) state_->device.set_index(0);
    take_inputs();
  }

  /// Works on the function's own tensors. Python is not started.
  FXBENCH_LAZY explicit Program(Function function)
      : state_(std::make_shared<detail::ProgramState>()) {
    for (const at::Tensor& input : function.inputs) {
      if (!input.defined()) throw InputError("an input of the function is an undefined tensor");
      if (!input.device().is_cpu()) state_->device = input.device();
    }
    state_->inputs.emplace(function.inputs, detail::find_mutated(function));
    if (state_->device.is_cpu()) {
      for (const at::Tensor& output : function.code(function.inputs)) {
        if (output.defined() && output.is_cuda()) state_->device = output.device();
      }
      restore();
    }
    state_->function = std::move(function);
  }

  /// Null for a Function.
  [[nodiscard]] const Graph* graph() const { return state_->graph ? &*state_->graph : nullptr; }

  /// Null for a Graph.
  [[nodiscard]] const Function* function() const {
    return state_->function ? &*state_->function : nullptr;
  }

  /// The inputs that are tensors, in order. For a tensor subclass they are its parts.
  [[nodiscard]] const Tensors& inputs() const { return state_->inputs->tensors(); }

  [[nodiscard]] Device device() const {
    if (!state_->device.is_cuda()) return {Device::Kind::cpu};
    return {Device::Kind::cuda, static_cast<unsigned char>(state_->device.index())};
  }

  /// Puts back the inputs that a call overwrites.
  void restore() const { state_->inputs->restore(); }

  /// Runs autograd from the differentiable `outputs`, with fixed random output gradients.
  /// Returns one gradient for each input that requires one, undefined if it is unused.
  Tensors backward(const Tensors& outputs) const { return state_->inputs->backward(outputs); }

  /// Compiles a fresh copy of the graph by evaluating `source.call`, as a script would.
  /// Throws Skipped for a Function.
  [[nodiscard]] Executable evaluate(const Source& source) const {
    namespace python = detail::python;
    const auto scope = prepare(source);
    scope->exec(
        "compiled = in_call_state(in_call_state(compile_graph)(build_graph(Graph), inputs))");
    const detail::PythonForward forward{state_,
                                        scope,
                                        scope->eval("compiled"),
                                        scope->eval("tuple(inputs)"),
                                        scope->eval("flat_outputs"),
                                        scope->eval("remarks.serves")};
    const auto run = [forward] {
      const python::Lock lock;
      Py_DECREF(forward.call());
    };
    Executable executable{.forward = forward,
                          .run = run,
                          .no_backward = scope->eval("remarks.no_backward").str(),
                          .dynamic = scope->eval("remarks.dynamic").truth()};
    executable.private_memory = scope->eval("remarks.private_memory").truth();
    executable.same_random = scope->eval("remarks.same_random").truth();
    executable.notes = scope->eval("remarks.notes").strings();
    return executable;
  }

  /// Evaluates `source.call` in the same way, and gives its value as text. It suits a compiler
  /// whose product is a file that native code then loads.
  [[nodiscard]] std::string evaluate_text(const Source& source) const {
    return prepare(source)->eval("in_call_state(compile_graph)(build_graph(Graph), inputs)").str();
  }

  /// Not part of the stable interface.
  [[nodiscard]] detail::ProgramState& detail_state() const { return *state_; }

  /// Not part of the stable interface. The same graph with these inputs made anew, and the very
  /// same tensors for the rest.
  FXBENCH_LAZY [[nodiscard]] Program detail_with(const Arguments& arguments) const {
    Program other = *this;
    other.state_ = std::make_shared<detail::ProgramState>(
        detail::ProgramState{detail::with_arguments(*graph(), arguments),
                             detail::python::owned(state_->scope->branch()),
                             {},
                             state_->device,
                             {}});
    other.state_->scope->exec(detail::other_inputs_source(*graph(), arguments) +
                              "\ninputs = other_inputs(inputs)");
    other.take_inputs();
    return other;
  }

 private:
  FXBENCH_LAZY void take_inputs() {
    std::vector<bool> mutated;
    for (const Input& input : graph()->inputs) {
      if (input.tensor) mutated.push_back(input.tensor->mutated);
    }
    state_->inputs.emplace(detail::tensors_of(state_->scope->eval("inputs.tensors")),
                           std::move(mutated),
                           detail::tensors_of(state_->scope->eval("inputs.holders")));
  }

  [[nodiscard]] std::shared_ptr<const detail::python::Namespace> prepare(
      const Source& source) const {
    if (!state_->scope) throw Skipped("this spec compiles FX graphs, and a Function is not one");
    auto scope = detail::python::owned(state_->scope->branch());
    scope->define(source);
    scope->exec("forget_remarks()\n" + detail::compile_graph_source(source));
    return scope;
  }

  std::shared_ptr<detail::ProgramState> state_;
};

/// A base for a spec that lives in Python: `compile` evaluates `Derived::to_source()`.
template <class Derived>
struct PythonSpec {  // NOLINT(bugprone-crtp-constructor-accessibility): it is never constructed.
  static Executable compile(const Program& program) {
    return program.evaluate(Derived::to_source());
  }
};

}  // namespace fxbench
