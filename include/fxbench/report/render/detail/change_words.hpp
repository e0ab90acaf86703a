// What has changed between two versions of a program, in words.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/render/detail/reasons.hpp>

namespace fxbench::detail {

inline std::vector<DynamoEvent> new_breaks(const SpecAnswer& own) {
  if (own.timed == nullptr || own.before == nullptr) return {};
  return newly_holding_back(own.before->events, own.timed->events);
}

/// The answer that decides the verdict, with its words: "it is 12% slower under inductor".
struct ChangeVerdict {
  const SpecAnswer* spec = nullptr;
  Tone tone = Tone::good;
  std::string words{};
};

FXBENCH_LAZY ChangeVerdict change_verdict(const ReportPart& part,
                                          const std::vector<SpecAnswer>& specs) {
  std::pair<int, ChangeVerdict> gravest{-1, {nullptr, Tone::warn, "nothing was compared"}};
  // Then no compiler is to blame.
  const bool all_at_fault =
      specs.size() > 1 &&
      std::all_of(specs.begin(), specs.end(), [](auto& one) { return one.fault != nullptr; });
  for (const SpecAnswer& own : specs) {
    const auto offer = [&](int rank, Tone tone, const std::string& words) {
      // A script's check cannot tell the change from the compiler.
      const bool blames =
          rank > 1 && !all_at_fault && !(part.is_script() && own.verdict == "wrong");
      if (rank >= gravest.first)
        gravest = {rank, {&own, tone, words + (blames ? " under " + own.spec : "")}};
    };
    if (own.fault != nullptr)
      offer(8, Tone::bad, own.verdict == "fails" ? "it now fails" : "its results have changed");
    for (const MemoryRow* row : part.whole->memory) {
      if (row->spec == own.spec && row->flagged && row->bytes > row->baseline_bytes)
        offer(5, Tone::warn, "it needs more memory");
    }
    if (!new_breaks(own).empty()) offer(6, Tone::warn, "it has a new break");
    bool compared = false;
    for (const ComparisonRow* row : part.whole->comparisons) {
      if (row->spec != own.spec) continue;
      compared = true;
      const std::string words = "it is " + speed_words(row->comparison, part.settings->tolerance) +
                                (row->timer == "wall" ? "" : " by " + row->timer);
      const Verdict verdict = row->comparison.verdict;
      if (verdict == Verdict::slower) offer(7, Tone::bad, words);
      if (verdict == Verdict::inconclusive) offer(row->flagged ? 4 : 2, Tone::plain, words);
      if (verdict == Verdict::faster) offer(3, Tone::good, words);
      if (verdict == Verdict::same) offer(1, Tone::good, "it is no slower");
    }
    if (!compared) offer(4, Tone::warn, "its time could not be compared");
  }
  return gravest.second;
}

/// "graph breaks 0 to 1, graphs 1 to 2", of those that have changed.
FXBENCH_LAZY std::string changed_counts(const ReportPart& part, const SpecAnswer& own) {
  const auto recompilations = [](const Row& row) {
    std::int64_t count = 0;
    for (const DynamoEvent& event : row.events)
      count += event.kind == DynamoEvent::Kind::recompile ? event.count : 0;
    return count;
  };
  const auto launches = [&](const Row& like) {
    for (const Row* row : part.whole->results) {
      if (row->spec == like.spec && !row->measurement.kernels.empty())
        return std::optional<std::int64_t>(std::ssize(row->measurement.kernels));
    }
    return std::optional<std::int64_t>();
  };
  std::vector<std::string> changed;
  std::vector<std::string> same;
  const auto add = [&](const std::string& name, const auto& count) {
    const std::optional<std::int64_t> before = count(*own.before);
    const std::optional<std::int64_t> after = count(*own.timed);
    if (before && after)
      (before == after ? same : changed)
          .push_back(name + (before == after ? ""
                                             : ' ' + std::to_string(*before) + " to " +
                                                   std::to_string(*after)));
  };
  if (own.timed->graphs && own.before->graphs) {
    add("graph breaks", [](const Row& row) { return std::ssize(holding_back(row.events)); });
    add("recompilations", recompilations);
    add("graphs", [](const Row& row) { return row.graphs; });
  }
  add("kernel launches", launches);
  if (changed.empty()) return same.empty() ? "" : "it has as many " + listed(same) + " as before";
  return join(changed, ", ");
}

FXBENCH_LAZY std::vector<Reason> change_reasons(const ReportPart& part, const SpecAnswer& own) {
  std::vector<Reason> all;
  if (own.fault != nullptr)
    all.push_back({"", own.verdict == "fails"
                           ? "Run it without --against, for a script that shows the failure"
                           : "If that is meant, add --no-check to compare the times alone"});
  if (own.timed == nullptr || own.before == nullptr) return all;
  Reason counts{changed_counts(part, own)};
  if (const std::vector<DynamoEvent> added = new_breaks(own); !added.empty()) {
    counts.why +=
        (counts.why.starts_with("it has") ? ", but this is new: " : ": ") + held_back_words(added);
    counts.next = "At " + short_place(added[0].source) + ", " + source_advice(added[0]);
  }
  all.push_back(counts);
  std::vector<LineChange> moved;
  for (const Row* row : part.whole->results) {
    if (row->spec == own.spec && moved.empty()) moved = row->moved;
  }
  for (const LineChange& line : moved) {
    const std::string place =
        line.kind == LineRow::Kind::line ? short_place(line.source) : shortened(line.kernel, 60);
    all.push_back({place + " went from " + format_time(line.old_time) + " to " +
                       format_time(line.time) +
                       (line.same_code == true ? ", with the same generated code"
                                               : ", and its generated code changed"),
                   line.time > line.old_time ? "Look at " + place : ""});
  }
  if (const auto &ours = own.timed->to_float64, theirs = own.before->to_float64; ours && theirs) {
    const std::string figures =
        " (RMS error " + figure(*ours) + " here, " + figure(*theirs) + " there)";
    const bool level = std::max(*ours, *theirs) <= 1.05 * std::min(*ours, *theirs);
    all.push_back(
        {(level ? "both are as near to float64"
                : (*ours < *theirs ? "this version" : part.against()) + " is nearer to float64") +
         figures});
  }
  return all;
}

/// "3 files of yours each, of which model.py differs; torch 2.11.0 in both"
FXBENCH_LAZY std::string loaded_words(const ReportPart& part, const SpecAnswer& own) {
  const Row* row = own.timed != nullptr ? own.timed : own.fault;
  if (row == nullptr || own.before == nullptr || row->loaded.files.empty()) return "";
  const LoadedCode& ours = row->loaded;
  const LoadedCode& theirs = own.before->loaded;
  std::vector<std::string> differing;
  for (const auto& [a, b] : {std::pair(&ours, &theirs), std::pair(&theirs, &ours)}) {
    for (const Versioned& file : a->files) {
      if (std::count(b->files.begin(), b->files.end(), file) == 0) add_once(differing, file.name);
    }
  }
  const std::string& commit = part.settings->against_commit;
  std::vector<std::string> parts{
      counted(std::ssize(ours.files), "file") + " of yours here and " +
      std::to_string(theirs.files.size()) + " in " + part.against() +
      (commit.empty() ? "" : " (" + commit.substr(0, 7) + ')') + ", " +
      (differing.empty() ? "all alike" : "with changes in " + listed(differing, 3))};
  std::vector<std::string> versions;
  for (const Versioned& package : ours.packages) {
    for (const Versioned& other : theirs.packages) {
      if (package.name != other.name || (package == other && package.name != "torch")) continue;
      versions.insert(package.name == "torch" ? versions.begin() : versions.end(),
                      package.name + ' ' + package.version +
                          (package == other ? " in both" : " against " + other.version));
    }
  }
  if (!versions.empty()) parts.push_back(listed(versions, 3));
  return join(parts, "; ");
}

}  // namespace fxbench::detail
