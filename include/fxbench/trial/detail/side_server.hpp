// The process of a target's side: it answers the worker that holds the reference.
#pragma once

#include <sched.h>

#include <string>
#include <vector>

#include <fxbench/timer/detail/common.hpp>
#include <fxbench/trial/detail/remote_host.hpp>

namespace fxbench::detail {

/// Moves this thread to `core`, and leaves it free. Threads that it starts would inherit a pin.
inline void move_to_core(int core) {
  cpu_set_t allowed;
  if (core < 0 || ::sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
      !CPU_ISSET(core, &allowed)) {
    return;
  }
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(core, &one);
  ::sched_setaffinity(0, sizeof one, &one);
  ::sched_setaffinity(0, sizeof allowed, &allowed);
}

/// A template, so that only the units that make one pay to compile it.
template <class = void>
class SideServer {
 public:
  SideServer() { FileGuard::of_this_process().start(/*in_worker=*/true); }

  Json answer(const Json& request, const std::vector<AnySpec>& specs,
              const std::vector<AnyTimer>& timers) {
    const auto verb = decoded<Verb>(request.at(0));
    Json value = true;
    if (verb == Verb::run) value = host_.run(decoded<Source>(request.at(1)));
    if (verb == Verb::peak) value = host_.peak(decoded<Step>(request.at(1)));
    if (verb == Verb::account_side) value = encode(host_.account(decoded<Step>(request.at(1))));
    if (verb == Verb::divert) host_.divert();
    if (verb == Verb::offer_native)
      host_.offer_native(named(specs, decoded<std::string>(request.at(1)), "spec"));
    if (verb == Verb::sample) {
      move_to_core(decoded<int>(request.at(4)));
      value = encode(sample(decoded<Step>(request.at(1)),
                            named(timers, decoded<std::string>(request.at(2)), "timer"),
                            decoded<MeasureOptions>(request.at(3))));
    }
    if (!cuda::context_is_broken()) held_ = machine_scope().call("give_back_memory", true).str();
    return value;
  }

 private:
  Measurement sample(const Step& step, const AnyTimer& timer, MeasureOptions options) {
    // If it has given memory back since its last turn, a call must allocate that again.
    options.warm_up = options.warm_up || held_ != held_in_turn_;
    Measurement result;
    host_.with_workload(step, [&](const Workload& work) {
      // The first calls pay for the change from another process: in caches, and on the GPU.
      constexpr Seconds long_call{0.01};
      const Seconds start = now();
      for (int i = 0; i < 8 && options.warm_up && last_call_ < long_call; ++i) {
        first_call(work, options);
        if (now() - start > long_call) break;
      }
      result = sample_workload(work, timer, options);
    });
    if (result.ok()) last_call_ = result.samples.back();
    held_in_turn_ = machine_scope().call("gpu_memory_figure", "reserved_bytes.all.current").str();
    return result;
  }

  LocalHost<> host_{python::Namespace()};
  std::string held_;  ///< Bytes of GPUs.
  std::string held_in_turn_;
  Seconds last_call_{};
};

}  // namespace fxbench::detail
