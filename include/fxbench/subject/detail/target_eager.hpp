// Eager's runs of a target, beyond its first.
#pragma once

#include <malloc.h>
#include <boost/core/noncopyable.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <fxbench/graph/print.hpp>
#include <fxbench/subject/detail/target_instance.hpp>

namespace fxbench::detail {

/// While it lives, the instance has the values that `setup` gives it: a statement that binds
/// `variation`, or nothing. Instances may share tensors, so it lasts for one run of the calls.
template <class = void>
class Varied : boost::noncopyable {
 public:
  Varied(TargetInstance<>& instance, const std::string& setup)
      : instance_(setup.empty() ? nullptr : &instance) {
    const at::DisableRecordFunctionGuard unwatched;  // A probe must not alter these values.
    if (instance_ != nullptr) instance.host().execute(setup);
  }

  ~Varied() {
    const at::DisableRecordFunctionGuard unwatched;
    if (instance_ != nullptr && instance_->is_live())
      attempt([&] { instance_->host().text("variation.end()"); });
  }

 private:
  TargetInstance<>* instance_;
};

/// Code for the `draws` of `in_float64`. If they are `wanted`, `run` shows what the calls draw.
FXBENCH_LAZY Code draws_for(const LiveTarget<>& target, bool wanted,
                            const std::function<void()>& run) {
  if (!wanted) return {"None"};
  target.scope->exec("whole.draws = NotedDraws()");
  const python::Entered noting(target.scope->eval("whole.draws"));
  run();
  return {"whole.draws"};
}

/// Only a new instance shows whether eager repeats itself, since a callable may keep state.
template <class = void>
class TargetEager {
 public:
  /// `setup` is as in Varied.
  TargetEager(std::shared_ptr<LiveTarget<>> target, bool dropout, std::string setup = {})
      : target_(std::move(target)), dropout_(dropout), setup_(std::move(setup)) {}

  /// The calls up to `last` on a new instance, which first runs the statement `before`.
  Outcome on_new_instance(std::size_t last, const Passes& passes, const std::string& before = {}) {
    TargetInstance<> instance(target_, dropout_);
    instance.host().execute(before);
    const Varied<> varied(instance, setup_);
    return instance.replay(0, last, 0, passes);
  }

  /// From now on, any call can be made alone on any instance.
  void trust_any_order() { any_order_ = true; }

  /// Gives `call` the ways to make it again. They keep `self` alive.
  static void equip(const std::shared_ptr<TargetEager>& self, EagerCall& call, std::size_t i) {
    const Passes passes{call.ran_backward};
    call.again = [=](std::uint64_t seed) { return self->again(i, seed, passes); };
    call.exact = [=](double jitter, bool narrow) { return self->exact(i, jitter, narrow, passes); };
    call.before_made_up_values = [] { FileGuard::of_this_process().divert(); };
  }

  /// An instance that is kept, for calls that only need its tensors put back.
  TargetInstance<>& spare() {
    if (!spare_) spare_ = std::make_unique<TargetInstance<>>(target_, dropout_);
    return *spare_;
  }

 private:
  Outcome again(std::size_t i, std::uint64_t seed, const Passes& passes) {
    if (seed == 0 && !any_order_) return on_new_instance(i, passes);
    const Varied<> varied(spare(), setup_);
    return spare().replay(target_->writes() ? 0 : i, i, seed, passes);
  }

  Outcome exact(std::size_t i, double jitter, bool narrow_draws, const Passes& passes) {
    FileGuard::of_this_process().divert();
    const Code draws = draws_for(*target_, narrow_draws, [&] { again(i, 0, passes); });
    std::optional<TargetInstance<>> own;
    TargetInstance<>& instance = any_order_ ? spare() : own.emplace(target_, dropout_);
    if (own && setup_.empty()) instance.host().text("observer.borrow_first_values()");
    const Varied<> varied(instance, setup_);
    const std::size_t first = any_order_ ? i : 0;
    const python::Namespace& scope = instance.local().scope();
    if (own) ::malloc_trim(0);  // Tensors of twice the size cannot use the blocks that were freed.
    const python::Entered wide(scope.call("in_float64",
                                          Code{python_call("side.inputs_in", first, i)},
                                          Code{python_value(Argument::real(jitter))}, draws));
    if (first < i)
      instance.host().text(python_call("observer.skip_over", first, i, passes.backward));
    return outcome_of(instance.call(i, 0, passes));
  }

  std::shared_ptr<LiveTarget<>> target_;
  bool dropout_;
  std::string setup_;
  bool any_order_ = false;
  std::unique_ptr<TargetInstance<>> spare_;
};

}  // namespace fxbench::detail
