// Real callables, in this process.
#pragma once

#include <ATen/ops/from_file.h>
#include <ATen/ops/ones.h>

#include <cstdlib>
#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <fxbench/core/detail/scratch.hpp>
#include <fxbench/doctest.hpp>
#include <fxbench/fxbench.hpp>

namespace target_cases {

using namespace fxbench;
namespace detail = fxbench::detail;  // Newer LibTorch has a global one too.

inline const MeasureOptions quick{.budget = Seconds{0.005}};

inline Target program(const std::string& name) {
  return {FXBENCH_TESTS_DIR "/program/programs.py:" + name};
}

/// Knows nothing of callables. It runs the graph while it compiles.
struct TracingSpec : PythonSpec<TracingSpec> {
  static constexpr std::string_view name = "tracing";
  static Source to_source() { return {.call = "(graph_module(*inputs), graph_module.forward)[1]"}; }
};

struct DoublingSpec : EagerSpec {
  static constexpr std::string_view name = "doubling";
  static Source to_callable_source() { return {.call = "lambda *a, **k: function(*a, **k) * 2"}; }
};

struct CountingSpec {
  static constexpr std::string_view name = "counting";
  static inline int compilations = 0;
  static Executable compile(const Program& program) {
    ++compilations;
    return EagerSpec::compile(program);
  }
};

static_assert(CompilesCallables<InductorSpec> && !CompilesCallables<CudaGraphSpec>);
static_assert(CachesOnDisk<InductorSpec> && TakesOptions<InductorSpec> && !CachesOnDisk<EagerSpec>);
static_assert(WrapsSpecs<CudaGraphSpec> && ScriptablePerGraph<NvFuserSpec> &&
              ImportsCompiler<ThunderSpec>);

TEST_CASE("a target is benchmarked and checked under a real torch.compile") {
  const Result result = benchmark<TracingSpec, WallTimer>(program("small"), quick);
  REQUIRE_MESSAGE(result.forward.ok(), result.forward.reason);
  CHECK(result.backward.value().ok());
  CHECK(result.graph == program("small").name);
  const Check stateful =
      check<TracingSpec>(Target{FXBENCH_TESTS_DIR "/program/whole/states.py:cache"});
  CHECK_MESSAGE(stateful.ok(), stateful.reason);
  CHECK(stateful.checked == Checked::fully);
  CHECK(matches_eager<DoublingSpec>(program("small")).failed());
  CHECK(check<EagerSpec>(program("raises_when_built")).status == Status::failed);
  CHECK_THROWS_AS((benchmark<EagerSpec, WallTimer>(Target{"absent.py:build"})), InputError);
  Target frozen = program("small");
  frozen.grad = Grad::off;
  CHECK_FALSE(benchmark<EagerSpec, WallTimer>(frozen, quick).backward.has_value());
}

inline Target written(const std::string& name) {
  return {FXBENCH_TESTS_DIR "/program/written/" + name};
}

/// Has nothing but C++, and is wrong.
struct NativeDoublingSpec {
  static constexpr std::string_view name = "native-doubling";
  static Executable compile(const Program& program) {
    return {.forward = [eager = EagerSpec::compile(program)] {
      Tensors outputs = eager.forward();
      outputs[0] = outputs[0] * 2;
      return outputs;
    }};
  }
};

TEST_CASE("a spec that has only C++ is the backend of a whole run") {
  for (const Target& target :
       {program("small"), Target{FXBENCH_TESTS_DIR "/program/whole/states.py:cache"},
        written("blocks.py:shared_block"), written("blocks.py:each_block")}) {
    CountingSpec::compilations = 0;
    const Check right = check<CountingSpec>(target);
    CHECK_MESSAGE(right.ok(), target.name, ": ", right.reason);
    CHECK(right.checked == Checked::fully);
    CHECK(CountingSpec::compilations > 0);
  }
  CHECK(check<NativeDoublingSpec>(program("small")).status == Status::mismatch);
  CHECK(benchmark<CountingSpec, WallTimer>(program("small"), quick).backward.value().ok());
}

TEST_CASE("in this process too, a spec applies where the program compiles") {
  using Traced = BasicTorchCompileSpec<"default", "eager">;
  Target hooked = written("late_hook.py:build");
  CHECK(check<Traced>(hooked).reason.starts_with("in call 3"));
  hooked.wrap = true;
  CHECK(check<BasicTorchCompileSpec<"default", "aot_eager">>(hooked).reason == "");
  // Its module is imported once, and both checks compile the function in it.
  const Target decorated = written("blocks.py:decorated");
  CHECK(check<Traced>(decorated).checked == Checked::fully);
  const Check doubled = check<NativeDoublingSpec>(decorated);
  CHECK_MESSAGE(doubled.status == Status::mismatch, doubled.reason);
  // By now, Dynamo has nothing left to compile.
  CHECK(check<Traced>(decorated).checked == Checked::fully);
}

TEST_CASE("a result where nothing was compiled passes no assertion") {
  const Target lstm{FXBENCH_TESTS_DIR "/program/whole/accounts.py:lstm"};
  const Assessment matches = matches_eager<TracingSpec>(lstm);
  CHECK_MESSAGE(matches.failed(), matches.message);
  CHECK(no_slower_than<TracingSpec, EagerSpec, WallTimer>(lstm, 100, {.measure = quick}).failed());
}

TEST_CASE("a target gets a script and an explanation") {
  const detail::ScratchFolder folder;
  const std::filesystem::path path =
      write_repro<TracingSpec, WallTimer>(program("small"), folder.path());
  CHECK(path.filename() == "small_tracing_wall.py");
  CHECK(detail::first_line_of({detail::python::executable(), path}).starts_with("both passes: "));
  CHECK_THROWS_AS((write_repro<TracingSpec, WallTimer>(program("small"), folder.path())),
                  InputError);
  const Explanation found = explain<BasicTorchCompileSpec<"default", "eager">>(
      written("late_hook.py:build"), When::mismatch);
  CHECK(found.stage == Explanation::Stage::dynamo);
}

TEST_CASE("in this process too, a target's files get no made-up values") {
  const detail::ScratchFolder folder;
  const std::filesystem::path before = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  const Check checked =
      check<TracingSpec>(Target{FXBENCH_TESTS_DIR "/program/harm/writers.py:threaded"});
  detail::write_file("own.txt", "still written");
  std::filesystem::current_path(before);
  CHECK_MESSAGE(checked.ok(), checked.reason);
  CHECK(checked.checked == Checked::fully);
  const std::vector<std::string> lines =
      detail::split(detail::read_file(folder.path() / "threaded.log"), '\n');
  CHECK(std::set(lines.begin(), lines.end() - 1).size() == 1);
  CHECK(detail::read_file(folder.path() / "own.txt") == "still written");
}

TEST_CASE("a function's input gets other values, and the file that it lies in does not") {
  const detail::ScratchFolder folder;
  const std::string file = folder.path() / "data.bin";
  const at::Tensor mapped = at::from_file(file, /*shared=*/true, 64, at::kFloat);
  mapped.copy_(at::ones({64}).cumsum(0).div(7));
  const std::string bytes = detail::read_file(file);
  std::set<float> seen;
  std::set<std::string> stored;
  const Function sine{[&](const Tensors& in) {
                        seen.insert(in[0][9].item<float>());
                        stored.insert(detail::read_file(file));
                        return in[0].sin();
                      },
                      {mapped}};
  CHECK(check<CountingSpec>(sine).checked == Checked::fully);
  CHECK(seen.size() > 1);
  CHECK(stored == std::set{bytes});
  mapped.zero_();
  CHECK(detail::read_file(file) == std::string(bytes.size(), '\0'));
}

TEST_CASE("a report on targets has runs and graphs") {
  const Target small = program("small");
  const Report all = report<Specs<EagerSpec, DoublingSpec>, Timers<WallTimer>>(std::vector{small},
                                                                               {.measure = quick});
  CHECK(all.find_run(small.name, "eager", "wall")->measurement.ok());
  CHECK(all.find_run(small.name, "doubling", "wall")->measurement.status == Status::mismatch);
  CHECK(all.find("graph0", "doubling", "wall", Phase::backward)->measurement.ok());
  CHECK(report_from_json(to_json(all)) == all);
}

using AllSpecs = Specs<EagerSpec, InductorSpec, TorchCompileSpec, ThunderSpec, NvFuserSpec,
                       CudaGraphSpec, AotInductorSpec>;
using AllTimers = Timers<WallTimer, CuptiKernelTimer, CudaEventTimer, TorchProfilerTimer,
                         CuptiBusyTimer, CuptiSpanTimer>;

TEST_CASE("the workers' command can be named") {
  const char* fxbench = std::getenv("FXBENCH");
  REQUIRE(fxbench != nullptr);
  const auto run = [](const char* name, const std::vector<std::string>& command) {
    return report<AllSpecs, AllTimers>(std::vector{program(name)}, {.worker_command = command});
  };
  // In this process, the target would end the test.
  CHECK_THROWS_WITH_AS(run("crashes", {fxbench}), doctest::Contains("died of signal 6"),
                       InputError);
  CHECK_THROWS_WITH_AS(run("small", {"sh", "-c", "echo no worker; exit 3"}),
                       doctest::Contains("status 3: no worker"), Error);
  CHECK_THROWS_WITH_AS(run("small", {"/absent"}), doctest::Contains("/absent: No such file"),
                       Error);
}

struct Impostor : DoublingSpec {
  static constexpr std::string_view name = "inductor";
};

TEST_CASE("a worker that serves another policy of the same name is refused") {
  using Others = Specs<EagerSpec, Impostor, TorchCompileSpec, ThunderSpec, NvFuserSpec,
                       CudaGraphSpec, AotInductorSpec>;
  const ReportOptions options{.worker_command = {std::getenv("FXBENCH")}};
  CHECK_THROWS_WITH_AS((report<Others, AllTimers>(std::vector{program("small")}, options)),
                       doctest::Contains("another policy that is also named inductor"), InputError);
}

TEST_CASE("a side can be a plain Python, which the timer's source times") {
  const detail::Catalog catalog = detail::make_catalog(AllSpecs{}, AllTimers{});
  detail::Pool pool =
      detail::make_pool(catalog, {"eager", "traced=compile:backend=eager"}, {"wall"},
                        {.measure = quick, .worker_command = {std::getenv("FXBENCH")}});
  const std::string python = detail::python::executable();
  const Target target{FXBENCH_TESTS_DIR "/program/whole/states.py:hidden_weights"};
  const Source doubling = DoublingSpec::to_callable_source();
  detail::Trial trial(
      detail::in_worker(pool.workers[0], target, {.together = true}),
      {{pool.specs[0]},
       {{.name = "plain"}, true, detail::Variant{.base = "traced", .python = python}},
       {{.name = "wrong"}, true, detail::Variant{.source = doubling, .python = python}}},
      {});
  CHECK(trial.prepare("wrong").build.mismatch.has_value());
  const detail::BuildStatus& plain = trial.prepare("plain").build;
  REQUIRE_MESSAGE(!plain.forward_problem, plain.forward_problem.value_or(detail::Problem{}).reason);
  CHECK(plain.graphs == 1);
  const Interleaved timed = trial.time(pool.timers[0], Phase::forward, {"eager", "plain"}).times;
  CHECK(timed.comparisons[1].has_value());
  // It has no guard for the user's files, so it gets no made-up values.
  CHECK(trial.conclude("plain").build.least_checked() == Checked::partly);
}

TEST_CASE("a claim on speed compiles each side once") {
  const Function sine{[](const Tensors& in) { return in[0].sin(); }, {at::ones({4})}};
  CountingSpec::compilations = 0;
  std::ignore = no_slower_than<CountingSpec, EagerSpec, WallTimer>(sine, 0.05, {.measure = quick});
  CHECK(CountingSpec::compilations == 1);
}

TEST_CASE("tune keeps a switch whose gain is small but sure") {
  const auto is_dropped = [](double ratio, double low, double high) {
    detail::Contender without;
    without.row.comparison = Comparison{ratio, low, high, Verdict::inconclusive};
    return without.is_level(0.03);
  };
  CHECK(is_dropped(1.01, 1.005, 1.015));
  CHECK(is_dropped(1.023, 0.99, 1.05));
  CHECK_FALSE(is_dropped(1.023, 1.02, 1.031));
  CHECK_FALSE(is_dropped(1.04, 0.99, 1.09));
}

}  // namespace target_cases
