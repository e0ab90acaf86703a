// WithMemory<Timer>: a timer that also gives the peak of PyTorch's allocations. It needs LibTorch.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include <fxbench/core/concepts.hpp>
#include <fxbench/core/measure.hpp>
#include <fxbench/core/measurement.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/workload.hpp>
#include <fxbench/timer/detail/modules.hpp>
#include <fxbench/timer/detail/peak_bytes.hpp>

namespace fxbench {

template <Timer Inner>
struct WithMemory {
 private:
  static constexpr auto letters = [] {
    constexpr std::string_view inner = Inner::name;
    constexpr std::string_view suffix = "+memory";
    std::array<char, inner.size() + suffix.size() + 1> text{};
    std::copy(suffix.begin(), suffix.end(), std::copy(inner.begin(), inner.end(), text.begin()));
    return text;
  }();

 public:
  static constexpr std::string_view name{letters.data(), letters.size() - 1};
  static constexpr bool attaches_profiler = AttachesProfiler<Inner>;
  static constexpr bool times_kernels = TimesKernels<Inner>;

  /// The peak comes from one more call, so counting never slows a timed one.
  static Measurement time(const Workload& workload, const MeasureOptions& options)
    requires Times<Inner>
  {
    Measurement result = detail::time_with<Inner>(workload, options);
    if (result.ok()) result.peak_bytes = detail::peak_bytes(workload);
    return result;
  }

  static Source to_source()
    requires Scriptable<Inner>
  {
    Source source = Inner::to_source();
    source.call = "with_memory(" + source.call + ", call, prepare, device)";
    source.include(detail::timer_modules().source("with_memory"));
    return source;
  }
};

}  // namespace fxbench
