// Which site each launch of a profiled call belongs to. Pure logic.
//
// Labelled code leaves a mark before each site, and all that the host does until the next mark is
// that site's. A backward function belongs to the site whose forward work made it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/statistics.hpp>
#include <fxbench/cuda/detail/attribution.hpp>

namespace fxbench::detail {

inline constexpr std::int64_t no_site = -1;

/// An operator's arguments, as the JSON arrays of a profiler's trace.
struct SiteOperator {
  std::string name{};
  std::string dims{};
  std::string types{};
  std::string concrete{};
  std::int64_t site = no_site;
  std::int64_t parent = -1;  ///< The place of the operator that called it.
};

/// Something that happened on the host. Times are in nanoseconds.
struct HostEvent {
  enum class Kind : std::uint8_t { begin, end, mark, backward, operation, launch };

  Kind kind = Kind::mark;
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::int64_t number = -1;  ///< Autograd's sequence number, or a launch's correlation id.
  SiteOperator what{};       ///< A mark has only a site, and a backward function only a name.
};

struct Timeline {
  std::vector<HostEvent> events{};
  std::multimap<std::int64_t, cuda::Record> records{};  ///< By correlation id.
};

/// A kernel, or on the CPU the stretch from one mark to the next.
struct SiteLaunch {
  std::string name{};  ///< Empty for a stretch that only its site can name.
  Seconds time{};
  std::int64_t site = no_site;
};

struct SiteCall {
  std::vector<SiteLaunch> launches{};
  std::vector<SiteOperator> operators{};
  Seconds host{};  ///< On the CPU, the time outside `launches`.
};

/// What a launch is.
enum class Launches : std::uint8_t { kernels, stretches, operators };

class CallSplitter {
 public:
  CallSplitter(const Timeline& timeline, Launches unit) : timeline_(&timeline), unit_(unit) {}

  FXBENCH_LAZY std::vector<SiteCall> run() {
    std::vector<HostEvent> events = timeline_->events;
    sort_stably(events, [](const HostEvent& a, const HostEvent& b) {
      return a.start != b.start ? a.start < b.start : a.end > b.end;
    });
    for (const HostEvent& event : events) take(event);
    return std::move(calls_);
  }

 private:
  static Seconds between(std::uint64_t from, std::uint64_t to) {
    return Seconds(static_cast<double>(to - from) / 1e9);
  }

  FXBENCH_LAZY void take(const HostEvent& event) {
    using enum HostEvent::Kind;
    if (event.kind == begin) {
      calls_.emplace_back();
      began_ = since_ = event.start;
      inside_ = true;
    } else if (!inside_) {
      if (event.kind == mark && event.number >= 0) makers_[event.number] = event.what.site;
    } else if (event.kind == end) {
      finish(event.start);
    } else if (event.kind == mark) {
      enter({.site = event.what.site}, event.start);
    } else if (event.kind == backward) {
      const auto after = makers_.upper_bound(event.number);
      enter({event.what.name, {}, after == makers_.begin() ? no_site : std::prev(after)->second},
            event.start);
    } else if (event.kind == operation) {
      add_operator(event);
    } else {
      const auto [first, last] = timeline_->records.equal_range(event.number);
      for (auto at = first; at != last; ++at) launched_.emplace_back(at->second, current_.site);
    }
  }

  FXBENCH_LAZY void enter(SiteLaunch next, std::uint64_t when) {
    current_.time = between(std::exchange(since_, when), when);
    if (unit_ == Launches::stretches && current_.site != no_site)
      calls_.back().launches.push_back(current_);
    current_ = std::move(next);
  }

  FXBENCH_LAZY void add_operator(const HostEvent& event) {
    SiteCall& call = calls_.back();
    while (!open_.empty() && open_.back().first <= event.start) open_.pop_back();
    if (unit_ == Launches::operators && open_.empty())
      call.launches.push_back({event.what.name, between(event.start, event.end)});
    SiteOperator& added = call.operators.emplace_back(event.what);
    added.site = current_.site;
    added.parent = open_.empty() ? -1 : open_.back().second;
    open_.emplace_back(event.end, std::ssize(call.operators) - 1);
  }

  FXBENCH_LAZY void finish(std::uint64_t when) {
    enter({}, when);
    SiteCall& call = calls_.back();
    sort_stably(launched_, [](auto& a, auto& b) { return a.first.start < b.first.start; });
    std::vector<cuda::Record> records;
    records.reserve(launched_.size());
    for (const auto& entry : launched_) records.push_back(entry.first);
    const std::vector<KernelProfile> kernels = cuda::make_call(records).launches;
    for (std::size_t i = 0; i < kernels.size(); ++i)
      call.launches.push_back({kernels[i].name, kernels[i].time, launched_[i].second});
    if (unit_ != Launches::kernels) {
      call.host = between(began_, when);
      for (const SiteLaunch& launch : call.launches) call.host -= launch.time;
    }
    inside_ = false;
    makers_.clear();
    launched_.clear();
    open_.clear();
  }

  const Timeline* timeline_;
  Launches unit_;
  std::vector<SiteCall> calls_;
  bool inside_ = false;
  std::uint64_t began_ = 0;
  std::uint64_t since_ = 0;
  SiteLaunch current_;
  std::map<std::int64_t, std::int64_t> makers_;  ///< Each site, by its first sequence number.
  std::vector<std::pair<cuda::Record, std::int64_t>> launched_;
  std::vector<std::pair<std::uint64_t, std::int64_t>> open_;  ///< Operators' ends and places.
};

/// The call with the most launches, with each time the median over all calls. Streams race, so
/// launches are matched by their site and name.
FXBENCH_LAZY SiteCall typical_call(const std::vector<SiteCall>& calls) {
  if (calls.empty()) throw TimerError("the profiler recorded no call");
  using Key = std::pair<std::int64_t, std::string>;
  std::map<std::pair<Key, std::size_t>, std::vector<Seconds>> times;
  const auto for_each_launch = [&](auto& call, const auto& visit) {
    std::map<Key, std::size_t> seen;
    for (auto& launch : call.launches) {
      const Key key{launch.site, launch.name};
      visit(launch, times[{key, seen[key]++}]);
    }
  };
  std::vector<Seconds> host;
  for (const SiteCall& call : calls) {
    host.push_back(std::max(call.host, Seconds{}));
    for_each_launch(call, [](auto& launch, auto& all) { all.push_back(launch.time); });
  }
  SiteCall typical = *std::max_element(calls.begin(), calls.end(), [](auto& a, auto& b) {
    return a.launches.size() < b.launches.size();
  });
  for_each_launch(typical, [](auto& launch, auto& all) { launch.time = median(all); });
  typical.host = median(host);
  return typical;
}

}  // namespace fxbench::detail
