// Makes a spec's source say which nodes of the graph each of its kernels works for.
#pragma once

#include <fxbench/core/source.hpp>
#include <fxbench/torch/detail/modules.hpp>

namespace fxbench {
/// For a spec that runs the graph's nodes one by one, as they are.
inline Source label_each_node(Source source) {
  source.call = "(lambda graph_module: " + source.call + ")(with_marks(graph_module))";
  return source.include(detail::torch_modules().source("marks"));
}

/// For a spec that hands the graph to Inductor.
inline Source label_inductor_kernels(Source source) {
  source.call = "with_inductor_marks(graph_module, lambda: " + source.call + ')';
  return source.include(detail::torch_modules().source("inductor_marks"));
}

}  // namespace fxbench
