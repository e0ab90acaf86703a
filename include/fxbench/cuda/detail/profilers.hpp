// Who is using CUPTI, which serves one client at a time.
#pragma once

#include <atomic>
#include <boost/core/noncopyable.hpp>
#include <cstdlib>
#include <string>

#include <fxbench/core/error.hpp>
#include <fxbench/cuda/detail/driver.hpp>

namespace fxbench::detail::cuda {

/// Whether torch.profiler is recording in this thread. False if LibTorch is not loaded.
inline bool torch_profiler_is_active() {
  constexpr int kineto = 2;  // ActiveProfilerType::KINETO
  auto* type = loaded_function<int()>("libtorch_cpu.so", "_ZN5torch8profiler4impl12profilerTypeEv");
  return type != nullptr && type() == kineto;
}

/// The right to use CUPTI, for a scope. Taking it throws ProfilerBusy if someone else has it.
class ProfilerClaim : boost::noncopyable {
 public:
  ProfilerClaim() {
    const auto busy = [](const std::string& who) {
      return ProfilerBusy(who + " is using CUPTI, which serves one client at a time");
    };
    // NOLINTBEGIN(concurrency-mt-unsafe): the launcher sets these before the process starts.
    if (std::getenv("NSYS_PROFILING_SESSION_ID") != nullptr) throw busy("Nsight Systems");
    if (std::getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR") != nullptr) throw busy("Nsight Compute");
    // NOLINTEND(concurrency-mt-unsafe)
    if (!held && torch_profiler_is_active()) throw busy("torch.profiler");
    if (held.exchange(true)) throw busy("another fxbench timer");
    taken = true;
  }
  ~ProfilerClaim() { held = false; }

  /// Once a profiler has attached, launches stay slower for the life of the process.
  static bool was_ever_taken() { return taken; }

 private:
  static inline std::atomic<bool> held{false};
  static inline std::atomic<bool> taken{false};
};

}  // namespace fxbench::detail::cuda
