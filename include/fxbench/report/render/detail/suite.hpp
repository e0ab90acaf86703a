// What opens a report on several targets: the scores, and the faults by their cause.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/detail/table.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/detail/numbers.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/report/render/detail/words.hpp>
#include <fxbench/report/scores.hpp>

namespace fxbench::detail {

/// None for a single target, whose own sentence says it all.
FXBENCH_LAZY std::vector<Score> shown_scores(const Report& report) {
  return report.targets.size() > 1 ? scores(report) : std::vector<Score>{};
}

/// There must be a score.
FXBENCH_LAZY Table scores_table(const std::vector<Score>& all) {
  using enum Table::Kind;
  std::vector<Table::Column> columns{{"spec"}, {"timer"}, {"right", number}, {"speed-up", number}};
  for (const FastShare& fast : all.at(0).faster) {
    columns.push_back(
        {fast.factor == 1 ? "faster" : "over " + format_fixed(fast.factor, 1) + 'x', number});
  }
  Table table(columns);
  for (const Score& score : all) {
    Table::Row row{score.spec, score.timer,
                   std::to_string(score.correct) + " of " + std::to_string(score.total) +
                       (score.partly > 0 ? " (" + std::to_string(score.partly) + " partly)" : ""),
                   score.speedup ? format_ratio(*score.speedup) + 'x' : ""};
    for (const FastShare& fast : score.faster) row.push_back(format_share(fast.share));
    table.add(std::move(row));
  }
  return table;
}

/// One for each spec and rival, under its first timer.
FXBENCH_LAZY std::vector<std::string> score_sentences(const Report& report) {
  std::vector<std::string> specs;
  std::vector<std::string> sentences;
  for (const Score& score : shown_scores(report)) {
    if (std::count(specs.begin(), specs.end(), score.spec) > 0) continue;
    specs.push_back(score.spec);
    std::string& words = sentences.emplace_back(
        score.spec + " is right on " + std::to_string(score.correct) + " of " +
        counted(score.total, "target") +
        (score.partly > 0 ? " (" + std::to_string(score.partly) + " checked only partly)" : ""));
    if (score.speedup) {
      words += ", and faster than " + report.settings.specs[0] + " on " +
               format_share(score.faster.at(0).share) +
               (score.correct < score.total ? ". Where it is right, its" : ". Its") +
               " mean speed-up is " + format_ratio(*score.speedup) + 'x' +
               (score.timer == "wall" ? "" : " by " + score.timer);
    }
    words += '.';
  }
  return sentences;
}

/// A reason without what is particular to one target: its place, paths and numbers.
FXBENCH_LAZY std::string cause_in(const std::string& reason) {
  std::vector<std::string> words = split(reason.substr(0, reason.find(" (at ")), ' ');
  std::erase_if(words, [](const std::string& word) { return word.find('/') != word.npos; });
  std::string cause = join(words, " ");
  std::erase_if(cause, [](char c) { return (c >= '0' && c <= '9') || c == '.'; });
  return cause;
}

/// The faults that several targets have in common, the most frequent first.
FXBENCH_LAZY Table shared_faults_table(const Report& report) {
  struct Group {
    std::string spec{};
    Status status{};
    std::string reason{};  ///< Of the first.
    std::vector<std::string> targets{};
  };
  std::map<std::tuple<std::string, Status, std::string>, Group> by_cause;
  const auto add = [&](const std::string& target, const std::string& spec, Status status,
                       const std::string& reason) {
    Group& group =
        by_cause.try_emplace({spec, status, cause_in(reason)}, Group{spec, status, reason})
            .first->second;
    add_once(group.targets, target);
  };
  for (const TargetSummary& target : report.targets) {
    if (target.status == Status::failed) add(target.name, "", target.status, target.reason);
  }
  for (const Row& run : report.runs) {
    if (is_fault(run.measurement.status))
      add(run.target, run.spec, run.measurement.status, run.measurement.reason);
  }
  std::vector<Group> groups;
  for (auto& [key, group] : by_cause) {
    if (group.targets.size() > 1) groups.push_back(std::move(group));
  }
  sort_stably(groups,
              [](const Group& a, const Group& b) { return a.targets.size() > b.targets.size(); });
  Table table({{"targets", Table::Kind::number}, {"spec"}, {"status"}, {"first"}, {"its reason"}});
  for (const Group& group : groups) {
    table.add({std::to_string(group.targets.size()), group.spec,
               std::string(to_string(group.status)), shown_name(group.targets[0]),
               gist(group.reason)});
  }
  return table;
}

/// With their titles. Empty ones are left out.
FXBENCH_LAZY std::vector<std::pair<std::string, Table>> suite_tables(const Report& report) {
  std::vector<std::pair<std::string, Table>> tables;
  if (const std::vector<Score> all = shown_scores(report); !all.empty()) {
    const bool partial = !report.complete || (!report.shards.empty() &&
                                              std::ssize(report.shards) < report.shards[0].count);
    tables.emplace_back(
        "Scores against " + report.settings.specs[0] + (partial ? ", of a part of the suite" : ""),
        scores_table(all));
  }
  if (Table faults = shared_faults_table(report); !faults.empty())
    tables.emplace_back("Faults with one cause", std::move(faults));
  return tables;
}

}  // namespace fxbench::detail
