// The concepts that check compilers and timers, and the sentences that explain a wrong one.
#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <fxbench/core/source.hpp>

namespace fxbench {

struct Graph;
class Program;
class Workload;
struct Executable;
struct MeasureOptions;
struct Measurement;

template <class Policy>
concept Named = requires {
  { Policy::name } -> std::convertible_to<std::string_view>;
};

template <class Policy>
concept Scriptable = requires {
  { Policy::to_source() } -> std::same_as<Source>;
};

template <class Policy>
concept Compiles = requires(const Program& program) {
  { Policy::compile(program) } -> std::same_as<Executable>;
};

template <class Policy>
concept Times = requires(const Workload& workload, const MeasureOptions& options) {
  { Policy::time(workload, options) } -> std::same_as<Measurement>;
};

/// A timer whose samples are time spent in GPU kernels, without the gaps between launches. Such a
/// time repeats closely in another process, so comparing two reports allows it less drift.
template <class Policy>
concept TimesKernels = requires { requires Policy::times_kernels; };

/// A compiler. With only one half it serves for benchmarks only, or for scripts only.
template <class Policy>
concept CompileSpec = Named<Policy> && (Compiles<Policy> || Scriptable<Policy>);

/// A timer. With only one half it serves for benchmarks only, or for scripts only.
template <class Policy>
concept Timer = Named<Policy> && (Times<Policy> || Scriptable<Policy>);

/// The `key=value` pairs of `--specs NAME:key=value:key=value`.
using SpecOptions = std::map<std::string, std::string>;

// What a policy may offer besides. `static_assert` one to be sure that a member is seen.

/// Compiling in one process speeds up the next, so a report compiles ahead in spare workers.
template <class Spec>
concept CachesOnDisk = requires { requires Spec::caches_on_disk; };

/// Its source runs nothing on the inputs, so it can compile ahead on tensors that have no memory.
template <class Spec>
concept CompilesWithoutData =
    CachesOnDisk<Spec> && requires { requires Spec::compiles_without_data; };

/// Workers call it before any graph, so that loading the compiler is in no compile time.
template <class Spec>
concept ImportsCompiler = requires { Spec::import_compiler(); };

/// It throws InputError for a bad option.
template <class Spec>
concept TakesOptions = requires(const SpecOptions& options) { Spec::to_source(options); };

/// Without it, a spec with options is compiled by evaluating its source.
template <class Spec>
concept CompilesWithOptions =
    TakesOptions<Spec> && requires(const Program& program, const SpecOptions& options) {
      Spec::compile(program, options);
    };

/// Its scripts hold a source that is made for their graph.
template <class Spec>
concept ScriptablePerGraph = requires(const Graph& graph) { Spec::to_source_for(graph); };

/// It runs over another spec, as in `--specs cudagraph:over=inductor`.
template <class Spec>
concept WrapsSpecs =
    requires(const Program& program, const std::function<Executable(const Program&)>& inner,
             const Source& source) {
      Spec::compile_over(program, inner);
      Spec::source_over(source);
    };

/// It can take a Target. The `call` is an expression over `function`, the user's callable, that
/// gives what to run in its place.
template <class Spec>
concept CompilesCallables = requires {
  { Spec::to_callable_source() } -> std::same_as<Source>;
};

template <class Spec>
concept CompilesCallablesWithOptions = requires(const SpecOptions& options) {
  { Spec::to_callable_source(options) } -> std::same_as<Source>;
};

/// Its time can be laid on source lines. The source launches the same kernels as the spec does, and
/// comes from `label_each_node` or `label_inductor_kernels`. It is compiled apart, and never timed.
template <class Spec>
concept LabelsKernels = requires(const SpecOptions& options) {
  { Spec::to_labelled_source(options) } -> std::same_as<Source>;
};

/// It has short scripts. The `call` is an expression over `f`, a plain function, that compiles it
/// as a user would.
template <class Spec>
concept HasShortForm = requires(const SpecOptions& options) {
  { Spec::to_short_source(options) } -> std::same_as<Source>;
};

/// It can draw the very random numbers that eager does, so that a twin of it can be compared value
/// by value. The `call` gives a context manager, inside which it compiles that way.
template <class Spec>
concept DrawsAsEager = requires {
  { Spec::to_eager_random_source() } -> std::same_as<Source>;
};

/// Running it slows the process's later launches, so other timers go first.
template <class Policy>
concept AttachesProfiler = requires { requires Policy::attaches_profiler; };

template <CompileSpec... Policies>
struct Specs {};

template <Timer... Policies>
struct Timers {};

namespace detail {

// Entry points wrap their bodies in `if constexpr (check_...<Policy>())`, so that a wrong policy
// gives one sentence and no follow-on errors.

template <class Policy>
constexpr bool check_name() {
  static_assert(Named<Policy>,
                "fxbench: the policy lacks a name; add `static constexpr std::string_view name`");
  return Named<Policy>;
}

template <class Spec>
constexpr bool check_compiles() {
  static_assert(Compiles<Spec>,
                "fxbench: the spec cannot be benchmarked because it lacks "
                "`static Executable compile(const Program&)`");
  return check_name<Spec>() && Compiles<Spec>;
}

template <class Policy>
constexpr bool check_times() {
  static_assert(Times<Policy>,
                "fxbench: the timer cannot measure because it lacks "
                "`static Measurement time(const Workload&, const MeasureOptions&)`");
  return check_name<Policy>() && Times<Policy>;
}

template <class Spec>
constexpr bool check_spec_source() {
  static_assert(Scriptable<Spec>,
                "fxbench: the spec cannot be written to a script because it lacks "
                "`static Source to_source()`");
  return check_name<Spec>() && Scriptable<Spec>;
}

template <class Policy>
constexpr bool check_timer_source() {
  static_assert(Scriptable<Policy>,
                "fxbench: the timer cannot be written to a script because it lacks "
                "`static Source to_source()`");
  return check_name<Policy>() && Scriptable<Policy>;
}

}  // namespace detail
}  // namespace fxbench
