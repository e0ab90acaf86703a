// The Python that runs a target's real callable. Workers and scripts run the same text.
#pragma once

#include <string>

#include <fxbench/capture/detail/target_source.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/target.hpp>
#include <fxbench/subject/detail/modules.hpp>

namespace fxbench::detail {

/// Defines WholeRun and Side. `call` gives the TargetFile.
inline Source whole_source(const Target& target) {
  return target_source(target, /*absolute=*/true)
      .include(subject_modules().source("side real_compile"));
}

/// From a spec's source for graphs, its source for callables.
inline Source as_dynamo_backend(Source source) {
  source.call =
      "real_compile(function, as_backend(lambda graph_module, inputs: " + source.call + "))";
  return source.include(subject_modules().source("replay"));
}

/// Defines `compile_callable` from a spec's call.
inline std::string compile_callable_source(const Source& spec) {
  return "def compile_callable(function):\n    return " + spec.call;
}

}  // namespace fxbench::detail
