// A graph brought back to life in the interpreter, with its inputs.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/graph/detail/source.hpp>
#include <fxbench/graph/summary.hpp>
#include <fxbench/python/interpreter.hpp>

namespace fxbench::detail::python {

/// A namespace that is emptied when its last owner lets go.
inline std::shared_ptr<const Namespace> owned(Namespace scope) {
  return {new Namespace(std::move(scope)), [](const Namespace* held) {
            held->clear();
            delete held;
          }};
}

/// Runs the imports and helpers of `source`. A module that is not installed is a reason to skip.
inline void define_or_skip(const Namespace& scope, const Source& source) {
  scope.exec("try:\n    pass\n    " + join(source.imports, "\n    ") +
             "\nexcept ModuleNotFoundError as missing:\n"
             "    raise Skip(f'the Python module {missing.name} is not installed;"
             " install it with pip') from None\n");
  scope.define({.helpers = source.helpers});
}

/// Defines all that a script defines for `graph`, and `inputs`. Throws Skipped if it cannot run
/// here.
FXBENCH_LAZY std::shared_ptr<const Namespace> load(const Graph& graph) {
  const Source source =
      graph_source(graph, graph.values_file.empty() ? "" : python_string(graph.values_file));
  if (!graph.unsupported.empty()) throw Skipped(graph.unsupported);
  const std::set<std::string> devices = accelerators(graph);
  if (devices.size() > 1) throw Skipped("the graph spans several GPUs, and a timer watches one");

  auto scope = owned({});
  scope->define(replay_source());
  define_or_skip(*scope, source);
  if (!devices.empty() &&
      scope->eval("DEVICE.type == 'cuda' and (DEVICE.index or 0) < torch.cuda.device_count()")
              .str() != "True") {
    throw Skipped("the graph needs " + *devices.begin() + ", which this machine lacks");
  }
  if (const std::vector<std::string> strings = private_strings(graph); !strings.empty()) {
    const Object list = scope->eval(python_list(strings));
    const Lock lock;
    const Object done(PyObject_CallOneArg(support("note_graph_strings"), list.get()));
  }
  scope->exec(source.call + "start_autograd(DEVICE)\n" +
              (graph.ambient.missing_values.empty() ? "" : require_fit_call) +
              "with torch.inference_mode(False), torch.enable_grad():\n"
              "    inputs = make_inputs()\n");
  return scope;
}

/// Stays inside a context manager, on this thread, for as long as it lives.
class Entered {
 public:
  Entered() = default;
  explicit Entered(const Object& manager) {
    const Lock lock;
    Py_DECREF(checked(PyObject_CallMethod(manager.get(), "__enter__", nullptr)));
    manager_ = manager;
  }
  Entered(const Entered&) = delete;
  Entered& operator=(const Entered&) = delete;
  ~Entered() {
    if (manager_.get() == nullptr) return;
    const Lock lock;
    PyObject* done =
        PyObject_CallMethod(manager_.get(), "__exit__", "OOO", Py_None, Py_None, Py_None);
    if (done == nullptr) PyErr_WriteUnraisable(manager_.get());
    Py_XDECREF(done);
  }

 private:
  Object manager_;
};

/// Holds the graph's ambient state. Does nothing for a null `scope`.
class AmbientScope {
 public:
  explicit AmbientScope(const Namespace* scope)
      : entered_(scope == nullptr ? Entered() : Entered(scope->eval("ambient()"))) {}

 private:
  Entered entered_;
};

}  // namespace fxbench::detail::python
