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
    const detail::Catalog catalog = detail::make_catalog(Specs<Baseline, Spec>{}, Timers<Policy>{});
    detail::Pool pool =
        detail::make_pool(catalog, detail::names_of(catalog.specs),
                          detail::names_of(catalog.timers), detail::worker_options_for(options));
    try {
      return detail::explain_graph(pool, graph, nullptr,
                                   {when, pool.specs[1], pool.specs[0], pool.timers[0], options});
    } catch (const detail::Interrupted&) {
      return {
          .graph = graph.name, .spec = pool.specs[1].name, .kind = when, .stopped = "interrupted"};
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
    const detail::Catalog catalog = detail::make_catalog(Specs<Baseline, Spec>{}, Timers<Policy>{});
    detail::Pool pool =
        detail::make_pool(catalog, detail::names_of(catalog.specs),
                          detail::names_of(catalog.timers), detail::worker_options_for(options));
    try {
      return detail::explain_target(pool, target,
                                    {when, pool.specs[1], pool.specs[0], pool.timers[0], options});
    } catch (const detail::Interrupted&) {
      return {.target = target.name,
              .spec = pool.specs[1].name,
              .kind = when,
              .stopped = "interrupted"};
    }
  } else {
    return {};
  }
}

}  // namespace fxbench
