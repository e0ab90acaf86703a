// One tuning, from its target to its report.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/detail/folder_lock.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/render/detail/output.hpp>
#include <fxbench/run/detail/make_pool.hpp>
#include <fxbench/run/detail/outdated.hpp>
#include <fxbench/spec/inductor.hpp>
#include <fxbench/tune/detail/tuner.hpp>

namespace fxbench::detail {

FXBENCH_LAZY void require_tunable(const Target& target, const TuneOptions& options) {
  if (is_saved_target(target.name) || !suite_files(target.name).problems.empty())
    throw InputError("tune takes one program, such as model.py:build, and no graph or folder");
  if (target.wrap) throw InputError("tune runs a program as it is written, and cannot wrap it");
  if (!(options.budget > Seconds{})) throw InputError("the time for tuning must be above zero");
  validate_switches(options);
}

/// The first of `timers` decides. Another that times kernels shows the host's share on a GPU.
FXBENCH_LAZY Report run_tune(const Catalog& catalog, const std::vector<std::string>& timers,
                             const Target& target, const TuneOptions& options) {
  const Seconds deadline = now() + options.budget;
  require_tunable(target, options);
  std::optional<FolderLock> lock;
  if (!options.output.empty()) {
    lock.emplace(options.output);
    for (const char* name : report_file_names)
      refuse_existing(options.output / name, options.overwrite);
  }
  Alarm alarm(deadline, options.stop);
  const ReportOptions workers{.output = options.output,
                              .tolerance = options.tolerance,
                              .measure = options.measure,
                              .timeout = options.timeout,
                              .jobs = options.jobs,
                              .progress = options.progress,
                              .stop = alarm.flag(),
                              .worker_command = options.worker_command,
                              .check_tolerance = options.check_tolerance};
  const std::vector<std::string> specs{std::string(EagerSpec::name),
                                       std::string(InductorSpec::name)};
  Pool pool = make_pool(catalog, {specs[1]}, timers, workers);
  if (!pool.isolated)
    throw InputError("tune needs a process for each trial: call serve_tuning first in main");

  Report report{.complete = false,
                .settings = {.specs = specs,
                             .spec_definitions = specs,
                             .timers = {timers.at(0)},
                             .tolerance = options.tolerance,
                             .cache = options.measure.cache,
                             .grad = target.grad,
                             .check_tolerance = options.check_tolerance,
                             .graphs = false}};
  Tuning& tuning = report.tunings.emplace_back();
  tuning.target = target.name;
  tuning.timer = timers[0];
  bool is_first = true;
  const auto save = [&] {
    if (options.output.empty()) return;
    if (std::exchange(is_first, false)) remove_outdated(options.output, {});
    save_report(report, options.output / "report.json", Overwrite::yes);
    write_report_files(report, options.output);
  };
  Gathered all;
  tuning.stopped = alarm.until(deadline, [&] {
    all = gather({target}, pool, workers);
    if (all.runs.at(0).facts.reached == Reached::built)
      throw InputError(target.name + ": " + all.targets.at(0).reason);
    report.environment = pool.workers[0].machine().environment_of({all.runs[0].device});
  });
  if (tuning.stopped.empty()) {
    report.targets = all.targets;
    report.targets.at(0).finished = false;
    tuning.as_written = all.targets[0].as_written;
    Tuner<>(pool, all, options, alarm, report, save).run(deadline);
  }
  report.complete = tuning.stopped != interrupted_words && !report.runs.empty();
  // A search that ended before its first trial has nothing to put in an earlier report's place.
  if (!report.runs.empty() || !std::filesystem::exists(options.output / "report.json")) save();
  return report;
}

}  // namespace fxbench::detail
