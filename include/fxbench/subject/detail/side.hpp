// A subject and its sides, as the check and the timing know them, whatever their kind.
#pragma once

#include <boost/core/noncopyable.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/detail/any_policy.hpp>
#include <fxbench/core/detail/build_status.hpp>
#include <fxbench/core/detail/file_guard.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/workload.hpp>
#include <fxbench/graph/graph.hpp>
#include <fxbench/report/compile_facts.hpp>
#include <fxbench/report/host_account.hpp>
#include <fxbench/report/versions.hpp>
#include <fxbench/subject/detail/compiled.hpp>
#include <fxbench/subject/detail/outcome.hpp>

namespace fxbench::detail {

using UseWorkload = std::function<void(const Workload&)>;

/// So many stand for a timing: some compilers change their ways after a few.
inline constexpr int calls_to_age = 8;

/// Whether backward runs too, and who is told of each pass before it does.
struct Passes {
  bool backward = true;
  PassHook entering = [](Phase) {};
};

/// One of the first calls of a side, or of eager. A graph has one, and a target may have many.
struct FirstCall {
  std::optional<Problem> raised{};
  std::optional<Problem> backward_raised{};
  Outcome outcome{};
  bool differentiable = false;  ///< There is a backward pass.
  bool ran_backward = false;    ///< And `outcome` has its gradients.
  /// Why agreeing with eager would prove less than usual, by pass.
  std::vector<std::pair<Phase, std::string>> doubts{};
};

/// One of eager's calls, and the ways to make it again.
struct EagerCall : FirstCall {
  Again again{};
  Exact exact{};
  /// Comes before `again` is used to make up values. It throws if they could do harm.
  std::function<void()> before_made_up_values{};
};

/// Judges a side's training step beside eager's from the same state. False asks for no more.
using StepHook = std::function<bool(const FirstCall& own, EagerCall eager)>;

/// Which of a side's first calls have outcomes.
struct Watch {
  bool values = false;
  /// For a subject that takes steps. It is given each in turn, and they keep no outcome.
  StepHook step{};
};

/// A side and eager, both with the inputs of a later occasion. Those last as long as it does.
struct Scene {
  std::function<EagerCall()> eager{};  ///< Throws if eager fails on them.
  Again own{};
  std::size_t call = 0;
  bool call_is_named = false;  ///< The subject has several.

  // Each of the rest may be empty.

  /// An earlier output or gradient that `own` has overwritten, where eager's next call does not.
  std::function<std::optional<Place>()> overwritten{};
  /// The side's call with the same values in other tensors, if it can be given others.
  std::function<std::optional<Outcome>()> elsewhere{};
  /// Eager's call after as many as the side has had. Set if calls can change a state of their own.
  std::function<Outcome()> aged_eager{};
  /// In its place, for a training step: whether eager had all of the side's state, so that the side
  /// is to blame for this flaw.
  std::function<bool(Flaw)> began_alike{};
};

/// One instance of a subject under one spec.
class Side : boost::noncopyable {
 public:
  virtual ~Side() = default;

  /// Compiles, and makes the first calls.
  /// Nothing more is asked of a side, but `settle`, once `build` has a problem in forward.
  virtual std::vector<FirstCall> start(BuildStatus& build, const Passes& passes,
                                       const Watch& watch) = 0;

  /// Makes one of those calls again, from the same tensors. Throws what the side throws.
  virtual Outcome again(std::size_t call, std::uint64_t seed, const Passes& passes) = 0;

  /// Follows the first part of the check, and readies the side for timing.
  virtual void settle(BuildStatus& build, const Passes& passes) = 0;

  /// Makes `calls_to_age`, in place of a timing.
  virtual void age(const Passes& passes) = 0;

  /// Empty if the side has no such occasion. `rotates` is as in OtherValues. Throws Skipped, with
  /// the reason, if it cannot be staged. Without a `call`, it is of the last.
  virtual std::optional<Scene> stage(Occasion occasion, bool rotates, const Passes& passes,
                                     std::optional<std::size_t> call) = 0;

  /// A call that a quick look gives reason to stage on that occasion, besides the last with other
  /// values. Throws what the side throws.
  virtual std::optional<std::size_t> suspect_call(Occasion /*occasion*/, bool /*rotates*/,
                                                  const Passes& /*passes*/) {
    return std::nullopt;
  }

  /// As `slope_gap`, for the side or for eager.
  virtual double derivative_gap(bool of_eager, std::uint64_t seed, double step) = 0;

  /// One turn of a timing.
  virtual Measurement sample(Phase phase, const AnyTimer& timer, const MeasureOptions& options) = 0;

  /// From one untimed call. Empty if it works in memory of its own.
  virtual std::optional<std::int64_t> peak(Phase phase) = 0;

  /// Offers a pass as a workload, if the side lives in this process.
  virtual void with_workload(Phase phase, const UseWorkload& use) = 0;

  /// Whether it promises the very random numbers that eager draws.
  [[nodiscard]] virtual bool same_random() const = 0;

  /// What Dynamo did while the side compiled.
  [[nodiscard]] virtual std::vector<DynamoEvent> events() const { return {}; }

  /// Empty unless it watches its own compiling.
  [[nodiscard]] virtual std::optional<CompileFacts> compile_facts() const { return std::nullopt; }

  /// Empty unless there is a Checkout.
  [[nodiscard]] virtual LoadedCode loaded() const { return {}; }

  /// If it has a process of its own, its next turn is in a new one.
  virtual void renew() {}

  /// From now on, its idle threads give up their cores. Says whether that changes anything.
  virtual bool stop_spinning() { return false; }

  /// Of its forward calls. It may attach a profiler.
  virtual HostAccount host_account() { throw Skipped("only a whole run has one"); }

  /// Those of a labelled graph, as JSON.
  [[nodiscard]] virtual std::string sites() const { return "[]"; }

  /// Its name in /proc. Empty if it has none at present.
  [[nodiscard]] virtual std::string process() const { return "self"; }

  /// Frees what it keeps only for speed. Gives the bytes of GPUs that a process of its own holds.
  virtual double rest() { return 0; }
};

/// A graph, a function or a target, with live tensors.
class LiveSubject : boost::noncopyable {
 public:
  virtual ~LiveSubject() = default;

  /// Throws if it cannot be built, or if it has one call and that fails.
  virtual std::vector<EagerCall> run_eager() = 0;

  /// It must not outlive the subject.
  virtual std::unique_ptr<Side> open(const AnySpec& spec) = 0;

  /// The same with every dropout probability set to zero. Null if that would change nothing.
  virtual std::unique_ptr<LiveSubject> without_dropout() = 0;

  /// Whether calls can change a state that putting its tensors back does not restore.
  [[nodiscard]] virtual bool has_state() const { return false; }

  /// Whether its calls are training steps. Eager's first calls then have no outcomes.
  [[nodiscard]] virtual bool takes_steps() const { return false; }

  /// Whether only one side fits in memory at a time.
  [[nodiscard]] virtual bool is_crowded() const { return false; }

  /// The label of an input that all sides share, and that one has overwritten.
  virtual std::optional<std::pair<std::size_t, std::string>> spoilt_input() { return std::nullopt; }

  /// Runs a part of the check that may make up values.
  virtual void guarded(const std::function<void()>& work) { work(); }
};

/// Times a workload so that the guard can tell the program's files from the timer's.
FXBENCH_LAZY Measurement sample_workload(const Workload& workload, const AnyTimer& timer,
                                         const MeasureOptions& options) {
  using Running = FileGuard::Running;
  const Running running(Running::Code::timer);
  if (!FileGuard::of_this_process().is_diverting())
    return run_timer(timer.name, timer.time, workload, options);
  const auto marked = [](auto step) {
    return [step] {
      const Running inner(Running::Code::program);
      step();
    };
  };
  std::function<void()> prepare;
  if (workload.needs_prepare()) prepare = marked([&] { workload.prepare(); });
  return run_timer(timer.name, timer.time,
                   Workload(marked([&] { workload.run(); }), prepare, workload.device()), options);
}

}  // namespace fxbench::detail
