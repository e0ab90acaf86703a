// The scripts that one subject's results earn.
#pragma once

#include <array>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/repro/detail/script.hpp>
#include <fxbench/run/detail/context.hpp>
#include <fxbench/trial/detail/answers.hpp>

namespace fxbench::detail {

/// Paths are from the report's folder. There is no script without one, or if a policy has no
/// source.
class SubjectScripts {
 public:
  /// What depends on the kind of subject.
  struct Writer {
    std::function<std::optional<Source>(const AnySpec&)> source_of{};
    std::function<void(const Script&, const std::filesystem::path& folder)> write{};
  };

  /// They go into `folder`, whose name begins theirs. The context must outlive it.
  SubjectScripts(const RunContext& context, std::filesystem::path folder, std::string device,
                 Writer writer)
      : context_(&context),
        folder_(std::move(folder)),
        stem_(folder_.filename()),
        device_(std::move(device)),
        writer_(std::move(writer)) {}

  /// Keeps later faults from taking the name of this row's script.
  void note(const Row& row) {
    if (row.script && !row.measurement.ok())
      fault_files_.insert(std::filesystem::path(*row.script).filename());
  }

  /// `rows` are the spec's under the timer. `has_backward` is the subject's.
  FXBENCH_LAZY std::optional<std::string> for_times(const AnySpec& spec, const Prepared& prepared,
                                                    const AnyTimer& timer,
                                                    const std::vector<Row>& rows,
                                                    bool has_backward) const {
    std::optional<Script> script =
        script_for(spec, prepared, context_->options.run_once_scripts ? nullptr : &timer);
    if (!script) return std::nullopt;
    script->remarks = rows[0].notes;
    for (const Row& row : rows)
      (row.phase == Phase::forward ? script->forward : script->backward) = row.measurement.median();
    // A backward pass that failed has its own script, and must not end this one.
    script->forward_only = has_backward && !script->backward;
    return save(*script, folder_);
  }

  /// Each fault has a script of its own, which its rows share. `timer` is set if it came in timing.
  FXBENCH_LAZY std::optional<std::string> for_fault(const AnySpec& spec, const Prepared& prepared,
                                                    const AnyTimer* timer, Phase phase,
                                                    const Problem& problem) {
    const std::string timer_name = timer == nullptr ? "" : timer->name;
    const auto [known, added] = fault_scripts_.try_emplace({spec.name, timer_name, problem.reason});
    std::optional<Script> script = added ? script_for(spec, prepared, timer) : std::nullopt;
    if (!script) return known->second;
    const BuildStatus& build = prepared.build;
    script->remarks = {"Recorded fault: " + problem.reason};
    if (problem.timed_out) script->timeout = context_->options.timeout;
    if (problem.status == Status::mismatch) script->mismatch = build.mismatch;
    if (timer == nullptr && !script->mismatch) script->mismatch = build.failed_call;
    // A fault in backward must not end the script before it shows the one in forward.
    script->forward_only = phase == Phase::forward && build.backward_problem;
    for (int n = 2; !fault_files_.insert(script_name(stem_, *script)).second; ++n)
      script->suffix = '_' + std::to_string(n);
    known->second = save(*script, folder_ / "failed");
    return known->second;
  }

 private:
  FXBENCH_LAZY [[nodiscard]] std::optional<Script> script_for(const AnySpec& spec,
                                                              const Prepared& prepared,
                                                              const AnyTimer* timer) const {
    const std::optional<Source> source =
        prepared.source ? prepared.source : writer_.source_of(spec);
    if (context_->options.output.empty() || !source || (timer != nullptr && !timer->source))
      return std::nullopt;
    Script script{.spec = {spec.name, *source},
                  .eager = context_->eager,
                  .cache = context_->options.measure.cache,
                  .environment = context_->machine.environment_of({device_})};
    if (timer != nullptr) script.timer = {timer->name, *timer->source};
    return script;
  }

  [[nodiscard]] std::string save(const Script& script, const std::filesystem::path& folder) const {
    writer_.write(script, context_->options.output / folder);
    return folder / script_name(stem_, script);
  }

  const RunContext* context_;
  std::filesystem::path folder_;
  std::string stem_;
  std::string device_;
  Writer writer_;
  std::map<std::array<std::string, 3>, std::optional<std::string>> fault_scripts_;
  std::set<std::string> fault_files_;
};

}  // namespace fxbench::detail
