// Answers as labelled lines for one program, and as a table for several. Text and Markdown share
// them.
#pragma once

#include <algorithm>
#include <cctype>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <fxbench/core/detail/table.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/render/detail/answer.hpp>

namespace fxbench::detail {

inline constexpr const char* busy_sentence =
    "Other work kept the machine busy, so the times may be much too long.";

struct AnswerLine {
  std::string label{};  ///< Empty where it goes on under the one before.
  std::string text{};
  Tone tone = Tone::plain;
};

/// With a capital and a full stop, unless it begins with a name or ends in a command.
FXBENCH_LAZY std::string as_sentence(std::string text) {
  const std::string first = text.substr(0, text.find_first_of(" ,"));
  if (is_among(first,
               {"the",     "it",      "its",     "only",  "no",     "not",    "nothing",
                "none",    "under",   "kernels", "graph", "graphs", "kernel", "recompilations",
                "both",    "this",    "that",    "make",  "paste",  "leave",  "compiling",
                "forward", "backward"}))
    text[0] = static_cast<char>(std::toupper(text[0]));
  const bool is_open =
      text.ends_with(':') || text.ends_with('.') || text.find(tune_command_name) != text.npos;
  return is_open ? text : text + '.';
}

inline Tone tone_of(Verdict verdict) {
  return verdict == Verdict::faster   ? Tone::good
         : verdict == Verdict::slower ? Tone::bad
                                      : Tone::plain;
}

FXBENCH_LAZY std::vector<AnswerLine> answer_lines(const Answer& answer) {
  std::vector<AnswerLine> lines;
  const auto add = [&](const char* label, const std::string& text, Tone tone = Tone::plain) {
    const auto is_it = [&](const AnswerLine& line) { return line.label == label; };
    lines.push_back({std::any_of(lines.begin(), lines.end(), is_it) ? "" : label, text, tone});
  };
  if (!answer.problem.empty()) return {{"", as_sentence(answer.problem), answer.tone}};
  const std::vector<SpecAnswer>& specs = answer.specs;
  const auto named = [&](const SpecAnswer& one) { return specs.size() > 1 ? one.spec + ": " : ""; };
  const bool alike = std::all_of(specs.begin(), specs.end(), [&](const SpecAnswer& one) {
    return one.right == specs[0].right;
  });
  for (const SpecAnswer& one : specs) {
    if (!alike || &one == specs.data())
      add("Right?", (alike ? "" : named(one)) + as_sentence(one.right), one.tone);
  }
  for (const SpecAnswer& one : specs) {
    std::vector<std::string> costs;
    const char* memory_is = one.is_set_aside ? "Its CUDA graphs set aside " : "Peak memory is ";
    if (!one.memory.empty()) costs.push_back(memory_is + one.memory + '.');
    if (!one.compiling.empty()) costs.push_back(as_sentence(one.compiling));
    // With many specs, each keeps to one line.
    const bool apart = specs.size() < 3 && !one.compiling.empty();
    add("Faster?",
        named(one) + as_sentence(one.faster) +
            (apart || costs.empty() ? "" : ' ' + join(costs, " ")),
        tone_of(one.speed()));
    if (apart) add("Faster?", join(costs, " "));
  }
  for (const std::string& why : answer.why) add("Why?", as_sentence(why));
  if (!answer.loaded.empty()) add("Loaded", as_sentence(answer.loaded));
  add("Next", as_sentence(answer.next));
  return lines;
}

/// "right, 1.61 times faster"
FXBENCH_LAZY std::string brief_words(const SpecAnswer& one, Tolerance tolerance) {
  if (!one.pair || one.fault != nullptr) return one.verdict;
  const std::string speed = speed_words(one.pair->comparison, tolerance);
  return one.verdict + ", " + speed.substr(0, speed.find(", which"));
}

/// Why it is not right, without the verdict before that.
inline std::string reason_in(const SpecAnswer& one) {
  const std::size_t colon = one.right.find(": ");
  return one.right.substr(colon == std::string::npos ? 0 : colon + 2);
}

/// What a row on it has room for: what is wrong, or else the first reason.
FXBENCH_LAZY std::string what_matters(const Answer& answer) {
  if (!answer.problem.empty()) return answer.problem;
  const SpecAnswer& gravest = *std::max_element(answer.specs.begin(), answer.specs.end(),
                                                [](auto& a, auto& b) { return a.tone < b.tone; });
  if (gravest.tone < Tone::warn) return answer.why.empty() ? "" : answer.why[0];
  return (answer.specs.size() > 1 ? gravest.spec + ": " : "") + reason_in(gravest);
}

/// A row for each program, and a column for each spec. As text, it keeps to `width` if it can.
FXBENCH_LAZY Table answers_table(const std::vector<Answer>& all,
                                 std::size_t width = std::string::npos) {
  std::vector<std::string> titles;
  for (const Answer& answer : all) {
    for (const SpecAnswer& one : answer.specs) add_once(titles, one.spec);
  }
  std::vector<Table::Row> rows;
  for (const Answer& answer : all) {
    Table::Row& row = rows.emplace_back(titles.size() + 1);
    row[0] = answer.part.name;
    for (const SpecAnswer& one : answer.specs) {
      const auto place = std::find(titles.begin(), titles.end(), one.spec) - titles.begin();
      row.at(1 + static_cast<std::size_t>(place)) =
          brief_words(one, answer.part.settings->tolerance);
    }
  }
  titles.insert(titles.begin(), "target");
  std::vector<Table::Column> columns;
  std::size_t used = 1;  // The mark of a cut.
  for (std::size_t i = 0; i < titles.size(); ++i) {
    columns.push_back({titles[i]});
    std::size_t widest = text_width(titles[i]);
    for (const Table::Row& row : rows) widest = std::max(widest, text_width(row[i]));
    used += widest + 2;
  }
  columns.push_back({"what matters"});
  constexpr std::size_t least = 24;
  const std::size_t room = std::max(width, used + least) - used;
  Table table(columns);
  for (std::size_t i = 0; i < all.size(); ++i) {
    rows[i].push_back(shortened_at_word(what_matters(all[i]), room));
    table.add(rows[i]);
  }
  return table;
}

/// How many of several programs are worse than in another version. Empty for any other report.
FXBENCH_LAZY AnswerLine changes_count(const std::vector<Answer>& all) {
  if (all.empty() || all[0].part.against().empty()) return {};
  const auto worse = std::count_if(all.begin(), all.end(),
                                   [](const Answer& one) { return one.tone >= Tone::warn; });
  const std::string opening = "Against " + all[0].part.against() + ", ";
  if (worse == 0)
    return {"", opening + "none of " + counted(std::ssize(all), "target") + " was found worse.",
            Tone::good};
  const auto is_bad = [](const Answer& one) { return one.tone == Tone::bad; };
  return {"",
          opening + std::to_string(worse) + " of " + counted(std::ssize(all), "target") +
              (worse == 1 ? " needs" : " need") + " a look.",
          std::any_of(all.begin(), all.end(), is_bad) ? Tone::bad : Tone::warn};
}

/// That count, and the gravest change.
FXBENCH_LAZY AnswerLine changes_line(const std::vector<Answer>& all) {
  AnswerLine line = changes_count(all);
  for (const Answer& answer : all) {
    if (line.tone < Tone::warn || answer.tone != line.tone) continue;
    line.text +=
        " For " + answer.part.name + ',' + as_sentence(' ' + answer.change + answer.problem);
    break;
  }
  return line;
}

/// Why a program should be looked at before others.
enum class Urgency : std::uint8_t { none, doubt, worse, fault };

inline Urgency urgency_of(const Answer& answer) {
  Urgency most = answer.tone == Tone::bad   ? Urgency::fault
                 : answer.tone < Tone::warn ? Urgency::none
                 : answer.change.empty()    ? Urgency::doubt
                                            : Urgency::worse;
  for (const SpecAnswer& one : answer.specs) {
    most = std::max(most, one.tone == Tone::bad            ? Urgency::fault
                          : one.speed() == Verdict::slower ? Urgency::worse
                          : one.tone == Tone::warn         ? Urgency::doubt
                                                           : Urgency::none);
  }
  return most;
}

/// What to do after a report on several programs.
FXBENCH_LAZY std::string next_for_all(const std::vector<Answer>& all) {
  const Answer& first = *std::max_element(
      all.begin(), all.end(), [](auto& a, auto& b) { return urgency_of(a) < urgency_of(b); });
  if (urgency_of(first) == Urgency::none) {
    const auto is_open = [](const SpecAnswer& one) {
      return one.pair && one.speed() == Verdict::inconclusive &&
             one.pair->comparison.ratio_high > 1;
    };
    for (const Answer& answer : all) {
      if (std::any_of(answer.specs.begin(), answer.specs.end(), is_open))
        return "None was found wrong or slower, but the time of " + answer.part.name +
               " is not settled: give it a longer --budget.";
    }
    return "None is wrong or slower, so nothing is left to do.";
  }
  if (urgency_of(first) == Urgency::doubt)
    return "None was found wrong or slower, but " + first.part.name +
           " was not fully checked: a report on it alone says why.";
  return "Begin with " + first.part.name + ": a report on it alone says why, and what to change.";
}

}  // namespace fxbench::detail
