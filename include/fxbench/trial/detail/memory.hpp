// A worker's GPU memory.
#pragma once

#include <string>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/spec/detail/cuda_capture.hpp>
#include <fxbench/torch/detail/machine.hpp>

namespace fxbench::detail {

inline bool gpu_is_lost() { return cuda::context_is_broken() || capture_was_abandoned(); }

/// Other workers need what PyTorch keeps for later calls.
FXBENCH_LAZY void empty_gpu_cache() {
  if (!gpu_is_lost()) machine_scope().call("torch.cuda.empty_cache");
}

/// One of `torch.cuda.memory_stats`, summed over the GPUs.
FXBENCH_LAZY double gpu_memory_figure(const std::string& key) {
  return std::stod(machine_scope().call("gpu_memory_figure", key).str());
}

/// Gives the bytes that PyTorch still holds on GPUs.
FXBENCH_LAZY double free_memory() {
  machine_scope().call("collect_garbage");
  empty_gpu_cache();
  return gpu_memory_figure("reserved_bytes.all.current");
}

}  // namespace fxbench::detail
