// A report's tables, which the terminal, Markdown and HTML share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/detail/table.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/print.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/report/findings.hpp>
#include <fxbench/report/render/detail/whole_run.hpp>
#include <fxbench/report/render/detail/words.hpp>

namespace fxbench::detail {

/// "150 operators on cuda:0, 1 call"
FXBENCH_LAZY std::string headline(const GraphSummary& graph) {
  std::uint64_t operators = 0;
  for (const OperatorCount& entry : graph.operators)
    operators += static_cast<std::uint64_t>(entry.count);
  return counted(static_cast<std::int64_t>(operators), "operator") +
         (graph.device.empty() ? "" : " on " + graph.device) + ", " + counted(graph.calls, "call") +
         (graph.function.empty() ? "" : ", from " + graph.function);
}

FXBENCH_LAZY std::string headline(const Section& section) {
  if (!section.whole) return headline(section.graph);
  if (section.results.empty()) return "what Dynamo made of it";
  const std::string& device = section.graph.device;
  return "the whole run" + (device.empty() ? "" : " on " + device);
}

inline std::string title_of(const Section& section) {
  return shown_name(section.graph.name) + ": " + headline(section);
}

/// Where the graph came from and what is in it, a sentence each.
FXBENCH_LAZY std::vector<std::string> graph_facts(const GraphSummary& graph) {
  std::vector<std::string> lines;
  if (!graph.parent.empty())
    lines.push_back("cut from " + graph.parent + ": " + graph.split_reason);
  for (const auto& [reason, source] : graph.breaks) {
    lines.push_back("graph break: " + reason + " (" + describe(source) + ')');
  }
  if (graph.sizes) lines.push_back("sizes seen: " + graph.sizes->seen);
  if (!graph.dynamic_sizes.empty()) {
    const TimedSizes sizes = graph.sizes.value_or(TimedSizes{});
    const char* which = !graph.parent.empty()     ? "its parent: "
                        : sizes.first             ? "its first call: "
                        : sizes.spread_of.empty() ? "a typical call: "
                                                  : "a later call: ";
    lines.push_back("its sizes can vary, and it is timed at those of " +
                    (which + graph.dynamic_sizes));
  }
  if (graph.outgrown) {
    lines.emplace_back(
        "outgrown: later calls fail its guards, so its times say nothing about the program");
  }
  if (!graph.same_as.empty()) {
    lines.push_back("identical to " + graph.same_as + ", and measured there");
    return lines;
  }
  constexpr std::size_t shown = 5;
  constexpr std::string_view ops = "torch.ops.";
  std::vector<std::string> top;
  for (const auto& [name, count] : graph.operators) {
    if (top.size() == shown) break;
    // An ATen name ends in its overload, such as "default".
    const std::size_t start = name.starts_with(ops) ? ops.size() : name.rfind('.') + 1;
    top.push_back(std::to_string(count) + ' ' + name.substr(start));
  }
  if (!top.empty()) {
    lines.push_back("operators: " + join(top, ", ") +
                    (graph.operators.size() > shown ? ", ..." : ""));
  }
  return lines;
}

FXBENCH_LAZY std::vector<std::string> facts_of(const Section& section) {
  return section.whole ? target_facts(*section.run) : graph_facts(section.graph);
}

/// An outgrown graph gets no verdict. On the traced path only a loss does, since gates count it.
FXBENCH_LAZY std::string verdict_word(const Section& section, Verdict verdict, bool worse = false) {
  if (section.graph.outgrown) return "outgrown";
  std::string word = std::string(to_string(verdict)) + (worse ? ", requires investigation" : "");
  if (!is_traced_path(section)) return word;
  return worse || verdict == Verdict::slower ? word + " (traced path)" : "";
}

FXBENCH_LAZY Table::Row pair_cells(const Section& section, const Row& row, std::string phase,
                                   const TimedPair& pair, bool worse = false) {
  const auto& [ratio, low, high, verdict] = pair.comparison;
  const bool real = !is_traced_path(section);
  return {row.timer,
          std::move(phase),
          row.spec,
          format_time(pair.time),
          format_time(pair.baseline),
          real ? format_speedup(ratio) : "",
          real ? format_ratio(1 / high) + '-' + format_ratio(1 / low) : "",
          verdict_word(section, verdict, worse)};
}

FXBENCH_LAZY Table empty_times_table() {
  using enum Table::Kind;
  return Table({{"timer"},
                {"phase"},
                {"spec"},
                {"time", number},
                {"baseline", number},
                {"speed-up", number},
                {"interval", number},
                {"verdict"}});
}

/// A row for each spec that has both passes under `timer`.
FXBENCH_LAZY void add_both_passes(Table& table, const Section& section, const std::string& timer) {
  for (const Row* row : section.results) {
    if (row->timer != timer || row->phase != Phase::forward) continue;
    if (const auto both = both_passes(section, row->spec, timer))
      table.add(pair_cells(section, *row, "forward+backward", *both));
  }
}

inline std::vector<std::string> timers_of(const Section& section) {
  std::vector<std::string> timers;
  for (const Row* row : section.results) add_once(timers, row->timer);
  return timers;
}

/// Each time that is ok, beside its baseline's.
FXBENCH_LAZY Table times_table(const Section& section, bool with_sums = true) {
  Table table = empty_times_table();
  for (const std::string& timer : timers_of(section)) {
    for (const Row* row : section.results) {
      if (row->timer != timer || !row->measurement.ok()) continue;
      const std::string phase(section.whole ? "whole" : to_string(row->phase));
      const auto is_its_baseline = [&](const ComparisonRow* other) {
        return other->timer == timer && other->phase == row->phase && other->baseline == row->spec;
      };
      if (const auto pair = timed_pair(section, row->spec, timer, row->phase)) {
        const bool worse =
            section.comparison(row->spec, timer, row->phase)->flagged && pair->comparison.ratio > 1;
        table.add(pair_cells(section, *row, phase, *pair, worse));
      } else if (std::none_of(section.comparisons.begin(), section.comparisons.end(),
                              is_its_baseline)) {
        table.add(
            {timer, phase, row->spec, format_time(row->measurement.median()), "", "", "", ""});
      }
    }
    if (with_sums) add_both_passes(table, section, timer);
  }
  return table;
}

/// Compile time and peak memory, for each spec that has a time.
FXBENCH_LAZY Table specs_table(const Section& section) {
  using enum Table::Kind;
  Table table = section.whole ? Table({{"spec"}, {"compile", number}, {"peak", number}, {"memory"}})
                              : Table({{"spec"},
                                       {"shapes"},
                                       {"compile", number},
                                       {"forward peak", number},
                                       {"backward peak", number},
                                       {"memory"}});
  std::vector<std::string> seen;
  for (const Row* first : section.results) {
    const std::string& spec = first->spec;
    if (!first->measurement.ok() || std::find(seen.begin(), seen.end(), spec) != seen.end())
      continue;
    seen.push_back(spec);
    const auto peak = [&](Phase phase) {
      std::string text;
      for (const Row* row : section.results) {
        const auto& bytes = row->measurement.peak_bytes;
        if (row->spec == spec && row->phase == phase && row->measurement.ok() && bytes)
          text = format_bytes(*bytes);
      }
      return text;
    };
    std::vector<std::string> changes;
    for (const MemoryRow* row : section.memory) {
      if (!row->flagged || row->spec != spec) continue;
      changes.push_back((row->bytes > row->baseline_bytes ? "more" : "less") +
                        (section.whole ? "" : " in " + std::string(to_string(row->phase))));
    }
    const std::string compile = first->compile ? format_time(*first->compile_work()) : "";
    if (section.whole) {
      table.add({spec, compile, peak(Phase::both), join(changes, ", ")});
    } else {
      table.add({spec, std::string(to_string(first->replay)), compile, peak(Phase::forward),
                 peak(Phase::backward), join(changes, ", ")});
    }
  }
  return table;
}

/// "12 ok, 4 skipped", of whole runs and graphs together.
FXBENCH_LAZY std::string status_counts(const std::vector<Section>& sections) {
  std::map<Status, std::int64_t> counts;
  std::int64_t failed_targets = 0;
  std::int64_t partly = 0;
  for (const Section& section : sections) {
    for (const Row* row : section.results) {
      ++counts[row->measurement.status];
      if (row->measurement.ok() && row->checked == Checked::partly) ++partly;
    }
    if (section.whole && section.run->target.status == Status::failed) ++failed_targets;
  }
  std::vector<std::string> parts;
  for (const auto& [status, count] : counts)
    parts.push_back(std::to_string(count) + ' ' + std::string(to_string(status)));
  if (partly > 0) parts[0] += " (" + std::to_string(partly) + " of them checked only partly)";
  return (parts.empty() ? "none" : join(parts, ", ")) +
         (failed_targets == 0 ? "" : "; " + counted(failed_targets, "target") + " failed");
}

FXBENCH_LAZY std::string status_counts(const Report& report) {
  return status_counts(shown_sections(report));
}

}  // namespace fxbench::detail
