// The timers that need LibTorch, and every timer's script.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/ones.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <thread>

#include <fxbench/core/detail/file.hpp>
#include <fxbench/timer/timers.hpp>

#include "../timer/support.hpp"

namespace timer_cases {

using namespace fxbench;
using namespace std::chrono_literals;

struct ScriptOnly {
  static constexpr std::string_view name = "script";
  static Source to_source() { return {.call = "1.0"}; }
};

static_assert(WithMemory<WallTimer>::name == "wall+memory");
static_assert(WithMemory<TorchProfilerTimer>::attaches_profiler);
static_assert(!WithMemory<WallTimer>::attaches_profiler);
static_assert(TimesKernels<WithMemory<TorchProfilerTimer>> && !TimesKernels<WithMemory<WallTimer>>);
static_assert(Scriptable<WithMemory<ScriptOnly>> && !Times<WithMemory<ScriptOnly>>);

inline constexpr std::int64_t mib = 1 << 20;

inline void check_peaks(at::DeviceType type, Device device) {
  const auto block = [&](std::int64_t size) {
    return at::empty({size * mib}, at::TensorOptions(type).dtype(at::kByte));
  };
  const at::Tensor bystander = block(7);
  const auto call = [&] {
    const at::Tensor kept = block(2);
    block(4);
    std::thread([&] { block(6); }).join();
  };
  const MeasureOptions brief{.budget = 0s};
  CHECK(measure<WithMemory<WallTimer>>(Workload(call, {}, device), brief).peak_bytes == 8 * mib);
  CHECK(measure<WithMemory<WallTimer>>(call, brief).peak_bytes == 8 * mib);

  // As in a backward pass, the call frees what prepare made.
  at::Tensor saved;
  const auto consume = [&] {
    saved.reset();
    block(6);
  };
  CHECK(
      fxbench::detail::peak_bytes(Workload(consume, [&] { saved = block(4); }, device)) == 2 * mib);
  CHECK(fxbench::detail::peak_bytes(Workload([] {}, {}, device)) == 0);
}

/// Runs `checks` in a fresh Python, where `timers` maps each timer's name to its script's function.
template <class... Policies>
int run_with_timers(const std::string& checks) {
  Source all;
  (all.include(Policies::to_source()), ...);
  std::string script =
      fxbench::detail::join(all.imports, "\n") + '\n' + fxbench::detail::join(all.helpers, "\n");
  script += "\ntimers = {}\n";
  ((script += "timers['" + std::string(Policies::name) +
              "'] = lambda call, prepare, device, cold: " + Policies::to_source().call + '\n'),
   ...);
  const auto path = std::filesystem::temp_directory_path() /
                    ("fxbench-timers-" + std::to_string(getpid()) + ".py");
  fxbench::detail::write_file(path, script + checks);
  setenv("FXBENCH_PYTHON", FXBENCH_PYTHON_EXECUTABLE, 0);
  setenv("FXBENCH_SCRIPT", path.c_str(), 1);
  const int status = std::system(R"("$FXBENCH_PYTHON" "$FXBENCH_SCRIPT")");
  std::filesystem::remove(path);
  return status;
}

inline int run_checks(const std::string& checks) {
  return run_with_timers<WallTimer, CuptiKernelTimer, CuptiBusyTimer, CuptiSpanTimer,
                         CudaEventTimer, TorchProfilerTimer, WithMemory<WallTimer>>(checks);
}

TEST_CASE("peak memory on the CPU") { check_peaks(at::kCPU, on_cpu); }

TEST_CASE("the CPU allocator is put back, and its tensors live on") {
  const c10::Allocator* before = c10::GetCPUAllocator();
  at::Tensor kept;
  CHECK(fxbench::detail::peak_bytes(Workload([&] { kept = at::ones({256}); }, {}, on_cpu)) >= 1024);
  CHECK_THROWS_AS(fxbench::detail::peak_bytes(Workload([] { throw InputError("no"); })),
                  InputError);
  CHECK(c10::GetCPUAllocator() == before);
  kept.resize_({4096});
  CHECK(kept[255].item<float>() == 1);
}

TEST_CASE("the profiler timer skips work on the CPU") {
  const Measurement m = measure<WithMemory<TorchProfilerTimer>>(Workload([] {}, {}, on_cpu));
  CHECK(m.status == Status::skipped);
  CHECK_FALSE(m.peak_bytes);
}

TEST_CASE("scripts time on the CPU") {
  CHECK(run_checks(R"(
from types import SimpleNamespace
cpu = torch.device("cpu")
assert min(timers["wall"](lambda: time.sleep(0.002), None, cpu, False)) >= 0.002
ready = []
samples = timers["wall"](ready.pop, lambda: ready.append(time.sleep(0.05)), cpu, False)
assert min(samples) < 0.05 and not ready

block = lambda mib: torch.empty(mib << 20, dtype=torch.uint8)
assert timers["wall+memory"](lambda: block(1), None, cpu, False)
assert peak_bytes(lambda: (block(2), block(4)), None, cpu) == 6 << 20
assert peak_bytes(lambda: (ready.clear(), block(6)), lambda: ready.append(block(4)), cpu) == 2 << 20

for name in ("cupti", "event", "profiler"):
    try:
        timers[name](print, None, cpu, False)
    except SystemExit as refusal:
        assert "needs a GPU" in str(refusal)
    else:
        raise AssertionError(name)

def event(start, name="FillFunctor<short>", stream=9):
    return SimpleNamespace(start_ns=lambda: start, duration_ns=lambda: 5, name=lambda: name,
                           device_resource_id=lambda: stream, device_index=lambda: 0)
trace = [event(1, "stale", 7), event(10), event(20, stream=7), event(30), event(35, "prepare", 7),
         event(40), event(50, "k", 7), event(60)]
assert split_at_markers(trace[::-1], 2) == [[(20, 25, (0, 7))], [(50, 55, (0, 7))]]
assert split_at_markers(trace[2:], 2) is None and split_at_markers([], 2) is None
launches = [(10, 50, 7), (20, 30, 8), (40, 60, 8), (100, 110, 7)]
assert [launch_seconds(launches, w) for w in ("sum", "busy", "span")] == [80e-9, 60e-9, 100e-9]
assert launch_seconds([(start, end, 7) for start, end, _ in launches], "sum") == 60e-9
)") == 0);
}

#if FXBENCH_HAS_CUDA

TEST_SUITE("gpu") {
  TEST_CASE("peak memory on the GPU") { check_peaks(at::kCUDA, {.kind = Device::Kind::cuda}); }

  TEST_CASE("CUPTI and Kineto agree, in any order") {
    const at::Tensor x = at::ones({1024}, at::TensorOptions(at::kCUDA));
    const fxbench::detail::cuda::Gpu gpu{Device{}};
    const auto call = [&] {
      gpu.spin(100us, nullptr);
      return x.exp();
    };
    for (int i = 0; i < 3; ++i) {
      const Measurement direct = measure<CuptiKernelTimer>(call);
      const Measurement kineto = measure<TorchProfilerTimer>(call);
      CHECK(microseconds(direct.median()) == within(103, 4));
      CHECK(microseconds(kineto.median()) == within(103, 4));
      REQUIRE(direct.kernels.size() == 2);
      REQUIRE(kineto.kernels.size() == 2);
      CHECK(direct.kernels[1].name == kineto.kernels[1].name);
      CHECK(direct.kernels[1].name.find("at::native::") != std::string::npos);
    }
  }

  TEST_CASE("a backward pass is timed without its forward pass") {
    const at::Tensor x = at::ones({1024}, at::TensorOptions(at::kCUDA)).set_requires_grad(true);
    const at::Tensor gradient = at::ones({1024}, at::TensorOptions(at::kCUDA));
    at::Tensor y;
    const auto forward = [&] {
      x.mutable_grad().reset();
      y = x.sin();
    };
    const Workload backward([&] { y.backward(gradient); }, forward);
    for (const Measurement& m :
         {measure<CuptiKernelTimer>(backward), measure<TorchProfilerTimer>(backward)}) {
      REQUIRE(m.kernels.size() == 2);
      CHECK(m.kernels[0].name.find("cos") != std::string::npos);
    }
  }

  TEST_CASE("a running torch.profiler is a named error") {
    namespace impl = torch::profiler::impl;
    const at::Tensor x = at::ones({4}, at::TensorOptions(at::kCUDA));
    const auto call = [&] { return x.exp(); };
    const auto refused = [&] {
      CHECK_THROWS_WITH_AS(measure<CuptiKernelTimer>(call), doctest::Contains("torch.profiler"),
                           ProfilerBusy);
    };
    const impl::ProfilerConfig config(impl::ProfilerState::KINETO);
    torch::autograd::profiler::prepareProfiler(config, {impl::ActivityType::CUDA});
    torch::autograd::profiler::enableProfiler(config, {impl::ActivityType::CUDA});
    refused();
    std::thread(refused).join();
    CHECK_THROWS_AS(measure<TorchProfilerTimer>(call), ProfilerBusy);
    torch::autograd::profiler::disableProfiler();
    CHECK(measure<CuptiKernelTimer>(call).ok());
  }

  TEST_CASE("scripts time on the GPU") {
    CHECK(run_checks(R"(
gpu = torch.device("cuda", 0)
cycles = torch.cuda.get_device_properties(gpu).clock_rate // 2
call = lambda: torch.cuda._sleep(cycles)
reference = statistics.median(timers["event"](call, None, gpu, False))
for name, timer in timers.items():
    for prepare, cold in ((None, False), (call, True)):
        seconds = statistics.median(timer(call, prepare, gpu, cold))
        assert 0.85 < seconds / reference < 1.15, (name, cold, seconds, reference)
assert peak_bytes(lambda: torch.empty(1 << 20, device=gpu), None, gpu) == 4 << 20
)") == 0);
  }

  // Last, since nothing can use the GPU after it.
  TEST_CASE("a device-side assert is an error, and breaks the context") {
    const at::Tensor x = at::ones({1}, at::TensorOptions(at::kCUDA).dtype(at::kLong));
    CHECK_FALSE(fxbench::detail::cuda::context_is_broken());
    CHECK_THROWS(measure<CuptiKernelTimer>([&] { return x.gather(0, x); }));
    CHECK(fxbench::detail::cuda::context_is_broken());
  }
}

#endif

}  // namespace timer_cases
