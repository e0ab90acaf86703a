// A graph brought back to life in the interpreter, with its inputs.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/graph/summary.hpp>
#include <fxbench/python/interpreter.hpp>
#include <fxbench/subject/detail/graph_source.hpp>

namespace fxbench::detail::python {

/// Defines all that a script defines for `graph`, and `inputs`. Throws Skipped if it cannot run
/// here.
FXBENCH_LAZY std::shared_ptr<const Namespace> load(const Graph& graph) {
  const Source source =
      graph_source(graph, graph.values_file.empty() ? "" : python_string(graph.values_file));
  if (!graph.unsupported.empty()) throw Skipped(graph.unsupported);
  const std::set<std::string> devices = accelerators(graph);
  if (devices.size() > 1) throw Skipped("the graph spans several GPUs, and a timer watches one");

  auto scope = owned(Namespace(replay_source()));
  scope->define(source);
  if (!devices.empty() && !scope->eval("has_gpu(DEVICE)").truth()) {
    throw Skipped("the graph needs " + *devices.begin() + ", which this machine lacks");
  }
  if (const std::vector<std::string> strings = private_strings(graph); !strings.empty()) {
    const Object list = scope->eval(python_list(strings));
    const Lock lock;
    const Object done(PyObject_CallOneArg(support("note_graph_strings"), list.get()));
  }
  scope->exec(source.call + "start_autograd(DEVICE)\n" +
              (graph.ambient.missing_values.empty() ? "" : require_fit_call) +
              "inputs = plain_inputs(make_inputs)\n");
  return scope;
}

/// Holds the graph's ambient state. Does nothing for a null `scope`.
[[nodiscard]] inline Entered enter_ambient(const Namespace* scope) {
  return scope == nullptr ? Entered() : Entered(scope->call("ambient"));
}

}  // namespace fxbench::detail::python
