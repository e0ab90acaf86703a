// Profiles a workload through Kineto, to see what each of its sites does.
#pragma once

#include <ATen/record_function.h>
#include <torch/csrc/autograd/profiler_kineto.h>

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>
#include <unordered_set>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/core/workload.hpp>
#include <fxbench/cuda/detail/device.hpp>
#include <fxbench/cuda/detail/profilers.hpp>
#include <fxbench/timer/detail/sites.hpp>

namespace fxbench::detail {

using KinetoEvent = torch::autograd::profiler::KinetoEvent;

inline constexpr std::string_view mark_prefix = "fxbench ";

inline bool is_cuda_call(std::string_view name) {
  const std::size_t prefix = name.starts_with("cuda") ? 4 : 2;
  return name.starts_with("cu") && name.size() > prefix &&
         std::isupper(static_cast<unsigned char>(name[prefix])) != 0;
}

FXBENCH_LAZY SiteOperator describe_operator(const KinetoEvent& event) {
  const auto array = [](const auto& items, const auto& spell) {
    std::vector<std::string> texts;
    for (const auto& item : items) texts.push_back(spell(item));
    return '[' + join(texts, ", ") + ']';
  };
  const auto shape = [&](const auto& sizes) {
    return array(sizes, [](std::int64_t size) { return std::to_string(size); });
  };
  const auto value = [](const c10::IValue& given) {
    return python_string(given.isNone() ? "" : c10::str(given));
  };
  return {event.name(), array(event.shapes(), shape), array(event.dtypes(), python_string),
          array(event.concreteInputs(), value)};
}

FXBENCH_LAZY void add_to_timeline(Timeline& timeline, const KinetoEvent& event) {
  using enum HostEvent::Kind;
  const std::string name = event.name();
  const auto id = static_cast<std::int64_t>(event.correlationId());
  HostEvent host{.start = event.startNs(), .end = event.startNs() + event.durationNs()};
  if (event.deviceType() != c10::DeviceType::CPU) {
    // A user's profiler range has a record on the GPU too.
    constexpr int user_range = 2;  // libkineto::ActivityType::GPU_USER_ANNOTATION
    if (event.activityType() == user_range) return;
    const KernelProfile launched{
        .name = name, .device = event.deviceIndex(), .stream = event.deviceResourceId()};
    timeline.records.emplace(id, cuda::Record{launched, host.start, host.end});
    return;
  }
  if (name.starts_with(mark_prefix)) {
    const std::string rest = name.substr(mark_prefix.size());
    host.kind = rest == "begin" ? begin : rest == "end" ? end : mark;
    if (host.kind == mark) std::istringstream(rest) >> host.what.site >> host.number;
  } else if (is_cuda_call(name)) {
    // CUPTI reads the clock apart from PyTorch, and the middle is furthest from both marks.
    host = {launch, host.start + (host.end - host.start) / 2, host.end, id};
  } else if (event.scope() == static_cast<std::uint8_t>(at::RecordScope::BACKWARD_FUNCTION)) {
    host = {backward, host.start, host.end, event.sequenceNr(), {name}};
  } else if (name.find("::") != std::string::npos && !name.starts_with("autograd::")) {
    host = {operation, host.start, host.end, -1, describe_operator(event)};
  } else {
    return;
  }
  timeline.events.push_back(std::move(host));
}

/// Recording `operators` costs the host some microseconds for each.
FXBENCH_LAZY Timeline record_timeline(const Workload& workload, std::size_t calls, bool operators) {
  namespace impl = torch::profiler::impl;
  namespace profiler = torch::autograd::profiler;
  const bool gpu = workload.device().kind == Device::Kind::cuda;
  std::optional<cuda::ProfilerClaim> claim;
  std::set activities{impl::ActivityType::CPU};
  if (gpu) {
    claim.emplace();
    activities.insert(impl::ActivityType::CUDA);
  }
  std::unordered_set<at::RecordScope> scopes;
  if (!operators) scopes = {at::RecordScope::USER_SCOPE, at::RecordScope::BACKWARD_FUNCTION};
  const auto mark = [&](const char* name) {
    cuda::synchronize(workload.device());
    RECORD_USER_SCOPE(name);
  };
  // Kineto drops records that seem to lie outside its trace.
  const auto margin = [&] { std::this_thread::sleep_for(Seconds{gpu ? 2e-3 : 0}); };
  const impl::ProfilerConfig config(impl::ProfilerState::KINETO, operators);
  profiler::prepareProfiler(config, activities);
  profiler::enableProfiler(config, activities, scopes);
  try {
    margin();
    for (std::size_t i = 0; i < calls; ++i) {
      workload.prepare();
      mark("fxbench begin");
      workload.run();
      mark("fxbench end");
    }
    margin();
  } catch (...) {
    profiler::disableProfiler();
    throw;
  }
  Timeline timeline;
  const auto result = profiler::disableProfiler();
  for (const KinetoEvent& event : result->events()) add_to_timeline(timeline, event);
  return timeline;
}

/// A typical call of code that has marks if it is `labelled`.
FXBENCH_LAZY SiteCall profile_sites(const Workload& workload, bool labelled) {
  const bool gpu = workload.device().kind == Device::Kind::cuda;
  const Launches unit = gpu        ? Launches::kernels
                        : labelled ? Launches::stretches
                                   : Launches::operators;
  const auto typical = [&](std::size_t calls, bool operators) {
    const Timeline timeline = record_timeline(workload, calls, operators);
    return typical_call(CallSplitter(timeline, unit).run());
  };
  Seconds cost{};
  for (int i = 0; i < 2; ++i) {
    const Seconds start = now();
    workload.prepare();
    workload.run();
    cuda::synchronize(workload.device());
    cost = now() - start;
  }
  // A GPU's times repeat closely, and a CPU's do not.
  const double calls = gpu ? 5 : std::clamp(Seconds{0.5} / cost, 5.0, 25.0);
  SiteCall call = typical(static_cast<std::size_t>(calls), unit == Launches::operators);
  call.operators = labelled ? typical(1, true).operators : std::vector<SiteOperator>{};
  return call;
}

}  // namespace fxbench::detail
