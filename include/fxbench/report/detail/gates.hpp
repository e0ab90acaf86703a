// The rules of `--fail-on`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/report/findings.hpp>

namespace fxbench::detail {

/// Throws for a gate that could find nothing in a report of so many `specs`, with or without
/// `check`. With `rivals`, a target may bring its own to compare with the baseline.
inline std::vector<Finding::Kind> parse_gates(const std::vector<std::string>& names,
                                              std::size_t specs, bool check, bool rivals = false) {
  std::vector<Finding::Kind> kinds;
  for (const std::string& name : names) {
    using enum Finding::Kind;
    if (name != "slower" && name != "mismatch" && name != "failed" && name != "memory" &&
        name != "partly" && name != "breaks") {
      throw InputError("--fail-on takes slower, mismatch, failed, memory, partly and breaks, not " +
                       python_string(name));
    }
    if ((name == "mismatch" || name == "partly") && !check)
      throw InputError("--fail-on " + name + " can find nothing with --no-check");
    if ((name == "slower" || name == "memory") && specs < 2 && !rivals)
      throw InputError("--fail-on " + name + " needs two specs, since the first is the baseline");
    kinds.push_back(name == "slower"     ? slower
                    : name == "mismatch" ? mismatch
                    : name == "failed"   ? failed
                    : name == "breaks"   ? breaks
                    : name == "partly"   ? partly
                                         : more_memory);
  }
  return kinds;
}

/// Why the report does not pass, a sentence each. A gate that had nothing to judge fails too.
inline std::vector<std::string> gate_failures(const Report& report,
                                              const std::vector<Finding::Kind>& gates) {
  std::vector<std::string> failures;
  if (gates.empty()) return failures;
  const std::vector<Section> sections = sections_of(report);
  // A shard may get nothing to measure.
  const bool excused = report.graphs.empty() && report.runs.empty() &&
                       (!report.shards.empty() || report.targets.empty());
  const auto fail_unless = [&](bool holds, const std::string& why) {
    if (!holds && !excused) failures.push_back("the gate failed: " + why);
  };
  const auto any_section = [&](const auto& test) {
    return std::any_of(sections.begin(), sections.end(), test);
  };
  const auto any_row = [&](const auto& test) {
    return any_section(
        [&](const Section& s) { return std::any_of(s.results.begin(), s.results.end(), test); });
  };
  const auto gated = [&](Finding::Kind kind) {
    return std::find(gates.begin(), gates.end(), kind) != gates.end();
  };

  fail_unless(any_row([](const Row* row) { return row->measurement.ok(); }),
              "nothing was measured");
  for (const std::string& spec : report.settings.specs) {
    const auto ran = [&](const Row* row) {
      return row->spec == spec && row->measurement.status != Status::skipped;
    };
    fail_unless(any_row(ran), "every result of " + printable(spec) + " was skipped");
  }
  for (const Row& run : report.runs) {
    if (run.other || run.graphs != 0 || !run.measurement.ok()) continue;
    add_once(failures, "the gate failed: nothing of " + printable(shown_name(run.target)) +
                           " was compiled under " + printable(run.spec));
  }
  const auto compares_times = [](const Section& s) {
    return !s.comparisons.empty() && !s.graph.outgrown;
  };
  const auto compares_peaks = [](const Section& s) { return !s.memory.empty(); };
  // Of a script in two versions, only this one's compiled run is checked.
  const bool has_bystanders =
      !report.settings.against.empty() && !report.targets.empty() && report.targets[0].steps > 0;
  const auto is_unchecked = [&](const Row* row) {
    return row->measurement.ok() && row->checked == Checked::no && !row->other &&
           (row->graphs || !has_bystanders);
  };
  const std::vector<Finding> all = findings_of(sections);
  // A fault has no time that counts. Where that fault fails a gate, it is the whole reason.
  const bool needs_times =
      gated(Finding::Kind::slower) && std::none_of(all.begin(), all.end(), [&](auto& found) {
        return gated(found.kind) &&
               (found.kind == Finding::Kind::mismatch || found.kind == Finding::Kind::failed);
      });
  fail_unless(!needs_times || any_section(compares_times),
              "no time was compared with the baseline's");
  fail_unless(!gated(Finding::Kind::more_memory) || any_section(compares_peaks),
              "no peak was compared with the baseline's");
  fail_unless(
      (!gated(Finding::Kind::mismatch) && !gated(Finding::Kind::partly)) || !any_row(is_unchecked),
      "a result could not be checked against eager");

  const auto used_dynamo = [](const Row* row) { return row->graphs && row->measurement.ok(); };
  fail_unless(!gated(Finding::Kind::breaks) || report.runs.empty() || any_row(used_dynamo),
              "no whole run passed under Dynamo, so no break could show");
  for (const Row& run : report.runs) {
    const Row* before = report.find_run(run.target, in_other_version(run.spec), run.timer);
    if (needs_times && before != nullptr && before->measurement.ok() &&
        is_fault(run.measurement.status)) {
      add_once(failures, "the gate failed: " + printable(shown_name(run.target)) +
                             " has no time to compare under " + printable(run.spec) +
                             ", where it had one");
    }
  }

  for (const Finding::Kind kind : gates) {
    const auto count =
        std::count_if(all.begin(), all.end(), [&](auto& finding) { return finding.kind == kind; });
    if (count > 0)
      failures.push_back("the gate failed on " + counted(count, "finding") + ": " +
                         std::string(to_string(kind)));
  }
  return failures;
}

}  // namespace fxbench::detail
