// Pairs the targets and the graphs of two reports, and says how the two runs differ.
#pragma once

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fxbench/report/detail/preamble.hpp>
#include <fxbench/report/detail/section.hpp>

namespace fxbench::detail {

struct Matching {
  std::vector<std::pair<const Section*, const Section*>> pairs{};  ///< Old, then new.
  std::vector<std::string> lost{};   ///< Old ones without a partner, each with the reason.
  std::vector<std::string> added{};  ///< New ones.
};

inline std::vector<Section> target_sections(std::vector<Section> sections) {
  std::erase_if(sections, [](const Section& section) { return !section.whole; });
  return sections;
}

/// The graphs that were measured. One that only repeats another's results is left out.
inline std::vector<Section> measured_graphs(std::vector<Section> sections) {
  std::erase_if(sections, [](const Section& section) { return section.whole; });
  std::set<std::string> originals;
  for (const Section& section : sections) {
    if (section.graph.same_as.empty() && !section.results.empty())
      originals.insert(section.graph.name);
  }
  std::erase_if(sections, [&](const Section& section) {
    return section.results.empty() || originals.contains(section.graph.same_as);
  });
  return sections;
}

/// How many parts the ends of two paths share: 2 for "old/models/net.py:f" and
/// "new/models/net.py:f".
inline std::size_t shared_end(const std::string& a, const std::string& b) {
  if (a == b) return std::string::npos;
  const auto parts = [](const std::string& name) {
    std::vector<std::string> all = split(name, '/');
    std::erase_if(all, [](const std::string& part) { return part.empty() || part == "."; });
    return all;
  };
  const std::vector<std::string> first = parts(a);
  const std::vector<std::string> second = parts(b);
  return static_cast<std::size_t>(
      std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend()).first -
      first.rbegin());
}

/// The one of `others` whose name ends most like `target`'s. Null if there is none, or a tie.
inline const Section* nearest_target(const Section& target, const std::vector<Section>& others) {
  const Section* nearest = nullptr;
  std::size_t most = 0;
  for (const Section& other : others) {
    const std::size_t shared = shared_end(target.graph.name, other.graph.name);
    if (shared >= most) nearest = shared > most ? &other : nullptr;
    most = std::max(most, shared);
  }
  return nearest;
}

/// Two checkouts name one target by two paths, so partners are each the other's nearest.
inline Matching match_targets(const std::vector<Section>& old, const std::vector<Section>& now) {
  Matching matching;
  std::set<const Section*> taken;
  for (const Section& target : now) {
    const Section* partner = nearest_target(target, old);
    const TargetSummary& summary = target.run->target;
    if (partner != nullptr && nearest_target(*partner, now) == &target) {
      matching.pairs.emplace_back(partner, &target);
      taken.insert(partner);
    } else if (is_fault(summary.status)) {
      matching.added.push_back(summary.name + ": only in the new report, and " +
                               std::string(to_string(summary.status)) + ": " + summary.reason);
    } else if (!target.results.empty()) {
      matching.added.push_back(summary.name + ": only in the new report");
    }
  }
  for (const Section& target : old) {
    if (!taken.contains(&target) && !target.results.empty())
      matching.lost.push_back(target.graph.name + ": only in the old report");
  }
  return matching;
}

inline bool does_same_work(const GraphSummary& a, const GraphSummary& b) {
  return !a.hash.empty() && a.hash == b.hash && a.contents == b.contents;
}

/// For each new graph, its old one or null. Graphs of one structure are told apart by contents, and
/// then by name. Contents may also differ from run to run, as random indices do, so a graph without
/// its equal takes one that is left over. Where either has no hash, the name alone decides.
inline std::vector<const Section*> find_partners(const std::vector<Section>& old,
                                                 const std::vector<Section>& now) {
  std::vector<const Section*> partners(now.size());
  std::set<const Section*> taken;
  const auto pair_where = [&](bool may_share, const auto& fits) {
    for (std::size_t i = 0; i < now.size(); ++i) {
      for (auto section = old.begin(); section != old.end() && partners[i] == nullptr; ++section) {
        if (!fits(section->graph, now[i].graph)) continue;
        if (taken.insert(&*section).second || may_share) partners[i] = &*section;
      }
    }
  };
  using Summary = const GraphSummary&;
  pair_where(true, [](Summary a, Summary b) {
    return a.name == b.name && (a.hash.empty() || b.hash.empty() || does_same_work(a, b));
  });
  pair_where(true, does_same_work);
  pair_where(false, [](Summary a, Summary b) { return a.name == b.name && a.hash == b.hash; });
  pair_where(false, [](Summary a, Summary b) { return !a.hash.empty() && a.hash == b.hash; });
  return partners;
}

inline Matching match_graphs(const std::vector<Section>& old, const std::vector<Section>& now) {
  const std::vector<const Section*> partners = find_partners(old, now);
  Matching matching;
  std::set<std::string_view> reshaped;
  for (std::size_t i = 0; i < now.size(); ++i) {
    const GraphSummary& graph = now[i].graph;
    const auto was_other = [&](const Section& section) {
      return section.graph.name == graph.name && section.graph.hash != graph.hash;
    };
    if (partners[i] != nullptr) {
      matching.pairs.emplace_back(partners[i], &now[i]);
    } else if (std::any_of(old.begin(), old.end(), was_other)) {
      reshaped.insert(graph.name);
      matching.added.push_back(graph.name + ": the old report has no graph of its structure");
    } else {
      matching.added.push_back(graph.name + ": only in the new report");
    }
  }
  for (const Section& section : old) {
    // Two shards may each have measured a graph that a whole run measures once.
    const auto covers = [&](const auto& pair) {
      return pair.first == &section || does_same_work(pair.first->graph, section.graph);
    };
    if (std::any_of(matching.pairs.begin(), matching.pairs.end(), covers)) continue;
    matching.lost.push_back(section.graph.name + (reshaped.contains(section.graph.name)
                                                      ? ": its structure has changed"
                                                      : ": only in the old report"));
  }
  return matching;
}

/// What, apart from the code, may have moved the times.
inline std::vector<std::string> run_differences(const Report& old, const Report& now) {
  std::vector<std::string> warnings;
  const auto look = [&](const char* what, const std::string& before, const std::string& after) {
    if (before == after) return;
    const auto shown = [](const std::string& text) { return text.empty() ? "unknown" : text; };
    warnings.push_back(what + (" from " + shown(before)) + " to " + shown(after));
  };
  look("the hardware changed", describe_hardware(old.environment),
       describe_hardware(now.environment));
  look("the versions changed", describe_versions(old.environment),
       describe_versions(now.environment));
  for (const std::string& setting : setting_differences(old.settings, now.settings)) {
    warnings.push_back("the settings differ in " + setting);
  }
  for (const auto& [name, report] : {std::pair{"old", &old}, std::pair{"new", &now}}) {
    const std::string subject = std::string("the ") + name + " report";
    if (!report->complete) warnings.push_back(subject + " is not complete");
    for (const OtherEnvironment& other : report->other_environments)
      warnings.push_back("in " + subject + ": " + other.note);
  }
  return warnings;
}

}  // namespace fxbench::detail
