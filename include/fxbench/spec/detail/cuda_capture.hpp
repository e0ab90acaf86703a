// Captures an Executable and its backward pass as CUDA graphs.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>

#include <fxbench/check/detail/difference.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/cuda/detail/device.hpp>
#include <fxbench/subject/detail/compiled.hpp>

#if FXBENCH_TORCH_HAS_CUDA
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>
#endif

namespace fxbench::detail {

/// Set when a capture fails part-way, after which PyTorch's allocator and random numbers are not to
/// be trusted in this process.
inline bool& capture_was_abandoned() {
  static bool abandoned = false;
  return abandoned;
}

/// A replay must see changed inputs. It does not if a value was read on the host during capture.
FXBENCH_LAZY void require_fresh_replay(const Program& program, const Executable& plain,
                                       const Executable& captured) {
  Tensors places;
  for (const at::Tensor& input : program.inputs()) {
    const at::Tensor place = compact(input.variable_data());
    const bool small = place.numel() * place.element_size() <= (1 << 24);
    if (place.is_floating_point() && place.element_size() > 1 && small) places.push_back(place);
  }
  program.restore();
  const SavedValues originals(places);
  const Tensors& saved = originals.values();
  const auto set_inputs = [&](double factor) {
    program.restore();
    for (std::size_t i = 0; i < places.size(); ++i) places[i].copy_(saved[i].mul(factor));
  };
  const auto run = [&](const Executable& executable) {
    set_inputs(0.5);
    const SeedScope seeded(program.detail_state().device, 0);
    Tensors outputs = kept(executable.forward());
    set_inputs(1);
    return outputs;
  };
  const Tensors expected = run(plain);
  const Tensors actual = run(captured);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!expected[i].defined()) continue;
    const bool alike = actual.at(i).sizes() == expected[i].sizes();
    const Difference found = alike ? difference(actual[i], expected[i]) : Difference{};
    if (!alike || found.error.rms > 0.05 * found.scale.rms) {
      throw Error("the CUDA graph's replay does not follow changed inputs: output " +
                  std::to_string(i) + " is stale");
    }
  }
}

#if FXBENCH_TORCH_HAS_CUDA

template <class Body>
void capture_into(at::cuda::CUDAGraph& graph, c10::cuda::MempoolId_t pool, const Body& body) {
  c10::cuda::device_synchronize();
  graph.capture_begin(pool);
  try {
    body();
    graph.capture_end();
  } catch (...) {
    capture_was_abandoned() = true;
    attempt([&] { graph.capture_end(); });
    throw;
  }
}

/// Runs `body` with any wait for the GPU made an error, since a capture would die of it.
template <class Body>
void require_no_sync(const Body& body) {
  auto& state = c10::cuda::warning_state();
  const auto before = state.get_sync_debug_mode();
  state.set_sync_debug_mode(c10::cuda::SyncDebugMode::L_ERROR);
  const auto problem = attempt(body);
  state.set_sync_debug_mode(before);
  if (!problem) return;
  if (problem->reason.find("synchroniz") == std::string::npos) throw Error(problem->reason);
  throw Skipped("it makes the host wait for the GPU, which a CUDA graph cannot hold");
}

FXBENCH_LAZY Executable capture_cuda_graph(const Program& program, const Executable& plain) {
  struct Captured {
    Executable plain;  // It owns the kernels and constants that the graphs refer to.
    at::cuda::CUDAGraph forward{}, backward{};
    Tensors outputs{}, gradients{};
  };
  const std::shared_ptr<Captured> held(new Captured{plain});
  const auto backward = [&](const Tensors& outputs) {
    return plain.backward ? plain.backward(outputs) : program.backward(outputs);
  };
  cuda::synchronize(program.device());
  {
    const c10::cuda::CUDAStreamGuard side(
        c10::cuda::getStreamFromPool(false, program.detail_state().device.index()));
    for (const at::Tensor& input : program.inputs()) {
      // Renews its autograd node, which remembers its stream.
      if (!input.is_leaf()) input.unsafeGetTensorImpl()->bump_version();
    }
    bool differentiable = false;
    const auto warm_up = [&] {
      program.restore();
      const Tensors outputs = plain.forward();
      differentiable = plain.no_backward.empty() &&
                       program.detail_state().inputs->any_differentiable() &&
                       std::any_of(outputs.begin(), outputs.end(), is_differentiable);
      if (differentiable) backward(outputs);
    };
    warm_up();
    warm_up();
    require_no_sync(warm_up);
    program.restore();
    capture_into(held->forward, {0, 0}, [&] { held->outputs = plain.forward(); });
    if (differentiable) {
      capture_into(held->backward, held->forward.pool(),
                   [&] { held->gradients = backward(held->outputs); });
    }
  }
  cuda::synchronize(program.device());
  Executable captured = plain;
  captured.run = [held] { held->forward.replay(); };
  captured.forward = [held] {
    held->forward.replay();
    return held->outputs;
  };
  captured.backward = [held](const Tensors&) {
    held->backward.replay();
    return held->gradients;
  };
  captured.dynamic = false;
  captured.private_memory = true;
  require_fresh_replay(program, plain, captured);
  return captured;
}

#else

FXBENCH_LAZY Executable capture_cuda_graph(const Program&, const Executable&) {
  throw Skipped("this build has no CUDA; build against a PyTorch that has");
}

#endif

}  // namespace fxbench::detail
