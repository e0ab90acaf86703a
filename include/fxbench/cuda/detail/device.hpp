// Facts about GPUs, and waiting for them. All of it can be called in a build without CUDA.
#pragma once

#include <boost/core/noncopyable.hpp>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/core/workload.hpp>
#include <fxbench/cuda/detail/driver.hpp>

#if FXBENCH_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

namespace fxbench::detail::cuda {

struct Memory {
  std::int64_t total = 0;
  std::int64_t free = 0;
};

/// The GPUs that work for `device` may be running on. For an unknown device that is every GPU on
/// which the process has a context, the thread's own first. It never creates a context.
inline std::vector<int> devices_in_use(Device device = {}) {
  if (device.kind == Device::Kind::cpu) return {};
  if (device.kind == Device::Kind::cuda) return {device.index};
  std::vector<int> devices;
  int count = 0;
  if (!call_driver("cuDeviceGetCount", &count)) return devices;  // The driver is not initialised.
  int current = -1;
  if (call_driver("cuCtxGetDevice", &current)) devices.push_back(current);
  for (int index = 0; index < count; ++index) {
    unsigned flags = 0;
    int active = 0;
    call_driver("cuDevicePrimaryCtxGetState", index, &flags, &active);
    if (active != 0 && (devices.empty() || index != devices.front())) devices.push_back(index);
  }
  return devices;
}

#if FXBENCH_HAS_CUDA

inline constexpr bool is_built = true;

inline void check(cudaError_t error, const char* doing) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // Otherwise PyTorch would blame its next launch.
  throw TimerError(std::string("CUDA failed while ") + doing + ": " + cudaGetErrorString(error));
}

inline bool available() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count > 0;
  cudaGetLastError();
  return false;
}

inline int current_device() {
  int index = 0;
  check(cudaGetDevice(&index), "finding the current GPU");
  return index;
}

/// Makes a GPU the thread's current one, for a scope.
class DeviceGuard : boost::noncopyable {
 public:
  explicit DeviceGuard(int index) : previous_(current_device()), changed_(index != previous_) {
    if (changed_) check(cudaSetDevice(index), "selecting a GPU");
  }
  ~DeviceGuard() {
    if (changed_) cudaSetDevice(previous_);
  }

 private:
  int previous_;
  bool changed_;
};

inline int attribute(cudaDeviceAttr which, int index) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, index), "reading a GPU's attributes");
  return value;
}

/// Empty without a GPU.
inline std::string device_name(int index = 0) {
  if (!available()) return {};
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, index), "reading a GPU's name");
  return static_cast<const char*>(properties.name);
}

/// Zeros without a GPU. It creates a context.
inline Memory memory(int index = 0) {
  if (!available()) return {};
  const DeviceGuard guard(index);
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "reading a GPU's free memory");
  return {static_cast<std::int64_t>(total), static_cast<std::int64_t>(free)};
}

/// In bytes a second: the memory moves a bus's width on both edges of its clock.
inline double peak_bandwidth(int index = 0) {
  if (!available()) return 0;
  return 2e3 * attribute(cudaDevAttrMemoryClockRate, index) *
         attribute(cudaDevAttrGlobalMemoryBusWidth, index) / 8;
}

inline void synchronize(const std::vector<int>& devices) {
  for (const int index : devices) {
    const DeviceGuard guard(index);
    check(cudaDeviceSynchronize(), "waiting for the GPU");
  }
}

#else

inline constexpr bool is_built = false;

inline bool available() { return false; }
inline int current_device() { return 0; }
inline std::string device_name(int /*index*/ = 0) { return {}; }
inline Memory memory(int /*index*/ = 0) { return {}; }
inline double peak_bandwidth(int /*index*/ = 0) { return 0; }

/// PyTorch may still use a GPU, and a time that did not wait for it would be wrong.
inline void synchronize(const std::vector<int>& devices) {
  for (const int index : devices) {
    void* context = nullptr;
    if (!call_driver("cuDevicePrimaryCtxRetain", &context, index)) {
      throw Skipped("GPU " + std::to_string(index) + " is not available");
    }
    const bool pushed = call_driver("cuCtxPushCurrent_v2", context);
    const bool done = pushed && call_driver("cuCtxSynchronize");
    if (pushed) call_driver("cuCtxPopCurrent_v2", &context);
    call_driver("cuDevicePrimaryCtxRelease_v2", index);
    if (!done) throw TimerError("CUDA failed while waiting for the GPU");
  }
}

#endif

/// Waits for all streams. It does nothing for the CPU, or if an unknown device never used CUDA.
inline void synchronize(Device device) { synchronize(devices_in_use(device)); }

/// Whether a device-side assert or a bad address has made every later CUDA call fail. Only a new
/// process recovers from that.
inline bool context_is_broken() {
  void* context = nullptr;
  if (call_driver("cuCtxGetCurrent", &context) && context != nullptr &&
      !call_driver("cuCtxSynchronize")) {
    return true;
  }
  try {
    synchronize(Device{});
    return false;
  } catch (const Error&) {
    return true;
  }
}

/// Throws Skipped, with the reason, unless a GPU timer can time work on `device`.
inline void require_gpu(Device device) {
  if (device.kind == Device::Kind::cpu) {
    throw Skipped("the work runs on the CPU, and this needs a GPU");
  }
  if (!is_built) throw Skipped("fxbench was built without CUDA");
  if (!available()) throw Skipped("there is no GPU, or no driver for it");
}

}  // namespace fxbench::detail::cuda
