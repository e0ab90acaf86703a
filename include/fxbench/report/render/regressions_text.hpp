// The changes between two reports, as text for the terminal and as JSON.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <vector>

#include <fxbench/core/detail/json.hpp>
#include <fxbench/core/detail/table.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/report/file.hpp>
#include <fxbench/report/regressions.hpp>
#include <fxbench/report/render/detail/lines_table.hpp>

FXBENCH_DETAIL_FIELDS(fxbench::Change, kind, graph, old_graph, spec, timer, phase, description,
                      ratio, bound, allowance, baseline_ratio);
FXBENCH_DETAIL_LATER_FIELDS(fxbench::Change, target, old_target, lines);
FXBENCH_DETAIL_FIELDS(fxbench::Changes, passed, warnings, lost, added, rows);

namespace fxbench {
namespace detail {

inline std::string format_growth(double ratio) {
  return (ratio >= 1 ? "+" : "") + format_percent(ratio - 1);
}

inline std::string changes_table(const std::string& title, const std::vector<Change>& rows,
                                 Change::Kind first, Change::Kind last) {
  using enum Table::Kind;
  const bool whole =
      std::any_of(rows.begin(), rows.end(), [](const Change& row) { return !row.target.empty(); });
  Table table({{"change"},
               {whole ? "target or graph" : "graph"},
               {"spec"},
               {"pass"},
               {"grew by", number},
               {"allowed", number},
               {"baseline", number},
               {"detail"}});
  for (const Change& row : rows) {
    if (row.kind < first || row.kind > last) continue;
    const std::string name = shown_name(row.target) + row.graph;
    const std::string old_name = shown_name(row.old_target) + row.old_graph;
    std::string pass(row.target.empty() ? to_string(row.phase) : "whole");
    if (!row.spec.empty()) pass += ", " + (row.timer.empty() ? "memory" : row.timer);
    table.add({std::string(to_string(row.kind)),
               name + (name == old_name ? "" : " (was " + old_name + ')'), row.spec, pass,
               row.ratio ? format_growth(*row.ratio) : "",
               row.allowance ? format_percent(*row.allowance) : "",
               row.baseline_ratio ? format_growth(*row.baseline_ratio) : "", row.description});
  }
  return table.empty() ? "" : title + ":\n" + table.text() + '\n';
}

inline std::string changed_lines_table(const std::vector<Change>& rows) {
  using enum Table::Kind;
  Table table({{"of"},
               {"spec"},
               {"pass"},
               {"old", number},
               {"new", number},
               {"line"},
               {"module"},
               {"code"}});
  std::vector<Table::Row> cells;  // Two timers often name the same lines.
  for (const Change& row : rows) {
    for (const LineChange& line : row.lines) {
      const LineRow like{.kind = line.kind, .source = line.source, .kernels = {{line.kernel}}};
      add_once(cells, {shown_name(row.target) + row.graph, row.spec,
                       std::string(row.target.empty() ? to_string(row.phase) : "whole"),
                       format_time(line.old_time), format_time(line.time),
                       line.kind == LineRow::Kind::line ? short_place(line.source) : "",
                       line.module, shortened(line_words(like), 60)});
    }
  }
  for (const Table::Row& row : cells) table.add(row);
  return table.empty() ? "" : "Lines that changed:\n" + table.text() + '\n';
}

}  // namespace detail

/// The verdict comes first. It leaves out the rows that are the same.
inline std::string to_text(const Changes& changes) {
  using Kind = Change::Kind;
  std::string out;
  for (const std::string& warning : changes.warnings) {
    out += "warning: " + detail::printable(warning) + '\n';
  }
  if (!out.empty()) out += '\n';
  const std::vector<Change>& rows = changes.rows;
  out += detail::changes_table("Regressions", rows, Kind::broken, Kind::more_memory) +
         detail::changes_table("New breaks", rows, Kind::breaks, Kind::breaks) +
         detail::changes_table("Changed, but drift or noise may explain it", rows, Kind::unsure,
                               Kind::unsure) +
         detail::changes_table("Improvements", rows, Kind::fixed, Kind::less_memory) +
         detail::changed_lines_table(rows);
  std::vector<std::string> unmatched = changes.lost;
  unmatched.insert(unmatched.end(), changes.added.begin(), changes.added.end());
  if (!unmatched.empty()) {
    out += "Not compared:\n";
    for (const std::string& line : unmatched) out += "  " + detail::printable(line) + '\n';
    out += '\n';
  }
  std::vector<std::string> counts;
  for (std::size_t i = 0; i < enum_names(Kind{}).size(); ++i) {
    const auto kind = static_cast<Kind>(i);
    const auto count =
        std::count_if(rows.begin(), rows.end(), [&](auto& row) { return row.kind == kind; });
    if (count > 0) counts.push_back(std::to_string(count) + ' ' + std::string(to_string(kind)));
  }
  if (!unmatched.empty()) counts.push_back(std::to_string(unmatched.size()) + " not compared");
  const bool gap = changes.passed && !changes.lost.empty();
  const bool unsure =
      std::any_of(rows.begin(), rows.end(), [](auto& row) { return row.kind == Kind::unsure; });
  if (!out.empty()) out = '\n' + out.substr(0, out.size() - 1);
  return (changes.passed ? "Passed: " : "Failed: ") + detail::join(counts, ", ") +
         (gap ? ". What was not compared may have regressed: see --require-all.\n" : ".\n") +
         (unsure ? "Two runs made apart cannot settle what is unsure. `fxbench report --against` "
                   "can: it times both versions in turns.\n"
                 : "") +
         out;
}

template <std::same_as<Changes> T>
std::string to_json(const T& changes) {
  return detail::dump_document(detail::encode(changes));
}

}  // namespace fxbench
