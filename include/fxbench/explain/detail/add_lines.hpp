// Compiles each of a report's results again with labels, and lays its time on source lines.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/explain/detail/lay_on_lines.hpp>
#include <fxbench/explain/detail/listing.hpp>
#include <fxbench/explain/detail/timed_launches.hpp>
#include <fxbench/graph/detail/private_values.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/run/options.hpp>
#include <fxbench/search/detail/side_by_side.hpp>
#include <fxbench/trace/detail/devices.hpp>
#include <fxbench/trial/detail/trial.hpp>

namespace fxbench::detail {

/// One graph under one spec.
class Labelling {
 public:
  /// All three must outlive it.
  FXBENCH_LAZY Labelling(const Graph& graph, const AnySpec& spec, const Section& section)
      : graph_(&graph), spec_(&spec) {
    for (const Row* row : section.results) {
      if (row->spec == spec.name && row->measurement.ok())
        results_[row->phase].push_back(&row->measurement);
    }
  }

  [[nodiscard]] bool has_times() const { return !results_.empty(); }
  [[nodiscard]] const Graph& graph() const { return *graph_; }
  [[nodiscard]] std::string title() const { return graph_->name + " under " + spec_->name; }

  FXBENCH_LAZY void compile(Worker& worker) {
    noting_trouble([&] {
      std::optional<Variant> variant;
      if (spec_->labelled_source) variant = {.source = spec_->labelled_source};
      Trial trial(in_worker(worker, *graph_), {{*spec_, false, variant}},
                  {.check = false, .backward = results_.contains(Phase::backward)});
      const BuildStatus& build = trial.prepare(spec_->name).build;
      if (const auto& problem = build.problem(Phase::backward)) throw Error(problem->reason);
    });
  }

  /// Adds its rows to the report, where the baseline's are already.
  FXBENCH_LAZY void profile(Worker& worker, Report& report) {
    const std::string device = device_of(*graph_);
    trace::Peaks peaks;
    if (device != "cpu")
      peaks = trace::detail::datasheet_peaks({worker.machine().environment_of({device}).gpu});
    for (const auto& [phase, results] : results_) {
      Profiled profiled;
      if (trouble_.empty())
        noting_trouble([&] { profiled = worker.profile(graph_->name, spec_->name, phase); });
      profiled.call = with_measured_times(profiled.call, results, device != "cpu");
      if (profiled.call.launches.empty() && !trouble_.empty()) continue;
      const LineLayer layer(*graph_, {graph_->name, spec_->name, phase}, profiled, peaks);
      std::vector<LineRow> rows = layer.rows();
      set_beside(rows, spec_->name == report.settings.specs[0] ? layer.rows()
                                                               : baseline_rows(report, phase));
      report.lines.insert(report.lines.end(), rows.begin(), rows.end());
      if (!layer.generated().empty() && may_inline_values()) {
        add_once(report.notes, "The generated code of " + title() +
                                   " is left out, since it may spell out constant tensors.");
        continue;
      }
      report.generated.insert(report.generated.end(), layer.generated().begin(),
                              layer.generated().end());
    }
    if (!trouble_.empty())
      report.notes.push_back("Could not lay the time of " + title() + " on lines: " + trouble_);
    noting_trouble([&] { worker.release(graph_->name); });
  }

 private:
  /// Inductor writes a small constant into its kernels, and freezing makes weights constants.
  FXBENCH_LAZY [[nodiscard]] bool may_inline_values() const {
    Graph copy = *graph_;
    const PrivateValues values = take_private_values(copy);
    if (std::any_of(values.begin(), values.end(), is_numbers)) return true;
    const std::vector<Setting>& settings = graph_->ambient.settings;
    const bool freezes =
        spec_->labelled_source.value_or(Source{}).call.find("freezing") != std::string::npos ||
        std::any_of(settings.begin(), settings.end(),
                    [](const Setting& setting) { return setting.name == "freezing"; });
    return freezes && std::any_of(graph_->inputs.begin(), graph_->inputs.end(), [](auto& input) {
             return input.tensor && input.tensor->role != TensorInput::Role::argument &&
                    !has_many_elements(*input.tensor);
           });
  }

  template <class Step>
  void noting_trouble(const Step& step) {
    try {
      step();
    } catch (const Error& error) {
      trouble_ = error.what();
    }
  }

  FXBENCH_LAZY [[nodiscard]] std::vector<LineRow> baseline_rows(const Report& report,
                                                                Phase phase) const {
    std::vector<LineRow> rows;
    for (const LineRow& row : report.lines) {
      if (row.graph == graph_->name && row.phase == phase && row.spec == report.settings.specs[0])
        rows.push_back(row);
    }
    return rows;
  }

  const Graph* graph_;
  const AnySpec* spec_;
  std::map<Phase, std::vector<const Measurement*>> results_;
  std::string trouble_;
};

/// The labelled code compiles side by side, and is profiled one at a time.
FXBENCH_LAZY void add_lines(Report& report, const std::vector<Graph>& graphs, Pool& pool,
                            const ReportOptions& options) {
  std::vector<Labelling> all;
  const std::vector<Section> sections = sections_of(report);
  for (const Section& section : sections) {
    const auto graph = std::find_if(graphs.begin(), graphs.end(),
                                    [&](const Graph& g) { return g.name == section.graph.name; });
    if (section.whole || !section.graph.same_as.empty() || graph == graphs.end()) continue;
    for (const AnySpec& spec : pool.specs) all.emplace_back(*graph, spec, section);
  }
  std::erase_if(all, [](const Labelling& one) { return !one.has_times(); });
  for (std::size_t first = 0, count = 0; first < all.size(); first += count) {
    std::size_t room = pool.workers.size();
    for (count = 0; first + count < all.size(); ++count) {
      const Graph& graph = all[first + count].graph();
      room = std::min(room, side_by_side(pool, device_of(graph), working_bytes(graph)));
      if (count >= room) break;
      if (options.progress) options.progress("labelling " + all[first + count].title());
    }
    in_parallel(count, [&](std::size_t i) { all[first + i].compile(pool.workers[i]); });
    for (std::size_t i = 0; i < count; ++i) all[first + i].profile(pool.workers[i], report);
    report.listing = listing_of(report.lines);
  }
  retire_all(pool);
}

}  // namespace fxbench::detail
