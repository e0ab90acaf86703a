// The most memory that PyTorch's allocators hand out during one call.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/core/workload.hpp>
#include <fxbench/cuda/detail/device.hpp>

namespace fxbench::detail {

/// Stands in for the CPU allocator, which keeps no statistics, during a Scope.
class CountingAllocator final : public c10::Allocator {
 public:
  class Scope : boost::noncopyable {
   public:
    Scope() { get().install(); }
    ~Scope() { get().uninstall(); }
  };

  static CountingAllocator& get() {
    static auto* const allocator = new CountingAllocator;  // Tensors keep pointers to it.
    return *allocator;
  }

  void reset_peak() {
    const std::scoped_lock lock(mutex_);
    level_ = peak_ = 0;
  }

  /// Above the level at the last reset.
  std::int64_t peak() {
    const std::scoped_lock lock(mutex_);
    return peak_;
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    void* data = inner_.load()->raw_allocate(bytes);
    const std::scoped_lock lock(mutex_);
    if (installed_ && data != nullptr) {
      level_ += sizes_[data] = static_cast<std::int64_t>(bytes);
      peak_ = std::max(peak_, level_);
    }
    return {data, data, release, c10::Device(c10::DeviceType::CPU)};
  }

  /// oneDNN allocates through the raw interface, which needs this.
  [[nodiscard]] c10::DeleterFnPtr raw_deleter() const override { return release; }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

 private:
  void install() {
    const std::scoped_lock lock(mutex_);
    if (installed_) throw TimerError("peak memory is already being measured");
    c10::Allocator* current = c10::GetCPUAllocator();
    // Blocks from an earlier scope may be alive, and must go back to the allocator that made them.
    if (current->raw_deleter() != nullptr && (inner_ == nullptr || inner_ == current)) {
      inner_ = current;
      c10::SetCPUAllocator(this);
    }
    if (c10::GetCPUAllocator() != this) {
      throw Skipped("the program has its own CPU allocator, whose use cannot be counted");
    }
    installed_ = true;
  }

  void uninstall() {
    const std::scoped_lock lock(mutex_);
    c10::SetCPUAllocator(inner_);
    installed_ = false;
    sizes_.clear();
  }

  static void release(void* data) {
    CountingAllocator& self = get();
    {
      const std::scoped_lock lock(self.mutex_);
      if (const auto block = self.sizes_.extract(data)) self.level_ -= block.mapped();
    }
    self.inner_.load()->raw_deallocate(data);
  }

  std::mutex mutex_;
  std::atomic<c10::Allocator*> inner_{nullptr};
  bool installed_ = false;
  std::unordered_map<void*, std::int64_t> sizes_;
  std::int64_t level_ = 0;
  std::int64_t peak_ = 0;
};

/// PyTorch's CUDA allocator, or null before its first use.
inline c10::DeviceAllocator* cuda_allocator() {
  try {
    auto* allocator = dynamic_cast<c10::DeviceAllocator*>(c10::GetAllocator(c10::DeviceType::CUDA));
    return allocator != nullptr && allocator->initialized() ? allocator : nullptr;
  } catch (const c10::Error&) {
    return nullptr;  // LibTorch's CUDA library is not loaded.
  }
}

/// Runs `call`, and returns its peak on `gpus`. It resets torch.cuda's peak statistics.
template <class Call>
std::int64_t cuda_peak_bytes(const std::vector<int>& gpus, const Call& call) {
  const auto total = [&](auto field) {
    std::int64_t bytes = 0;
    c10::DeviceAllocator* allocator = gpus.empty() ? nullptr : cuda_allocator();
    if (allocator == nullptr) return bytes;
    for (const int gpu : gpus) {
      const auto index = static_cast<c10::DeviceIndex>(gpu);
      bytes += allocator->getDeviceStats(index).allocated_bytes[0].*field;  // All pools together.
      allocator->resetPeakStats(index);
    }
    return bytes;
  };
  const std::int64_t before = total(&c10::CachingAllocator::Stat::current);
  call();
  return total(&c10::CachingAllocator::Stat::peak) - before;
}

/// The peak allocated during one call, above the level at its start, on the workload's device.
/// An unknown device is taken to be the GPU if the call allocates there, and else the CPU.
inline std::int64_t peak_bytes(const Workload& workload) {
  const Device device = workload.device();
  const auto run = [&] {
    workload.run();
    cuda::synchronize(device);
  };
  if (device.kind == Device::Kind::cuda) {
    workload.prepare();
    return cuda_peak_bytes({device.index}, run);
  }
  // Counting starts before `prepare`, so that what a backward pass frees lowers the level.
  const CountingAllocator::Scope scope;
  workload.prepare();
  CountingAllocator::get().reset_peak();
  const std::int64_t on_gpu = cuda_peak_bytes(cuda::devices_in_use(device), run);
  return on_gpu > 0 ? on_gpu : CountingAllocator::get().peak();
}

}  // namespace fxbench::detail
