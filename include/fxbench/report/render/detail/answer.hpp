// The answer on each program of a report: is it right, is it faster, why, and what next.
#pragma once

#include <algorithm>
#include <cstddef>
#include <filesystem>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <fxbench/core/detail/contention.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/report/render/detail/change_words.hpp>

namespace fxbench::detail {

/// Its pointers are into the report's sections.
struct Answer {
  ReportPart part{};
  std::string title{};
  Tone tone = Tone::plain;  ///< Of the title, which against another version is the verdict.
  std::string change{};     ///< That verdict, without the name.
  std::string problem{};    ///< Why it has no answer for any spec, if so.
  bool was_busy = false;    ///< Other work disturbed its times.
  std::vector<SpecAnswer> specs{};
  std::vector<std::string> why{};
  std::string next{};
  std::string code{};    ///< The lines that `next` says to paste.
  std::string loaded{};  ///< Against another version.
};

/// The sections must outlive them.
FXBENCH_LAZY std::vector<ReportPart> parts_of(const std::vector<Section>& sections) {
  std::vector<ReportPart> parts;
  for (const Section& section : sections) {
    if (section.whole) {
      parts.push_back({shown_name(section.graph.name), &section, {}, section.settings});
      continue;
    }
    auto own = std::find_if(parts.begin(), parts.end(), [&](const ReportPart& part) {
      return part.whole == nullptr ? !section.run : part.whole->run == section.run;
    });
    if (own == parts.end())
      own = parts.insert(own, {section.graph.name, nullptr, {}, section.settings});
    own->graphs.push_back(&section);
    if (own->whole == nullptr && own->graphs.size() > 1)
      own->name = counted(std::ssize(own->graphs), "graph");
  }
  return parts;
}

/// Each spec and rival. The baseline has one if it is alone, or has a fault that no other has.
FXBENCH_LAZY std::vector<SpecAnswer> spec_answers(const ReportPart& part) {
  std::vector<std::string> names;
  for (const Section* section : part.judged()) {
    for (const Row* row : section->results) {
      if (!row->other) add_once(names, row->spec);
    }
  }
  std::vector<SpecAnswer> all;
  all.reserve(names.size());
  for (const std::string& name : names) all.push_back(SpecAnswerer(part, name).answer());
  if (all.size() < 2 || !part.against().empty() || part.settings->specs.empty() ||
      all[0].spec != part.settings->specs[0])
    return all;
  const auto has_fault = [](const SpecAnswer& one) { return one.fault != nullptr; };
  if (!has_fault(all[0]) ||
      (!all[0].fault->graph.empty() && std::any_of(all.begin() + 1, all.end(), has_fault)))
    all.erase(all.begin());
  return all;
}

FXBENCH_LAZY void take_reasons(Answer& answer, const std::vector<Reason>& reasons,
                               std::size_t most) {
  for (const Reason& reason : reasons) {
    if (!reason.why.empty() && answer.why.size() < most) add_once(answer.why, reason.why);
    if (answer.next.empty())
      std::tie(answer.next, answer.code) = std::tie(reason.next, reason.code);
  }
}

FXBENCH_LAZY void add_change(Answer& answer) {
  const ReportPart& part = answer.part;
  const ChangeVerdict verdict = change_verdict(part, answer.specs);
  answer.change = verdict.words;
  answer.title = part.name + " against " + part.against() + ": " + verdict.words;
  answer.tone = verdict.tone;
  // Only a compiled run has graphs and breaks to tell of.
  const auto compiled =
      std::find_if(answer.specs.rbegin(), answer.specs.rend(),
                   [](const SpecAnswer& one) { return one.timed != nullptr && one.timed->graphs; });
  const SpecAnswer& own = verdict.spec->fault != nullptr || compiled == answer.specs.rend() ||
                                  (verdict.spec->timed != nullptr && verdict.spec->timed->graphs)
                              ? *verdict.spec
                              : *compiled;
  take_reasons(answer, change_reasons(part, own), 4);
  answer.loaded = loaded_words(part, own);
  for (SpecAnswer& one : answer.specs) {
    if (one.compiling.empty() || one.before == nullptr || !one.before->compile) continue;
    const double cached = one.before->compiling.cached;
    one.compiling += ", against " + format_time(*one.before->compile_work()) +
                     (cached == one.timed->compiling.cached ? "" : " with " + cache_words(cached));
  }
  if (!answer.next.empty()) return;
  const Verdict speed = verdict.spec->speed();
  const std::string explain =
      part.is_script() ? "Report on a function that makes one step, with" : "Run it again with";
  answer.next =
      verdict.tone == Tone::bad ? explain + " --explain, which finds the lines whose time has moved"
      : verdict.tone == Tone::good && own.verdict == "partly checked" ? unfinished_check_words
      : verdict.tone == Tone::good                                    ? "Nothing is left to do"
      : speed == Verdict::inconclusive && verdict.spec->pair
          ? "Give it a longer --budget, to settle the time"
          : "See --details";
}

FXBENCH_LAZY Answer answer_on(const Report& report, const ReportPart& part,
                              const std::filesystem::path& folder) {
  Answer answer{.part = part, .title = part.name, .specs = spec_answers(part)};
  const TargetSummary target = part.whole != nullptr ? part.whole->run->target : TargetSummary{};
  const std::string device = !target.device.empty() ? target.device
                             : part.graphs.empty()  ? ""
                                                    : part.graphs[0]->graph.device;
  if (answer.specs.size() == 1) answer.title += " under " + answer.specs[0].spec;
  if (!device.empty())
    answer.title += " on " + (device == "cpu"                  ? "the CPU"
                              : report.environment.gpu.empty() ? device
                                                               : report.environment.gpu);
  if (answer.specs.empty()) {
    answer.tone = target.status == Status::failed ? Tone::bad : Tone::warn;
    const std::string held = held_back_words(target.events);
    answer.problem = target.status == Status::failed    ? "it fails: " + gist(target.reason)
                     : target.status == Status::skipped ? gist(target.reason)
                     : !target.finished                 ? "its whole run was not finished"
                     : part.whole != nullptr && part.whole->run->has_no_graph
                         ? "Dynamo captured no graph" + (held.empty() ? "" : "; " + held)
                         : "nothing of it was measured";
    return answer;
  }
  answer.was_busy =
      std::any_of(answer.specs.begin(), answer.specs.end(), [](const SpecAnswer& one) {
        return one.timed != nullptr && was_starved(one.timed->measurement);
      });
  if (!part.against().empty()) {
    add_change(answer);
    return answer;
  }
  const auto urgency = [](const SpecAnswer& one) {
    return std::tuple(one.tone == Tone::bad, one.speed() == Verdict::slower,
                      one.timed != nullptr && one.timed->graphs, one.spec != "eager");
  };
  const SpecAnswer& own =
      *std::max_element(answer.specs.begin(), answer.specs.end(),
                        [&](auto& a, auto& b) { return urgency(a) < urgency(b); });
  Reasoner reasoner(report, part, own, folder);
  take_reasons(answer, reasoner.reasons(), 2);
  if (answer.why.empty())
    answer.why = {own.timed == nullptr ? "nothing of it was measured" : "nothing stands out"};
  if (answer.specs.size() > 1) answer.why[0].insert(0, "under " + own.spec + ", ");
  if (answer.next.empty()) answer.next = reasoner.what_is_left();
  return answer;
}

/// Scripts are named by their paths from `folder`. The report and its sections must outlive them.
FXBENCH_LAZY std::vector<Answer> answers_of(const Report& report,
                                            const std::vector<Section>& sections,
                                            const std::filesystem::path& folder = {}) {
  std::vector<Answer> all;
  for (const ReportPart& part : parts_of(sections)) all.push_back(answer_on(report, part, folder));
  return all;
}

}  // namespace fxbench::detail
