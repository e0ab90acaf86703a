// A pytest-benchmark file for one graph, parametrised over the specs.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/result.hpp>
#include <fxbench/repro/detail/modules.hpp>
#include <fxbench/repro/detail/script.hpp>

namespace fxbench::detail {

/// A case whose results were wrong. Its time would look like any other, so it gets none.
struct WrongCase {
  std::string spec{};
  Phase phase = Phase::forward;
  std::string reason{};
};

/// `graph` is a SharedGraph's. `memory` defines the Python function `peak_bytes`.
FXBENCH_LAZY std::string pytest_text(const Graph& graph, const std::vector<NamedSource>& specs,
                                     const std::vector<WrongCase>& wrong, Source memory,
                                     const Environment& environment) {
  Source helpers = std::move(memory);
  helpers.include(repro_modules().source("pytest_file"));
  std::string table = "SPECS = {\n";
  for (const auto& [name, source] : specs) {
    helpers.include(source);
    table += "    " + python_string(name) + ": lambda graph_module, inputs: " + source.call + ",\n";
  }
  std::string mismatches = "# Remove an entry to time that case.\nMISMATCHES = {\n";
  for (const auto& [spec, phase, reason] : wrong) {
    mismatches += "    (" + python_string(spec) + ", " + python_string(to_string(phase)) +
                  "): " + python_string(reason) + ",\n";
  }
  const std::string test =
      "@pytest.mark.parametrize(\"phase\", [\"forward\", \"backward\"])\n"
      "@pytest.mark.parametrize(\"spec\", list(SPECS))\n"
      "def test_" +
      graph.name +
      "(benchmark, spec, phase):\n"
      "    if (spec, phase) in MISMATCHES:\n"
      "        pytest.xfail(\"mismatch: \" + MISMATCHES[spec, phase])\n"
      "    start_autograd(DEVICE)\n"
      "    harness = Harness(make_inputs())\n"
      "    with ambient():\n"
      "        compiled = compile_or_skip(in_call_state(SPECS[spec]), build_graph(Graph), "
      "harness.inputs)\n"
      "        run_benchmark(benchmark, harness, in_call_state(compiled), phase, DEVICE)";
  return script_header(graph,
                       "Benchmarks " + graph.name + ": pytest THIS_FILE --benchmark-json=OUT",
                       environment, {}) +
         script_body(graph, {table + '}', mismatches + '}'}, helpers, test);
}

}  // namespace fxbench::detail
