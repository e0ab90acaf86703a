// The CUPTI session: records of every kernel, copy and memset in the process.
#pragma once

#if FXBENCH_HAS_CUDA

#include <cuda_runtime_api.h>
#include <cupti_activity.h>
#include <cupti_version.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/cuda/detail/attribution.hpp>
#include <fxbench/cuda/detail/gpu.hpp>
#include <fxbench/cuda/detail/profilers.hpp>

namespace fxbench::detail::cuda {

inline void check(CUptiResult result, const char* doing) {
  if (result == CUPTI_SUCCESS) return;
  const char* text = "unknown error";
  cuptiGetResultString(result, &text);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED ||
      result == CUPTI_ERROR_NOT_COMPATIBLE) {
    throw ProfilerBusy(std::string("another profiler, such as torch.profiler, is using CUPTI: ") +
                       text);
  }
  throw TimerError(std::string("CUPTI failed while ") + doing + ": " + text);
}

/// Throws ProfilerBusy if any client, in any thread, is recording kernels. CUPTI has no query for
/// that, but it refuses the serial kind while the concurrent one is on.
inline void require_idle_cupti() {
  check(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_KERNEL), "starting");
  check(cuptiActivityDisable(CUPTI_ACTIVITY_KIND_KERNEL), "starting");
}

/// Sets `is_marker` on the records of the GPU's marker stream.
inline void find_markers(const Gpu& gpu, Trace& trace) {
  std::uint32_t stream = 0;
  check(cuptiGetStreamIdEx(nullptr, gpu.marker_stream(), 0, &stream), "identifying a stream");
  for (Record& record : trace.records) {
    record.is_marker = record.launch.kind == LaunchKind::memset && record.launch.stream == stream;
  }
}

/// The buffers that CUPTI fills. Its callbacks take no user pointer, and may run on any thread.
class CuptiBuffers {
 public:
  struct Buffer {
    /// CUPTI zeroes each buffer that it is given, so large ones slow a short measurement.
    static constexpr std::size_t size = std::size_t{64} << 10U;
    alignas(8) std::array<std::uint8_t, size> bytes;
    std::size_t used;
  };
  using List = std::list<Buffer>;

  static CuptiBuffers& get() {
    static auto* const buffers = new CuptiBuffers;  // CUPTI's thread may outlive static objects.
    return *buffers;
  }

  static void CUPTIAPI lend(std::uint8_t** bytes, std::size_t* size, std::size_t* max_records) {
    CuptiBuffers& self = get();
    const std::scoped_lock lock(self.mutex_);
    if (self.spare_.empty()) self.spare_.emplace_back();
    *bytes = self.spare_.front().bytes.data();
    *size = Buffer::size;
    *max_records = 0;
    self.lent_.splice(self.lent_.end(), self.spare_, self.spare_.begin());
  }

  // NOLINTNEXTLINE(readability-non-const-parameter): CUPTI fixes the signature.
  static void CUPTIAPI receive(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* bytes,
                               std::size_t /*size*/, std::size_t used) {
    CuptiBuffers& self = get();
    const std::scoped_lock lock(self.mutex_);
    const auto buffer = std::find_if(self.lent_.begin(), self.lent_.end(),
                                     [&](const Buffer& b) { return b.bytes.data() == bytes; });
    if (buffer == self.lent_.end()) return;  // An earlier client's, which that client owns.
    buffer->used = used;
    self.filled_.splice(self.filled_.end(), self.lent_, buffer);
  }

  /// The caller reads them outside the lock, under which a call into CUPTI can deadlock.
  List take_filled() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(filled_, {});
  }

  void give_back(List buffers) {
    constexpr std::size_t most_kept = 16;
    const std::scoped_lock lock(mutex_);
    spare_.splice(spare_.end(), buffers);
    while (spare_.size() > most_kept) spare_.pop_back();
  }

 private:
  std::mutex mutex_;
  List spare_, lent_, filled_;
};

template <class Activity>
Record make_record(const Activity& activity, KernelProfile launch) {
  launch.device = static_cast<int>(activity.deviceId);
  launch.stream = activity.streamId;
  return {std::move(launch), activity.start, activity.end};
}

template <class Copy>
Record copy_record(const Copy& copy) {
  constexpr std::array routes{"unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA",
                              "AtoD",    "DtoA", "DtoD", "HtoH", "PtoP"};
  const char* route = routes.at(copy.copyKind < routes.size() ? copy.copyKind : 0);
  return make_record(copy, {.name = std::string("Memcpy ") + route,
                            .kind = LaunchKind::copy,
                            .bytes = static_cast<std::int64_t>(copy.bytes)});
}

/// These are CUDA 12.0's layouts. Later releases only add fields at the end.
inline void read_activity(const CUpti_Activity& activity, std::vector<Record>& records) {
  if (activity.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel9&>(activity);
    records.push_back(make_record(kernel, {.name = kernel.name != nullptr ? kernel.name : "",
                                           .grid = {kernel.gridX, kernel.gridY, kernel.gridZ},
                                           .block = {kernel.blockX, kernel.blockY, kernel.blockZ},
                                           .registers = kernel.registersPerThread,
                                           .static_shared_bytes = kernel.staticSharedMemory,
                                           .dynamic_shared_bytes = kernel.dynamicSharedMemory}));
  } else if (activity.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
    const auto& set = reinterpret_cast<const CUpti_ActivityMemset4&>(activity);
    records.push_back(make_record(set, {.name = "Memset",
                                        .kind = LaunchKind::memset,
                                        .bytes = static_cast<std::int64_t>(set.bytes)}));
  } else if (activity.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
    records.push_back(copy_record(reinterpret_cast<const CUpti_ActivityMemcpy5&>(activity)));
  } else if (activity.kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
    records.push_back(copy_record(reinterpret_cast<const CUpti_ActivityMemcpyPtoP4&>(activity)));
  }
}

/// Records for as long as it lives. It never finalises CUPTI, which crashes later CUDA graphs.
class CuptiSession : boost::noncopyable {
 public:
  explicit CuptiSession(const Gpu& gpu) : gpu_(&gpu) {
    std::uint32_t version = 0;
    check(cuptiGetVersion(&version), "starting");
    if (version < 18 || version >= 140000) {
      throw TimerError("CUPTI " + std::to_string(version) + " is not that of CUDA 12 or 13");
    }
    gpu.synchronize();
    require_idle_cupti();
    // Kineto leaves behind its callbacks, and a clock in CPU ticks that scales every duration.
    check(cuptiActivityRegisterTimestampCallback(nanoseconds), "setting its clock");
    check(cuptiActivityRegisterCallbacks(CuptiBuffers::lend, CuptiBuffers::receive), "starting");
    try {
      for (const CUpti_ActivityKind kind : kinds) check(cuptiActivityEnable(kind), "starting");
      dropped();
    } catch (...) {
      close();
      throw;
    }
  }
  ~CuptiSession() { close(); }

  void start() {}

  /// Everything since the last call. The GPU must be idle, or running kernels come back untimed.
  Trace stop() {
    check(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED), "collecting records");
    Trace trace{.dropped = dropped()};
    CuptiBuffers::List buffers = CuptiBuffers::get().take_filled();
    for (CuptiBuffers::Buffer& buffer : buffers) {
      CUpti_Activity* activity = nullptr;
      while (buffer.used > 0) {
        const CUptiResult next =
            cuptiActivityGetNextRecord(buffer.bytes.data(), buffer.used, &activity);
        if (next == CUPTI_ERROR_MAX_LIMIT_REACHED) break;
        if (next != CUPTI_SUCCESS) throw LostRecords("CUPTI returned an incomplete record");
        read_activity(*activity, trace.records);
      }
    }
    CuptiBuffers::get().give_back(std::move(buffers));
    find_markers(*gpu_, trace);
    return trace;
  }

 private:
  /// Plain KIND_KERNEL would make kernels on different streams take turns.
  static constexpr std::array kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                    CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMCPY2,
                                    CUPTI_ACTIVITY_KIND_MEMSET};

  static std::uint64_t CUPTIAPI nanoseconds() {
    const auto time = std::chrono::steady_clock::now().time_since_epoch();
    return static_cast<std::uint64_t>(std::chrono::nanoseconds(time).count());
  }

  /// Reading the count resets it.
  static std::size_t dropped() {
    std::size_t count = 0;
    check(cuptiActivityGetNumDroppedRecords(nullptr, 0, &count), "counting dropped records");
    return count;
  }

  /// Leaves CUPTI with none of our buffers, since the next client would not return them.
  static void close() {
    cudaDeviceSynchronize();  // A call that threw may have left work running.
    for (const CUpti_ActivityKind kind : kinds) cuptiActivityDisable(kind);
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    CuptiBuffers::get().give_back(CuptiBuffers::get().take_filled());
  }

  ProfilerClaim claim_;
  const Gpu* gpu_;
};

}  // namespace fxbench::detail::cuda

#endif
