// How evidence adds up to the answer of a check in a test suite.
#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fxbench/check/assessment.hpp>
#include <fxbench/core/detail/build_status.hpp>
#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/interleave.hpp>
#include <fxbench/report/detail/preamble.hpp>
#include <fxbench/report/record.hpp>
#include <fxbench/report/render/detail/events.hpp>

namespace fxbench::detail {

/// Who is timed against whom.
struct Matchup {
  std::string spec{};
  std::string baseline{};
  std::string timer{};
  double tolerance = 0;

  [[nodiscard]] std::string claim(const std::string& subject) const {
    return subject + " under " + spec + " should be no slower than under " + baseline +
           ", within " + format_percent(tolerance) + ", by the " + timer + " timer";
  }
};

class Assessor {
 public:
  using Outcome = Assessment::Outcome;

  Assessor(std::string claim, CheckOptions options)
      : claim_(std::move(claim)), options_(std::move(options)) {}

  [[nodiscard]] const CheckOptions& options() const { return options_; }
  [[nodiscard]] bool has_failed() const { return outcome_ == Outcome::failed; }

  void add_line(const std::string& line, Outcome outcome = Outcome::passed) {
    outcome_ = std::max(outcome_, outcome);
    if (std::find(lines_.begin(), lines_.end(), line) == lines_.end()) lines_.push_back(line);
  }

  void add_build(std::string_view spec, const BuildStatus& build) {
    if (build.forward_problem) {
      add_problem(spec, Phase::forward, *build.forward_problem);
    } else if (build.backward_problem && options_.backward) {
      add_problem(spec, Phase::backward, *build.backward_problem);
    }
    if (!build.forward_problem && build.graphs == 0) add_nothing_compiled(spec);
    for (const std::string& note : build.notes) {
      add_line(std::string(spec) + ": " + note);
    }
  }

  /// For a build that was compared with eager. Its notes say what was left out.
  void add_check(std::string_view spec, const BuildStatus& build) {
    add_build(spec, build);
    if (!build.forward_problem && build.least_checked(options_.backward) != Checked::fully) {
      outcome_ = std::max(outcome_, Outcome::inconclusive);
    }
  }

  void add_builds(const Matchup& matchup, const BuildStatus& baseline,
                  const BuildStatus& candidate) {
    add_build(matchup.baseline, baseline);
    add_build(matchup.spec, candidate);
    if (options_.backward && !baseline.forward_problem && !candidate.forward_problem &&
        baseline.has_backward != candidate.has_backward) {
      add_line("only one of the two has a backward pass", Outcome::skipped);
    }
  }

  /// A report's whole run. With `judged`, its results had to match eager's.
  void add_run(const Row& run, bool judged) {
    const Measurement& result = run.measurement;
    if (!result.ok()) {
      add_problem(run.spec, run.graph.empty() ? "whole" : run.graph,
                  {result.status, result.reason});
    } else if (judged && run.checked != Checked::fully) {
      add_line(run.spec + ": not checked fully: " + run.doubt, Outcome::inconclusive);
    }
    if (result.ok() && run.graphs == 0) {
      add_nothing_compiled(run.spec);
      for (const std::string& event : event_lines(run.events)) add_line(event);
    }
    for (const std::string& note : run.notes) add_line(run.spec + ": " + note);
  }

  void add_times(const Matchup& matchup, Phase phase, const Interleaved& timed) {
    const Measurement& base = timed.measurements.at(0);
    const Measurement& own = timed.measurements.at(1);
    if (!base.ok()) add_problem(matchup.baseline, phase, {base.status, base.reason});
    if (!own.ok()) add_problem(matchup.spec, phase, {own.status, own.reason});
    if (const auto& found = timed.comparisons.at(1))
      add_comparison(matchup, to_string(phase), base, own, *found);
  }

  /// The claim holds if the ratio's whole interval is within the tolerance, and fails if none is.
  void add_comparison(const Matchup& matchup, std::string_view phase, const Measurement& base,
                      const Measurement& own, const Comparison& comparison) {
    const double limit = 1 + matchup.tolerance;
    const Outcome outcome = comparison.ratio_high <= limit ? Outcome::passed
                            : comparison.ratio_low > limit ? Outcome::failed
                                                           : Outcome::inconclusive;
    add_line(std::string(phase) + ": " + matchup.spec + ' ' + format_time(own.median()) + ", " +
                 matchup.baseline + ' ' + format_time(base.median()) + ", ratio " +
                 format_fixed(comparison.ratio, 3) + " (" + format_fixed(comparison.ratio_low, 3) +
                 " to " + format_fixed(comparison.ratio_high, 3) + ')' +
                 (outcome == Outcome::inconclusive ? ", too close to call within the budget" : ""),
             outcome);
    for (const std::string& warning : base.warnings) add_line(matchup.baseline + ": " + warning);
    for (const std::string& warning : own.warnings) add_line(matchup.spec + ": " + warning);
  }

  /// A folder that did not exist, so that nothing written there replaces a file. It is kept.
  [[nodiscard]] std::filesystem::path new_folder() const {
    namespace fs = std::filesystem;
    const fs::path parent = options_.scripts.empty() ? fs::temp_directory_path() : options_.scripts;
    fs::create_directories(parent);
    std::string pattern = fs::absolute(parent / "fxbench-check-XXXXXX");
    if (::mkdtemp(pattern.data()) == nullptr) throw file_error("create", pattern);
    return pattern;
  }

  void add_script(const std::filesystem::path& path) {
    scripts_.push_back(path);
    add_line("script: " + path.string());
  }

  [[nodiscard]] Assessment result() const {
    std::string message = std::string(to_string(outcome_)) + ": " + printable(claim_);
    for (const std::string& line : lines_) message += "\n  " + printable(line);
    return {outcome_, message, scripts_};
  }

 private:
  void add_nothing_compiled(std::string_view spec) {
    add_line(std::string(spec) + ": Dynamo captured no graph, so nothing was compiled",
             Outcome::failed);
  }

  void add_problem(std::string_view spec, Phase phase, const Problem& problem) {
    add_problem(spec, to_string(phase), problem);
  }

  void add_problem(std::string_view spec, std::string_view phase, const Problem& problem) {
    add_line(std::string(phase) + ": " + std::string(spec) + ": " +
                 std::string(to_string(problem.status)) + ": " + problem.reason,
             problem.status == Status::skipped ? Outcome::skipped : Outcome::failed);
  }

  std::string claim_;
  CheckOptions options_;
  Outcome outcome_ = Outcome::passed;
  std::vector<std::string> lines_;
  std::vector<std::filesystem::path> scripts_;
};

}  // namespace fxbench::detail
