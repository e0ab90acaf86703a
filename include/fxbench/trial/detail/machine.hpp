// What a worker finds out about the machine, and what fits in it.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <fxbench/core/environment.hpp>
#include <fxbench/core/text.hpp>

namespace fxbench::detail {

/// Empty for the CPU.
inline std::optional<int> gpu_index(const std::string& device) {
  if (device == "cpu") return std::nullopt;
  const std::size_t colon = device.find(':');
  return colon == std::string::npos ? 0 : std::stoi(device.substr(colon + 1));
}

struct GpuFacts {
  std::string name{};
  double bytes = 0;
};

struct Machine {
  Environment environment{};  ///< It names the first GPU.
  double host_bytes = 0;
  std::vector<GpuFacts> gpus{};

  /// Zero for a GPU that is not there.
  [[nodiscard]] double memory_of(const std::string& device) const {
    if (!gpu_index(device)) return host_bytes;
    const GpuFacts* gpu = find(device);
    return gpu == nullptr ? 0 : gpu->bytes;
  }

  /// What a report may use. The host's memory is shared with others.
  [[nodiscard]] double usable_bytes(const std::string& device) const {
    return memory_of(device) * (gpu_index(device) ? 0.9 : 0.5);
  }

  /// What work may take whose memory is only guessed.
  [[nodiscard]] double room_on(const std::string& device) const { return memory_of(device) / 2; }

  /// Names the GPUs among `devices`, or the first one if there are none.
  [[nodiscard]] Environment environment_of(const std::set<std::string>& devices) const {
    std::set<std::string> names;
    for (const std::string& device : devices) {
      if (const GpuFacts* gpu = find(device)) names.insert(gpu->name);
    }
    Environment result = environment;
    if (!names.empty()) result.gpu = join({names.begin(), names.end()}, " and ");
    return result;
  }

  /// Whether each of `specs` can have its own copy of `bytes`, beside the check's two.
  [[nodiscard]] bool fits_copies(const std::string& device, double bytes, std::size_t specs) const {
    // The host's memory is shared with others, and inputs this large are in no cache anyway.
    if (!gpu_index(device) && bytes > 256e6) return false;
    return bytes * static_cast<double>(specs + 2) <= room_on(device);
  }

 private:
  [[nodiscard]] const GpuFacts* find(const std::string& device) const {
    const std::optional<int> index = gpu_index(device);
    return index && *index < std::ssize(gpus) ? &gpus[static_cast<std::size_t>(*index)] : nullptr;
  }
};

}  // namespace fxbench::detail
