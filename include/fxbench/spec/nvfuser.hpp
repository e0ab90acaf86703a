// NvFuserSpec: one nvFuser FusionDefinition for the whole graph. It suits fusion regions.
#pragma once

#include <string>
#include <string_view>
#include <tuple>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/graph/graph.hpp>
#include <fxbench/spec/detail/modules.hpp>
#include <fxbench/subject/program.hpp>

namespace fxbench {

struct NvFuserSpec {
  static constexpr std::string_view name = "nvfuser";

  static Executable compile(const Program& program) {
    // A missing nvFuser is a better reason to skip than an operator that it lacks.
    std::ignore = program.evaluate_text(runner("import_nvfuser(DEVICE)"));
    return program.evaluate(holding_definition(program));
  }

  /// Suits any graph, because it makes the definition when it runs.
  static Source to_source() {
    return runner("compile_with_nvfuser(nvfuser_function(graph_module, inputs), DEVICE)")
        .include(translator());
  }

  /// Holds this graph's definition, and needs no nvFuser to be written.
  /// Throws Skipped if the graph has an operator that nvFuser lacks.
  FXBENCH_LAZY static Source to_source_for(const Graph& graph) {
    return holding_definition(Program(graph));
  }

 private:
  static Source runner(const std::string& call) {
    return detail::spec_modules().source("nvfuser", call);
  }

  static Source translator() {
    return detail::spec_modules().source("nvfuser_definition",
                                         "nvfuser_definition(graph_module, inputs)");
  }

  static Source holding_definition(const Program& program) {
    const auto ambient = detail::python::enter_ambient(program.detail_state().scope.get());
    Source source = runner("compile_with_nvfuser(define_fusion, DEVICE)");
    source.helpers.push_back(program.evaluate_text(translator()));
    return source;
  }
};

}  // namespace fxbench
