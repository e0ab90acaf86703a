// Makes a report's folder ready, without harming what is in it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <fxbench/core/detail/folder_lock.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/file.hpp>
#include <fxbench/report/render/detail/output.hpp>
#include <fxbench/repro/detail/pytest_file.hpp>
#include <fxbench/run/detail/context.hpp>
#include <fxbench/timer/wall.hpp>
#include <fxbench/timer/with_memory.hpp>

namespace fxbench::detail {

inline bool is_resuming(const ReportOptions& options) {
  return options.resume && std::filesystem::exists(options.output / "report.json");
}

/// Throws if the report would replace one of its own top files, or anything in these `folders`.
inline void require_room(const ReportOptions& options,
                         const std::vector<std::string>& folders = {}) {
  namespace fs = std::filesystem;
  if (options.resume && options.output.empty())
    throw InputError("there is no folder to resume from");
  if (options.output.empty()) return;
  if (options.overwrite == Overwrite::yes || is_resuming(options)) return;
  std::vector<std::string> names(report_file_names.begin(), report_file_names.end());
  names.insert(names.end(), folders.begin(), folders.end());
  for (const std::string& name : names) {
    if (fs::exists(fs::symlink_status(options.output / name))) {
      throw InputError((options.output / name).string() +
                       " exists already; choose another folder, or ask to --resume or --overwrite");
    }
  }
}

/// Holds the report's folder, if it has one, for as long as it lives.
class OutputFolder {
 public:
  explicit OutputFolder(const ReportOptions& options) {
    if (!options.output.empty()) lock_.emplace(options.output);
    require_room(options);
  }

 private:
  std::optional<FolderLock> lock_;
};

inline std::string graph_file(const Graph& graph) {
  return graph.name + '/' + graph.name + ".json";
}

inline bool gets_pytest_file(const Graph& graph, const ReportOptions& options) {
  return options.pytest && !options.output.empty() && graph.unsupported.empty();
}

inline std::string pytest_file(const Graph& graph) {
  return graph.name + "/test_" + graph.name + ".py";
}

/// It marks the mismatches that the store holds so far.
FXBENCH_LAZY void write_pytest_file(const RunContext& context, const Graph& graph,
                                    const GraphSummary& summary) {
  if (!gets_pytest_file(graph, context.options)) return;
  const std::string& measured =
      context.store->has_own_rows(graph.name) ? graph.name : summary.same_as;
  const Report rows = context.store->rows_of(measured);
  std::vector<NamedSource> specs;
  std::vector<WrongCase> wrong;
  for (const AnySpec& spec : context.specs) {
    if (!spec.source) continue;
    specs.push_back({spec.name, *spec.source});
    for (const Phase phase : {Phase::forward, Phase::backward}) {
      const Row* row = rows.find(measured, spec.name, context.timers.at(0).name, phase);
      if (row != nullptr && row->measurement.status == Status::mismatch)
        wrong.push_back({spec.name, phase, row->measurement.reason});
    }
  }
  const SharedGraph shared(graph);
  shared.write(context.options.output / pytest_file(graph),
               pytest_text(shared.graph(), specs, wrong, WithMemory<WallTimer>::to_source(),
                           context.machine.environment_of({summary.device})));
}

}  // namespace fxbench::detail
