// Joins the reports of several shards into one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/graph/file.hpp>
#include <fxbench/report/detail/preamble.hpp>
#include <fxbench/report/record.hpp>

namespace fxbench {
namespace detail {

inline std::string describe_part(const Report& part, std::size_t place) {
  if (part.shards.size() == 1) return "shard " + describe_shard(part.shards[0]);
  return "report " + std::to_string(place + 1);
}

inline const std::string& measured_by(const Row& row) {
  return row.target.empty() ? row.graph : row.target;
}

template <class Other>
const std::string& measured_by(const Other& row) {
  return row.graph;
}

/// The rows of all parts, in the natural order of their graphs or targets. A row that is repeated
/// counts once.
template <class Record, class Key>
std::vector<Record> merged_rows(const std::vector<Report>& parts,
                                std::vector<Record> Report::* rows, const Key& key) {
  std::vector<Record> all;
  std::map<decltype(key(Record{})), const Record*> seen;
  for (const Report& part : parts) {
    for (const Record& row : part.*rows) {
      const auto [known, added] = seen.emplace(key(row), &row);
      if (added) {
        all.push_back(row);
      } else if (*known->second != row) {
        throw InputError("cannot merge: two reports have different results for " +
                         python_string(measured_by(row)) + " under " + python_string(row.spec) +
                         "; to compare two runs, use `fxbench compare`");
      }
    }
  }
  sort_stably(all, [](const Record& a, const Record& b) {
    return measured_by(a) != measured_by(b) && natural_less(measured_by(a), measured_by(b));
  });
  return all;
}

inline bool has_runs(const Report& part, const std::string& target) {
  return std::any_of(part.runs.begin(), part.runs.end(),
                     [&](const Row& row) { return row.target == target; });
}

/// Several shards may list a target. The one that ran it knows best, and else one that had trouble.
/// A failure in another shard is noted, since that shard lacks its share of the target's graphs.
inline void merge_targets(const std::vector<Report>& parts, Report& merged) {
  std::map<std::string_view, std::pair<std::size_t, int>> chosen;  // A place, and its weight.
  for (const Report& part : parts) {
    for (const TargetSummary& target : part.targets) {
      const int weight = has_runs(part, target.name)   ? 3
                         : target.status != Status::ok ? 2
                         : target.finished             ? 0
                                                       : 1;
      const auto [known, added] = chosen.try_emplace(target.name, merged.targets.size(), weight);
      if (added) merged.targets.push_back(target);
      if (weight <= known->second.second) continue;
      known->second.second = weight;
      merged.targets[known->second.first] = target;
    }
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (const TargetSummary& target : parts[i].targets) {
      if (target.status == Status::ok ||
          merged.targets[chosen.at(target.name).first].status != Status::ok)
        continue;
      add_once(merged.notes, target.name + " failed in " + describe_part(parts[i], i) +
                                 ", so some of its graphs may be missing: " + target.reason);
    }
  }
  if (merged.targets.size() == parts[0].targets.size()) return;
  sort_stably(merged.targets,
              [](const auto& a, const auto& b) { return natural_less(a.name, b.name); });
}

inline std::vector<GraphSummary> merged_graphs(const std::vector<Report>& parts) {
  std::vector<GraphSummary> all;
  std::map<std::string_view, std::string_view> hashes;
  for (const Report& part : parts) {
    for (const GraphSummary& graph : part.graphs) {
      const auto [known, added] = hashes.emplace(graph.name, graph.hash);
      if (added) {
        all.push_back(graph);
      } else if (known->second != graph.hash) {
        throw InputError("cannot merge: two reports have different graphs named " +
                         python_string(graph.name));
      }
    }
  }
  sort_stably(all, [](const auto& a, const auto& b) { return natural_less(a.name, b.name); });
  return all;
}

/// Empty if none is missing.
inline std::string missing_shards_note(const std::vector<Shard>& present) {
  constexpr std::size_t most_named = 20;
  const std::int64_t count = present.empty() ? 0 : present[0].count;
  std::vector<std::string> missing;
  for (std::int64_t index = 0; index < count && missing.size() <= most_named; ++index) {
    if (std::find(present.begin(), present.end(), Shard{index, count}) != present.end()) continue;
    missing.push_back(missing.size() < most_named ? describe_shard({index, count}) : "and more");
  }
  return missing.empty() ? "" : "Missing shards: " + join(missing, ", ") + '.';
}

inline void merge_shards(const std::vector<Report>& parts, Report& merged) {
  std::set<std::int64_t> present;
  std::int64_t count = 0;
  for (const Report& part : parts) {
    for (const Shard& shard : part.shards) {
      if (count != 0 && shard.count != count) {
        throw InputError("cannot merge: the work was split into " + std::to_string(count) +
                         " shards for one report and into " + std::to_string(shard.count) +
                         " for another");
      }
      count = shard.count;
      present.insert(shard.index);
    }
  }
  for (const std::int64_t index : present) merged.shards.push_back({index, count});
  const std::string note = missing_shards_note(merged.shards);
  if (note.empty()) return;
  merged.awaits_shards = merged.complete;
  merged.complete = false;
  merged.notes.push_back(note);
}

inline void merge_notes(const std::vector<Report>& parts, Report& merged) {
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Report& part = parts[i];
    const std::string outdated = missing_shards_note(part.shards);
    for (const std::string& note : part.notes) {
      if (outdated.empty() || note != outdated) add_once(merged.notes, note);
    }
    for (const OtherEnvironment& other : part.other_environments)
      add_other_environment(merged, other);
    if (!part.complete && !part.awaits_shards) {
      merged.complete = false;
      add_once(merged.notes, "A merged part was interrupted: " + describe_part(part, i) + '.');
    }
    std::vector<std::string> names;
    for (const Row& row : part.runs) add_once(names, row.target);
    for (const GraphSummary& graph : part.graphs) names.push_back(graph.name);
    const std::string whose =
        describe_part(part, i) + (names.empty() ? "" : " (" + join(names, ", ") + ')');
    const std::string hardware = describe_hardware(part.environment);
    if (hardware != describe_hardware(merged.environment)) {
      add_other_environment(
          merged, {"Other hardware measured " + whose + ". " + hardware + '.', part.environment});
    }
    const std::string versions = describe_versions(part.environment);
    if (versions != describe_versions(merged.environment)) {
      add_other_environment(
          merged, {"Other versions measured " + whose + ": " + versions + '.', part.environment});
    }
  }
}

/// What follows a report's measurements. Of a graph that two parts have, the first one's counts.
inline void merge_follow_ups(const std::vector<Report>& parts, Report& merged) {
  std::map<std::string_view, const Report*> owners;
  for (const Report& part : parts) {
    const auto take = [&](auto rows) {
      for (const auto& row : part.*rows) {
        if (owners.emplace(row.graph, &part).first->second == &part) (merged.*rows).push_back(row);
      }
    };
    take(&Report::lines);
    take(&Report::generated);
    for (const SourceLine& line : part.listing) add_once(merged.listing, line);
    for (const Reduction& reduction : part.minimized) add_once(merged.minimized, reduction);
    for (const Explanation& found : part.explanations) add_once(merged.explanations, found);
    for (const Tuning& tuning : part.tunings) add_once(merged.tunings, tuning);
  }
}

}  // namespace detail

/// Throws InputError if the settings differ, if one name stands for two graphs, or if results
/// conflict. The environment is the first part's; other ones, and missing shards, become notes.
/// Paths stay as they are: `fxbench merge` also copies the files.
inline Report merge(const std::vector<Report>& parts) {
  if (parts.empty()) throw InputError("there is no report to merge");
  Report merged{.environment = parts[0].environment, .settings = parts[0].settings};
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (parts[i].settings == merged.settings) continue;
    throw InputError(
        "cannot merge: " + detail::describe_part(parts[0], 0) + " and " +
        detail::describe_part(parts[i], i) + " differ in " +
        detail::join(detail::setting_differences(merged.settings, parts[i].settings), " and "));
  }
  detail::merge_notes(parts, merged);
  detail::merge_shards(parts, merged);
  detail::merge_targets(parts, merged);
  merged.runs = detail::merged_rows(parts, &Report::runs, [](const Row& row) {
    return std::tuple(row.target, row.timer, row.spec);
  });
  merged.graphs = detail::merged_graphs(parts);
  const auto timed = [](const auto& r) { return std::tuple(r.graph, r.timer, r.phase, r.spec); };
  merged.results = detail::merged_rows(parts, &Report::results, timed);
  merged.comparisons = detail::merged_rows(parts, &Report::comparisons, timed);
  merged.memory = detail::merged_rows(parts, &Report::memory, [](const MemoryRow& row) {
    return std::tuple(row.graph, row.phase, row.spec);
  });
  detail::merge_follow_ups(parts, merged);
  return merged;
}

}  // namespace fxbench
