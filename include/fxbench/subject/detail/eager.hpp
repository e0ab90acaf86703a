// Runs a program with no compiler.
#pragma once

#include <fxbench/core/source.hpp>
#include <fxbench/subject/detail/modules.hpp>
#include <fxbench/subject/program.hpp>

namespace fxbench::detail {

inline Source eager_source() {
  return subject_modules().source("eager", "uncompiled(graph_module)");
}

inline Executable compile_eager(const Program& program) {
  const Function* function = program.function();
  if (function == nullptr) return program.evaluate(eager_source());
  return {.forward = [program, function] { return function->code(program.inputs()); }};
}

}  // namespace fxbench::detail
