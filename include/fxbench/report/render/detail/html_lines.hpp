// What report.html shows of a graph's time by line: the top lines, the modules and the source.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/render/detail/html_source.hpp>

namespace fxbench::detail {

/// The modules below the first `depth` parts of the paths of `rows`, the longest first.
FXBENCH_LAZY std::string modules_html(const LineRows& rows, std::size_t depth,
                                      const TimeColumns& columns) {
  constexpr std::size_t deepest = 32;
  std::vector<std::pair<std::string, LineRows>> children;
  for (const LineRow* row : rows) {
    const std::vector<std::string> parts = split(row->module, '.');
    if (row->module.empty() || parts.size() <= depth || depth == deepest) continue;
    auto child = std::find_if(children.begin(), children.end(),
                              [&](auto& c) { return c.first == parts[depth]; });
    if (child == children.end()) child = children.insert(child, {parts[depth], {}});
    child->second.push_back(row);
  }
  sort_stably(children, [](auto& a, auto& b) { return total_of(a.second) > total_of(b.second); });
  std::string out;
  for (const auto& [name, own] : children) {
    const std::string cells = "<code style=\"padding-left:" + std::to_string(depth + 1) + "em\">" +
                              html_text(name == "*" ? "* (each layer, added up)" : name) +
                              "</code>" + columns.cells_html(own);
    const std::string inner = modules_html(own, depth + 1, columns);
    out += inner.empty() ? "<div class=\"row\">" + cells + "</div>\n"
                         : "<details open><summary class=\"row\">" + cells + "</summary>" + inner +
                               "</details>\n";
  }
  return out;
}

FXBENCH_LAZY std::string lines_html(const Section& section, const SourcePanel& source) {
  std::string out;
  for (const auto& [heading, table] : top_lines(section))
    out += element("h3", heading) + table.html();
  if (has_shared_lines(section))
    out += "<p class=\"soft\">" + std::string(shared_legend) + "</p>\n";
  const TimeColumns columns(section);
  if (const std::string modules = modules_html(section.lines, 0, columns); !modules.empty()) {
    out += element("h3", "Modules") + "<div class=\"source\">" + columns.titles_html("") +
           "<div class=\"row\"><code>the whole graph</code>" + columns.cells_html(section.lines) +
           "</div>\n" + modules + "</div>\n";
  }
  return out + source.html();
}

}  // namespace fxbench::detail
