// The checks of a test suite, answered from a finished report.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include <fxbench/check/detail/assessor.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/report/record.hpp>

namespace fxbench::detail {

/// Whether the real callable of the report's one target matches eager under the last spec. With a
/// `tolerance`, it must also be no slower than under the first. `folder` holds the scripts.
inline Assessment assess_report(const Report& report, const std::filesystem::path& folder,
                                const std::string& subject, std::optional<double> tolerance) {
  if (report.targets.size() > 1) {
    throw InputError(subject + " has " + std::to_string(report.targets.size()) +
                     " targets, and an assertion takes one: assert each, or call report()");
  }
  const ReportSettings& settings = report.settings;
  const Matchup matchup{settings.specs.back(), settings.specs.front(), settings.timers.front(),
                        tolerance.value_or(0)};
  Assessor assessor(tolerance ? matchup.claim(subject)
                              : subject + " under " + matchup.spec + " should match eager",
                    {});
  const std::string& target = report.targets.at(0).name;
  const Row* base = report.find_run(target, matchup.baseline, matchup.timer);
  const Row* own = report.find_run(target, matchup.spec, matchup.timer);
  if (base == nullptr || own == nullptr) throw InputError(subject + " has no real callable to run");
  assessor.add_run(*own, settings.checked);
  if (const Row* fault = graph_fault(report, target, matchup.spec)) assessor.add_run(*fault, false);
  if (tolerance) assessor.add_run(*base, false);
  if (tolerance && !own->comparison)
    assessor.add_line("the two times were not compared", Assessment::Outcome::skipped);
  if (tolerance && own->comparison)
    assessor.add_comparison(matchup, "whole", base->measurement, own->measurement,
                            *own->comparison);
  for (const Row* run : {own, base}) {
    if (run->script && (run == own || tolerance)) assessor.add_script(folder / *run->script);
  }
  return assessor.result();
}

}  // namespace fxbench::detail
