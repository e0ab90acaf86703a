// The timing sequence of the kernel timers. The GPU and the profiler are parameters, so that tests
// can script them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/measurement.hpp>
#include <fxbench/core/sampling.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/workload.hpp>
#include <fxbench/cuda/detail/attribution.hpp>
#include <fxbench/timer/detail/common.hpp>
#include <fxbench/timer/detail/modules.hpp>

namespace fxbench {

/// What a kernel timer's sample is. The three agree for a single launch.
enum class KernelTime : std::uint8_t {
  sum,   ///< Of all launches' times. Overlap counts once in a stream, and in full across streams.
  busy,  ///< The time in which at least one launch was running.
  span   ///< From the first start to the last end, with the gaps.
};

namespace detail {

inline Seconds pick(const cuda::Call& call, KernelTime which) {
  if (which == KernelTime::sum) return call.sum;
  return which == KernelTime::busy ? call.busy : call.span;
}

/// Runs `count` calls between markers, and returns each one's launches.
template <class Gpu, class Session>
std::vector<cuda::Call> trace_calls(const Workload& workload, Cache cache, std::size_t count,
                                    const Gpu& gpu, Session& session) {
  const bool shared_markers = !workload.needs_prepare() && cache == Cache::warm;
  session.start();
  for (std::size_t i = 0; i < count; ++i) {
    if (i == 0 || !shared_markers) {
      workload.prepare();
      gpu.settle();
      gpu.mark();
    }
    workload.run();
    gpu.synchronize();
    gpu.mark();
  }
  return cuda::attribute(session.stop(), count, shared_markers);
}

/// Fills in the samples and kernels. A call with an unusual number of launches is never used
/// silently: it lost a record, or it did other work than the rest.
inline void summarise_calls(std::vector<cuda::Call> calls, KernelTime which, Measurement& result) {
  const cuda::LaunchCount usual = cuda::usual_count(calls);
  if (usual.launches == 0) throw Skipped("the call launched no GPU work");
  const auto is_usual = [&](const cuda::Call& c) { return c.launches.size() == usual.launches; };
  if (2 * usual.calls <= calls.size()) {
    result.warn("the number of launches varies from call to call");
    std::erase_if(calls, [](const cuda::Call& call) { return call.launches.empty(); });
  } else if (usual.calls < calls.size()) {
    result.warn("calls with other than the usual number of launches (" +
                std::to_string(usual.launches) + ") were left out");
    std::erase_if(calls, [&](const cuda::Call& call) { return !is_usual(call); });
  }
  const auto times = [&](KernelTime kind) {
    std::vector<Seconds> values(calls.size());
    std::transform(calls.begin(), calls.end(), values.begin(),
                   [&](const cuda::Call& call) { return pick(call, kind); });
    return values;
  };
  result.samples = times(which);
  result.kernel_time = which != KernelTime::span;
  result.busy = median(times(KernelTime::busy));
  result.span = median(times(KernelTime::span));
  result.kernels = typical_launches(*std::find_if(calls.rbegin(), calls.rend(), is_usual), calls);
}

/// `cost` is a guess at the time of one call.
template <class Gpu, class Session>
Measurement sample_kernels(const Workload& workload, const MeasureOptions& options,
                           KernelTime which, const Gpu& gpu, Session& session,
                           std::optional<Seconds> cost = {}) {
  constexpr int max_losses = 3;
  int losses = 0;
  const auto trace = [&](std::size_t count) {
    for (;;) {
      try {
        return trace_calls(workload, options.cache, count, gpu, session);
      } catch (const cuda::LostRecords& lost) {
        if (++losses > max_losses) {
          throw TimerError(std::string(lost.what()) + ", and trying again did not help");
        }
      }
    }
  };
  std::vector<cuda::Call> calls;
  const auto take = [&](std::size_t count) {
    Batch batch;
    for (cuda::Call& call : trace(count)) {
      batch.samples.push_back(pick(call, which));
      calls.push_back(std::move(call));
    }
    batch.clock = gpu.clock();
    return batch;
  };
  Measurement result = Sampler(options, gpu_clock_step).run(take, cost);
  calls.erase(calls.begin(), calls.end() - std::ssize(result.samples));
  summarise_calls(std::move(calls), which, result);
  if (losses > 0) result.warn("the profiler lost records, so some calls were timed again");
  result.cache = options.cache;
  return result;
}

/// Scripts have only torch, so both kernel timers' scripts record through torch.profiler.
inline Source kernel_time_source(KernelTime which) {
  const char* name = which == KernelTime::sum ? "sum" : which == KernelTime::busy ? "busy" : "span";
  return timer_modules().source(
      "kernel_time", std::string("kernel_time(call, prepare, device, cold, \"") + name + "\")");
}

}  // namespace detail
}  // namespace fxbench
