// explain(): the compiler step behind a failure, mismatch or slowdown, and a cure that was tried.
#pragma once

#include <concepts>

#include <fxbench/explain/detail/explain_target.hpp>
#include <fxbench/minimize/minimize.hpp>

namespace fxbench {

/// Half of the `budget` is for minimising.
using ExplainOptions = MinimizeOptions;

/// Minimises as `minimize` does, finds the stage and the step at fault in the small graph, and
/// tries the cure on all of `graph`. Throws InputError if the whole graph has no such fault.
///
/// Trials run side by side, and survive crashes, if `main` calls `serve_worker<Specs<Baseline,
/// Spec>, Timers<Policy>>()`.
template <class Spec, class Baseline = EagerSpec, class Policy = WallTimer>
Explanation explain(const Graph& graph, When when, const ExplainOptions& options = {}) {
  if constexpr (detail::check_compiles<Spec>() && detail::check_compiles<Baseline>() &&
                detail::check_times<Policy>()) {
    detail::PolicySearch<Spec, Baseline, Policy> search(when, options);
    try {
      return detail::explain_graph(search.pool, graph, nullptr, search.inquiry);
    } catch (const detail::Interrupted&) {
      return {.graph = graph.name,
              .spec = search.inquiry.spec.name,
              .kind = when,
              .stopped = "interrupted"};
    }
  } else {
    return {};
  }
}

/// The same for the first of a target's graphs that has the fault, or else for its whole run.
template <class Spec, class Baseline = EagerSpec, class Policy = WallTimer, std::same_as<Target> T>
Explanation explain(const T& target, When when, const ExplainOptions& options = {}) {
  if constexpr (detail::check_compiles<Spec>() && detail::check_compiles<Baseline>() &&
                detail::check_times<Policy>()) {
    detail::PolicySearch<Spec, Baseline, Policy> search(when, options);
    try {
      return detail::explain_target(search.pool, target, search.inquiry);
    } catch (const detail::Interrupted&) {
      return {.target = target.name,
              .spec = search.inquiry.spec.name,
              .kind = when,
              .stopped = "interrupted"};
    }
  } else {
    return {};
  }
}

}  // namespace fxbench
