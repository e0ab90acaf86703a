// Puts the times that a report measured on the launches of a labelled call.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/measurement.hpp>
#include <fxbench/timer/detail/sites.hpp>

namespace fxbench::detail {

/// CUPTI and Kineto spell copies differently, and so does a CUDA graph.
inline std::string launch_key(const std::string& name) {
  const bool is_copy = name.starts_with("Memcpy") || name.starts_with("memcpy");
  return is_copy                                                    ? "Memcpy"
         : name.starts_with("Memset") || name.starts_with("memset") ? "Memset"
                                                                    : name;
}

/// The `timed` kernels, each with the site of the labelled launch that it stands for: the n-th of a
/// name is the n-th of that name. A library may choose other kernels in another process. Such a one
/// takes the site of what was launched between the same neighbours, if that is all of one site.
FXBENCH_LAZY std::vector<SiteLaunch> match_launches(const std::vector<KernelProfile>& timed,
                                                    const std::vector<SiteLaunch>& labelled) {
  std::map<std::string, std::pair<std::vector<std::size_t>, std::vector<std::size_t>>> by_name;
  for (std::size_t i = 0; i < timed.size(); ++i)
    by_name[launch_key(timed[i].name)].first.push_back(i);
  for (std::size_t i = 0; i < labelled.size(); ++i)
    by_name[launch_key(labelled[i].name)].second.push_back(i);
  std::vector<std::optional<std::size_t>> partners(timed.size());
  for (const auto& [name, places] : by_name) {
    if (places.first.size() != places.second.size()) continue;
    for (std::size_t n = 0; n < places.first.size(); ++n)
      partners[places.first[n]] = places.second[n];
  }
  std::vector<SiteLaunch> launches;
  std::size_t from = 0;
  for (std::size_t i = 0; i < timed.size(); ++i) {
    SiteLaunch& launch = launches.emplace_back(SiteLaunch{timed[i].name, timed[i].time});
    if (partners[i]) {
      launch.site = labelled[*partners[i]].site;
      from = *partners[i] + 1;
      continue;
    }
    std::size_t next = i;
    while (next < timed.size() && !partners[next]) ++next;
    const std::size_t to = next < timed.size() ? *partners[next] : labelled.size();
    bool one_site = from < to;
    for (std::size_t k = from; k < to; ++k)
      one_site = one_site && labelled[k].site == labelled[from].site;
    if (one_site) launch.site = labelled[from].site;
    // A name that the gap has as often on both sides is matched within it.
    const std::string key = launch_key(timed[i].name);
    std::size_t first = i;
    while (first > 0 && !partners[first - 1]) --first;
    std::vector<std::size_t> own;
    std::vector<std::size_t> others;
    for (std::size_t k = first; k < next; ++k) {
      if (launch_key(timed[k].name) == key) own.push_back(k);
    }
    for (std::size_t k = from; k < to; ++k) {
      if (launch_key(labelled[k].name) == key) others.push_back(k);
    }
    if (own.size() == others.size())
      launch.site = labelled[others[static_cast<std::size_t>(std::find(own.begin(), own.end(), i) -
                                                             own.begin())]]
                        .site;
  }
  return launches;
}

/// `results` are the report's for one graph, spec and pass. On a GPU the kernels are those that it
/// timed. On the CPU the labelled call gives the shares, and the report the total.
FXBENCH_LAZY SiteCall with_measured_times(SiteCall call,
                                          const std::vector<const Measurement*>& results,
                                          bool gpu) {
  const Measurement* kernels = nullptr;
  const Measurement* wall = nullptr;
  for (const Measurement* result : results) {
    const Measurement*& kind = result->kernels.empty() ? wall : kernels;
    if (kind == nullptr) kind = result;
  }
  if (kernels != nullptr) call.launches = match_launches(kernels->kernels, call.launches);
  Seconds sum{};
  for (const SiteLaunch& launch : call.launches) sum += launch.time;
  if (wall == nullptr) return call;
  if (gpu) {
    const Seconds busy = kernels != nullptr ? kernels->busy.value_or(sum) : sum;
    call.host = std::max(wall->median() - busy, Seconds{});
  } else if (sum + call.host > Seconds{}) {
    const double scale = wall->median() / (sum + call.host);
    for (SiteLaunch& launch : call.launches) launch.time *= scale;
    call.host *= scale;
  }
  return call;
}

}  // namespace fxbench::detail
