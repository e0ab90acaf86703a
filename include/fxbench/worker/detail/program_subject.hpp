// A graph or a function in a session: its inputs, and compiling and checking it under a spec.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/check/detail/checksums.hpp>
#include <fxbench/check/detail/recheck.hpp>
#include <fxbench/check/detail/reference.hpp>
#include <fxbench/cuda/detail/device.hpp>
#include <fxbench/subject/detail/compiled.hpp>
#include <fxbench/worker/detail/live_subject.hpp>

namespace fxbench::detail {

/// A template, so that only the units that make one pay to compile it.
template <class Subject>
  requires std::same_as<Subject, Graph> || std::same_as<Subject, Function>
class ProgramSubject final : public LiveSubject {
 public:
  /// Every spec works on a Function's own tensors. If `options` say so, they do on one set of a
  /// graph's.
  ProgramSubject(Subject subject, LoadOptions options)
      : subject_(std::move(subject)), options_(std::move(options)) {}

  Loaded take_reference() override {
    const auto problem = attempt([&] {
      // The second round has every write marked that the first one met.
      for (bool again = true; again;) {
        reference_.reset();
        const Program own = program();
        const Checksums sums(own);
        reference_.emplace(own, options_.tolerance);
        again = mark_writes(sums.changed());
      }
      if (shared_) shared_sums_.emplace(*shared_);
    });
    return {problem, reference_ && reference_->has_backward()};
  }

  void drop_reference() override { reference_.reset(); }

  Compilation compile(const AnySpec& spec, bool backward, const PassHook& entering) override {
    Compilation result;
    BuildStatus& build = result.prepared.build;
    const Tensors originals = copy_users_tensors();
    Outcome first;
    Judgement judgement;
    const std::shared_ptr<const Compiled> compiled =
        build_passes(build, spec, backward, entering, first);
    if (reference_ && spec.is_eager) {
      build.checked = {Checked::fully, Checked::fully};
    } else if (reference_ && !cuda::context_is_broken()) {
      // After a device-side assert in backward, forward is checked in the next process.
      judgement = check(build, compiled.get(), first, spec, backward, entering);
    }
    entering(Phase::forward);
    if (shared_sums_) attempt([&] { look_for_writes(result.prepared); });
    attempt([&] { put_back_users_tensors(originals); });
    if constexpr (is_graph) {
      if (spec.source_for) attempt([&] { result.prepared.source = spec.source_for(subject_); });
    }
    if (build.forward_problem) return result;
    result.private_memory = compiled->executable().private_memory;
    result.with_workload = [compiled](Phase phase, const UseWorkload& use) {
      compiled->with_workload(phase, use);
    };
    if constexpr (is_graph) {
      result.sites = [scope = compiled->program().detail_state().scope] {
        return scope->call("labelled_sites").str();
      };
    }
    if (options_.check && !spec.is_eager && (judgement.checked.forward != Checked::no)) {
      result.recheck = [this, compiled, judgement](Prepared& prepared, bool timed,
                                                   const PassHook& hook) {
        recheck(prepared, *compiled, judgement, timed, hook);
      };
    }
    return result;
  }

 private:
  static constexpr bool is_graph = std::same_as<Subject, Graph>;

  Program program() {
    if constexpr (is_graph) {
      if (options_.share && !shared_) shared_.emplace(subject_);
    }
    return shared_ ? *shared_ : Program(subject_);
  }

  /// Capture cannot see a write that left its values as they were. Returns whether any was new.
  bool mark_writes([[maybe_unused]] const std::vector<std::size_t>& places) {
    bool any = false;
    if constexpr (is_graph) {
      const std::vector<std::string> names = input_names(subject_);
      std::size_t place = 0;
      for (Input& input : subject_.inputs) {
        if (!input.tensor) continue;
        if (!input.tensor->mutated && std::count(places.begin(), places.end(), place) > 0) {
          input.tensor->mutated = any = true;
          notes_.push_back(
              "eager would not repeat itself, since it writes to input " + names[place] +
              ", which the graph does not mark as mutated; it was put back after each call");
        }
        ++place;
      }
    }
    if (any) shared_.reset();
    return any;
  }

  /// So that a wrong spec cannot harm a Function's tensors while it is checked.
  [[nodiscard]] Tensors copy_users_tensors() const {
    Tensors copies;
    if constexpr (!is_graph) {
      if (!reference_) return copies;
      for (const at::Tensor& input : subject_.inputs)
        copies.push_back(compact(input.detach()).clone());
    }
    return copies;
  }

  void put_back_users_tensors(const Tensors& copies) const {
    if constexpr (!is_graph) {
      for (std::size_t i = 0; i < copies.size(); ++i) {
        const c10::InferenceMode mode(subject_.inputs[i].is_inference());
        const at::Tensor place = compact(subject_.inputs[i].variable_data());
        if (!identical({{place, copies[i]}})[0]) place.copy_(copies[i]);
      }
    }
  }

  /// Null if forward fails.
  std::shared_ptr<Compiled> build_passes(BuildStatus& build, const AnySpec& spec, bool backward,
                                         const PassHook& entering, Outcome& first) {
    std::shared_ptr<Compiled> compiled;
    FirstRunHook record;
    build.forward_problem = attempt([&] {
      const Program own = program();
      if (reference_ && !spec.is_eager) record = reference_->recorder(first, own);
      compiled = std::make_shared<Compiled>(own, spec.compile, record);
    });
    if (build.forward_problem) return nullptr;
    build.has_backward = compiled->has_backward();
    if (build.has_backward && backward) {
      entering(Phase::backward);
      build.backward_problem = attempt([&] { compiled->compile_backward(record); });
    }
    attempt([&] { compiled->program().restore(); });
    build.compile_time = compiled->compile_time();
    build.replay = compiled->executable().dynamic ? Replay::dynamic_shapes : Replay::static_shapes;
    build.notes = compiled->executable().notes;
    build.notes.insert(build.notes.end(), notes_.begin(), notes_.end());
    return compiled;
  }

  static void record(BuildStatus& build, const Judgement& judgement) {
    build.checked = judgement.checked;
    for (const std::string& note : judgement.notes) add_once(build.notes, note);
    if (judgement.mismatch) build.set_mismatch(*judgement.mismatch);
  }

  /// Runs `judge`, which takes whether to run backward and a hook. An exception is a problem of the
  /// pass that it came from, and after one in backward, forward is judged alone.
  template <class Judge>
  static void judge_passes(BuildStatus& build, bool backward, const PassHook& entering,
                           const Judge& judge) {
    Phase running = Phase::forward;
    const PassHook hook = [&](Phase phase) {
      running = phase;
      entering(phase);
    };
    build.forward_problem = attempt([&] { judge(backward && !build.backward_problem, hook); });
    if (!build.forward_problem || running != Phase::backward) return;
    build.backward_problem = std::exchange(build.forward_problem, std::nullopt);
    // After a device-side assert, only another process can check forward.
    if (!cuda::context_is_broken()) build.forward_problem = attempt([&] { judge(false, hook); });
  }

  Judgement check(BuildStatus& build, const Compiled* compiled, const Outcome& first,
                  const AnySpec& spec, bool backward, const PassHook& entering) {
    Judgement judgement;
    const bool own_backward = build.has_backward;
    build.has_backward = reference_->has_backward();
    if (compiled == nullptr) return judgement;
    judge_passes(build, backward && own_backward, entering, [&](bool both, const PassHook& hook) {
      judgement = reference_->judge(*compiled, first, both, spec.compile, hook);
    });
    if (!judgement.mismatch && build.has_backward && !own_backward)
      judgement.mismatch = {"its outputs have no gradient, and eager's have", Group::gradient};
    record(build, judgement);
    return judgement;
  }

  void recheck(Prepared& prepared, const Compiled& compiled, Judgement judgement, bool timed,
               const PassHook& entering) {
    BuildStatus& build = prepared.build;
    const bool backward = judgement.checked.backward != Checked::no && !build.backward_problem;
    Trial running = Trial::later;
    judge_passes(build, backward, entering, [&](bool both, const PassHook& hook) {
      // Some compilers change their ways after a few calls.
      for (int call = 0; call < (timed ? 0 : 8); ++call) {
        compiled.with_workload(both ? Phase::backward : Phase::forward, [](const Workload& work) {
          work.prepare();
          work.run();
        });
      }
      Recheck<>(compiled, both, options_.tolerance, hook, judgement).run(running);
    });
    std::optional<Problem>& raised =
        build.forward_problem ? build.forward_problem : build.backward_problem;
    if (raised && raised->status == Status::failed && (build.forward_problem || backward)) {
      raised->reason += occasion(running);
      build.failed_trial = {.group = build.forward_problem ? Group::output : Group::gradient,
                            .flaw = Flaw::exception,
                            .trial = running};
    }
    record(build, judgement);
    if (build.forward_problem && build.forward_problem->status == Status::skipped)
      build.set_not_rechecked(std::exchange(build.forward_problem, std::nullopt)->reason);
    if (shared_sums_) attempt([&] { look_for_writes(prepared); });
  }

  void look_for_writes(Prepared& prepared) const {
    const std::optional<Mismatch> overwritten = shared_sums_->find_overwritten();
    prepared.spoilt = overwritten.has_value();
    const auto& problem = prepared.build.forward_problem;
    if (overwritten && (!problem || problem->status == Status::mismatch))
      prepared.build.set_mismatch(*overwritten);
  }

  Subject subject_;
  LoadOptions options_;
  std::optional<Program> shared_;
  std::optional<Checksums> shared_sums_;
  std::optional<Reference<>> reference_;
  std::vector<std::string> notes_;  ///< For every spec.
};

}  // namespace fxbench::detail
