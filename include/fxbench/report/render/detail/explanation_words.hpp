// The sentences of a reduction and of an explanation, which every format shares.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/detail/line_summary.hpp>
#include <fxbench/report/detail/numbers.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/report/explanation.hpp>
#include <fxbench/report/render/detail/words.hpp>

namespace fxbench::detail {

/// One step of an account.
struct Statement {
  std::string text{};
  std::optional<SourceLine> source{};  ///< The line that it ends with.
  std::string file{};                  ///< The file that it ends with, if any.
  bool is_code = false;
};

inline std::string fault_title(const std::string& subject, const std::string& spec, When kind) {
  return shown_name(subject) + " under " + spec + " (" + std::string(to_string(kind)) + ')';
}

inline std::string title_of(const Reduction& reduction) {
  return fault_title(reduction.graph, reduction.spec, reduction.kind);
}

inline std::string title_of(const Explanation& found) {
  return fault_title(found.graph.empty() ? found.target : found.graph, found.spec, found.kind);
}

inline std::string operator_words(const OperatorAt& op) {
  return op.name + (op.module.empty() ? "" : " in " + op.module);
}

FXBENCH_LAZY std::vector<Statement> statements_of(const Reduction& reduction) {
  constexpr std::size_t most = 10;
  const std::vector<OperatorAt>& left = reduction.operators;
  std::vector<Statement> all{
      {"Minimised " + title_of(reduction) + " from " + std::to_string(reduction.operators_before) +
       " to " + std::to_string(left.size()) + " operators" +
       (reduction.stopped.empty() ? "" : " (" + reduction.stopped + ')') + '.'}};
  for (std::size_t i = 0; i < left.size() && i < most; ++i)
    all.push_back({"Left: " + operator_words(left[i]) + ", at ", left[i].source});
  if (left.size() > most) all.push_back({"Left: " + std::to_string(left.size() - most) + " more."});
  for (const std::string& note : reduction.notes) all.push_back({"In that graph, " + note});
  if (reduction.short_script) {
    all.push_back(
        {.text = "A short script that was run, and shows it: ", .file = *reduction.short_script});
  } else if (reduction.script) {
    all.push_back({"There is no short script: " + reduction.no_short_script + '.'});
  }
  if (reduction.script) all.push_back({.text = "The full script: ", .file = *reduction.script});
  if (reduction.file) all.push_back({.text = "The graph: ", .file = *reduction.file});
  return all;
}

FXBENCH_LAZY std::string trial_words(const CureTrial& trial) {
  std::string text = trial.whole_run ? "On the whole run of " + shown_name(trial.subject)
                                     : "On all of " + trial.subject;
  text += !trial.cured        ? ": not cured: " + trial.reason
          : trial.hides_fault ? ": the fault does not show here, with the change or without"
                              : ": no fault";
  if (trial.status == Status::ok)
    text += trial.checked == Checked::no           ? "; not checked"
            : trial.checked == Checked::fully      ? "; right, checked fully"
            : trial.cured && !trial.reason.empty() ? "; checked partly: " + trial.reason
                                                   : "; checked partly";
  for (const CureTime& pass : trial.times) {
    text += "; " + (trial.whole_run ? "" : std::string(to_string(pass.phase)) + ' ') + "takes " +
            format_time(pass.time);
    std::vector<std::string> others;
    if (pass.before) others.push_back("was " + format_time(*pass.before));
    if (pass.baseline) others.push_back("baseline " + format_time(*pass.baseline));
    if (!others.empty()) text += " (" + join(others, ", ") + ')';
  }
  return text + (trial.times.empty() ? "." : " by " + trial.timer + '.');
}

FXBENCH_LAZY std::vector<Statement> statements_of(const Explanation& found) {
  constexpr auto stages =
      std::to_array<std::string_view>({"not found", "Dynamo", "AOTAutograd", "decompositions",
                                       "Inductor", "the spec's own compiler"});
  std::vector<Statement> all{
      {"Fault: " + found.description},
      {"Stage: " + std::string(stages.at(static_cast<std::size_t>(found.stage))) + '.'}};
  if (!found.cause.empty()) {
    all.push_back({"Cause: " + found.cause + '.'});
  } else if (!found.verified && found.advice.empty()) {
    all.push_back({"No cause found."});
  }
  if (found.first_wrong)
    all.push_back({"Wrong values first show in " + operator_words(*found.first_wrong) + ", at ",
                   found.first_wrong->source});
  if (found.verified) {
    all.push_back({"A cure that was tried:"});
    all.push_back({.text = found.workaround, .is_code = true});
  } else if (!found.workaround.empty() && !found.half_cure) {
    const bool failed = std::any_of(found.trials.begin(), found.trials.end(),
                                    [](const CureTrial& trial) { return !trial.cured; });
    all.push_back({failed ? "No cure: removing that cause helps the small graph, but not the whole."
                          : "No cure: the search stopped before it had tried one on the whole."});
  }
  if (found.half_cure) {
    all.push_back({"This removes the failure, but the results are then wrong: " +
                   found.half_cure->mismatch + '.'});
    all.push_back({.text = found.half_cure->workaround, .is_code = true});
  }
  for (const auto& [source, change] : found.advice) {
    all.push_back(source.file.empty() ? Statement{"To change: " + change + '.'}
                                      : Statement{"To change: " + change + ". See ", source});
  }
  for (const CureTrial& trial : found.trials) all.push_back({trial_words(trial)});
  if (!found.ruled_out.empty())
    all.push_back({"Ruled out as the only cause: " + join(found.ruled_out, "; ") + '.'});
  if (!found.undecided.empty())
    all.push_back({"Cannot tell: " + join(found.undecided, "; ") + '.'});
  all.push_back({"The search took " + counted(found.compilations, "compilation") +
                 (found.stopped.empty() ? "." : ", and stopped early: " + found.stopped + '.')});
  if (found.minimized) {
    for (const Statement& statement : statements_of(*found.minimized)) all.push_back(statement);
  }
  return all;
}

struct Account {
  std::string title{};
  std::string graph{};
  std::vector<Statement> statements{};
  std::string target{};
};

FXBENCH_LAZY Account account_of(const Explanation& found) {
  return {"Why: " + title_of(found), found.graph, statements_of(found), found.target};
}

/// The explanations, and then the reductions.
FXBENCH_LAZY std::vector<Account> accounts_of(const Report& report) {
  std::vector<Account> all;
  all.reserve(report.explanations.size() + report.minimized.size());
  for (const Explanation& found : report.explanations) all.push_back(account_of(found));
  for (const Reduction& left : report.minimized)
    all.push_back({"Where: " + title_of(left), left.graph, statements_of(left)});
  return all;
}

/// Without its file.
inline std::string plain_words(const Statement& statement) {
  if (!statement.source) return statement.text;
  const std::string& code = statement.source->code;
  return statement.text + short_place(*statement.source) +
         (code.empty() || statement.source->file.empty() ? "" : ": " + code);
}

FXBENCH_LAZY std::string account_text(const Account& account) {
  std::string out = printable(account.title) + '\n';
  for (const Statement& statement : account.statements) {
    if (!statement.is_code) {
      out += "  " + printable(plain_words(statement) + statement.file) + '\n';
      continue;
    }
    out += '\n';
    for (const std::string& line : split(statement.text, '\n'))
      out += (line.empty() ? "" : "      ") + printable(line) + '\n';
    out += '\n';
  }
  return out;
}

}  // namespace fxbench::detail
