// A whole run's progress through a report.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include <fxbench/capture/detail/captured.hpp>
#include <fxbench/repro/detail/target_script.hpp>
#include <fxbench/run/detail/subject_progress.hpp>

namespace fxbench::detail {

/// A target whose real callable is to be checked and timed.
struct PlannedRun {
  Target target{};
  std::string word{};  ///< Stands for it in file names.
  std::string device{};
  TargetFacts facts{};

  /// Of its scripts, in the report's folder.
  [[nodiscard]] std::string folder() const { return "whole/" + word; }

  [[nodiscard]] std::size_t sides(const RunContext& context) const {
    return context.specs.size() + facts.rivals.size();
  }

  [[nodiscard]] bool fits_copies(const RunContext& context) const {
    return context.machine.fits_copies(device, facts.held_bytes, sides(context));
  }
};

/// To its base class, the two passes together are a forward pass with no backward.
template <class = void>
class TargetProgress final : public SubjectProgress {
 public:
  /// Both arguments must outlive it.
  TargetProgress(const RunContext& context, const PlannedRun& run)
      : SubjectProgress(context, run.target.name, run.folder(), run.device, sides_of(context, run),
                        as_results(context, context.store->runs_of(run.target.name))),
        run_(&run) {}

  Loaded load(Worker& worker, LoadOptions options) const override {
    options.share = !run_->fits_copies(context());
    options.together = true;
    return worker.load(run_->target, options);
  }

  /// A target that capture could not run has not failed if that was a fault of one side only.
  void finish() const override {
    const Reached reached = run_->facts.reached;
    const Status one_sided = reached == Reached::built ? Status::mismatch : Status::failed;
    const std::vector<RunRow> runs = context().store->runs_of(name());
    const bool found =
        reached != Reached::end && std::any_of(runs.begin(), runs.end(), [&](const RunRow& row) {
          return !row.rival && row.measurement.status == one_sided;
        });
    context().store->record(
        {.targets = {{.name = name(), .status = found ? Status::mismatch : Status::ok}}});
  }

 private:
  static std::vector<AnySpec> sides_of(const RunContext& context, const PlannedRun& run) {
    std::vector<AnySpec> sides = context.specs;
    for (const std::string& rival : run.facts.rivals) sides.push_back(rival_spec(rival));
    return sides;
  }

  static Report as_results(const RunContext& context, const std::vector<RunRow>& runs) {
    Report rows;
    for (const RunRow& run : runs) {
      rows.results.push_back(as_result(run, Phase::forward));
      if (!run.comparison) continue;
      const Seconds time = run.measurement.median();
      rows.comparisons.push_back(
          {.timer = run.timer,
           .baseline = context.specs[0].name,
           .spec = run.spec,
           .flagged = differs(time / run.comparison->ratio, time, context.options.tolerance)});
    }
    return rows;
  }

  [[nodiscard]] bool is_rival(const std::string& spec) const {
    return named(specs(), spec, "spec").is_rival;
  }

  [[nodiscard]] const Source* source_of(const AnySpec& spec) const override {
    return spec.callable_source ? &*spec.callable_source : nullptr;
  }

  void write(const Script& script, const std::filesystem::path& folder) const override {
    write_file(folder / script_name(run_->word, script),
               target_script_text(run_->target, script, is_rival(script.spec.name)));
  }

  /// A row that comes again, with its script, keeps its comparison.
  void save(const Report& step) override {
    const std::vector<RunRow> known = context().store->runs_of(name());
    Report runs;
    for (const ResultRow& row : step.results) {
      RunRow& run = runs.runs.emplace_back(as_run(row));
      run.rival = is_rival(row.spec);
      const auto take_comparison = [&](const auto& rows) {
        for (const auto& other : rows) {
          if (other.spec == row.spec && other.timer == row.timer) run.comparison = other.comparison;
        }
      };
      if (row.measurement.ok()) take_comparison(known);
      take_comparison(step.comparisons);
    }
    context().store->record(runs);
  }

  const PlannedRun* run_;
};

}  // namespace fxbench::detail
