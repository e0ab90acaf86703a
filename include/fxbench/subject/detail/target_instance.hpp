// One instance of a target, wherever it lives, and its observed calls.
#pragma once

#include <ATen/record_function.h>
#include <boost/core/noncopyable.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/subject/detail/side_host.hpp>
#include <fxbench/subject/detail/target_records.hpp>
#include <fxbench/subject/detail/whole_source.hpp>

namespace fxbench::detail {

struct TargetOptions {
  bool crowded = false;   ///< Only one instance fits in memory.
  bool together = false;  ///< Forward is timed with its backward pass.
  /// Without it, sides share this process.
  StartHost start_host{};
};

/// Throws what the call raised.
FXBENCH_LAZY Outcome outcome_of(FirstCall made) {
  if (const auto& raised = made.raised ? made.raised : made.backward_raised) {
    if (raised->status == Status::skipped) throw Skipped(raised->reason);
    throw Error(raised->reason);
  }
  return std::move(made.outcome);
}

template <class = void>
class TargetInstance;

/// What the instances of one target have in common. Eager's live in this process.
template <class = void>
class LiveTarget : boost::noncopyable {
 public:
  LiveTarget(const Target& target, TargetOptions given)
      : options(std::move(given)), source(whole_source(target, options.crowded)) {
    source.include(checking_source());
    scope->define(source);
    undo_.emplace(scope->call("changes_undone"));
    scope->exec("whole = " + source.call);
  }

  ~LiveTarget() { python::lock_at_exit(); }

  [[nodiscard]] bool writes() const { return scope->eval("whole.written").truth(); }
  [[nodiscard]] bool steps() const { return scope->eval("whole.steps").truth(); }

  TargetOptions options;
  Source source;
  std::shared_ptr<const python::Namespace> scope = python::owned({});
  std::set<TargetInstance<>*> instances{};
  std::size_t rounds = 1;    ///< How often the check begins by making all of the calls.
  std::string why_shared{};  ///< Set once sides have turned out unable to live apart.

 private:
  std::optional<python::Entered> undo_;  ///< Of what the user's code does to global settings.
};

/// It is built on first use, and again if it was lost or had to make room for another.
template <class>
class TargetInstance : boost::noncopyable {
 public:
  /// Without a spec, it is one of eager's in this process.
  TargetInstance(std::shared_ptr<LiveTarget<>> target, bool dropout,
                 std::optional<AnySpec> spec = {})
      : target_(std::move(target)), dropout_(dropout), spec_(std::move(spec)) {
    target_->instances.insert(this);
  }

  ~TargetInstance() { target_->instances.erase(this); }

  [[nodiscard]] bool is_live() const { return host_ && !host_->process().empty(); }
  [[nodiscard]] std::string process() const { return host_ ? host_->process() : ""; }

  SideHost& host() {
    if (is_live()) return *host_;
    if (target_->options.crowded) {
      for (TargetInstance* each : target_->instances) each->host_.reset();
      target_->scope->call("collect_garbage");
      target_->scope->call("give_back_memory");
    }
    // A probe must not alter the weights and inputs while they are made.
    const at::DisableRecordFunctionGuard unwatched;
    host_ = spec_ && target_->options.start_host &&
                    (target_->why_shared.empty() || spec_->version.is_foreign)
                ? build_apart()
                : build_here();
    host_->execute("side.bind()\nobserver = Observer(side)\nstepper = Stepper(observer)");
    if (when_built) when_built(*host_);
    return *host_;
  }

  /// Its next use builds it anew.
  void drop() { host_.reset(); }

  /// Throws Error if it lives in another process.
  LocalHost<>& local() {
    auto* here = dynamic_cast<LocalHost<>*>(&host());
    if (here == nullptr) throw Error("the side lives in a process of its own");
    return *here;
  }

  std::size_t calls() { return std::stoul(host().text("len(side.calls)")); }

  /// What it raises is in the result. Only if it is `observed` does that have tensors. With
  /// `add_state`, the stepper makes the call, and that function follows it.
  FirstCall call(std::size_t i, std::uint64_t seed, const Passes& passes, bool observed = true,
                 const std::function<void()>& add_state = {}) {
    SideHost& side = host();
    const std::string written = python_call("observer.written", i);
    const bool writes = observed && target_->writes();
    FirstCall made;
    Outcome& outcome = made.outcome;
    if (writes && !spec_) outcome.before = side.copies(written);
    passes.entering(Phase::forward);
    made.raised =
        raised_by(python_call(add_state ? "stepper.forward" : "observer.forward", i, seed));
    if (made.raised) return made;
    if (add_state) add_state();
    const auto forward = record_from<ForwardRecord>(side.text("observer.after_forward()"));
    if (observed) outcome[Group::output] = side.copies("observer.outputs");
    made.differentiable = forward.differentiable;
    if (passes.backward && made.differentiable) {
      passes.entering(Phase::backward);
      made.backward_raised = raised_by("observer.backward()");
      made.ran_backward = !made.backward_raised;
      if (made.ran_backward && observed)
        outcome[Group::gradient] = side.copies("observer.gradients");
    }
    if (!is_live() || cuda::context_is_broken()) return made;
    // Backward may write too, as it does to the statistics of a checkpointed BatchNorm.
    outcome[Group::input] = writes ? side.copies(written) : Tensors(forward.inputs.size());
    describe(made, forward, record_from<EndRecord>(side.text("observer.finish()")));
    return made;
  }

  /// Puts the tensors back, and makes the calls from `first` to `last`. Throws what that one does.
  Outcome replay(std::size_t first, std::size_t last, std::uint64_t seed, const Passes& passes) {
    host().text("side.restore()");
    passes.entering(Phase::forward);
    if (first < last) host().text(python_call("observer.skip_over", first, last, passes.backward));
    return outcome_of(call(last, seed, passes));
  }

  /// Brings a new build to where the last one was.
  std::function<void(SideHost&)> when_built{};

 private:
  /// The loss of its process is thrown, since no call of eager's could excuse that.
  std::optional<Problem> raised_by(const std::string& code) {
    try {
      host_->text(code);
    } catch (const WorkerLost&) {
      throw;
    } catch (const std::exception& error) {
      return problem_of(error);
    }
    return std::nullopt;
  }

  static void describe(FirstCall& made, const ForwardRecord& forward, const EndRecord& end) {
    Outcome& outcome = made.outcome;
    outcome.before.resize(forward.inputs.size());
    outcome.names = {{forward.outputs, forward.inputs, forward.gradients}};
    outcome.layouts = {{layouts_from(forward.output_layouts), layouts_from(forward.input_layouts),
                        layouts_from(end.gradient_layouts)}};
    outcome.form = forward.form;
    outcome.texts = forward.texts;
    outcome.left = forward.left;
    outcome.weights = forward.weights;
    outcome.parameters = forward.parameters;
    outcome.state = forward.state;
    outcome.inner_gradients = forward.inner_gradients;
    outcome.lacking = forward.lacking;
    outcome.random = end.random;
    outcome.strays.assign(end.strays.begin(), end.strays.end());
    outcome.spoilt_gradient = end.spoilt_gradient;
    outcome.unpaired = end.unpaired;
    outcome.constants = end.constants;
    outcome.roundoff = end.roundoff;
    for (const std::string& type : forward.uncompared)
      made.doubts.emplace_back(Phase::forward,
                               "its result holds a " + type + ", which was not compared");
    if (end.trains_unnamed) {
      made.doubts.emplace_back(
          Phase::backward,
          "some gradients are of tensors that have no name in the callable, and were not compared");
    }
  }

  [[nodiscard]] const std::string& rival_name() const {
    return spec_->served_as.empty() ? spec_->name : spec_->served_as;
  }

  void build_in(SideHost& side) const {
    Source compiler{.call = "function"};
    if (spec_ && spec_->callable_source) {
      compiler = *spec_->callable_source;
    } else if (spec_ && !spec_->is_rival) {
      side.offer_native(*spec_);
      compiler = subject_modules().source(
          "native_backend", "torch.compile(function, backend=native_backend(native))");
    }
    compiler.helpers.push_back(compile_callable_source(compiler));
    compiler.helpers.push_back("side = " + python_call("Side", Code{"whole, compile_callable"},
                                                       spec_ && spec_->is_rival ? rival_name() : "",
                                                       dropout_));
    compiler.call = "None";
    side.run(compiler);
  }

  [[nodiscard]] std::unique_ptr<SideHost> build_here() const {
    auto side = std::make_unique<LocalHost<>>(target_->scope->branch());
    build_in(*side);
    return side;
  }

  /// A program that holds a port or a lock may be impossible to build in two processes at once.
  [[nodiscard]] std::unique_ptr<SideHost> build_apart() const {
    std::unique_ptr<SideHost> side = target_->options.start_host(*spec_);
    Source whole = target_->source;
    whole.helpers.push_back("whole = " + whole.call);
    whole.call = "whole.learn" + target_->scope->call("whole.known").str();
    side->run(whole);
    if (spec_->version.is_foreign) {
      const Code outline{target_->scope->eval("ascii(whole.outline)").str()};
      side->text(python_call("whole.learn_other_version", outline, spec_->version.wraps));
    }
    try {
      build_in(*side);
    } catch (const InputError& error) {
      if (spec_->version.is_foreign || !spec_->python.empty() || side->holds("dynamo_was_asked()"))
        throw;
      side.reset();
      target_->why_shared = error.what();
      return build_here();
    }
    const std::string names = side->text("side.in_need_of_values()");
    if (names == "[]") return side;
    const std::string parcel =
        target_->scope->eval("pack_tensors(whole.values_named(" + names + "))").str();
    side->text(
        python_call("side.take_values", Code{names}, Code{python_call("unpack_tensors", parcel)}));
    target_->scope->call("drop_parcel");
    return side;
  }

  std::shared_ptr<LiveTarget<>> target_;
  bool dropout_;
  std::optional<AnySpec> spec_;
  std::unique_ptr<SideHost> host_;
};

}  // namespace fxbench::detail
