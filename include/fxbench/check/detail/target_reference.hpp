// Checks a target's real callable, call by call, against the same callable in eager mode.
#pragma once

#include <malloc.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/check/detail/expectation.hpp>
#include <fxbench/check/detail/guarded.hpp>
#include <fxbench/check/detail/target_calls.hpp>
#include <fxbench/core/detail/build_status.hpp>
#include <fxbench/core/lazy.hpp>

namespace fxbench::detail {

class TargetReference : boost::noncopyable {
 public:
  /// Makes eager's calls. Throws if the target cannot be built. A call that raises is a result.
  /// With a `needed_file`, which the program must really write, no values are made up.
  FXBENCH_LAZY TargetReference(std::shared_ptr<const LiveTarget> target, CheckTolerance tolerance,
                               std::string needed_file)
      : target_(std::move(target)),
        needed_file_(std::move(needed_file)),
        options_{.keep_inputs = !target_->shares()} {
    run_eager();
    for (const CallResult& call : eager_calls_)
      options_.written.insert(call.changed.begin(), call.changed.end());
    eager_->run("whole.end_first_calls(" + python_bool(writes()) + ')');
    // Only now is it known which inputs must be copied before each call.
    if (writes()) run_eager();
    for (std::size_t i = 0; i < eager_calls_.size(); ++i) {
      if (eager_calls_[i].backward_raised)
        eager_->run("whole.roots[" + std::to_string(i) + "] = []");
      expectations_.emplace_back(std::move(eager_calls_[i].outcome), again(i), exact(i), tolerance);
    }
  }

  [[nodiscard]] bool has_backward() const {
    return std::any_of(eager_calls_.begin(), eager_calls_.end(),
                       [](const CallResult& call) { return call.ran_backward; });
  }

  [[nodiscard]] const CallOptions& options() const { return options_; }
  [[nodiscard]] bool writes() const { return !options_.written.empty(); }

  /// Frees eager's values. From then on, only exceptions are compared.
  void drop_values() {
    expectations_.clear();
    eager_.reset();
  }

  /// Makes a new side's first calls, and judges each of them.
  FXBENCH_LAZY BuildStatus judge(const TargetSide& side, bool backward, const PassHook& entering) {
    BuildStatus build = judge_calls(side, backward, entering);
    const auto mismatch = [](const BuildStatus& of) {
      const auto& problem = of.forward_problem ? of.forward_problem : of.backward_problem;
      return problem && problem->status == Status::mismatch ? problem->reason : "";
    };
    if (mismatch(build).empty() || cuda::context_is_broken()) return build;
    // No side is to blame if another instance in eager mode differs too.
    std::string own;
    attempt([&] { own = mismatch(judge_calls(TargetSide(target_), backward, entering)); });
    if (own.empty()) return build;
    return {.has_backward = build.has_backward,
            .compile_time = build.compile_time,
            .notes = {"not checked, since state outlives the target's instances. For a new one in "
                      "eager mode, " +
                      own}};
  }

 private:
  FXBENCH_LAZY BuildStatus judge_calls(const TargetSide& side, bool backward,
                                       const PassHook& entering) {
    CallOptions options = options_;
    options.backward = backward;
    options.entering = entering;
    redraw_output_gradients(side);
    std::vector<CallResult> calls = make_calls(side, options);
    BuildStatus build{.has_backward = has_backward(), .compile_time = Seconds{}};
    if (!expectations_.empty())
      build.checked = {Checked::fully, backward ? Checked::fully : Checked::no};
    for (const CallResult& call : calls) *build.compile_time += call.took;
    for (std::size_t i = 0; i < calls.size() && i < eager_calls_.size() && !build.forward_problem;
         ++i) {
      compare_exceptions(build, i, calls[i], side.holds("side.compiles or side.rival"));
      if (calls[i].raised || build.forward_problem || expectations_.empty()) continue;
      if (auto problem = attempt([&] { compare_values(build, side, i, calls[i], backward); })) {
        add_once(build.notes, "its results could not be compared: " + problem->reason);
        build.checked = {};
      }
    }
    for (std::size_t i = 0; i < eager_calls_.size() && !build.forward_problem; ++i) {
      if (const auto& raised = eager_calls_[i].raised) {
        build.forward_problem = {Status::skipped,
                                 on_call(i) + "it raises, as eager does: " + raised->reason};
        build.raises_as_eager = true;
      }
    }
    return build;
  }

  FXBENCH_LAZY void run_eager() {
    eager_calls_.clear();
    eager_.reset();
    eager_.emplace(target_);
    std::vector<std::string> written;
    for (const std::size_t input : options_.written) written.push_back(std::to_string(input));
    eager_->run("whole.start_from(side, [" + join(written, ", ") + "])");
    eager_calls_ = make_calls(*eager_, options_);
  }

  [[nodiscard]] std::string on_call(std::size_t i) const {
    return eager_calls_.size() > 1 ? "in call " + std::to_string(i + 1) + ", " : "";
  }

  /// The first fault of each pass stands.
  FXBENCH_LAZY void add_mismatch(BuildStatus& build, std::size_t i, Mismatch found) const {
    if (found.group == Group::gradient && build.backward_problem) return;
    found.reason.insert(0, on_call(i));
    found.call = static_cast<std::int64_t>(i);
    build.set_mismatch(found);
  }

  /// With another seed, an instance whose tensors are put back will do.
  FXBENCH_LAZY [[nodiscard]] Outcome reseeded(const TargetSide& side, std::size_t i,
                                              std::uint64_t seed, bool backward) const {
    CallOptions options = options_;
    options.backward = backward;
    const auto ambient = side.enter();
    side.run("side.restore()");
    return replay(side, writes() ? 0 : i, i, seed, options);
  }

  FXBENCH_LAZY void before_made_up_values() const {
    if (!needed_file_.empty())
      throw FileGuard::left_out("it may read what it writes to " + needed_file_);
    FileGuard::of_this_process().divert();
  }

  /// Only a new instance shows whether eager repeats itself, since a callable may keep state.
  FXBENCH_LAZY [[nodiscard]] Again again(std::size_t i) const {
    return [this, i](std::uint64_t seed) {
      if (seed != 0) return reseeded(*eager_, i, seed, true);
      if (Probe<>::makes_up_values()) before_made_up_values();
      // A probe must not alter the weights and inputs while they are made.
      std::optional<at::DisableRecordFunctionGuard> unwatched(std::in_place);
      const TargetSide fresh(target_);
      const auto ambient = fresh.enter();
      unwatched.reset();
      return replay(fresh, 0, i, 0, options_);
    };
  }

  FXBENCH_LAZY [[nodiscard]] Exact exact(std::size_t i) const {
    return [this, i](double jitter) {
      before_made_up_values();
      const TargetSide fresh(target_);
      const auto ambient = fresh.enter();
      fresh.run("side.borrow_first_values()");
      ::malloc_trim(0);  // Tensors of twice the size cannot use the blocks that were freed.
      const auto wide = fresh.enter_float64(jitter);
      return replay(fresh, 0, i, 0, {.written = options_.written, .keep_inputs = false});
    };
  }

  /// `other` is false if the side runs the very code that eager does.
  FXBENCH_LAZY void compare_exceptions(BuildStatus& build, std::size_t i, const CallResult& call,
                                       bool other) const {
    const CallResult& eager = eager_calls_[i];
    const auto alone = [&](Problem problem) {
      problem.reason.insert(0, on_call(i));
      return problem;
    };
    if (eager.raised && !call.raised) {
      add_mismatch(build, i, {"it returns a result, and eager raises " + eager.raised->reason});
    } else if (call.raised && (!eager.raised || !other || call.raised->status == Status::skipped)) {
      build.forward_problem = alone(*call.raised);
    } else if (call.backward_raised && !build.backward_problem) {
      build.backward_problem = alone(*call.backward_raised);
    } else if (eager.backward_raised) {
      add_once(build.notes,
               "backward is left out, since eager's fails: " + eager.backward_raised->reason);
    }
  }

  FXBENCH_LAZY void compare_values(BuildStatus& build, const TargetSide& side, std::size_t i,
                                   CallResult& call, bool backward) {
    const CallResult& eager = eager_calls_[i];
    if (call.form != eager.form) {
      constexpr std::size_t most = 200;
      add_mismatch(build, i,
                   {valid_utf8("it returns (" + call.form.substr(0, most) +
                               "), and eager returns (" + eager.form.substr(0, most) + ')')});
      return;
    }
    if (call.texts != eager.texts) {
      add_mismatch(build, i, {"it returns other text than eager does"});
      return;
    }
    for (const std::size_t input : call.changed) {
      if (options_.written.contains(input)) continue;
      add_mismatch(build, i,
                   {"input " + call.outcome.names[Group::input].at(input) +
                        " differs from eager: it was written to",
                    Group::input, static_cast<std::int64_t>(input)});
      return;
    }
    const std::vector<std::string> unpaired = side.texts("side.unpaired");
    leave_out(call.outcome, expectations_[i].expected(), unpaired);
    const bool both = call.ran_backward;
    const JudgedSide about{
        .backward = both,
        .same_random = side.holds("side.remarks.same_random"),
        .again = [&](std::uint64_t seed) { return reseeded(side, i, seed, both); }};
    Judgement found;
    run_guarded([&] { found = expectations_[i].judge(call.outcome, about); });
    if (!found.mismatch && backward && call.wants_backward && !both && !call.backward_raised)
      found.mismatch = {"its outputs have no gradient, and eager's have", Group::gradient};
    if (!unpaired.empty()) {
      const std::string doubt =
          "it has no counterpart of " + unpaired[0] + ", so its weights are its own";
      if (found.mismatch) found.mismatch->reason += "; " + doubt;
      found.lower(Phase::backward, Checked::partly, doubt);
    }
    if (both && side.holds("side.trains_unnamed_tensors()")) {
      found.lower(
          Phase::backward, Checked::partly,
          "some gradients are of tensors that have no name in the callable, and were not compared");
    }
    if (call.outcome[Group::output].empty() && !writes()) {
      found.lower(Phase::forward, Checked::partly,
                  "it returns no tensor or number and writes to no tensor, so little was compared");
    }
    build.checked.add(found.checked);
    for (const std::string& note : found.notes) add_once(build.notes, note);
    if (found.mismatch) add_mismatch(build, i, *found.mismatch);
  }

  std::shared_ptr<const LiveTarget> target_;
  std::string needed_file_;
  CallOptions options_;
  std::optional<TargetSide> eager_;
  std::vector<CallResult> eager_calls_;  ///< Their outcomes are in `expectations_`.
  std::deque<Expectation> expectations_;
};

}  // namespace fxbench::detail
