// Findings as they are listed, with the fixed cost of a call folded into one line.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fxbench/core/detail/table.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/report/findings.hpp>
#include <fxbench/report/render/detail/words.hpp>

namespace fxbench::detail {

/// Each spec's fixed costs under one timer become one finding, whose `graph` counts the graphs.
FXBENCH_LAZY std::vector<Finding> folded(const std::vector<Finding>& all) {
  std::vector<Finding> lines;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Finding*>> groups;
  for (const Finding& finding : all) {
    if (finding.excuse == Finding::Excuse::fixed_cost) {
      groups[{finding.spec, finding.timer}].push_back(&finding);
    } else {
      lines.push_back(finding);
    }
  }
  for (const auto& [key, group] : groups) {
    Finding line = *group[0];
    line.at_stake = {};
    line.calls = 0;
    std::set<std::string_view> graphs;
    for (const Finding* member : group) {
      graphs.insert(member->graph);
      line.kind = std::min(line.kind, member->kind);
      if (member->phase != line.phase) line.phase = Phase::both;
      line.at_stake += member->at_stake;
      line.calls += member->calls;
      std::erase_if(line.remarks, [&](const std::string& remark) {
        return std::find(member->remarks.begin(), member->remarks.end(), remark) ==
               member->remarks.end();
      });
    }
    line.graph = counted(std::ssize(graphs), "small graph");
    line.description = "the fixed cost of a call, about " +
                       format_time(line.at_stake / std::max(line.calls, 1.0)) + " each time";
    lines.push_back(std::move(line));
  }
  rank(lines);
  return lines;
}

inline std::string subject_of(const Finding& finding) {
  return finding.target.empty() ? finding.graph : shown_name(finding.target);
}

inline std::string pass_of(const Finding& finding) {
  return std::string(finding.target.empty() ? to_string(finding.phase) : "whole");
}

/// The remarks are never cut, nor repeated from the row before.
FXBENCH_LAZY std::string detail_of(const std::vector<Finding>& all, std::size_t place) {
  const Finding& finding = all.at(place);
  std::string detail = gist(finding.description);
  if (place > 0 && !finding.remarks.empty() && finding.remarks == all[place - 1].remarks)
    return detail + "; as above";
  for (const std::string& remark : finding.remarks) detail += "; " + remark;
  return detail;
}

FXBENCH_LAZY Table findings_table(const std::vector<Finding>& all) {
  using enum Table::Kind;
  const bool whole = !all.empty() && !all[0].target.empty();
  Table table({{"at stake", number},
               {whole ? "target or graph" : "graph"},
               {"spec"},
               {"pass"},
               {"finding"},
               {"detail"}});
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Finding& finding = all[i];
    table.add({finding.at_stake > Seconds{} ? format_time(finding.at_stake) : "unknown",
               subject_of(finding), finding.spec,
               pass_of(finding) + (finding.timer.empty() ? "" : ", " + finding.timer),
               std::string(to_string(finding.kind)), detail_of(all, i)});
  }
  return table;
}

}  // namespace fxbench::detail
