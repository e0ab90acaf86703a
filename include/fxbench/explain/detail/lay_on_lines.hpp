// From one profiled pass to its rows by source line.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/explain/detail/modules.hpp>
#include <fxbench/explain/detail/site_work.hpp>
#include <fxbench/report/detail/line_summary.hpp>
#include <fxbench/report/explanation.hpp>

namespace fxbench::detail {

/// The calls of a Graph or Body, by the names that sites give them.
template <class Owner>
void name_calls(const Owner& owner, const std::string& path,
                std::map<std::string, const Node*>& into) {
  std::size_t place = 0;
  for (const Node& node : owner.nodes) {
    if (is_call(node)) into[path + '#' + std::to_string(place++)] = &node;
  }
  for (const Body& body : owner.bodies) name_calls(body, path + body.name + '.', into);
}

class LineLayer {
 public:
  /// `like` gives each row its graph, spec and pass. The graph must outlive the layer.
  FXBENCH_LAZY LineLayer(const Graph& graph, LineRow like, const Profiled& profiled,
                         const trace::Peaks& peaks)
      : like_(std::move(like)), modules_(folded_modules(graph)) {
    name_calls(graph, "", nodes_);
    std::vector<std::vector<SiteLaunch>> by_site(profiled.sites.size());
    std::vector<bool> tf32(by_site.size());
    for (const SiteLaunch& launch : profiled.call.launches) {
      if (launch.site == no_site) {
        add_without_line(launch);
        continue;
      }
      const auto site = static_cast<std::size_t>(launch.site);
      by_site.at(site).push_back(launch);
      for (const char* word : {"tf32", "tensorop"})
        tf32[site] = tf32[site] || launch.name.find(word) != std::string::npos;
    }
    const std::vector<SiteWork> work = work_of_sites(profiled, peaks, tf32);
    for (std::size_t i = 0; i < by_site.size(); ++i)
      add_site(profiled.sites[i], by_site[i], work[i]);
    if (profiled.call.host > Seconds{})
      row({.kind = LineRow::Kind::host}).row.time = profiled.call.host;
  }

  FXBENCH_LAZY [[nodiscard]] std::vector<LineRow> rows() const {
    std::vector<LineRow> all;
    for (const auto& [key, sum] : rows_) {
      LineRow& row = all.emplace_back(sum.row);
      sort_stably(row.kernels, [](auto& a, auto& b) { return a.time > b.time; });
      // A formula for a small part of the time says little of the line.
      if (sum.modelled > 0.8 * row.time) row.roofline = sum.least / sum.modelled;
    }
    return all;
  }

  [[nodiscard]] const std::vector<GeneratedCode>& generated() const { return generated_; }

 private:
  struct Sum {
    LineRow row{};
    Seconds least{};
    Seconds modelled{};  ///< The part of the time that `least` is for.
  };

  FXBENCH_LAZY Sum& row(LineRow blank) {
    std::tie(blank.graph, blank.spec, blank.phase) = std::tie(like_.graph, like_.spec, like_.phase);
    return rows_.try_emplace(line_key(blank), Sum{blank}).first->second;
  }

  FXBENCH_LAZY static void add_kernel(LineRow& row, const LineKernel& kernel) {
    row.time += kernel.time;
    row.shared = row.shared || kernel.shared;
    auto known = std::find_if(row.kernels.begin(), row.kernels.end(), [&](const LineKernel& other) {
      return other.name == kernel.name && other.family == kernel.family;
    });
    if (known == row.kernels.end())
      known = row.kernels.insert(known, {.name = kernel.name, .family = kernel.family});
    known->count += kernel.count;
    known->time += kernel.time;
    known->shared = known->shared || kernel.shared;
  }

  FXBENCH_LAZY void add_without_line(const SiteLaunch& launch) {
    const LineKernel none{.name = launch.name, .family = family_of(launch.name)};
    add_kernel(row({.kind = LineRow::Kind::kernel, .kernels = {none}}).row,
               {launch.name, 1, launch.time, false, none.family});
  }

  FXBENCH_LAZY void add_site(const Site& site, std::vector<SiteLaunch> launches,
                             const SiteWork& work) {
    if (launches.empty()) return;
    std::map<Sum*, double> weights;
    double total = 0;
    std::string name = site.kernel;
    for (std::size_t i = 0; i < site.nodes.size(); ++i) {
      if (!nodes_.contains(site.nodes[i])) continue;  // A spec has added it to the graph.
      const Node& node = *nodes_.at(site.nodes[i]);
      Sum& sum = row({.source = node.source, .module = modules_.at(node.module)});
      add_once(sum.row.operators, operator_name(node));
      weights[&sum] += site.weights.at(i);
      total += site.weights[i];
      if (name.empty()) name = operator_name(node);
    }
    Seconds time{};
    for (SiteLaunch& launch : launches) {
      if (launch.name.empty()) launch.name = name;
      if (weights.empty()) add_without_line(launch);
      time += launch.time;
    }
    for (const auto& [sum, weight] : weights) {
      const double share = weight / total;
      for (const SiteLaunch& launch : launches)
        add_kernel(sum->row,
                   {launch.name, 1, share * launch.time, weights.size() > 1, work.family});
      if (work.flops > 0) sum->row.flops = sum->row.flops.value_or(0) + share * work.flops;
      if (work.bytes > 0) sum->row.bytes = sum->row.bytes.value_or(0) + share * work.bytes;
      if (!work.least) continue;
      sum->least += share * *work.least;
      sum->modelled += share * time;
    }
    if (!site.code.empty())
      add_once(generated_, {like_.graph, like_.spec, like_.phase, site.kernel, site.code});
  }

  LineRow like_;
  std::map<std::string, std::string> modules_;
  std::map<std::string, const Node*> nodes_;
  std::map<LineKey, Sum> rows_;
  std::vector<GeneratedCode> generated_;
};

/// Gives `rows` the baseline's times, adds the lines that only it spends time on, and ranks them.
/// Nothing is set beside a side that has no lines, whose host time is counted otherwise.
FXBENCH_LAZY void set_beside(std::vector<LineRow>& rows, const std::vector<LineRow>& baseline) {
  const auto has_lines = [](const std::vector<LineRow>& all) {
    return std::any_of(all.begin(), all.end(),
                       [](auto& row) { return row.kind == LineRow::Kind::line; });
  };
  const bool alike = has_lines(rows) == has_lines(baseline);
  const bool both = alike && has_lines(rows);
  std::map<LineKey, const LineRow*> others;
  for (const LineRow& row : baseline) others[line_key(row)] = &row;
  Seconds total{};
  for (LineRow& row : rows) {
    total += row.time;
    if (!alike) continue;
    if (const auto other = others.extract(line_key(row))) {
      row.baseline = other.mapped()->time;
    } else if (row.kind == LineRow::Kind::host ? !baseline.empty() : both) {
      row.baseline = Seconds{};
    }
  }
  for (const auto& [key, other] : others) {
    if (!both || other->kind == LineRow::Kind::kernel) continue;
    rows.push_back({.graph = rows[0].graph,
                    .spec = rows[0].spec,
                    .phase = other->phase,
                    .kind = other->kind,
                    .source = other->source,
                    .module = other->module,
                    .baseline = other->time,
                    .operators = other->operators});
  }
  const auto rank = [&](const LineRow& row) {
    return std::pair(notable_loss(row, total), row.time);
  };
  sort_stably(rows, [&](const LineRow& a, const LineRow& b) { return rank(a) > rank(b); });
}

}  // namespace fxbench::detail
