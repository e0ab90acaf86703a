// A worker's GPU memory: giving it back, and noticing that it ran out.
#pragma once

#include <algorithm>
#include <array>
#include <string>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/python/interpreter.hpp>
#include <fxbench/spec/detail/cuda_capture.hpp>

namespace fxbench::detail {

inline bool gpu_is_lost() { return cuda::context_is_broken() || capture_was_abandoned(); }

/// Other workers need what PyTorch keeps for later calls.
FXBENCH_LAZY void empty_gpu_cache() {
  if (!gpu_is_lost()) python::Namespace().exec("import torch\ntorch.cuda.empty_cache()");
}

/// One of `torch.cuda.memory_stats`, summed over the GPUs.
FXBENCH_LAZY double gpu_memory_figure(const std::string& key) {
  const python::Namespace scope;
  scope.exec("import torch\ngpus = torch.cuda.is_initialized() and torch.cuda.device_count()");
  return std::stod(scope
                       .eval("sum(torch.cuda.memory_stats(gpu).get(" + python_string(key) +
                             ", 0) for gpu in range(gpus))")
                       .str());
}

/// Gives the bytes that PyTorch still holds on GPUs.
FXBENCH_LAZY double free_memory() {
  python::Namespace().exec("import gc\ngc.collect()");
  empty_gpu_cache();
  return gpu_memory_figure("reserved_bytes.all.current");
}

/// As CUDA, its libraries, PyTorch on the host and Python put it.
FXBENCH_LAZY bool tells_of_no_memory(const std::string& text) {
  constexpr std::array words{"out of memory", "ALLOC_FAILED", "t allocate memory", "MemoryError"};
  return std::any_of(words.begin(), words.end(),
                     [&](const char* some) { return text.find(some) != text.npos; });
}

}  // namespace fxbench::detail
