// tune(): the fastest way to run a program that still passes the check.
#pragma once

#include <concepts>
#include <type_traits>

#include <fxbench/timer/cupti.hpp>
#include <fxbench/timer/wall.hpp>
#include <fxbench/tune/detail/run_tune.hpp>

namespace fxbench {
namespace detail {

template <class Policy>
Catalog tuning_catalog() {
  using Both = std::conditional_t<std::same_as<Policy, CuptiKernelTimer>, Timers<Policy>,
                                  Timers<Policy, CuptiKernelTimer>>;
  return make_catalog(Specs<InductorSpec>{}, Both{});
}

}  // namespace detail

/// Call this first in the `main` of a program that calls `tune<Policy>`. It is `serve_worker` with
/// the policies that tuning needs.
template <class Policy = WallTimer>
void serve_tuning() {
  detail::serve_if_worker(detail::tuning_catalog<Policy>());
}

/// Searches torch.compile's settings for the shortest time under `Policy`. If it is stopped, it
/// gives the best so far. Throws InputError if the target cannot be run or checked.
template <class Policy = WallTimer, std::same_as<Target> T>
Tuning tune(const T& target, const TuneOptions& options = {}) {
  if constexpr (detail::check_times<Policy>()) {
    const detail::Catalog catalog = detail::tuning_catalog<Policy>();
    return detail::run_tune(catalog, detail::names_of(catalog.timers), target, options).tunings[0];
  } else {
    return {};
  }
}

}  // namespace fxbench
