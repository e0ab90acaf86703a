// Makes a spec's source say which nodes of the graph each of its kernels works for.
#pragma once

#include <fxbench/core/source.hpp>

namespace fxbench {
namespace detail {

inline Source marks_source() {
  return embedded_source(
#include <fxbench/program/detail/marks.py>
  );
}

}  // namespace detail

/// For a spec that runs the graph's nodes one by one, as they are.
inline Source label_each_node(Source source) {
  source.call = "(lambda graph_module: " + source.call + ")(with_marks(graph_module))";
  return source.include(detail::marks_source());
}

/// For a spec that hands the graph to Inductor.
inline Source label_inductor_kernels(Source source) {
  source.call = "with_inductor_marks(graph_module, lambda: " + source.call + ')';
  return source.include(detail::marks_source())
      .include(detail::embedded_source(
#include <fxbench/program/detail/inductor_marks.py>
          ));
}

}  // namespace fxbench
