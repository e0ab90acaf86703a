// What follows a complete report: its time by line, and searches on its top findings.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/explain/detail/add_host.hpp>
#include <fxbench/explain/detail/add_lines.hpp>
#include <fxbench/explain/detail/moved_lines.hpp>
#include <fxbench/explain/detail/run_explain.hpp>
#include <fxbench/report/findings.hpp>
#include <fxbench/report/render/detail/explanation_words.hpp>

namespace fxbench::detail {

/// The searches on one report's findings. Their files go to `GRAPH/minimized/SPEC_FAULT/`.
template <class = void>
class TopFindings {
 public:
  /// All must outlive it.
  TopFindings(Report& report, const Gathered& all, Pool& pool, const ReportOptions& options)
      : report_(&report), all_(&all), pool_(&pool), options_(&options) {}

  /// Explaining minimises too, so a finding gets one or the other.
  void search() {
    std::set<std::tuple<std::string, std::string, When>> done;
    int explained = 0;
    int minimized = 0;
    for (const Finding& finding : candidates()) {
      const Inquiry inquiry = inquiry_into(finding);
      const bool explains = explained < options_->explain;
      const bool is_graph = !finding.graph.empty();
      const bool shrinks = is_graph && finding.kind != Finding::Kind::deviation;
      if (!explains && (!shrinks || minimized >= options_->minimize)) continue;
      if (!done.emplace(finding.graph + finding.target, finding.spec, inquiry.when).second)
        continue;
      explained += explains ? 1 : 0;
      minimized += is_graph ? 1 : 0;
      if (is_known(finding, inquiry.when, explains)) continue;
      try {
        search_one(finding, inquiry, explains);
      } catch (const Error& error) {
        report_->notes.push_back(
            (explains ? "Could not explain " : "Could not minimise ") +
            fault_title(finding.graph + finding.target, finding.spec, inquiry.when) + ": " +
            error.what());
      }
      if (inquiry.when == When::slower && inquiry.timer.attaches_profiler) retire_all(*pool_);
    }
  }

 private:
  [[nodiscard]] const Graph& graph_of(const Finding& finding) const {
    return *std::find_if(all_->graphs.begin(), all_->graphs.end(),
                         [&](const Graph& graph) { return graph.name == finding.graph; });
  }

  [[nodiscard]] const PlannedRun* run_of(const Finding& finding) const {
    if (!finding.graph.empty()) return all_->run_of(graph_of(finding));
    const auto run = std::find_if(all_->runs.begin(), all_->runs.end(), [&](const PlannedRun& one) {
      return one.target.name == finding.target;
    });
    return run != all_->runs.end() ? &*run : nullptr;
  }

  /// A whole run's finding is left to its graphs' if they have one like it. Its slowdown is laid
  /// on its breaks, if it has any. No compiler is behind eager's own.
  [[nodiscard]] std::vector<Finding> candidates() const {
    using Kind = Finding::Kind;
    std::vector<Finding> all = findings(*report_);
    const std::vector<std::string> specs = names_of(pool_->specs);
    std::erase_if(all, [&](const Finding& finding) {
      return finding.excuse == Finding::Excuse::fixed_cost ||
             (finding.kind > Kind::slower && finding.kind != Kind::breaks &&
              finding.kind != Kind::deviation) ||
             std::count(specs.begin(), specs.end(), finding.spec) == 0 ||
             (finding.graph.empty() && named(pool_->specs, finding.spec, "spec").is_eager);
    });
    std::vector<Finding> kept;
    for (const Finding& finding : all) {
      const auto covers = [&](const Finding& other) {
        const bool alike = other.graph.empty()
                               ? other.kind == Kind::breaks && finding.kind == Kind::slower
                               : other.kind == finding.kind;
        return alike && other.spec == finding.spec && run_of(other) == run_of(finding);
      };
      if (!finding.graph.empty() ||
          (run_of(finding) != nullptr && std::none_of(all.begin(), all.end(), covers)))
        kept.push_back(finding);
    }
    const auto rank = [](Kind kind) {
      return kind <= Kind::failed ? 0 : kind == Kind::deviation ? 2 : 1;
    };
    sort_stably(kept, [&](auto& a, auto& b) { return rank(a.kind) < rank(b.kind); });
    return kept;
  }

  [[nodiscard]] Inquiry inquiry_into(const Finding& finding) const {
    const When when = finding.kind == Finding::Kind::slower   ? When::slower
                      : finding.kind == Finding::Kind::breaks ? When::breaks
                      : finding.kind == Finding::Kind::failed ? When::fails
                                                              : When::mismatch;
    return {when,
            named(pool_->specs, finding.spec, "spec"),
            pool_->specs[0],
            when == When::slower ? named(pool_->timers, finding.timer, "timer") : pool_->timers[0],
            {.output = options_->output / finding.graph / "minimized" /
                       (file_word(finding.spec) + '_' + std::string(to_string(when))),
             .overwrite = Overwrite::yes,
             .budget = options_->minimize_budget,
             .measure = options_->measure,
             .timeout = options_->timeout,
             .progress = options_->progress,
             .stop = options_->stop}};
  }

  /// Whether the run that this one resumes has finished that search. What it left of it is dropped.
  bool is_known(const Finding& finding, When when, bool explains) {
    const auto is_it = [&](const auto& one) {
      return std::tie(one.graph, one.spec, one.kind) == std::tie(finding.graph, finding.spec, when);
    };
    const auto is_its = [&](const Explanation& one) {
      return is_it(one) && (finding.target.empty() || one.target == finding.target);
    };
    std::erase_if(report_->explanations,
                  [&](auto& one) { return explains && is_its(one) && !one.stopped.empty(); });
    if (std::any_of(report_->explanations.begin(), report_->explanations.end(), is_its))
      return true;
    std::erase_if(report_->minimized,
                  [&](auto& one) { return is_it(one) && (explains || !one.stopped.empty()); });
    return std::any_of(report_->minimized.begin(), report_->minimized.end(), is_it);
  }

  void search_one(const Finding& finding, const Inquiry& inquiry, bool explains) {
    if (finding.graph.empty()) {
      report_->explanations.push_back(explain_run(*pool_, *run_of(finding), *all_, inquiry));
    } else if (explains) {
      report_->explanations.push_back(
          explain_graph(*pool_, graph_of(finding), run_of(finding), inquiry, options_->output));
      list_files(report_->explanations.back().minimized.value_or(Reduction{}));
    } else {
      const Minimized result = run_minimize(pool_->workers[0], graph_of(finding), inquiry).result;
      list_files(report_->minimized.emplace_back(reduction_of(result, inquiry, options_->output)));
    }
  }

  void list_files(const Reduction& left) {
    for (GraphSummary& summary : report_->graphs) {
      for (const auto& file : {left.file, left.script, left.short_script}) {
        if (summary.name == left.graph && file) add_other_file(summary, *file);
      }
    }
  }

  Report* report_;
  const Gathered* all_;
  Pool* pool_;
  const ReportOptions* options_;
};

FXBENCH_LAZY void follow_up(Report& report, const Gathered& all, Pool& pool,
                            const ReportOptions& options) {
  try {
    if (all.against) {
      add_moved_lines(report, all, pool, options);
      return;
    }
    if (options.lines || options.explain > 0) {
      add_host_accounts(report, all, pool, options);
      retire_all(pool);
      if (report.lines.empty()) add_lines(report, all.graphs, pool, options);
    }
    TopFindings<>(report, all, pool, options).search();
  } catch (const Interrupted&) {
    report.notes.emplace_back(
        "It was interrupted after all results were measured, so lines or searches are missing.");
  }
}

}  // namespace fxbench::detail
