// One subject's way through a report: what is still to do, and the rows and scripts that it earns.
#pragma once

#include <algorithm>
#include <array>
#include <boost/core/noncopyable.hpp>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/repro/detail/script.hpp>
#include <fxbench/run/detail/context.hpp>
#include <fxbench/worker/detail/worker.hpp>

namespace fxbench::detail {

/// It decides and records, and asks no worker itself. A derived class supplies what depends on the
/// kind of subject. What it records never flows back from the store.
class SubjectProgress : boost::noncopyable {
 public:
  virtual ~SubjectProgress() = default;

  /// Opens the subject's session, which goes by `name()`.
  virtual Loaded load(Worker& worker, LoadOptions options) const = 0;

  /// Records that no result is still to come.
  virtual void finish() const = 0;

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const std::string& device() const { return device_; }
  [[nodiscard]] const std::vector<AnySpec>& specs() const { return specs_; }

  [[nodiscard]] bool needs(const AnyTimer& timer, Phase phase, const AnySpec& spec) const {
    return (phase == Phase::forward || backward_ == Backward::present) &&
           !rows_.contains({timer.name, phase, spec.name});
  }

  /// After a resume, forward rows alone do not show whether there is a backward pass. If no
  /// reference has said, compiling the spec will.
  [[nodiscard]] bool needs_compiled(const AnySpec& spec) const {
    if (backward_ == Backward::unknown && stage_of(spec) == Stage::untried) return true;
    // A run that was interrupted may have timed it, and not yet have checked it again.
    const bool unknown =
        stage_of(spec) == Stage::untried && context_->options.check && !spec.is_eager;
    if (needs_recheck(spec) || (unknown && has_times(spec))) return true;
    return std::any_of(
        context_->timers.begin(), context_->timers.end(), [&](const AnyTimer& timer) {
          return needs(timer, Phase::forward, spec) || needs(timer, Phase::backward, spec);
        });
  }

  [[nodiscard]] bool needs_recheck(const AnySpec& spec) const {
    return prepared(spec).recheck_due && !prepared(spec).build.forward_problem && has_times(spec);
  }

  [[nodiscard]] const Prepared& prepared(const AnySpec& spec) const {
    static const Prepared nothing;
    return was_tried(spec) ? attempts_.at(spec.name).prepared : nothing;
  }

  [[nodiscard]] bool was_tried(const AnySpec& spec) const {
    return stage_of(spec) != Stage::untried;
  }

  /// A backward pass that has failed once is not run again.
  [[nodiscard]] bool may_run_backward(const AnySpec& spec) const {
    return !was_tried(spec) || !prepared(spec).build.backward_problem;
  }

  /// Whether an eager reference is wanted: results are checked, and a spec has yet to be.
  [[nodiscard]] bool wants_reference() const {
    return context_->options.check && !no_reference_ &&
           std::any_of(specs_.begin(), specs_.end(), [&](const AnySpec& spec) {
             const Prepared& known = prepared(spec);
             return stage_of(spec) != Stage::settled ||
                    (known.recheck_due && !known.build.forward_problem);
           });
  }

  FXBENCH_LAZY void note_loaded(const Loaded& loaded) {
    if (loaded.is_skipped()) {
      fail_all(*loaded.problem);
    } else if (loaded.problem) {
      no_reference_ = loaded.problem;
    } else if (wants_reference()) {
      learn_backward(loaded.has_backward);
    }
  }

  FXBENCH_LAZY void fail_all(const Problem& problem) {
    for (const AnySpec& spec : specs_) note_prepared(spec, {.build = {.forward_problem = problem}});
  }

  /// `forward_pending` says that the worker was lost in backward, before forward was checked.
  FXBENCH_LAZY void note_prepared(const AnySpec& spec, Prepared fresh,
                                  bool forward_pending = false) {
    Attempts& attempts = attempts_[spec.name];
    BuildStatus& build = attempts.prepared.build;
    if (attempts.stage == Stage::settled) {
      // A later compilation, after a crash elsewhere, keeps the first one's check and compile time.
      if (!build.forward_problem) build.forward_problem = fresh.build.forward_problem;
      if (!build.backward_problem) build.backward_problem = fresh.build.backward_problem;
    } else {
      if (build.backward_problem) fresh.build.backward_problem = build.backward_problem;
      if (no_reference_)
        fresh.build.notes.push_back("not checked, since eager fails: " + no_reference_->reason);
      attempts = {forward_pending ? Stage::forward_pending : Stage::settled, std::move(fresh)};
    }
    if (build.has_backward || !build.forward_problem) learn_backward(build.has_backward);
    Report step;
    for (const AnySpec& each : specs_) add_problems(step, each);
    record(step);
  }

  /// Records one interleaved measurement of `specs`.
  FXBENCH_LAZY void note_timed(const AnyTimer& timer, Phase phase,
                               const std::vector<const AnySpec*>& specs, const Timed& outcome) {
    Report step;
    const Interleaved& timed = outcome.times;
    const AnySpec& baseline = specs_[0];
    for (std::size_t i = 0; i < specs.size(); ++i) {
      const Measurement& measured = timed.measurements[i];
      ResultRow& row = step.results.emplace_back(new_row(timer, phase, *specs[i], measured));
      if (measured.ok()) {
        row.host_low = outcome.host_low;
        row.host_high = outcome.host_high;
      }
      if (measured.status == Status::failed)
        row.script = fault_script(*specs[i], &timer, phase, {Status::failed, measured.reason});
      if (specs[0] != &baseline || !timed.comparisons[i]) continue;
      step.comparisons.push_back({name_, timer.name, phase, baseline.name, specs[i]->name,
                                  *timed.comparisons[i],
                                  differs(timed.measurements[0].median(), measured.median(),
                                          context_->options.tolerance)});
      add_memory(step, phase, *specs[i]);
    }
    record(step);
  }

  /// Takes an identical graph's times in place of a measurement of `specs`, if it has them all.
  FXBENCH_LAZY bool borrow_times(const AnyTimer& timer, Phase phase,
                                 const std::vector<const AnySpec*>& specs) {
    Report step;
    std::set<std::string> names;
    for (const AnySpec* spec : specs) {
      const ResultRow* lent = offered_.find(name_, spec->name, timer.name, phase);
      if (lent == nullptr || lent->measurement.status == Status::failed ||
          lent->measurement.status == Status::mismatch) {
        return false;
      }
      ResultRow& row = step.results.emplace_back(new_row(timer, phase, *spec, lent->measurement));
      std::tie(row.script, row.host_low, row.host_high) =
          std::tie(lent->script, lent->host_low, lent->host_high);
      names.insert(spec->name);
    }
    const auto applies = [&](const auto& row) {
      return row.phase == phase && names.contains(row.spec) && names.contains(row.baseline);
    };
    for (const ComparisonRow& row : offered_.comparisons) {
      if (row.timer == timer.name && applies(row)) step.comparisons.push_back(row);
    }
    for (const MemoryRow& row : offered_.memory) {
      if (applies(row)) step.memory.push_back(row);
    }
    record(step);
    return true;
  }

  /// Brings the rows that have times in line with the check that followed the timing.
  FXBENCH_LAZY void note_rechecked(const AnySpec& spec, Prepared rechecked) {
    const BuildStatus& build = (attempts_.at(spec.name).prepared = std::move(rechecked)).build;
    Report step;
    for (const AnyTimer& timer : context_->timers) {
      for (const Phase phase : {Phase::forward, Phase::backward}) {
        const auto found = rows_.find({timer.name, phase, spec.name});
        if (found == rows_.end() || !found->second.measurement.ok()) continue;
        if (const auto& problem = build.problem(phase)) {
          // No row will name the script that timed it.
          if (build.forward_problem && found->second.script && offered_.results.empty())
            std::filesystem::remove(context_->options.output / *found->second.script);
          step.results.push_back(problem_row(timer, phase, spec, *problem));
        } else {
          add_check(step.results.emplace_back(found->second), build);
        }
      }
    }
    record(step);
  }

  /// The worker was lost while it timed `spec`.
  FXBENCH_LAZY void note_lost(const AnyTimer& timer, Phase phase, const AnySpec& spec,
                              const Problem& problem) {
    ResultRow row = new_row(timer, phase, spec, problem.as_measurement(timer.name));
    row.script = fault_script(spec, &timer, phase, problem);
    record({.results = {std::move(row)}});
  }

  /// Writes the scripts of the results under `timer` that are flagged, or all of them.
  FXBENCH_LAZY void write_scripts(const AnyTimer& timer) {
    const ReportOptions& options = context_->options;
    Report step;
    for (const AnySpec& spec : specs_) {
      const bool flagged =
          flagged_.contains({timer.name, spec.name}) || flagged_.contains({"", spec.name});
      std::vector<ResultRow> rows;
      for (const Phase phase : {Phase::forward, Phase::backward}) {
        const auto found = rows_.find({timer.name, phase, spec.name});
        if (found != rows_.end() && found->second.measurement.ok()) rows.push_back(found->second);
      }
      // A borrowed time comes with its script.
      if (rows.empty() || (rows[0].script && !offered_.results.empty())) continue;
      if (!flagged && options.scripts != Scripts::all) continue;
      std::optional<Script> script = script_for(spec, options.run_once_scripts ? nullptr : &timer);
      if (!script) continue;
      script->remarks = rows[0].notes;
      for (const ResultRow& row : rows)
        (row.phase == Phase::forward ? script->forward : script->backward) =
            row.measurement.median();
      // A backward pass that failed has its own script, and must not end this one.
      script->forward_only = backward_ == Backward::present && !script->backward;
      const std::string path = save_script(*script, folder_);
      for (ResultRow& row : rows) step.results.emplace_back(std::move(row)).script = path;
    }
    record(step);
  }

 protected:
  enum class Backward : std::uint8_t { unknown, absent, present };

  /// `earlier` has the subject's rows from a run that was interrupted. Its scripts go into
  /// `folder`, whose name begins theirs.
  FXBENCH_LAZY SubjectProgress(const RunContext& context, std::string name,
                               std::filesystem::path folder, std::string device,
                               std::vector<AnySpec> specs, const Report& earlier)
      : context_(&context),
        name_(std::move(name)),
        folder_(std::move(folder)),
        stem_(folder_.filename()),
        device_(std::move(device)),
        specs_(std::move(specs)) {
    take(earlier);
  }

  [[nodiscard]] const RunContext& context() const { return *context_; }

  /// `rows` are an identical subject's, under this one's name.
  void offer_times(Report rows) { offered_ = std::move(rows); }

  /// Null if the spec cannot be written into this subject's scripts.
  [[nodiscard]] virtual const Source* source_of(const AnySpec& spec) const = 0;

  virtual void write(const Script& script, const std::filesystem::path& folder) const = 0;

  /// Hands new and changed rows to the store.
  virtual void save(const Report& step) = 0;

 private:
  enum class Stage : std::uint8_t { untried, forward_pending, settled };

  struct Attempts {
    Stage stage = Stage::untried;
    Prepared prepared{};
  };

  [[nodiscard]] Stage stage_of(const AnySpec& spec) const {
    const auto found = attempts_.find(spec.name);
    return found == attempts_.end() ? Stage::untried : found->second.stage;
  }

  [[nodiscard]] bool has_times(const AnySpec& spec) const {
    return std::any_of(rows_.begin(), rows_.end(), [&](const auto& entry) {
      return entry.second.spec == spec.name && entry.second.measurement.ok();
    });
  }

  void learn_backward(bool present) {
    backward_ = std::max(backward_, present ? Backward::present : Backward::absent);
  }

  FXBENCH_LAZY void take(const Report& step) {
    for (const ResultRow& row : step.results) {
      rows_.insert_or_assign({row.timer, row.phase, row.spec}, row);
      if (row.phase == Phase::backward) learn_backward(true);
      if (row.script && !row.measurement.ok())
        fault_files_.insert(std::filesystem::path(*row.script).filename());
    }
    for (const ComparisonRow& row : step.comparisons) {
      if (row.flagged) flagged_.insert({{row.timer, row.spec}, {row.timer, row.baseline}});
    }
    for (const MemoryRow& row : step.memory) {
      if (row.flagged) flagged_.insert({{"", row.spec}, {"", row.baseline}});
    }
  }

  FXBENCH_LAZY void record(const Report& step) {
    if (step.results.empty()) return;
    take(step);
    save(step);
  }

  [[nodiscard]] std::optional<std::int64_t> peak(const AnySpec& spec, Phase phase) const {
    return phase == Phase::forward ? prepared(spec).forward_bytes : prepared(spec).backward_bytes;
  }

  FXBENCH_LAZY [[nodiscard]] ResultRow new_row(const AnyTimer& timer, Phase phase,
                                               const AnySpec& spec, Measurement measured) const {
    const BuildStatus& build = prepared(spec).build;
    if (measured.ok() && !measured.peak_bytes) measured.peak_bytes = peak(spec, phase);
    ResultRow row{.graph = name_,
                  .spec = spec.name,
                  .timer = timer.name,
                  .phase = phase,
                  .measurement = std::move(measured),
                  .compile = build.compile_time,
                  .replay = build.replay};
    add_check(row, build);
    return row;
  }

  static void add_check(ResultRow& row, const BuildStatus& build) {
    row.notes = build.notes;
    if (!row.measurement.ok() && row.measurement.status != Status::mismatch) return;
    const Phase phase = build.forward_problem ? Phase::forward : row.phase;
    row.checked = build.checked.of(phase);
    if (const auto& found = build.checked.accuracy(row.phase))
      row.accuracy = in_three_digits(*found);
    row.doubt = build.checked.doubt_of(phase);
    if (row.phase == Phase::forward) row.deviations = build.checked.deviations;
  }

  FXBENCH_LAZY ResultRow problem_row(const AnyTimer& timer, Phase phase, const AnySpec& spec,
                                     const Problem& problem) {
    ResultRow row = new_row(timer, phase, spec, problem.as_measurement(timer.name));
    const bool in_forward = prepared(spec).build.forward_problem.has_value();
    if (problem.status != Status::skipped)
      row.script = fault_script(spec, nullptr, in_forward ? Phase::forward : phase, problem);
    return row;
  }

  /// The rows that need no timing, since the spec's pass has a problem.
  FXBENCH_LAZY void add_problems(Report& step, const AnySpec& spec) {
    if (!was_tried(spec)) return;
    const BuildStatus& build = prepared(spec).build;
    for (const Phase phase : {Phase::forward, Phase::backward}) {
      std::optional<Problem> problem = build.problem(phase);
      if (!problem && phase == Phase::backward && !build.has_backward)
        problem = {Status::skipped, "no output is differentiable"};
      for (const AnyTimer& timer : context_->timers) {
        if (problem && needs(timer, phase, spec))
          step.results.push_back(problem_row(timer, phase, spec, *problem));
      }
    }
  }

  FXBENCH_LAZY void add_memory(Report& step, Phase phase, const AnySpec& spec) const {
    const auto base = peak(specs_[0], phase);
    const auto own = peak(spec, phase);
    if (!base || !own) return;
    const auto [rtol, atol] = context_->options.memory_tolerance;
    const double allowed =
        std::max(rtol * static_cast<double>(std::max(*base, *own)), static_cast<double>(atol));
    step.memory.push_back({name_, phase, specs_[0].name, spec.name, *base, *own,
                           static_cast<double>(std::abs(*own - *base)) > allowed});
  }

  /// Empty with no folder, or if a policy has no source.
  FXBENCH_LAZY [[nodiscard]] std::optional<Script> script_for(const AnySpec& spec,
                                                              const AnyTimer* timer) const {
    const Source* source = prepared(spec).source ? &*prepared(spec).source : source_of(spec);
    if (context_->options.output.empty() || source == nullptr ||
        (timer != nullptr && !timer->source))
      return std::nullopt;
    Script script{.spec = {spec.name, *source},
                  .eager = context_->eager,
                  .cache = context_->options.measure.cache,
                  .environment = context_->machine.environment_of({device_})};
    if (timer != nullptr) script.timer = {timer->name, *timer->source};
    return script;
  }

  /// Both `folder` and the result are paths from the report's folder.
  [[nodiscard]] std::string save_script(const Script& script,
                                        const std::filesystem::path& folder) const {
    write(script, context_->options.output / folder);
    return folder / script_name(stem_, script);
  }

  /// Each fault has a script of its own, which its rows share. `timer` is set if it came in timing.
  FXBENCH_LAZY std::optional<std::string> fault_script(const AnySpec& spec, const AnyTimer* timer,
                                                       Phase phase, const Problem& problem) {
    const std::string timer_name = timer == nullptr ? "" : timer->name;
    const auto [known, added] = fault_scripts_.try_emplace({spec.name, timer_name, problem.reason});
    std::optional<Script> script = added ? script_for(spec, timer) : std::nullopt;
    if (!script) return known->second;
    script->remarks = {"Recorded fault: " + problem.reason};
    if (problem.timed_out) script->timeout = context_->options.timeout;
    if (problem.status == Status::mismatch) script->mismatch = prepared(spec).build.mismatch;
    if (timer == nullptr && !script->mismatch) script->mismatch = prepared(spec).build.failed_trial;
    // A fault in backward must not end the script before it shows the one in forward.
    script->forward_only = phase == Phase::forward && prepared(spec).build.backward_problem;
    for (int n = 2; !fault_files_.insert(script_name(stem_, *script)).second; ++n)
      script->suffix = '_' + std::to_string(n);
    known->second = save_script(*script, folder_ / "failed");
    return known->second;
  }

  const RunContext* context_;
  std::string name_;
  std::filesystem::path folder_;
  std::string stem_;
  std::string device_;
  std::vector<AnySpec> specs_;
  Backward backward_ = Backward::unknown;
  std::optional<Problem> no_reference_;  ///< Why eager fails, if it does.
  std::map<std::string, Attempts> attempts_;
  std::map<std::tuple<std::string, Phase, std::string>, ResultRow> rows_;  ///< By timer and spec.
  std::set<std::array<std::string, 2>> flagged_;  ///< A timer, or none for memory, and a spec.
  std::map<std::array<std::string, 3>, std::optional<std::string>> fault_scripts_;
  std::set<std::string> fault_files_;
  Report offered_;
};

}  // namespace fxbench::detail
