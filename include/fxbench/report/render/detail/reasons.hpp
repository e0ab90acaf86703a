// Why a program is as fast or as wrong as it is, and what to do next.
#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/detail/sort.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/detail/held_back.hpp>
#include <fxbench/report/detail/overlap.hpp>
#include <fxbench/report/detail/stand_in.hpp>
#include <fxbench/report/render/detail/host_table.hpp>
#include <fxbench/report/render/detail/spec_answer.hpp>

namespace fxbench::detail {

/// Null if the program was not tuned.
inline const Tuning* tuning_of(const Report& report, const ReportPart& part) {
  for (const Tuning& tuning : report.tunings) {
    if (part.whole != nullptr && tuning.target == part.whole->graph.name) return &tuning;
  }
  return nullptr;
}

inline constexpr const char* tune_command_name = "fxbench tune ";
inline constexpr const char* unfinished_check_words =
    "Nothing was found to mend; --details says how far the check got";

/// One thing that matters. Neither text has a full stop.
struct Reason {
  std::string why{};
  std::string next{};  ///< Empty if it asks for nothing.
  std::string code{};  ///< The lines that `next` says to paste.
};

/// The reasons for one spec's answer, the weightiest first.
class Reasoner {
 public:
  /// All must outlive it. Scripts are named by their paths from `folder`.
  Reasoner(const Report& report, const ReportPart& part, const SpecAnswer& own,
           const std::filesystem::path& folder)
      : report_(report), part_(part), own_(own), folder_(folder) {}

  FXBENCH_LAZY std::vector<Reason> reasons() {
    if (const Tuning* tuned = tuning_of(report_, part_); tuned != nullptr && !tuned->code.empty())
      found_.push_back({"", "Paste the lines that the tuning found"});
    add_explanations();
    if (own_.fault != nullptr) {
      add_fault();
    } else if (own_.timed != nullptr) {
      add_obstacles();
      add_time();
    }
    if (found_no_cause_) found_.push_back({no_cause});
    return found_;
  }

  /// For where no reason asks for anything.
  [[nodiscard]] std::string what_is_left() const {
    if (own_.fault != nullptr) return "No cure was found; --details says what was tried";
    if (own_.timed == nullptr) return "See --details for all that was skipped";
    if (own_.speed() == Verdict::slower && !was_explained())
      return "Run it again with " + explain_flag() + ", which finds the lines that lose time";
    if (is_unsettled())
      return part_.is_script() ? "Give it more --steps, to settle the time"
                               : "Give it a longer --budget, to settle the time";
    if (part_.is_script() && !own_.pair)
      return "For a time, give it more --steps, or report on a function that makes one step";
    if (own_.tone != Tone::good) return unfinished_check_words;
    if (own_.spec == "eager") return "Nothing is left to do; add inductor to --specs to compile it";
    if (own_.speed() == Verdict::slower)
      return "Leave it uncompiled" + (can_tune() ? ", or try " + tune_command() : "");
    if (!can_tune())
      return own_.pair && own_.speed() != Verdict::faster
                 ? "Nothing is left to mend, but compiling gains little or nothing"
                 : "Nothing is left to do";
    return (own_.speed() == Verdict::faster ? "Nothing is left to mend. For more speed, try "
                                            : "Compiling gains little as it is set up. Try ") +
           tune_command();
  }

 private:
  static constexpr const char* no_cause = "no setting and no single line was found to be the cause";

  /// A narrow interval that merely straddles the tolerance says all there is to know.
  [[nodiscard]] bool is_unsettled() const {
    constexpr double wide = 1.25;
    return own_.pair && own_.speed() == Verdict::inconclusive &&
           own_.pair->comparison.ratio_high > wide * own_.pair->comparison.ratio_low;
  }

  [[nodiscard]] bool is_live() const {
    return part_.whole != nullptr && part_.name != part_.whole->graph.name;
  }
  [[nodiscard]] std::string explain_flag() const {
    return is_live() ? "explain=True" : "--explain";
  }
  [[nodiscard]] bool can_tune() const {
    return part_.has_run() && !part_.is_script() && own_.timed != nullptr && own_.timed->graphs &&
           tuning_of(report_, part_) == nullptr;
  }

  [[nodiscard]] std::string tune_command() const {
    if (is_live()) return "fxbench.tune(model, ...)";
    const Grad grad = part_.settings->grad;
    return tune_command_name + shell_word(part_.name) + " -o tuned" +
           (grad == Grad::off  ? " --no-grad"
            : grad == Grad::on ? " --grad"
                               : "");
  }

  [[nodiscard]] bool was_explained() const {
    return !report_.lines.empty() || !report_.explanations.empty() ||
           (own_.timed != nullptr && own_.timed->host);
  }

  [[nodiscard]] bool is_its(const Explanation& found) const {
    const auto names_it = [&](const Section* graph) { return graph->graph.name == found.graph; };
    return found.spec == own_.spec &&
           (std::any_of(part_.graphs.begin(), part_.graphs.end(), names_it) ||
            (part_.whole != nullptr && found.target == part_.whole->graph.name));
  }

  [[nodiscard]] bool has_why() const {
    return std::any_of(found_.begin(), found_.end(), [](auto& one) { return !one.why.empty(); });
  }

  static std::string at_line(const SourceLine& source) {
    return source.file.empty() ? "" : " (" + short_place(source) + ')';
  }

  /// Those with a cure that was tried come first.
  FXBENCH_LAZY void add_explanations() {
    std::vector<Reason> all;
    for (const Explanation& found : report_.explanations) {
      const bool deviates =
          own_.fault == nullptr && found.kind == When::mismatch && !own_.deviation.empty();
      if (!is_its(found) || (own_.fault != nullptr || deviates) != (found.kind < When::slower))
        continue;
      // A graph's loss that the whole run wins back is no reason for anything.
      if (found.kind == When::slower && part_.has_run() && own_.speed() == Verdict::faster)
        continue;
      Reason reason;
      if (found.kind == When::breaks) {
        reason.why = found.description;
      } else if (!found.cause.empty()) {
        reason.why = (deviates ? "that difference comes from " : "the cause is ") + found.cause +
                     (found.first_wrong ? ", first in " + found.first_wrong->name +
                                              at_line(found.first_wrong->source)
                                        : "");
      } else if (found.minimized && !found.minimized->operators.empty()) {
        const OperatorAt& op = found.first_wrong.value_or(found.minimized->operators.back());
        reason.why = (deviates ? "that difference" : "it") + std::string(" comes down to ") +
                     op.name + at_line(op.source) + ", and no setting is the cause";
      } else if (own_.fault != nullptr) {
        reason.why = no_cause;
      } else {
        found_no_cause_ = true;  // Whatever else is known says more.
      }
      if (found.verified) {
        reason.next =
            std::string(deviates ? "If that difference matters, " : "") +
            (found.cause_kind == Explanation::Cause::line ? "make this change" : "paste this") +
            ", which was tried:";
        reason.code = found.workaround;
      } else if (!found.advice.empty()) {
        reason.next = change_at(found.advice[0].source, found.advice[0].change);
      } else if (found.short_script) {
        reason.next = "Report it with the script " + (folder_ / *found.short_script).string();
      }
      if (!reason.why.empty() || !reason.next.empty()) all.push_back(reason);
    }
    sort_stably(all, [](auto& a, auto& b) { return !a.code.empty() && b.code.empty(); });
    found_.insert(found_.end(), all.begin(), all.end());
  }

  static std::string change_at(const SourceLine& source, const std::string& change) {
    if (source.file.empty()) return change;
    return "At " + short_place(source) + ", " + change + ". Then check it again";
  }

  /// That of a wrong rival which its target could declare lossy, if bfloat16 might explain it.
  [[nodiscard]] std::optional<double> coarse_error(const Row& fault) const {
    const std::optional<Accuracy>& found = fault.accuracy;
    constexpr double most = 0.02;
    if (!fault.rival || !fault.script || part_.name.find(".py:") == std::string::npos ||
        fault.measurement.status != Status::mismatch || !found || found->differing_limit ||
        found->error <= found->limit || found->error > most * found->size)
      return std::nullopt;
    return found->error / found->size;
  }

  FXBENCH_LAZY void add_fault() {
    const Row& fault = *own_.fault;
    const std::string script =
        fault.script ? "python " + shell_word((folder_ / *fault.script).string()) + " shows it"
                     : "";
    if (const std::optional<double> error = coarse_error(fault)) {
      found_.push_back({"its error is " + format_share(*error) + ", as a coarser type could cause",
                        "If that is meant, have the target return \"lossy\": {" +
                            python_string(fault.spec) + ": its dtype}. Otherwise " + script});
      return;
    }
    if (has_why() || fault.rival) {
      found_.push_back(
          {fault.rival ? "its own code is the cause, since it runs as it is" : "", script});
      return;
    }
    std::string why = "not known yet";
    if (part_.has_run() && fault.graph.empty() && !part_.graphs.empty()) {
      const std::vector<const Row*>& faults = part_.whole->run->graph_faults;
      const auto also = std::find_if(faults.begin(), faults.end(),
                                     [&](const Row* row) { return row->spec == own_.spec; });
      why += also != faults.end() ? ", but " + (*also)->graph + " shows a fault too"
                                  : ", and none of its graphs shows it alone";
    }
    const std::string search =
        part_.is_script()
            ? "Report on a function that makes one step, with --explain"
            : "Run it again with " + explain_flag() + ", which seeks the cause and a cure";
    found_.push_back({why, search + (script.empty() ? "" : "; " + script)});
  }

  FXBENCH_LAZY void add_obstacles() {
    const Row& row = *own_.timed;
    const TargetSummary* target = part_.whole != nullptr ? &part_.whole->run->target : nullptr;
    if (row.graphs == 0) found_.push_back({"Dynamo captured no graph, so nothing was compiled"});
    if (constexpr double much = 0.25; row.data_share > much)
      found_.push_back({format_share(*row.data_share) + " of a step waits for data",
                        "Give the DataLoader more workers, or prepare the data beforehand"});
    const auto held = holding_back(
        row.graphs || target == nullptr || part_.has_run() ? row.events : target->events);
    const auto told = [](const Explanation& one) { return one.kind == When::breaks; };
    if (!held.empty() && std::none_of(report_.explanations.begin(), report_.explanations.end(),
                                      [&](auto& one) { return told(one) && is_its(one); })) {
      const bool has_setting = !held[0].hint.empty() && !part_.is_script();
      found_.push_back(
          {held_back_words(held), has_setting ? "Run it again with " + explain_flag() +
                                                    ", which tries PyTorch's hint, " + held[0].hint
                                              : change_at(held[0].source, source_advice(held[0]))});
    }
    for (const std::string& why : row.compiling.ungraphed)
      found_.push_back({"CUDA graphs were skipped: " + why,
                        "Take away that cause, so that the graph can be replayed"});
    if (const auto& repeated = row.compiling.repetition; repeated && compiles_slowly(row))
      found_.push_back(
          {repetition_words(*repeated), "To compile sooner, " + repetition_advice(*repeated)});
    // The share is measured roughly, so with no break to blame only a small one says anything.
    if (const double nearly_all = held.empty() ? 0.5 : 0.9;
        target != nullptr && row.graphs > 0 && target->covered && *target->covered < nearly_all &&
        own_.speed() != Verdict::faster && !is_short())
      found_.push_back(
          {(*target->covered < 0.01 ? "under 1%" : "only " + format_share(*target->covered)) +
           " of the call is inside graphs"});
    if (target != nullptr && has_event(*target, DynamoEvent::Kind::other_path) &&
        own_.speed() != Verdict::faster && !row.rival)
      found_.push_back({"the program takes another path while it is traced"});
  }

  /// Guards and wrappers cost tens of microseconds a call.
  [[nodiscard]] bool is_short() const {
    const auto calls =
        static_cast<double>(part_.whole != nullptr ? part_.whole->run->target.calls : 1);
    return own_.pair && std::max(own_.pair->baseline, own_.pair->time) < calls * Seconds{100e-6};
  }

  [[nodiscard]] const Measurement* kernels_of(const std::string& spec) const {
    for (const Row* row : part_.has_run() ? part_.whole->results : std::vector<const Row*>{}) {
      if (row->spec == spec && row->measurement.ok() && row->measurement.busy)
        return &row->measurement;
    }
    return nullptr;
  }

  FXBENCH_LAZY void add_time() {
    const Row& row = *own_.timed;
    const Measurement* kernels = kernels_of(own_.spec);
    const std::string tune = can_tune() ? "Try " + tune_command() : "";
    if (kernels != nullptr && kernels != &row.measurement) {
      const double host = 1 - std::min(1.0, time_ratio(*kernels->busy, row.measurement.median()));
      const Measurement* base = own_.before != nullptr ? kernels_of(own_.before->spec) : nullptr;
      const std::string launches =
          counted(std::ssize(kernels->kernels), "kernel") +
          (base != nullptr ? " against " + std::to_string(base->kernels.size()) : "");
      if (constexpr double much = 0.3; host > much) {
        found_.push_back({"the GPU waits for the host " + format_fixed(100 * host, 0) +
                              "% of the time" +
                              (row.host && !row.host->parts.empty()
                                   ? ", most of it for " + host_part_words(row.host->parts.at(0))
                                   : "") +
                              "; it launches " + launches,
                          part_.is_script() ? "Try mode=\"reduce-overhead\"" : tune});
      } else {
        found_.push_back({"kernels take " + format_fixed(100 * (1 - host), 0) +
                          "% of the time; it launches " + launches});
      }
    } else if (is_short() && own_.speed() != Verdict::faster && row.graphs > 0 && !has_why()) {
      found_.push_back(
          {"the call is so short that the fixed cost of guards and wrappers outweighs any gain",
           "Leave it uncompiled, or give each compiled call more work"});
    }
    add_line();
    if (own_.speed() != Verdict::faster && holding_back(row.events).empty())
      add_recompilations(row.events);
    if (part_.has_run()) {
      if (const std::string overlap = overlap_remark(*part_.whole, row); !overlap.empty())
        found_.push_back({overlap});
    }
    if (!has_why() && !found_no_cause_ && row.graphs > 0)
      found_.push_back(
          {"it is compiled into " + counted(*row.graphs, "graph") + ", with no break"});
  }

  FXBENCH_LAZY void add_recompilations(const std::vector<DynamoEvent>& events) {
    const DynamoEvent* first = nullptr;
    std::int64_t count = 0;
    for (const DynamoEvent& event : events) {
      if (event.kind != DynamoEvent::Kind::recompile) continue;
      if (first == nullptr) first = &event;
      count += event.count;
    }
    if (first == nullptr) return;
    const std::string where =
        (first->function.empty() ? "" : " of " + first->function) + at_line(first->source);
    found_.push_back({"it has " + counted(count, "recompilation") +
                      (count > first->count && !where.empty() ? ", first" : "") + where});
  }

  /// The one that loses most, or else takes longest. Without lines, the graph that loses most.
  FXBENCH_LAZY void add_line() {
    const LineRow* top = nullptr;
    std::pair<Seconds, Seconds> most{};
    Seconds all{};
    std::pair<Seconds, std::string> worst{};
    for (const Section* graph : part_.graphs) {
      const auto calls = static_cast<double>(graph->graph.calls);
      for (const Phase phase : {Phase::forward, Phase::backward}) {
        const LineRows rows = lines_of(*graph, own_.spec, phase);
        all += calls * total_of(rows);
        for (const LineRow* line : rows) {
          const Seconds loss =
              own_.speed() == Verdict::faster ? Seconds{} : notable_loss(*line, total_of(rows));
          if (const std::pair rank{calls * loss, calls * line->time};
              line->kind == LineRow::Kind::line && rank > most) {
            most = rank;
            top = line;
          }
        }
        const auto pair = timed_pair(*graph, own_.spec, own_.timed->timer, phase);
        if (pair && pair->comparison.verdict == Verdict::slower && !graph->graph.outgrown) {
          const std::string& function = graph->graph.function;
          worst = std::max(worst, {calls * (pair->time - pair->baseline),
                                   std::string(to_string(phase)) + " of " + graph->graph.name +
                                       (function.empty() ? "" : ", in " + function + ',') + " is " +
                                       speed_words(pair->comparison, part_.settings->tolerance)});
        }
      }
    }
    if (top != nullptr) {
      // A script's time is that of one step.
      if (part_.is_script()) most.first /= static_cast<double>(part_.whole->run->target.steps);
      found_.push_back({join(top->operators, ", ") + " at " + short_place(top->source) +
                        (most.first > Seconds{} ? " loses " + format_time(most.first)
                                                : " takes " + format_share(most.second / all) +
                                                      " of the graphs' time")});
    } else if (!worst.second.empty() && own_.speed() != Verdict::faster && !is_short()) {
      found_.push_back({worst.second});
    }
  }

  const Report& report_;
  const ReportPart& part_;
  const SpecAnswer& own_;
  const std::filesystem::path& folder_;
  std::vector<Reason> found_;
  bool found_no_cause_ = false;
};

}  // namespace fxbench::detail
