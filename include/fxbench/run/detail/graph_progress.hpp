// A graph's progress through a report.
#pragma once

#include <filesystem>

#include <fxbench/graph/summary.hpp>
#include <fxbench/run/detail/subject_progress.hpp>

namespace fxbench::detail {

/// A template, so that only the units that make one pay to compile it.
template <class = void>
class GraphProgress final : public SubjectProgress {
 public:
  /// Both arguments must outlive it.
  GraphProgress(const RunContext& context, const Graph& graph)
      : SubjectProgress(context, graph.name, graph.name, device_of(graph), context.specs,
                        context.store->rows_of(graph.name)),
        graph_(&graph) {
    offer_times(context.store->rows_to_borrow(graph.name));
  }

  Loaded load(Worker& worker, LoadOptions options) const override {
    return worker.load(*graph_, options);
  }

  void finish() const override { context().store->record({.graphs = {{.name = name()}}}); }

 private:
  [[nodiscard]] const Source* source_of(const AnySpec& spec) const override {
    return spec.source ? &*spec.source : nullptr;
  }

  void write(const Script& script, const std::filesystem::path& folder) const override {
    write_script(*graph_, script, folder, Overwrite::yes);
  }

  void save(const Report& step) override { context().store->record(step); }

  const Graph* graph_;
};

}  // namespace fxbench::detail
