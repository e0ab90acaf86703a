// Which source lines account for a change of time between two reports.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/detail/section.hpp>

namespace fxbench::detail {

/// The rows of a section under one spec, with their times over all calls of a whole run.
FXBENCH_LAZY std::vector<LineRow> lines_for(const Section& section, const std::vector<Section>& all,
                                            const std::string& spec, Phase phase) {
  std::vector<LineRow> rows;
  const auto add = [&](const Section& from, double calls) {
    for (const LineRow* row : from.lines) {
      if (row->spec == spec && (section.whole || row->phase == phase))
        rows.emplace_back(*row).time *= calls;
    }
  };
  if (!section.whole) add(section, 1);
  for (const Section& other : all) {
    const GraphSummary& graph = other.graph;
    if (!section.whole || other.whole || graph.target != section.graph.name || graph.outgrown)
      continue;
    const std::string& measured = graph.same_as.empty() ? graph.name : graph.same_as;
    for (const Section& from : all) {
      if (!from.whole && from.graph.name == measured) add(from, static_cast<double>(graph.calls));
    }
  }
  return rows;
}

/// The few that moved most in the direction of the whole. Edits move lines, so they are matched by
/// their text, and by their number only if that has changed.
FXBENCH_LAZY std::vector<LineChange> changed_lines(const std::vector<LineRow>& old,
                                                   const std::vector<LineRow>& now, bool grew,
                                                   bool with_host) {
  if (old.empty() || now.empty()) return {};
  const auto file_of = [](const SourceLine& source) {
    return std::filesystem::path(source.file).filename().string();
  };
  std::map<std::tuple<LineRow::Kind, std::string, std::string, std::string>, LineChange> by_text;
  for (const std::vector<LineRow>* side : {&old, &now}) {
    for (const LineRow& row : *side) {
      if (row.kind == LineRow::Kind::host && !with_host) continue;
      const std::string kernel =
          row.kind == LineRow::Kind::kernel && !row.kernels.empty() ? row.kernels[0].name : "";
      LineChange& change =
          by_text[{row.kind, file_of(row.source), row.source.code + kernel, row.module}];
      change = {row.kind, row.source, row.module, kernel, change.old_time, change.time};
      (side == &old ? change.old_time : change.time) += row.time;
    }
  }
  std::vector<LineChange> all;
  for (auto& [key, change] : by_text) {
    for (auto& [other_key, gone] : by_text) {
      const bool edited = change.old_time == Seconds{} && gone.time == Seconds{} &&
                          &gone != &change && change.kind == LineRow::Kind::line &&
                          gone.source.line == change.source.line && gone.module == change.module &&
                          file_of(gone.source) == file_of(change.source);
      if (edited) std::swap(change.old_time, gone.old_time);
    }
  }
  all.reserve(by_text.size());
  for (const auto& [key, change] : by_text) all.push_back(change);
  const auto moved = [&](const LineChange& line) {
    return (line.time - line.old_time) * (grew ? 1 : -1);
  };
  Seconds total{};
  for (const LineChange& line : all) total += std::max(moved(line), Seconds{});
  std::erase_if(all, [&](const LineChange& line) { return moved(line) <= 0.1 * total; });
  sort_stably(all, [&](auto& a, auto& b) { return moved(a) > moved(b); });
  all.resize(std::min<std::size_t>(all.size(), 3));
  return all;
}

}  // namespace fxbench::detail
