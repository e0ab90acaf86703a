// Busy, idle, copy and communication time of each device.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include <fxbench/trace/analysis.hpp>
#include <fxbench/trace/detail/communication.hpp>
#include <fxbench/trace/detail/link.hpp>
#include <fxbench/trace/detail/records.hpp>

namespace fxbench::trace::detail {

/// The union of intervals that arrive in order of their starts.
struct Coverage {
  std::chrono::nanoseconds covered{};
  std::chrono::nanoseconds gaps{};
  std::int64_t end = missing;

  void add(const Activity& activity) {
    if (activity.start == missing) {  // Taken to overlap nothing.
      covered += std::chrono::nanoseconds(activity.duration);
      return;
    }
    if (end == missing) end = activity.start;
    gaps += std::chrono::nanoseconds(std::max(activity.start, end) - end);
    const std::int64_t from = std::max(activity.start, end);
    end = std::max(end, activity.start + activity.duration);
    covered += std::chrono::nanoseconds(end - from);
  }
};

/// Reorders the activities.
inline void measure_timelines(Records& records, std::vector<Device>& devices) {
  struct Timeline {
    Coverage all, compute, copy, communication;
  };
  std::map<std::int64_t, Timeline> timelines;
  using ByName = std::vector<std::optional<bool>>;
  ByName kernels(records.names.size());
  ByName operators(records.names.size());
  const auto ask = [&](ByName& answers, Index name, const auto& question) {
    if (!answers[name]) answers[name] = question(records.names[name]);
    return *answers[name];
  };
  sort_if_needed(records.activities,
                 [](const Activity& a, const Activity& b) { return a.start < b.start; });
  for (const Activity& activity : records.activities) {
    if (activity.timing == Timing::bad_duration) continue;
    const bool sends =
        ask(kernels, activity.name, is_communication_kernel) ||
        (activity.op != none && ask(operators, records.work_of(activity.op).name, is_collective));
    Timeline& line = timelines[records.device_ids[activity.device]];
    line.all.add(activity);
    (!activity.is_kernel ? line.copy : sends ? line.communication : line.compute).add(activity);
  }
  for (Device& device : devices) {
    const Timeline& line = timelines[device.id];
    device.busy = line.all.covered;
    device.idle = line.all.gaps;
    device.compute = line.compute.covered;
    device.copy = line.copy.covered;
    device.communication = line.communication.covered;
  }
}

}  // namespace fxbench::trace::detail
