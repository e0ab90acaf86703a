// A target's real callable under one spec, or as one of its rivals.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/subject/detail/target_scene.hpp>

namespace fxbench::detail {

/// A template, so that only the units that make one pay to compile it.
template <class = void>
class TargetSide final : public Side {
 public:
  TargetSide(std::shared_ptr<LiveTarget<>> target, bool dropout, const AnySpec& spec)
      : target_(std::move(target)),
        dropout_(dropout),
        own_weights_(spec.is_rival),
        instance_(target_, dropout, spec) {}

  std::vector<FirstCall> start(BuildStatus& build, const Passes& passes,
                               const Watch& watch) override {
    std::vector<FirstCall> calls;
    build.forward_problem = attempt([&] {
      SideHost& host = instance_.host();
      host.text("whole.redraw_output_gradients()");
      if (watch.values) host.text("observer.note_values()");
      own_weights_ = own_weights_ || host.holds("side.unpaired");
      const std::size_t count = instance_.calls() * (watch.values ? target_->rounds : 1);
      std::optional<StepEager<>> eager;
      if (watch.step) eager.emplace(target_, dropout_);
      for (std::size_t i = 0; i < count && instance_.is_live() && !cuda::context_is_broken(); ++i) {
        if (!eager) {
          calls.push_back(instance_.call(i, 0, passes, watch.values && !watch.step));
          continue;
        }
        StepPair pair = eager->step(instance_, i, passes);
        if (instance_.is_live()) take_traits(build);
        if (!watch.step(pair.own, std::move(pair.eager))) eager.reset();
        calls.emplace_back(std::move(pair.own)).outcome = {};
      }
      if (watch.step && instance_.is_live()) host.text("stepper.forget()");
      if (instance_.is_live()) take_traits(build);
    });
    for (const FirstCall& call : calls)
      build.has_backward = build.has_backward || call.differentiable;
    if (!traits_.no_backward.empty() && target_->scope->eval("any(whole.roots.values())").truth()) {
      build.has_backward = true;
      build.backward_problem = {Status::skipped, traits_.no_backward};
    }
    instance_.when_built = [both = passes.backward](SideHost& host) { make_rounds(host, {both}); };
    return calls;
  }

  Outcome again(std::size_t call, std::uint64_t seed, const Passes& passes) override {
    return repeating(
        [&] { return instance_.replay(target_->writes() ? 0 : call, call, seed, passes); });
  }

  void settle(BuildStatus& build, const Passes& passes) override {
    if (build.forward_problem || (target_->options.together && build.backward_problem)) return;
    const bool both = passes.backward && !build.backward_problem;
    instance_.when_built = [both](SideHost& host) { make_rounds(host, {both}); };
    build.forward_problem = attempt([&] {
      repeating([&] {
        SideHost& host = instance_.host();
        host.text("side.growth()");
        if (!make_rounds(host, {both, passes.entering})) {
          build.notes.push_back("it was still compiling after " + std::to_string(most_rounds) +
                                " rounds of calls, so its time may include that");
        }
        build.grew = host.text(python_call("side.growth_so_far", both));
        host.text("side.count_cached_graphs()");
        take_traits(build);
        return 0;
      });
    });
    if (!build.grew.empty()) {
      build.notes.push_back(build.grew +
                            " and is not put back, so the time is of later calls than those given");
    }
  }

  void age(const Passes& passes) override {
    repeating([&] {
      return instance_.host().text(python_call("side.age", calls_to_age, passes.backward));
    });
  }

  std::optional<Scene> stage(Occasion occasion, bool rotates, const Passes& passes,
                             std::optional<std::size_t> call) override {
    if (occasion == Occasion::other_sizes) return std::nullopt;  // Its calls have had them.
    const std::size_t i = call.value_or(last());
    const bool one_output = occasion == Occasion::one_output;
    if (one_output && (!passes.backward || !has_several_roots(i))) return std::nullopt;
    const bool varies = occasion == Occasion::other_values;
    if (varies) FileGuard::of_this_process().divert();
    Staging<> staging{
        target_,     dropout_,
        &instance_,  i,
        i == last(), varies,
        passes,      setup_for(varies, rotates) + (one_output ? "observer.one_root = True" : "")};
    if (target_->steps() && !steps_) steps_ = std::make_shared<StepEager<>>(target_, dropout_);
    Scene scene = steps_ ? step_scene(std::move(staging), steps_) : call_scene(std::move(staging));
    scene.call = i;
    scene.call_is_named = last() > 0;
    return scene;
  }

  std::optional<std::size_t> suspect_call(Occasion occasion, bool rotates,
                                          const Passes& passes) override {
    // No step gives what it first did, so there is nothing for a quick look to go by.
    if (target_->steps()) return occasion == Occasion::later ? std::optional(0UL) : std::nullopt;
    std::string call;
    passes.entering(Phase::forward);
    if (occasion == Occasion::later) {
      call = repeating([&] { return instance_.host().text("observer.changed_call()"); });
    } else if (last() > 0 && !target_->options.crowded) {
      const std::string own = varied_text(
          instance_, rotates,
          "json.dumps(" + python_call("sketch_calls", Code{"observer"}, passes.backward) + ')');
      TargetInstance<> eager(target_, dropout_);
      attempt([&] {
        call = varied_text(eager, rotates,
                           python_call("least_alike", Code{"observer"}, own, passes.backward));
      });
    }
    return call.empty() ? std::nullopt : std::optional(std::stoul(call));
  }

  double derivative_gap(bool of_eager, std::uint64_t seed, double step) override {
    const auto eager = of_eager ? std::make_unique<TargetInstance<>>(target_, dropout_) : nullptr;
    SideHost& host = (eager ? *eager : instance_).host();
    host.divert();
    return std::stod(host.text(
        python_call("observer.derivative_gap", seed, Code{python_value(Argument::real(step))})));
  }

  Measurement sample(Phase phase, const AnyTimer& timer, const MeasureOptions& options) override {
    Measurement result = repeating([&] {
      if (!spins_) instance_.host().text("stop_spinning()");  // Its process may be new.
      return instance_.host().sample(step_of(phase), timer, options);
    });
    if (traits_.private_memory) result.peak_bytes.reset();
    return result;
  }

  std::optional<std::int64_t> peak(Phase phase) override {
    if (traits_.private_memory) return std::nullopt;
    return instance_.host().peak(step_of(phase));
  }

  void with_workload(Phase phase, const UseWorkload& use) override {
    instance_.local().with_workload(step_of(phase), use);
  }

  [[nodiscard]] bool same_random() const override { return traits_.same_random; }
  [[nodiscard]] std::vector<DynamoEvent> events() const override { return traits_.events; }
  [[nodiscard]] std::optional<CompileFacts> compile_facts() const override {
    return traits_.compiling;
  }
  [[nodiscard]] LoadedCode loaded() const override { return traits_.loaded; }
  void renew() override {
    if (process() != "self") instance_.drop();
  }
  bool stop_spinning() override {
    if (!spins_ || process() == "self") return false;
    spins_ = !instance_.host().holds("stop_spinning()");
    return !spins_;
  }
  HostAccount host_account() override { return instance_.host().account(step_of(Phase::forward)); }
  [[nodiscard]] std::string process() const override { return instance_.process(); }

  double rest() override {
    if (!instance_.is_live() || process() == "self") return 0;
    return std::stod(instance_.host().text("give_back_memory()"));
  }

 private:
  /// Dynamo gives up on a function after 8 compilations, but a program may raise that limit.
  static constexpr int most_rounds = 32;

  /// For Varied. A rival or another version may hold its weights in a form of its own, so those
  /// stay as they are.
  [[nodiscard]] std::string setup_for(bool varies, bool rotates) const {
    return "variation = " + python_call("Variation", Code{"observer"}, !own_weights_) + '\n' +
           (varies ? python_call("variation.write", rotates) : "");
  }

  std::string varied_text(TargetInstance<>& instance, bool rotates, const std::string& code) const {
    instance.host().divert();
    const Varied<> varied(instance, setup_for(true, rotates));
    return instance.host().text(code);
  }

  [[nodiscard]] bool has_several_roots(std::size_t call) const {
    return target_->scope->eval("len(whole.roots[" + std::to_string(call) + "]) > 1").truth();
  }

  [[nodiscard]] std::size_t last() const { return static_cast<std::size_t>(traits_.calls - 1); }

  [[nodiscard]] Step step_of(Phase phase) const {
    if (phase == Phase::backward) return {"run_backward", "prepare_backward"};
    return {target_->options.together ? "run_both" : "run_forward",
            target_->writes() ? "restore" : ""};
  }

  void take_traits(BuildStatus& build) {
    traits_ = record_from<TargetTraits>(instance_.host().text("side.traits()"));
    // The pools of a shared process may be another side's.
    if (process() == "self") traits_.compiling.set_aside_bytes.reset();
    build.compile_time = std::max(Seconds(traits_.seconds), build.compile_time.value_or(Seconds{}));
    build.graphs = traits_.graphs;
    build.losses = traits_.losses;
    for (const std::string& note : traits_.notes) add_once(build.notes, note);
    if (!target_->why_shared.empty()) {
      add_once(build.notes, "its sides share one process, since in another " + target_->why_shared);
    }
  }

  /// Repeats the calls until Dynamo has stopped compiling, so that what is timed is what lasts.
  static bool make_rounds(SideHost& host, const Passes& passes) {
    const std::string round = python_call("side.make_round", passes.backward);
    int rounds = 0;
    do {
      for (int quiet = host.holds("side.is_eager") ? 1 : 0; quiet < 2;) {
        if (rounds++ == most_rounds) break;
        passes.entering(Phase::forward);
        quiet = host.holds(round) ? 0 : quiet + 1;
      }
    } while (host.holds("side.stop_watching()") && rounds <= most_rounds);
    return rounds <= most_rounds;
  }

  /// No side is to blame for failing where eager, after as many calls, fails too.
  template <class Calls>
  auto repeating(const Calls& calls) {
    try {
      return calls();
    } catch (const std::exception& error) {
      const Problem problem = problem_of(error);
      if (problem.status == Status::skipped || !instance_.is_live() ||
          problem.reason.starts_with("OutOfMemoryError") ||
          dynamic_cast<const TimerError*>(&error) != nullptr || !eager_fails_too()) {
        throw;
      }
      throw Skipped(
          "it cannot be timed: its calls work, but fail when repeated, in eager mode too: " +
          problem.reason);
    }
  }

  bool eager_fails_too() {
    const std::string age = "side.age(" + instance_.host().text("side.made") + ')';
    TargetInstance<> eager(target_, dropout_);
    SideHost& host = eager.host();
    return attempt([&] { host.text(age); }).has_value();
  }

  std::shared_ptr<LiveTarget<>> target_;
  bool dropout_;
  bool spins_ = true;
  bool own_weights_;
  TargetInstance<> instance_;
  TargetTraits traits_;
  std::shared_ptr<StepEager<>> steps_;  ///< For the check after timing.
};

}  // namespace fxbench::detail
