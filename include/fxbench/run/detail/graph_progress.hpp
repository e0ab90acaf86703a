// A graph's progress through a report.
#pragma once

#include <filesystem>
#include <memory>

#include <fxbench/graph/summary.hpp>
#include <fxbench/run/detail/subject_progress.hpp>

namespace fxbench::detail {

/// A template, so that only the units that make one pay to compile it.
template <class = void>
class GraphProgress final : public SubjectProgress {
 public:
  /// Both arguments must outlive it.
  GraphProgress(const RunContext& context, const Graph& graph)
      : SubjectProgress(context, graph.name, device_of(graph), context.specs,
                        {context, graph.name, device_of(graph), writer_for(graph)},
                        context.store->rows_of(graph.name),
                        context.store->rows_to_borrow(graph.name)),
        graph_(&graph) {}

  void finish() const override { context().store->record({.graphs = {{.name = name()}}}); }

 private:
  static SubjectScripts::Writer writer_for(const Graph& graph) {
    return {[](const AnySpec& spec) { return spec.source; },
            [&graph](const Script& script, const std::filesystem::path& folder) {
              write_script(graph, script, folder, Overwrite::yes);
            }};
  }

  std::unique_ptr<Venue> venue(Worker& worker, LoadOptions options) const override {
    return in_worker(worker, *graph_, options);
  }

  void save(const Report& step) override { context().store->record(step); }

  const Graph* graph_;
};

}  // namespace fxbench::detail
