// Dynamo's graph breaks, skipped frames and recompilations, as lines of text.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/graph.hpp>
#include <fxbench/graph/print.hpp>
#include <fxbench/report/detail/numbers.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/report/record.hpp>
#include <fxbench/report/render/detail/words.hpp>

namespace fxbench::detail {

/// "graph break in Net.forward, 3 times"
FXBENCH_LAZY std::string event_title(const DynamoEvent& event) {
  using enum DynamoEvent::Kind;
  const auto named = [&](const char* link) {
    return event.function.empty() ? "" : link + event.function;
  };
  const std::string times = ", " + (event.count == 1 ? "once" : counted(event.count, "time"));
  switch (event.kind) {
    case graph_break:
      return "graph break" + named(" in ") + times;
    case skipped_frame:
      return "skipped frame" + named(" of ") + times;
    case recompile:
      return "recompilation" + named(" of ") + times;
    case recompile_limit:
      return "recompile limit reached" + named(" in ") + ", and " + counted(event.count, "call") +
             " ran uncompiled";
    default:
      return "other path while traced" + named(" in ");
  }
}

/// One for each event, with its count, its reason or failed guard, and the user's line.
/// They hold the user's text as it is: escape it for where it goes.
FXBENCH_LAZY std::vector<std::string> event_lines(const std::vector<DynamoEvent>& events) {
  std::vector<std::string> lines;
  for (const DynamoEvent& event : events) {
    std::string& line = lines.emplace_back(event_title(event));
    const bool guard = event.kind == DynamoEvent::Kind::recompile;
    if (!event.reason.empty()) line += (guard ? ", on the failed guard: " : ": ") + event.reason;
    if (!event.source.file.empty()) line += " (" + describe(event.source) + ')';
  }
  return lines;
}

/// "model.py:build runs under torch.compile: 2 graphs, 1 graph break."
/// Breaks are only counted if Dynamo was `watched`.
FXBENCH_LAZY std::string describe_compiling(const TargetSummary& target, std::int64_t graphs,
                                            bool watched) {
  using Kind = DynamoEvent::Kind;
  std::map<Kind, std::int64_t> counts;
  for (const DynamoEvent& event : target.events)
    counts[event.kind] += event.kind == Kind::recompile ? event.count : 1;
  std::vector<std::string> parts{counted(graphs, "graph")};
  if (watched && (counts.contains(Kind::graph_break) || !counts.contains(Kind::skipped_frame)))
    parts.push_back(counted(counts[Kind::graph_break], "graph break"));
  if (counts.contains(Kind::skipped_frame))
    parts.push_back(counted(counts[Kind::skipped_frame], "skipped frame"));
  if (counts.contains(Kind::recompile))
    parts.push_back(counted(counts[Kind::recompile], "recompilation"));
  return shown_name(target.name) +
         (target.as_written ? " runs as written, under its own" : " runs under") +
         " torch.compile: " + join(parts, ", ") +
         (target.reason.empty() ? "" : "; " + target.reason) + '.';
}

}  // namespace fxbench::detail
