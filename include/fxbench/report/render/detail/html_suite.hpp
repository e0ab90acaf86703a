// The scores in report.html, with a plot of each one's speed-ups.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include <fxbench/core/detail/page.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/render/detail/html_plots.hpp>
#include <fxbench/report/render/detail/suite.hpp>

namespace fxbench::detail {

/// A bar for each correct target, in the order of their speed-ups, on a logarithmic axis.
FXBENCH_LAZY std::string spread_html(const Report& report, const Score& score) {
  const std::vector<const Row*> runs = by_speedup(report, score);
  if (runs.empty()) return "";
  const auto gain = [](const Row* run) {
    return -std::log(std::clamp(run->comparison.value_or(Comparison{}).ratio, 1e-6, 1e6));
  };
  const double low = std::min(gain(runs.front()), -0.2);
  const double high = std::max(gain(runs.back()), 0.2);
  const auto y = [&](double value) { return 10 + 140 * (high - value) / (high - low); };
  const auto times = [](double value) { return format_ratio(std::exp(value)) + 'x'; };
  const double width = 360 / static_cast<double>(runs.size());
  std::string drawn;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const double own = gain(runs[i]);
    drawn += "<rect x=\"" + format_fixed(40 + width * static_cast<double>(i), 2) + "\" y=\"" +
             format_fixed(y(std::max(own, 0.0)), 1) + "\" width=\"" + format_fixed(0.9 * width, 2) +
             "\" height=\"" + format_fixed(std::max(std::abs(y(own) - y(0)), 0.5), 1) + "\">" +
             element("title", runs[i]->target + ": " + times(own)) + "</rect>";
  }
  const auto label = [&](double value) {
    return "<text y=\"" + format_fixed(y(value) + 3, 1) + "\">" + times(value) + "</text>";
  };
  // An end that lies near 1x would print over its label.
  const auto end = [&](double value) { return std::abs(y(value) - y(0)) > 12 ? label(value) : ""; };
  const std::string level = format_fixed(y(0), 1);
  return "<div>" + element("h3", score.spec + " by " + score.timer + ": each target's speed-up") +
         R"(<svg class="sizes spread" viewBox="0 0 400 160" role="img">)" + end(high) + label(0) +
         end(low) + "<g class=\"" + colour_of(report.settings.specs, score.spec) + "\">" + drawn +
         R"(</g><line class="base" x1="40" x2="400" y1=")" + level + "\" y2=\"" + level +
         "\"/></svg></div>\n";
}

FXBENCH_LAZY std::string suite_html(const Report& report) {
  std::string out;
  for (const auto& [title, table] : suite_tables(report))
    out += "<div class=\"card totals\">" + element("h3", title) + table.html() + "</div>\n";
  std::string plots;
  for (const Score& score : shown_scores(report)) plots += spread_html(report, score);
  return plots.empty() ? out : out + "<div class=\"card spreads sides\">" + plots + "</div>\n";
}

}  // namespace fxbench::detail
