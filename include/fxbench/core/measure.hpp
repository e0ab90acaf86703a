// measure<Timer>(callable): the time of any callable.
#pragma once

#include <concepts>
#include <functional>
#include <string_view>
#include <type_traits>

#include <fxbench/core/concepts.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/measurement.hpp>
#include <fxbench/core/workload.hpp>

namespace fxbench {
namespace detail {

using TimeFunction = std::function<Measurement(const Workload&, const MeasureOptions&)>;

/// The policy's TimeFunction. A timer that says nothing of its samples, in its type or in its
/// answer, is taken to time kernels if it gives their records.
template <class Policy>
Measurement time_with(const Workload& workload, const MeasureOptions& options) {
  Measurement result = Policy::time(workload, options);
  constexpr bool declared = requires { Policy::times_kernels; };
  const bool has_records = result.busy || !result.kernels.empty();
  result.kernel_time =
      TimesKernels<Policy> || result.kernel_time.value_or(!declared && has_records);
  return result;
}

/// Runs a timer and checks its answer. Skipped becomes a status; other exceptions pass.
inline Measurement run_timer(std::string_view name, const TimeFunction& time,
                             const Workload& workload, const MeasureOptions& options) {
  validate(options);
  Measurement result;
  try {
    result = time(workload, options);
  } catch (const Skipped& skipped) {
    result = Measurement::skipped(skipped.what());
  }
  result.timer = name;
  if (result.ok()) {
    validate_samples(result.samples, name);
    if (options.cache == Cache::cold && result.cache != Cache::cold) {
      result.warn("a cold cache was asked for, but this timer does not flush it");
    }
  }
  return result;
}

template <class Work>
concept Runnable = std::same_as<std::remove_cvref_t<Work>, Workload> || std::invocable<Work&>;

/// A workload that refers to `work`, so that a callable is neither copied nor moved.
template <Runnable Work>
Workload borrow_workload(Work& work) {
  if constexpr (std::same_as<std::remove_cv_t<Work>, Workload>) {
    return work;
  } else {
    return Workload([&work]() -> decltype(auto) { return work(); });
  }
}

}  // namespace detail

/// Times a callable that takes no arguments, or a Workload.
template <class Policy, detail::Runnable Work>
Measurement measure(Work&& work, const MeasureOptions& options = {}) {
  if constexpr (detail::check_times<Policy>()) {
    return detail::run_timer(Policy::name, detail::time_with<Policy>, detail::borrow_workload(work),
                             options);
  } else {
    return {};
  }
}

}  // namespace fxbench
