// The FLOPs and bytes of each site, by the formulas and peaks of trace/.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/lines.hpp>
#include <fxbench/trace/detail/rules.hpp>
#include <fxbench/trial/detail/answers.hpp>

namespace fxbench::detail {

struct SiteWork {
  LineKernel::Family family = LineKernel::Family::other;
  double flops = 0;
  double bytes = 0;
  std::optional<Seconds> least{};  ///< The time at the device's peaks.
};

/// From the name of an operator, or of a kernel.
inline LineKernel::Family family_of(std::string_view name) {
  using enum LineKernel::Family;
  const auto has = [&](std::string_view part) { return name.find(part) != name.npos; };
  if (name.starts_with("triton_") && !name.starts_with("triton_tem")) return other;
  if (name.starts_with("cpp_fused")) return other;
  if (has("attention") || has("fmha") || has("flash_")) return attention;
  if (has("convolution") || has("conv1d") || has("conv2d") || has("conv3d")) return convolution;
  const bool product =
      name.ends_with("mm") || has("gemm") || has("::linear") || has("_linear") || has("matmul");
  return product || name.starts_with("triton_tem") ? matrix_product : other;
}

/// `tf32` says for each site whether its float32 products run on the matrix units.
FXBENCH_LAZY std::vector<SiteWork> work_of_sites(const Profiled& profiled,
                                                 const trace::Peaks& peaks,
                                                 const std::vector<bool>& tf32) {
  namespace formulas = trace::detail;
  std::vector<SiteWork> all(profiled.sites.size());
  std::vector<bool> unknown(all.size(), !peaks.bytes_per_s);
  const auto add = [&](std::size_t site, const formulas::Estimate& estimate) {
    SiteWork& work = all[site];
    const double flops = formulas::known(estimate.flops) ? estimate.flops : 0;
    const double bytes = formulas::known(estimate.bytes) ? estimate.bytes : 0;
    work.flops += flops;
    work.bytes += bytes;
    trace::Dtype type = estimate.dtype.value_or(trace::Dtype::boolean);
    if (type == trace::Dtype::float32 && tf32[site]) type = trace::Dtype::tf32;
    const auto peak = peaks.flops_per_s.find(type);
    if (!formulas::known(estimate.bytes) || (flops > 0 && peak == peaks.flops_per_s.end()))
      unknown[site] = true;
    if (unknown[site]) return;
    work.least =
        work.least.value_or(Seconds{}) +
        Seconds(std::max(bytes / *peaks.bytes_per_s, flops > 0 ? flops / peak->second : 0));
  };
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].family = family_of(profiled.sites[i].kernel);
    if (profiled.sites[i].bytes) add(i, {.bytes = *profiled.sites[i].bytes});
  }
  const trace::Options options;
  std::vector<bool> counted;  // An operator's formula covers those that it calls.
  for (const SiteOperator& op : profiled.call.operators) {
    const bool covered = op.parent >= 0 && counted.at(static_cast<std::size_t>(op.parent));
    const formulas::Rule* rule = covered ? nullptr : formulas::Rules::find(op.name);
    counted.push_back(covered || rule != nullptr);
    if (op.site == no_site) continue;
    const auto site = static_cast<std::size_t>(op.site);
    all.at(site).family = std::max(all[site].family, family_of(op.name));
    if (rule == nullptr) continue;
    const formulas::Estimate estimate =
        rule->estimate({{op.dims, op.types, op.concrete, ""}, options});
    if (rule->multiplies && !formulas::known(estimate.flops)) unknown[site] = true;
    add(site, estimate);
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (unknown[i]) all[i].least.reset();
  }
  return all;
}

}  // namespace fxbench::detail
