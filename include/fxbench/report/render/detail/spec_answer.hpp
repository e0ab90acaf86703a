// Whether one spec is right and faster on one program, from its whole run or else from its graphs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/detail/both_passes.hpp>
#include <fxbench/report/detail/compile_cost.hpp>
#include <fxbench/report/detail/speed_words.hpp>
#include <fxbench/report/render/detail/words.hpp>

namespace fxbench::detail {

enum class Tone : std::uint8_t { good, plain, warn, bad };

/// A target with its graphs, or the graphs that belong to no target.
struct ReportPart {
  std::string name{};
  const Section* whole = nullptr;  ///< It may have no results.
  std::vector<const Section*> graphs{};
  const ReportSettings* settings = nullptr;

  [[nodiscard]] bool has_run() const { return whole != nullptr && !whole->results.empty(); }
  [[nodiscard]] bool is_script() const { return whole != nullptr && whole->run->target.steps > 0; }
  [[nodiscard]] std::string against() const { return whole != nullptr ? settings->against : ""; }

  /// Those that its verdict comes from.
  [[nodiscard]] std::vector<const Section*> judged() const {
    return has_run() ? std::vector{whole} : graphs;
  }
};

/// Its pointers are into the report's sections. A sentence has no subject and no full stop.
struct SpecAnswer {
  std::string spec{};
  std::string verdict{};  ///< A word or two, such as "right" or "partly checked".
  Tone tone = Tone::plain;
  std::string right{};
  std::string deviation{};  ///< The first difference that is no mismatch. `right` names it too.
  std::string faster{};
  std::string memory{};
  bool is_set_aside = false;  ///< That memory is what its CUDA graphs hold.
  std::string compiling{};
  std::optional<Seconds> compile{};  ///< The time in `compiling`.
  std::optional<TimedPair> pair{};
  const Row* timed = nullptr;   ///< Under the first timer that gave a time.
  const Row* before = nullptr;  ///< The baseline's beside that, or the other version's.
  const Row* fault = nullptr;

  [[nodiscard]] Verdict speed() const {
    return pair ? pair->comparison.verdict : Verdict::inconclusive;
  }
};

/// The check calls its reference eager, which here is the other version in eager mode.
FXBENCH_LAZY std::string against_other(std::string reason, const std::string& other) {
  for (const std::string_view from : {"from eager", "and eager", "than eager"}) {
    for (auto at = reason.find(from); at != reason.npos; at = reason.find(from, at + from.size()))
      reason.replace(at + from.size() - 5, 5, other);
  }
  return reason;
}

class SpecAnswerer {
 public:
  /// The part must outlive it.
  SpecAnswerer(const ReportPart& part, std::string spec) : part_(part), found_{std::move(spec)} {
    for (const Section* section : part.judged()) {
      for (const Row* row : section->results) {
        if (row->spec == found_.spec) rows_.push_back(row);
      }
    }
  }

  FXBENCH_LAZY SpecAnswer answer() {
    found_.timed = first_with(Status::ok);
    const Row* any = found_.timed != nullptr ? found_.timed : first_with(Status::mismatch);
    if (any != nullptr && part_.has_run() && baseline() != found_.spec)
      found_.before = part_.whole->find(baseline(), any->timer, Phase::both);
    say_if_right();
    say_if_faster(any);
    return found_;
  }

 private:
  [[nodiscard]] std::string baseline() const {
    if (!part_.against().empty()) return in_other_version(found_.spec);
    return part_.settings->specs.empty() ? "" : part_.settings->specs[0];
  }

  [[nodiscard]] const Row* first_with(Status status) const {
    const auto found = std::find_if(rows_.begin(), rows_.end(), [&](const Row* row) {
      return row->measurement.status == status;
    });
    return found == rows_.end() ? nullptr : *found;
  }

  void rule(const char* verdict, Tone tone, const std::string& right) {
    found_.verdict = verdict;
    found_.tone = tone;
    found_.right = right;
  }

  /// The same spec's in the other version.
  [[nodiscard]] const Row* others_fault() const {
    for (const Row* row : part_.has_run() ? part_.whole->results : std::vector<const Row*>{}) {
      if (row->other && row->spec == baseline() && is_fault(row->measurement.status)) return row;
    }
    return nullptr;
  }

  FXBENCH_LAZY void say_fault(const Row& row) {
    const bool wrong = row.measurement.status == Status::mismatch;
    const std::string other = part_.against();
    const std::string reason =
        gist(other.empty() ? row.measurement.reason : against_other(row.measurement.reason, other));
    if (const Row* old = others_fault();
        old != nullptr && old->measurement.status == row.measurement.status) {
      rule(wrong ? "wrong in both" : "fails in both", Tone::warn,
           std::string(wrong ? "No, but it is wrong in " : "No, but it fails in ") + other +
               " too: " + gist(row.measurement.reason));
      return;
    }
    found_.fault = &row;
    const bool by_timer = !wrong && found_.timed != nullptr && found_.timed->timer != row.timer;
    const std::string where = !row.graph.empty() ? " in " + row.graph
                              : by_timer         ? " under " + row.timer
                                                 : "";
    const bool hidden = !row.graph.empty() && part_.has_run() && found_.timed != nullptr;
    rule(wrong ? "wrong" : "fails", Tone::bad,
         (wrong ? "No, it is wrong" : "No, it fails") + where +
             (hidden ? ", though its whole run does not show that: " : ": ") + reason);
  }

  FXBENCH_LAZY void say_if_right() {
    const Row* fault = first_with(Status::mismatch);
    if (fault == nullptr) fault = first_with(Status::failed);
    for (const Row* row :
         part_.has_run() ? part_.whole->run->graph_faults : std::vector<const Row*>{}) {
      if (fault == nullptr && row->spec == found_.spec) fault = row;
    }
    if (fault != nullptr) {
      say_fault(*fault);
    } else if (found_.timed == nullptr) {
      rule("skipped", Tone::warn,
           "Not known, it was skipped: " +
               (rows_.empty() ? "it has no result" : gist(rows_[0]->measurement.reason)));
    } else if (const Row* old = others_fault(); old != nullptr && !old->graphs && !old->rival &&
                                                old->measurement.status == Status::mismatch) {
      found_.fault = old;
      rule("differs", Tone::bad,
           "No, the two differ: in " + part_.against() + ", " +
               gist(against_other(old->measurement.reason, "this version")));
    } else {
      say_how_well_checked(old);
    }
  }

  FXBENCH_LAZY void say_how_well_checked(const Row* old_fault) {
    const Row* least = found_.timed;
    for (const Row* row : rows_) {
      if (row->measurement.ok() && row->checked < least->checked) least = row;
      if (found_.deviation.empty() && !row->deviations.empty())
        found_.deviation = row->deviations[0];
    }
    const std::string reference = part_.against().empty() ? "eager" : part_.against();
    if (least->checked == Checked::no) {
      const auto why = std::find_if(least->notes.begin(), least->notes.end(), [](auto& note) {
        return note.starts_with("not checked") || note.find("could not be compared") != note.npos;
      });
      rule("not checked", Tone::warn,
           why == least->notes.end()
               ? "Not known, its results were not checked"
               : (why->starts_with("not") ? "It was " : "Not known: ") + gist(*why));
    } else if (least->checked == Checked::partly) {
      rule("partly checked", Tone::warn,
           "No difference was found, but it is checked only partly: " +
               gist(least->doubt.empty() ? join(least->notes, "; ") : least->doubt));
    } else if (old_fault != nullptr) {
      rule("right", Tone::good,
           "Yes, and in " + reference + " it is not: " + gist(old_fault->measurement.reason));
    } else if (!found_.deviation.empty()) {
      rule("right", Tone::good,
           "Yes, its values match " + reference + extent() + ", but " +
               gist(against_other(found_.deviation, reference)));
    } else {
      const bool is_reference = found_.spec == "eager" && part_.against().empty();
      rule("right", Tone::good,
           is_reference ? "It runs, and eager is the reference"
                        : "Yes, it matches " + reference + extent());
    }
  }

  [[nodiscard]] std::string extent() const {
    if (!part_.has_run()) return " in " + counted(std::ssize(part_.graphs), "graph");
    const TargetSummary& target = part_.whole->run->target;
    if (part_.is_script()) return " in " + counted(target.steps, "step");
    return target.calls > 1 ? " in all " + counted(target.calls, "call") : "";
  }

  /// Over all calls and passes. Empty unless each that the baseline has a time for is compared.
  FXBENCH_LAZY [[nodiscard]] std::optional<TimedPair> total(const std::string& timer) const {
    if (part_.has_run()) return timed_pair(*part_.whole, found_.spec, timer, Phase::both);
    TimedPair sum{};
    Interval<Seconds> ends{};
    for (const Section* graph : part_.graphs) {
      const auto calls = static_cast<double>(graph->graph.outgrown ? 0 : graph->graph.calls);
      for (const Phase phase : {Phase::forward, Phase::backward}) {
        if (!graph->time(baseline(), timer, phase) || calls == 0) continue;
        const std::optional<TimedPair> one = timed_pair(*graph, found_.spec, timer, phase);
        if (!one) return std::nullopt;
        sum.time += calls * one->time;
        sum.baseline += calls * one->baseline;
        ends.low += calls * one->baseline * one->comparison.ratio_low;
        ends.high += calls * one->baseline * one->comparison.ratio_high;
      }
    }
    if (sum.baseline <= Seconds{}) return std::nullopt;
    sum.comparison =
        judge(sum.baseline, sum.time, {ends.low / sum.baseline, ends.high / sum.baseline},
              part_.settings->tolerance);
    return sum;
  }

  /// Those that reach another verdict than the first.
  FXBENCH_LAZY [[nodiscard]] std::string other_timers() const {
    std::vector<std::string> timers;
    for (const Row* row : rows_) add_once(timers, row->timer);
    std::string words;
    for (const std::string& timer : timers) {
      const std::optional<TimedPair> pair = total(timer);
      if (pair && pair->comparison.verdict != found_.speed())
        words +=
            "; by " + timer + " it is " + speed_words(pair->comparison, part_.settings->tolerance);
    }
    return words;
  }

  FXBENCH_LAZY void say_if_faster(const Row* any) {
    const std::string other = part_.against().empty() ? baseline() : part_.against();
    if (any == nullptr || any->measurement.samples.empty()) {
      found_.faster = "It has no time";
      return;
    }
    const std::string what = (part_.is_script() ? " a step"
                              : part_.has_run() ? ""
                                                : " in its graphs") +
                             (any->timer == "wall" ? "" : " by " + any->timer);
    found_.pair = total(any->timer);
    if (const auto& pair = found_.pair) {
      found_.faster = "It is " + speed_words(pair->comparison, part_.settings->tolerance, other) +
                      ": " + format_against(pair->time, pair->baseline) + what + other_timers();
    } else if (const Measurement& own = any->measurement;
               part_.is_script() && own.ok() && !own.warnings.empty()) {
      found_.faster = "That is not known: " + join(own.warnings, "; ");
    } else if (part_.has_run()) {
      const Row* before = found_.before;
      found_.faster = (any->measurement.ok() ? "It takes " : "Its wrong result takes ") +
                      format_time(median(any->measurement.samples)) + what;
      if (before != nullptr && !before->measurement.samples.empty())
        found_.faster +=
            ", against " + format_time(median(before->measurement.samples)) + " for " + other;
    } else {
      found_.faster = "Not all of its graphs were compared with a baseline";
    }
    const Row* grown = any->grew.empty() && found_.before != nullptr ? found_.before : any;
    if (!grown->grew.empty())
      found_.faster += "; " + grown->grew + ", so later calls than those given were timed";
    if (found_.timed != nullptr) say_costs();
  }

  FXBENCH_LAZY void say_costs() {
    const auto peak = [&](const std::string& spec) {
      std::optional<std::int64_t> most;
      for (const Section* section : part_.judged()) {
        for (const Row* row : section->results) {
          if (row->spec == spec && row->measurement.ok())
            most = std::max(most, row->measurement.peak_bytes);
        }
      }
      return most;
    };
    const auto set_aside = found_.timed->compiling.set_aside_bytes;
    const auto own = set_aside ? set_aside : peak(found_.spec);
    const auto base = baseline() == found_.spec ? std::nullopt : peak(baseline());
    const char* against = set_aside ? " against a peak of " : " against ";
    if (own) found_.memory = format_bytes(*own) + (base ? against + format_bytes(*base) : "");
    found_.is_set_aside = set_aside.has_value();
    if (part_.has_run()) {
      found_.compiling = compile_words(*part_.whole, *found_.timed);
      if (!found_.compiling.empty()) found_.compile = found_.timed->compile_work();
      return;
    }
    Seconds all{};
    for (const Row* row : rows_) {
      if (row->timer == found_.timed->timer && row->phase == Phase::forward)
        all += row->compile_work().value_or(Seconds{});
    }
    if (found_.spec == "eager" || all <= Seconds{}) return;
    found_.compile = all;
    found_.compiling = "compiling takes " + format_time(all);
  }

  const ReportPart& part_;
  SpecAnswer found_;
  std::vector<const Row*> rows_;
};

}  // namespace fxbench::detail
