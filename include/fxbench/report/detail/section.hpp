// A report's rows, grouped by what they measure: a whole target, or one graph.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/record.hpp>

namespace fxbench::detail {

/// A live model goes by its own name. The Python package saves its copy as
/// "live-0123456789ab/NAME.py:the_NAME".
FXBENCH_LAZY std::string shown_name(const std::string& target) {
  constexpr std::string_view function = ".py:the_";
  const std::size_t name = target.rfind(function);
  const bool is_copy = name != target.npos && target.rfind("live-", name) != target.npos;
  return is_copy ? target.substr(name + function.size()) : target;
}

/// A target's runs, with the comparisons that a graph has stored, so that one code serves both.
struct WholeRun {
  TargetSummary target{};
  std::vector<Row> results{};
  std::vector<ComparisonRow> comparisons{};
  std::vector<MemoryRow> memory{};
  std::vector<std::string> rivals{};
  std::vector<const Row*> graph_faults{};  ///< As the function of that name gives them.
  bool has_no_graph = false;               ///< False too where another shard may have one.
};

struct Section {
  GraphSummary graph{};  ///< A whole run has only a name, which is its target's, and a device.
  std::vector<const Row*> results{};
  std::vector<const ComparisonRow*> comparisons{};
  std::vector<const MemoryRow*> memory{};
  const ReportSettings* settings = nullptr;
  bool whole = false;  ///< It is `run` itself, and not one of that target's graphs.
  std::shared_ptr<const WholeRun> run{};  ///< Null for a graph of no known target.
  std::vector<const LineRow*> lines{};

  /// Null if there is none.
  template <class Record>
  static const Record* find_among(const std::vector<const Record*>& rows, std::string_view spec,
                                  std::string_view timer, Phase phase) {
    for (const Record* row : rows) {
      if (row->spec == spec && row->timer == timer && row->phase == phase) return row;
    }
    return nullptr;
  }

  [[nodiscard]] const Row* find(std::string_view spec, std::string_view timer, Phase phase) const {
    return find_among(results, spec, timer, phase);
  }

  [[nodiscard]] const ComparisonRow* comparison(std::string_view spec, std::string_view timer,
                                                Phase phase) const {
    return find_among(comparisons, spec, timer, phase);
  }

  /// The median. Empty for a result that is missing or not ok.
  [[nodiscard]] std::optional<Seconds> time(std::string_view spec, std::string_view timer,
                                            Phase phase) const {
    const Row* row = find(spec, timer, phase);
    if (row == nullptr || !row->measurement.ok()) return std::nullopt;
    return row->measurement.median();
  }
};

inline bool is_fault(Status status) {
  return status == Status::failed || status == Status::mismatch;
}

FXBENCH_LAZY bool has_event(const TargetSummary& target, DynamoEvent::Kind kind) {
  return std::any_of(target.events.begin(), target.events.end(),
                     [&](const DynamoEvent& event) { return event.kind == kind; });
}

/// The rows that a graph has stored, and a run leaves to be worked out.
FXBENCH_LAZY void add_against_baseline(WholeRun& run, const Row& row, const Row& baseline,
                                       const ReportSettings& settings) {
  const Measurement& own = row.measurement;
  const Measurement& base = baseline.measurement;
  if (&row == &baseline || !own.ok() || !base.ok()) return;
  if (const auto& comparison = row.change ? row.change : row.comparison) {
    run.comparisons.push_back({row.target, row.timer, Phase::both, baseline.spec, row.spec,
                               *comparison,
                               differs(own.median(), base.median(), settings.tolerance)});
  }
  const auto is_own = [&](const MemoryRow& known) { return known.spec == row.spec; };
  if (!own.peak_bytes || !base.peak_bytes ||
      std::any_of(run.memory.begin(), run.memory.end(), is_own)) {
    return;
  }
  run.memory.push_back(
      {row.target, Phase::both, baseline.spec, row.spec, *base.peak_bytes, *own.peak_bytes,
       peaks_differ(*own.peak_bytes, *base.peak_bytes, settings.memory_tolerance)});
}

FXBENCH_LAZY WholeRun whole_run_of(const Report& report, const TargetSummary& target) {
  WholeRun run{.target = target, .graph_faults = graph_faults(report, target.name)};
  const ReportSettings& settings = report.settings;
  for (const Row& row : report.runs) {
    if (row.target != target.name) continue;
    run.results.emplace_back(row).phase = Phase::both;
    if (row.rival) add_once(run.rivals, row.spec);
    const std::string& first = settings.specs.empty() ? run.results[0].spec : settings.specs[0];
    const std::string name = settings.against.empty() ? first : in_other_version(row.spec);
    if (const Row* baseline = report.find_run(row.target, name, row.timer))
      add_against_baseline(run, row, *baseline, settings);
  }
  run.has_no_graph = target.covered.value_or(0) == 0 &&
                     (report.shards.empty() || std::ssize(report.shards) == report.shards[0].count);
  std::string& device = run.target.device;
  for (const GraphSummary& graph : report.graphs) {
    if (graph.target == target.name || graph.target.empty()) run.has_no_graph = false;
    if (graph.target == target.name && target.device.empty() && (device.empty() || device == "cpu"))
      device = graph.device;
  }
  if (target.graphs || !settings.graphs) run.has_no_graph = target.graphs == 0;
  return run;
}

/// The targets and then the graphs, in the report's order. The report must outlive them.
FXBENCH_LAZY std::vector<Section> sections_of(const Report& report) {
  std::vector<Section> sections;
  std::map<std::string_view, std::shared_ptr<const WholeRun>> runs;
  const auto add_target = [&](const std::string& name, const TargetSummary& target) {
    if (runs.contains(name)) return;
    const auto run = runs[name] = std::make_shared<const WholeRun>(whole_run_of(report, target));
    Section& section =
        sections.emplace_back(Section{.graph = {.name = name, .device = run->target.device},
                                      .settings = &report.settings,
                                      .whole = true,
                                      .run = run});
    for (const Row& row : run->results) section.results.push_back(&row);
    for (const ComparisonRow& row : run->comparisons) section.comparisons.push_back(&row);
    for (const MemoryRow& row : run->memory) section.memory.push_back(&row);
  };
  for (const TargetSummary& target : report.targets) add_target(target.name, target);
  for (const Row& row : report.runs) add_target(row.target, {.name = row.target});

  std::map<std::string_view, std::size_t> places;
  const auto section = [&](const std::string& name) -> Section& {
    const auto [place, added] = places.emplace(name, sections.size());
    if (added) sections.push_back({.graph = {.name = name}, .settings = &report.settings});
    return sections[place->second];
  };
  for (const GraphSummary& graph : report.graphs) {
    Section& own = section(graph.name);
    own.graph = graph;
    if (const auto run = runs.find(graph.target); run != runs.end()) own.run = run->second;
  }
  for (const Row& row : report.results) section(row.graph).results.push_back(&row);
  for (const ComparisonRow& row : report.comparisons)
    section(row.graph).comparisons.push_back(&row);
  for (const MemoryRow& row : report.memory) section(row.graph).memory.push_back(&row);
  for (const LineRow& row : report.lines) section(row.graph).lines.push_back(&row);
  return sections;
}

/// Leaves out a timer that timed nothing off the GPU while another did, since it needs a GPU. A
/// spec's fault is in every timer's row, so of its rows only a fault that no other timer has stays.
FXBENCH_LAZY void drop_idle_timers(Section& section) {
  if (!section.graph.device.empty() && section.graph.device != "cpu") return;
  std::vector<std::string> active;
  for (const Row* row : section.results) {
    if (row->measurement.ok()) add_once(active, row->timer);
  }
  const Section all = section;
  std::erase_if(section.results, [&](const Row* row) {
    if (std::find(active.begin(), active.end(), row->timer) != active.end()) return false;
    return std::any_of(active.begin(), active.end(), [&](const std::string& timer) {
      const Row* other = all.find(row->spec, timer, row->phase);
      return row->measurement.status == Status::skipped ||
             (other != nullptr && other->measurement.status == row->measurement.status &&
              other->measurement.reason == row->measurement.reason);
    });
  });
}

/// As people are shown them.
FXBENCH_LAZY std::vector<Section> shown_sections(const Report& report) {
  std::vector<Section> sections = sections_of(report);
  for (Section& section : sections) drop_idle_timers(section);
  return sections;
}

}  // namespace fxbench::detail
