// Lets a spec that compiles in C++ serve as a Dynamo backend. native_backend.py is the other half.
#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/detail/file_guard.hpp>
#include <fxbench/graph/format.hpp>
#include <fxbench/subject/detail/compiled.hpp>
#include <fxbench/subject/detail/layout.hpp>

namespace fxbench::detail {

/// A template, so that only the units that make one pay to compile it.
template <class = void>
class NativeBackend {
 public:
  /// The Python function `native`. `skip` is the class that stands for Skipped.
  static python::Object function(CompileFunction compile, python::Object skip) {
    static PyMethodDef method{"native", &called, METH_VARARGS, nullptr};
    const python::Lock lock;
    const python::Object state(PyCapsule_New(
        new NativeBackend(std::move(compile), std::move(skip)), nullptr, [](PyObject* capsule) {
          delete static_cast<NativeBackend*>(PyCapsule_GetPointer(capsule, nullptr));
        }));
    return python::Object(PyCFunction_New(&method, state.get()));
  }

 private:
  struct Code {
    Compiled compiled;
    Tensors outputs{};  ///< Of the last call, while its backward pass may still run.
  };

  NativeBackend(CompileFunction compile, python::Object skip)
      : compile_(std::move(compile)), skip_(std::move(skip)) {}

  static PyObject* called(PyObject* capsule, PyObject* arguments) {
    auto& backend = *static_cast<NativeBackend*>(PyCapsule_GetPointer(capsule, nullptr));
    const auto argument = [&](Py_ssize_t i) {
      return python::Object(PySequence_GetItem(arguments, i));
    };
    try {
      const std::string what = argument(0).str();
      const Tensors given = tensors_of(argument(2));
      if (what == "compile") return Py_NewRef(backend.compile(argument(1).str(), given).get());
      Code& code = backend.codes_.at(PyLong_AsSize_t(argument(1).get()));
      const Tensors holders = tensors_of(argument(3));
      hand_over(code, what == "forward" ? forward(code) : backward(code, given), holders,
                what != "forward");
      Py_RETURN_NONE;
    } catch (const std::exception& error) {
      const Problem problem = problem_of(error);
      PyErr_SetString(problem.status == Status::skipped ? backend.skip_.get() : PyExc_RuntimeError,
                      problem.reason.c_str());
      return nullptr;
    }
  }

  /// The program's inputs take over the memory of `tensors`. Gives what NativeCode must know.
  python::Object compile(const std::string& described, const Tensors& tensors) {
    const auto graph = decoded<Graph>(parse_json(described), Missing::default_value);
    // A compiler may try its code on other values.
    if (runs_own_code(graph)) FileGuard::of_this_process().divert();
    const Program program(graph);
    const Tensors& inputs = program.inputs();
    std::vector<bool> mutated;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      inputs[i].set_data(tensors.at(i));
      mutated.push_back(program.detail_state().inputs->is_mutated(i));
    }
    program.detail_state().inputs.emplace(Tensors(inputs), mutated);
    const Executable& executable =
        codes_.emplace_back(Code{Compiled(program, compile_)}).compiled.executable();
    program.restore();
    const bool differentiable = codes_.back().compiled.has_backward();
    return python::Namespace().eval(python_call("", codes_.size() - 1,
                                                differentiable ? executable.no_backward : "",
                                                executable.private_memory, executable.notes));
  }

  static Tensors forward(Code& code) {
    code.outputs.clear();
    Tensors outputs = code.compiled.executable().forward();
    if (std::any_of(outputs.begin(), outputs.end(), is_differentiable)) code.outputs = outputs;
    return outputs;
  }

  /// A spec's backward pass starts from the program's fixed gradients, so those get the real ones.
  static Tensors backward(Code& code, const Tensors& gradients) {
    const Tensors outputs = std::exchange(code.outputs, {});
    Inputs& inputs = *code.compiled.program().detail_state().inputs;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (is_differentiable(outputs[i]))
        inputs.output_gradient(i, outputs[i]).copy_(gradients.at(i));
    }
    return code.compiled.backward(outputs);
  }

  /// What the next call would overwrite is copied. A gradient may be one of the fixed ones.
  static void hand_over(const Code& code, const Tensors& results, const Tensors& holders,
                        bool gradients) {
    if (results.size() != holders.size()) {
      throw Error("the spec gives " + std::to_string(results.size()) + " tensors, and the graph " +
                  std::to_string(holders.size()));
    }
    const Executable& executable = code.compiled.executable();
    const Tensors& inputs = code.compiled.program().inputs();
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!results[i].defined()) continue;
      const at::Tensor result = results[i].detach();
      const bool lent = executable.private_memory || gradients ||
                        std::any_of(inputs.begin(), inputs.end(),
                                    [&](auto& input) { return result.is_alias_of(input); });
      holders[i].set_data(lent ? result.clone() : result);
    }
  }

  CompileFunction compile_;
  python::Object skip_;
  std::deque<Code> codes_;
};

}  // namespace fxbench::detail
