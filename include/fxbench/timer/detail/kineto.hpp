// GPU records through LibTorch's profiler.
#pragma once

#if FXBENCH_HAS_CUDA

#include <ATen/detail/CUDAHooksInterface.h>
#include <torch/csrc/autograd/profiler_kineto.h>
#include <boost/core/noncopyable.hpp>

#include <exception>
#include <set>
#include <thread>
#include <utility>

#include <fxbench/core/error.hpp>
#include <fxbench/core/units.hpp>
#include <fxbench/cuda/detail/attribution.hpp>
#include <fxbench/cuda/detail/cupti.hpp>
#include <fxbench/cuda/detail/gpu.hpp>
#include <fxbench/cuda/detail/profilers.hpp>

namespace fxbench::detail {

/// Kineto gives records only when it stops, so each batch of calls is a trace of its own.
class KinetoSession : boost::noncopyable {
 public:
  explicit KinetoSession(const cuda::Gpu& gpu) : gpu_(&gpu) {
    if (!at::detail::getCUDAHooks().hasCUDA()) {
      throw Skipped("LibTorch's CUDA library is not loaded, so its profiler sees no GPU");
    }
    cuda::require_idle_cupti();
  }
  ~KinetoSession() {
    try {
      if (running_) torch::autograd::profiler::disableProfiler();
    } catch (
        const std::exception&) {  // NOLINT(bugprone-empty-catch): the call's error matters more.
    }
  }

  void start() {
    namespace impl = torch::profiler::impl;
    const impl::ProfilerConfig config(impl::ProfilerState::KINETO);
    const std::set activities{impl::ActivityType::CUDA};
    gpu_->synchronize();
    torch::autograd::profiler::prepareProfiler(config, activities);
    torch::autograd::profiler::enableProfiler(config, activities);
    running_ = true;
    std::this_thread::sleep_for(margin);
  }

  cuda::Trace stop() {
    std::this_thread::sleep_for(margin);
    running_ = false;
    const auto result = torch::autograd::profiler::disableProfiler();
    cuda::Trace trace;
    for (const auto& event : result->events()) {
      if (event.deviceType() != c10::DeviceType::CUDA) continue;
      KernelProfile launch{
          .name = event.name(), .device = event.deviceIndex(), .stream = event.deviceResourceId()};
      if (launch.name.starts_with("Memcpy ")) launch.kind = LaunchKind::copy;
      if (launch.name.starts_with("Memset ")) launch.kind = LaunchKind::memset;
      trace.records.push_back(
          {std::move(launch), event.startNs(), event.startNs() + event.durationNs()});
    }
    cuda::find_markers(*gpu_, trace);
    return trace;
  }

 private:
  /// Kineto drops records that seem to lie outside its trace, and the GPU's clock is only roughly
  /// aligned with the host's.
  static constexpr Seconds margin{2e-3};

  cuda::ProfilerClaim claim_;
  const cuda::Gpu* gpu_;
  bool running_ = false;
};

}  // namespace fxbench::detail

#endif
