// The Python that runs a target's real callable. Workers and scripts run the same text.
#pragma once

#include <string>

#include <fxbench/capture/detail/target_source.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/target.hpp>
#include <fxbench/subject/detail/modules.hpp>

namespace fxbench::detail {

/// Defines WholeRun, Side and Observer. `call` gives the WholeRun.
inline Source whole_source(const Target& target, bool crowded) {
  Source source =
      target_source(target, /*absolute=*/true).include(subject_modules().source("observer"));
  source.call = python_call("WholeRun", Code{"lambda: " + source.call}, target.wrap, crowded);
  return source;
}

/// What the check needs on top of that.
inline Source checking_source() {
  return subject_modules()
      .source("parcel sketches stepper variation")
      .include(torch_modules().source("openmp"));
}

/// From a spec's source for graphs, its source for callables.
inline Source as_dynamo_backend(Source source) {
  source.call =
      "torch.compile(function, backend=as_backend(lambda graph_module, inputs: " + source.call +
      "))";
  return source.include(subject_modules().source("as_backend replay"));
}

/// Defines `compile_callable` from a spec's call. It is None for one that changes nothing.
inline std::string compile_callable_source(const Source& spec) {
  if (spec.call == "function") return "compile_callable = None";
  return "def compile_callable(function):\n    return " + spec.call;
}

}  // namespace fxbench::detail
