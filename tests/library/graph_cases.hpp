// Captured graphs, in this process.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/doctest.hpp>
#include <fxbench/fxbench.hpp>

namespace graph_cases {

using namespace fxbench;

inline const MeasureOptions quick{.budget = Seconds{0.005}};

inline Graph sample() { return load_graph(FXBENCH_TESTS_DIR "/samples/format1/graph0.json"); }

inline int run_script(const std::filesystem::path& script, const std::filesystem::path& log) {
  const std::string command = "'" + fxbench::detail::python::executable() + "' '" +
                              script.string() + "' >'" + log.string() + "'";
  return std::system(command.c_str());
}

/// A Python compiler in ten lines.
struct InterpreterSpec : PythonSpec<InterpreterSpec> {
  static constexpr std::string_view name = "interpreter";
  static Source to_source() {
    return {.imports = {"import torch.fx"}, .call = "torch.fx.Interpreter(graph_module).run"};
  }
};

struct AbsentSpec : PythonSpec<AbsentSpec> {
  static constexpr std::string_view name = "absent";
  static Source to_source() { return {.imports = {"import no_such_compiler"}, .call = "None"}; }
};

/// Takes the last node out of the graph that it is given.
struct VandalSpec : PythonSpec<VandalSpec> {
  static constexpr std::string_view name = "vandal";
  static Source to_source() {
    return {.call = "graph_module.graph.erase_node(list(graph_module.graph.nodes)[-1]) or 1 / 0"};
  }
};

/// Its options reach its own `compile`, and its scripts say how large their graph is.
struct SizedSpec : PythonSpec<SizedSpec> {
  static constexpr std::string_view name = "sized";
  using PythonSpec::compile;
  static Executable compile(const Program& program, const SpecOptions& options) {
    Executable executable = compile(program);
    executable.notes = {options.at("say")};
    return executable;
  }
  static Source to_source(const SpecOptions& /*unused*/ = {}) { return {.call = "graph_module"}; }
  static Source to_source_for(const Graph& graph) {
    return {.helpers = {"NODES = " + std::to_string(graph.nodes.size())}, .call = "graph_module"};
  }
};

struct ScriptOnlyTimer {
  static constexpr std::string_view name = "fixed";
  static Source to_source() { return {.call = "0.25"}; }
};

TEST_CASE("capture frees the model, and leaves a graph that is a value") {
  const fxbench::detail::ScratchFolder folder;
  fxbench::detail::write_file(
      folder.path() / "model.py",
      "import builtins, weakref, torch\n"
      "MODEL = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Tanh())\n"
      "builtins.weight = weakref.ref(MODEL[0].weight)\n"
      "def build():\n    return MODEL, (torch.ones(2, 4),)\n");
  const std::vector<Graph> graphs = capture((folder.path() / "model.py").string() + ":build");
  CHECK(fxbench::detail::python::Namespace().eval("weight() is None").str() == "True");
  REQUIRE(graphs.size() == 1);
  CHECK(graph_from_json(to_json(graphs[0])) == graphs[0]);
  const std::vector<Graph> layers = at_level(graphs[0], Level::module);
  REQUIRE(layers.size() == 2);
  CHECK(layers[1].split_reason == "module 1");
  CHECK(benchmark<EagerSpec, WallTimer>(layers[1], quick).backward.value().ok());
}

TEST_CASE("a user's spec is measured, checked and written as a script") {
  const Graph graph = sample();
  const Result result = benchmark<InterpreterSpec, WithMemory<WallTimer>>(graph, quick);
  CHECK(result.backward.value().peak_bytes > 0);
  CHECK(from_json<Result>(to_json(result)) == result);
  CHECK(check<InterpreterSpec>(graph).ok());

  const fxbench::detail::ScratchFolder folder;
  const auto script =
      write_repro<InterpreterSpec, ScriptOnlyTimer>(graph, folder.path(), {.recorded = result});
  CHECK(script.filename() == "graph0_interpreter_fixed.py");
  CHECK(run_script(script, folder.path() / "log") == 0);
  CHECK(fxbench::detail::read_file(folder.path() / "log")
            .starts_with("forward: 250.000 ms (recorded: "));
  CHECK_THROWS_AS((write_repro<InterpreterSpec, ScriptOnlyTimer>(graph, folder.path())),
                  InputError);
  CHECK(write_repro<EagerSpec>(graph, folder.path()).filename() == "graph0_eager.py");
}

TEST_CASE("a report in this process survives exceptions, and gives each spec a fresh graph") {
  const Report all =
      report<Specs<EagerSpec, VandalSpec, AbsentSpec, InterpreterSpec>, Timers<WallTimer>>(
          {sample()}, {.measure = quick});
  const auto forward = [&](const char* spec) {
    return all.find("graph0", spec, "wall", Phase::forward)->measurement;
  };
  CHECK(forward("vandal").reason == "ZeroDivisionError: division by zero");
  CHECK(forward("absent").status == Status::skipped);
  CHECK(forward("absent").reason.find("no_such_compiler is not installed") != std::string::npos);
  CHECK(forward("interpreter").ok());
  CHECK(all.comparisons.size() == 2);
  CHECK(report_from_json(to_json(all)) == all);
}

TEST_CASE("options from the command line reach a spec's own compile") {
  const fxbench::detail::Catalog catalog =
      fxbench::detail::make_catalog(Specs<SizedSpec>{}, Timers<WallTimer>{});
  CHECK(catalog.spec("sized:say=hello").compile(Program(sample())).notes.at(0) == "hello");
}

TEST_CASE("Inductor compiles a graph that this process captured, twice") {
  const Graph graph = capture(FXBENCH_TESTS_DIR "/models/hard.py:dropout", {.device = "cpu"}).at(0);
  for (int i = 0; i < 2; ++i) {
    const Result result = benchmark<InductorSpec, WallTimer>(graph, quick);
    REQUIRE_MESSAGE(result.forward.ok(), result.forward.reason);
    CHECK(result.backward.value().ok());
  }
}

TEST_CASE("every single operator of a graph runs as a slice") {
  const Graph graph = sample();
  const Observation seen = observe(graph);
  const Slicer slice(graph, seen);
  CHECK(slice.operators().size() > 10);
  for (const std::string& name : slice.operators()) {
    CAPTURE(name);
    CHECK(check<InterpreterSpec>(slice({name}, "part")) == Check{.checked = Checked::fully});
  }
}

TEST_CASE("a predicate minimises, and the autocast region stays whole") {
  const auto has_product = [](const Graph& part) {
    return std::any_of(part.nodes.begin(), part.nodes.end(),
                       [](auto& node) { return node.target == "operator.matmul"; });
  };
  const fxbench::detail::ScratchFolder folder;
  const Minimized result = minimize<SizedSpec>(sample(), has_product, {.output = folder.path()});
  CHECK(result.operators == 1);
  const std::string own_source = "NODES = " + std::to_string(result.graph.nodes.size()) + '\n';
  CHECK(fxbench::detail::read_file(result.script).find(own_source) != std::string::npos);
  const Program program(result.graph);
  CHECK((EagerSpec::compile(program).forward().at(0).scalar_type() == at::kBFloat16));
}

TEST_CASE("a failure of a user's own spec is laid on that spec, with no cure") {
  const Explanation found = explain<VandalSpec>(sample(), When::fails);
  CHECK(found.stage == Explanation::Stage::backend);
  CHECK((found.cause.empty() && !found.verified && found.ruled_out.at(0) == "Dynamo"));
  CHECK(to_text(found).find("No cause found") != std::string::npos);
}

TEST_CASE("Inductor's kernel time on GPT-2 is Kineto's" * doctest::test_suite("gpu")) {
  const Graph graph = capture(FXBENCH_TESTS_DIR "/models/real.py:gpt2").at(0);
  const Result ours = benchmark<InductorSpec, CuptiKernelTimer>(graph);
  const Result kineto = benchmark<InductorSpec, TorchProfilerTimer>(graph);
  REQUIRE_MESSAGE(ours.forward.ok(), ours.forward.reason);
  REQUIRE_MESSAGE(kineto.forward.ok(), kineto.forward.reason);
  for (const auto& [a, b] : {std::pair{ours.forward, kineto.forward},
                             std::pair{ours.backward.value(), kineto.backward.value()}}) {
    MESSAGE(fxbench::detail::format_time(a.median()), " against ",
            fxbench::detail::format_time(b.median()));
    CHECK(a.kernels.size() == b.kernels.size());
    CHECK(std::abs((a.median() / b.median()) - 1) < 0.03);
  }
}

}  // namespace graph_cases
