// The sentences and tables of a tuning, which every format shares.
#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/detail/table.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/detail/compile_cost.hpp>
#include <fxbench/report/detail/section.hpp>
#include <fxbench/report/detail/speed_words.hpp>
#include <fxbench/report/render/detail/explanation_words.hpp>
#include <fxbench/report/tuning.hpp>

namespace fxbench::detail {

inline std::string switch_words(const std::vector<std::string>& switches) {
  return switches.empty() ? "plain" : join(switches, " + ");
}

/// "0.36% of output 0"
FXBENCH_LAZY std::string error_words(const std::optional<Accuracy>& found) {
  if (!found) return "";
  return (found->size > 0 ? figure(100 * found->error / found->size) + '%' : figure(found->error)) +
         " of " + found->tensor;
}

FXBENCH_LAZY std::string gain_words(const Tuning& tuning, const Advice& advice) {
  const Seconds time = advice.time.value_or(Seconds{});
  if (!advice.ratio || *advice.ratio <= 0)
    return "takes " + format_time(time) + " by " + tuning.timer;
  return "is " + SpeedScale(*advice.ratio).words(*advice.ratio) + " than plain torch.compile (" +
         format_against(time, time / *advice.ratio) + " by " + tuning.timer + ')';
}

FXBENCH_LAZY std::string cost_words(const Tuning& tuning, const Advice& advice) {
  const TuningTrial plain = tuning.trials.empty() ? TuningTrial{} : tuning.trials[0];
  const auto beside = [](const auto& value, const auto& format) {
    return value ? " (plain: " + format(*value) + ')' : std::string();
  };
  std::string text =
      "Peak memory: " + (advice.peak_bytes ? format_bytes(*advice.peak_bytes) : "not measured") +
      beside(plain.peak_bytes, format_bytes) + '.';
  if (!advice.compile) return text;
  text +=
      " Compile time: " + format_time(*advice.compile) + " with " + cache_words(advice.cached) +
      beside(plain.compile,
             [&](Seconds time) {
               return format_time(time) +
                      (plain.cached == advice.cached ? "" : " with " + cache_words(plain.cached));
             }) +
      '.';
  return text;
}

/// Empty if it is not known.
FXBENCH_LAZY std::string repaying_words(const Advice& advice) {
  std::vector<std::string> parts;
  if (advice.repaid_after.value_or(0) > 0)
    parts.push_back(about_so_many(*advice.repaid_after, "call") + " against plain torch.compile");
  if (advice.repaid_over_eager)
    parts.push_back(about_so_many(*advice.repaid_over_eager, "call") + " against eager");
  return parts.empty() ? "" : "Compiling is repaid after " + join(parts, ", and after ") + '.';
}

FXBENCH_LAZY void add_advice(std::vector<Statement>& all, const Tuning& tuning,
                             const Advice& advice, const std::string& opening) {
  all.push_back({opening + switch_words(advice.switches) + ' ' + gain_words(tuning, advice) + '.'});
  all.push_back({(advice.verified ? "Confirmed in new processes; checked "
                                  : "Not confirmed in full, so the gain may be smaller; checked ") +
                 std::string(to_string(advice.checked)) +
                 (advice.doubt.empty() ? "" : ": " + advice.doubt) + '.'});
  if (advice.lossy) {
    all.push_back(
        {"It changes the numbers, and is judged by the limits of its own precision. Its "
         "RMS error is " +
         (advice.accuracy ? error_words(advice.accuracy) : "not known") + '.'});
  }
  const bool is_comment =
      advice.code.starts_with('#') && advice.code.find('\n') == advice.code.npos;
  all.push_back({is_comment ? "There is nothing to paste:"
                 : tuning.as_written
                     ? "Paste this at the top of the program, and keep its calls of torch.compile:"
                     : "Paste this where `model`, the callable that the target returns, is made:"});
  all.push_back({.text = advice.code, .is_code = true});
  for (const std::string& condition : advice.conditions) all.push_back({condition});
  all.push_back({cost_words(tuning, advice)});
  if (const std::string repaying = repaying_words(advice); !repaying.empty())
    all.push_back({repaying});
}

FXBENCH_LAZY Account account_of(const Tuning& tuning) {
  std::vector<Statement> all;
  if (!tuning.trials.empty() && tuning.trials[0].status != Status::ok) {
    all.push_back({"Plain torch.compile does not pass (" +
                   std::string(to_string(tuning.trials[0].status)) +
                   "): " + tuning.trials[0].reason});
  }
  if (!tuning.code.empty()) {
    add_advice(all, tuning, tuning,
               tuning.lossy ? "Fastest, and lossy: "
                            : (tuning.stopped.empty() ? "Fastest: " : "Best so far: "));
  } else {
    all.push_back({tuning.stopped.empty()
                       ? "Nothing helps: no switch that passes the check is clearly faster than "
                         "plain torch.compile."
                       : "No gain was found so far."});
  }
  if (tuning.lossless && tuning.lossless->code.empty()) {
    all.push_back({"No gain was found that keeps the numbers."});
  } else if (tuning.lossless) {
    add_advice(all, tuning, *tuning.lossless, "Fastest that keeps the numbers: ");
  }
  for (const std::string& note : tuning.notes) all.push_back({note});
  all.push_back({"The search took " + counted(std::ssize(tuning.trials), "trial") + " and " +
                 counted(tuning.compilations, "compilation") +
                 (tuning.stopped.empty() ? "." : ", and stopped early: " + tuning.stopped + '.')});
  return {"Tuned: " + shown_name(tuning.target), "", all, tuning.target};
}

/// "9% faster than freezing at 2.10 ms"
FXBENCH_LAZY std::string result_words(const TuningTrial& trial) {
  if (trial.status != Status::ok) return std::string(to_string(trial.status)) + ": " + trial.reason;
  if (!trial.comparison) return "";
  const std::string other =
      trial.time ? " at " + format_time(*trial.time / trial.comparison->ratio) : "";
  return speed_words(*trial.comparison, {.rtol = 0}, switch_words(trial.against) + other);
}

/// Each with its title. The lossy trials are apart.
FXBENCH_LAZY std::vector<std::pair<std::string, Table>> tuning_tables(const Tuning& tuning) {
  std::vector<std::pair<std::string, Table>> tables;
  for (const bool lossy : {false, true}) {
    constexpr Table::Kind number = Table::Kind::number;
    std::vector<Table::Column> columns{{"switches"},         {"trial"},           {"time", number},
                                       {"speed-up", number}, {"compile", number}, {"peak", number},
                                       {"checked"}};
    if (lossy) columns.push_back({"RMS error"});
    columns.push_back({"result"});
    Table table(columns);
    for (const TuningTrial& trial : tuning.trials) {
      if (trial.lossy != lossy) continue;
      const char* cache = trial.cached >= 1 ? "warm, " : trial.cached > 0 ? "partly warm, " : "";
      Table::Row row{switch_words(trial.switches),
                     std::string(to_string(trial.purpose)),
                     trial.time ? format_time(*trial.time) : "",
                     trial.ratio ? format_speedup(*trial.ratio) : "",
                     trial.compile ? cache + format_time(*trial.compile) : "",
                     trial.peak_bytes ? format_bytes(*trial.peak_bytes) : "",
                     trial.status == Status::ok ? std::string(to_string(trial.checked)) : ""};
      if (lossy) row.push_back(error_words(trial.accuracy));
      row.push_back(result_words(trial));
      table.add(row);
    }
    if (!table.empty())
      tables.emplace_back(
          lossy ? "Lossy trials"
                : "Trials, each timed in turns with the one in its result, since times drift",
          table);
  }
  return tables;
}

}  // namespace fxbench::detail
