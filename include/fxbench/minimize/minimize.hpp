// minimize(): the smallest part of a graph that still fails, mismatches or is slower.
#pragma once

#include <concepts>
#include <optional>
#include <string>

#include <fxbench/minimize/detail/run_minimize.hpp>
#include <fxbench/minimize/detail/search.hpp>
#include <fxbench/report/findings.hpp>
#include <fxbench/run/detail/make_pool.hpp>
#include <fxbench/timer/wall.hpp>

namespace fxbench {

/// Cuts `graph` down while it still fails with the same error, still disagrees with eager, or is
/// still slower than `Baseline` under `Policy`. Throws InputError if the whole graph has no such
/// fault.
///
/// Crashes and hangs are survived if `main` calls `serve_worker<Specs<Baseline, Spec>,
/// Timers<Policy>>()`.
template <class Spec, class Baseline = EagerSpec, class Policy = WallTimer>
Minimized minimize(const Graph& graph, When when, const MinimizeOptions& options = {}) {
  if constexpr (detail::check_compiles<Spec>() && detail::check_compiles<Baseline>() &&
                detail::check_times<Policy>()) {
    detail::PolicySearch<Spec, Baseline, Policy> search(when, options);
    try {
      return detail::run_minimize(search.pool.workers[0], graph, search.inquiry).result;
    } catch (const detail::Interrupted&) {
      return {.graph = graph, .stopped = "interrupted"};
    }
  } else {
    return {};
  }
}

/// Cuts `graph` down while `has_fault(part)` is true. It runs in this process; an exception from
/// it counts as false. The script runs the result once under `Spec`.
template <class Spec, std::predicate<const Graph&> Predicate>
Minimized minimize(const Graph& graph, Predicate has_fault, const MinimizeOptions& options = {}) {
  std::optional<detail::Script> script;
  if constexpr (Scriptable<Spec>)
    script = detail::script_for(graph, {std::string(Spec::name), Spec::to_source()});
  detail::Search search(graph, script, options);
  const auto symptom_of = [](const Graph& part) {
    detail::Symptom symptom{.description = "the predicate holds"};
    if constexpr (Scriptable<Spec>)
      detail::attempt([&] { symptom.source = detail::spec_source<Spec>(part); });
    return symptom;
  };
  std::int64_t calls = 1;
  if (!has_fault(graph)) throw InputError("the predicate is false for all of " + graph.name);
  search.keep(graph, symptom_of(graph), graph.name);
  search.shrink(
      graph, [](const Graph& whole) { return observe(whole); },
      [&](const Graph& part) {
        bool holds = false;
        ++calls;
        detail::attempt([&] { holds = has_fault(part); });
        return holds ? std::optional(symptom_of(part)) : std::nullopt;
      });
  search.best().compilations = calls;
  return search.best();
}

}  // namespace fxbench
