// The checks for test suites. Times come from a fake timer, so no verdict depends on the machine.
#pragma once

#include <fxbench/doctest.hpp>

// Read after doctest, this header must no longer replace CHECK with one that aborts.
#include <c10/util/Logging.h>

#include <ATen/ops/arange.h>

#include <filesystem>
#include <sstream>
#include <string>
#include <string_view>

#include <fxbench/core/detail/scratch.hpp>
#include <fxbench/timer/wall.hpp>

namespace checks_cases {

using namespace fxbench;
using Outcome = Assessment::Outcome;

/// What the pass that ran last claims to have taken, in microseconds.
inline double claimed = 0;

struct ClaimedTimer {
  static constexpr std::string_view name = "claimed";
  static Source to_source() { return WallTimer::to_source(); }

  static Measurement time(const Workload& work, const MeasureOptions& /*options*/) {
    work.prepare();
    work.run();
    return {.samples = {Seconds(claimed * 1e-6)}};
  }
};

struct AbsentTimer {
  static constexpr std::string_view name = "absent";
  static Measurement time(const Workload&, const MeasureOptions&) {
    throw Skipped("no such clock");
  }
};

/// Eager, claiming these times. With `Swing`, every other forward pass claims that much more.
template <int Forward, int Backward = 100, int Swing = 0>
struct Takes {
  static constexpr std::string_view name = Forward == 100 && Backward == 100 ? "base" : "other";
  static Source to_source() { return EagerSpec::to_source(); }

  static Executable compile(const Program& program) {
    return {.forward =
                [run = EagerSpec::compile(program).forward, calls = 0]() mutable {
                  claimed = Forward + (++calls % 2) * Swing;
                  return run();
                },
            .backward =
                [program](const Tensors& outputs) {
                  claimed = Backward;
                  return program.backward(outputs);
                }};
  }
};
using Base = Takes<100>;

struct WrongSpec : PythonSpec<WrongSpec> {
  static constexpr std::string_view name = "wrong";
  static Source to_source() { return {.call = "lambda x: graph_module(x + 0.5)"}; }
};

struct RaisingSpec : PythonSpec<RaisingSpec> {
  static constexpr std::string_view name = "raising";
  static Source to_source() { return {.call = "int('planted')"}; }
};

struct ForwardOnlySpec {
  static constexpr std::string_view name = "forward-only";
  static Executable compile(const Program& program) {
    Executable executable = Base::compile(program);
    executable.no_backward = "it has no backward";
    return executable;
  }
};

inline Function sine_function() {
  return {[](const Tensors& inputs) { return inputs[0].sin(); },
          {at::arange(8.0).requires_grad_()}};
}

inline Graph sine_graph() {
  using enum Node::Kind;
  return {.name = "sine",
          .storages = {{.bytes = 32}},
          .inputs = {{"x", TensorInput{.size = {8}, .stride = {1}, .requires_grad = true}}},
          .nodes = {{"x", placeholder, "x"},
                    {"y", call_function, "torch.sin", {Argument::node("x")}},
                    {"output", output, "output", {Argument::tuple({Argument::node("y")})}}}};
}

inline bool has(const std::string& text, const std::string& part) {
  return text.find(part) != text.npos;
}

/// The exit status, a space, and all that the script printed.
inline std::string run_script(const std::filesystem::path& path) {
  const fxbench::detail::python::Namespace scope;
  scope.exec("import subprocess, sys\ndone = subprocess.run([sys.executable, " +
             fxbench::detail::python_string(path.string()) + "], capture_output=True, text=True)");
  return scope.eval("f'{done.returncode} {done.stdout}{done.stderr}'").str();
}

TEST_CASE("a claim that holds is true, for a graph and for a function") {
  FXBENCH_REQUIRE(matches_eager<EagerSpec>(sine_graph()));
  FXBENCH_CHECK(matches_eager<EagerSpec>(sine_function()));
  FXBENCH_CHECK(no_slower_than<Takes<104, 50>, Base, ClaimedTimer>(sine_function()));
  FXBENCH_CHECK_OR_WARN(no_slower_than<Takes<119>, Base, ClaimedTimer>(sine_graph(), 0.2));
}

TEST_CASE("the tolerance is a share of the baseline's time") {
  CHECK(no_slower_than<Takes<121>, Base, ClaimedTimer>(sine_function(), 0.2).failed());
  CHECK(no_slower_than<Takes<106>, Base, ClaimedTimer>(sine_function()).failed());
  CHECK_THROWS_AS((void)(no_slower_than<Base, Base, ClaimedTimer>(sine_function(), -1)),
                  InputError);
}

TEST_CASE("a slow backward pass fails, with both times and scripts in new folders") {
  const fxbench::detail::ScratchFolder folder;
  const std::filesystem::path mine = folder.path() / "sine_other_claimed.py";
  fxbench::detail::write_file(mine, "mine");
  const auto ask = [&](bool backward) {
    return no_slower_than<Takes<90, 150>, Base, ClaimedTimer>(
        sine_graph(), 0.05, {.backward = backward, .scripts = folder.path()});
  };
  const Assessment slow = ask(true);
  std::ostringstream printed;
  printed << slow;
  INFO(slow.message);
  CHECK(slow.failed());
  CHECK(has(printed.str(), "backward: other 150 µs, base 100 µs, ratio 1.500"));
  REQUIRE(slow.scripts.size() == 2);
  CHECK(has(slow.message, slow.scripts[0].string()));
  CHECK(slow.scripts[0].filename() == mine.filename());
  CHECK(run_script(slow.scripts[0]).starts_with("0 "));
  CHECK(ask(true).scripts.at(0) != slow.scripts[0]);
  CHECK(fxbench::detail::read_file(mine) == "mine");
  CHECK(ask(false).outcome == Outcome::passed);
}

TEST_CASE("wrong numbers fail either check, and the script shows them") {
  const fxbench::detail::ScratchFolder folder;
  const CheckOptions options{.scripts = folder.path()};
  const Assessment wrong = matches_eager<WrongSpec>(sine_graph(), options);
  INFO(wrong.message);
  CHECK(wrong.failed());
  REQUIRE(wrong.scripts.size() == 1);
  const std::string shown = run_script(wrong.scripts[0]);
  CHECK(shown.starts_with("1 "));
  CHECK(has(shown, "mismatch: output 0 (y) differs from eager"));
  const Assessment fast = no_slower_than<WrongSpec, Base, ClaimedTimer>(sine_graph(), 9, options);
  CHECK(fast.failed());
  CHECK(has(fast.message, "mismatch"));
}

TEST_CASE("a compiler that raises fails the check, also as the baseline") {
  const fxbench::detail::ScratchFolder folder;
  const CheckOptions options{.scripts = folder.path()};
  for (const Assessment& raised :
       {matches_eager<RaisingSpec>(sine_graph(), options),
        no_slower_than<Base, RaisingSpec, ClaimedTimer>(sine_graph(), 0.05, options)}) {
    CHECK(raised.failed());
    CHECK(has(raised.message, "planted"));
    CHECK(has(fxbench::detail::read_file(raised.scripts.at(raised.scripts.size() - 1)),
              "int('planted')"));
  }
}

TEST_CASE("skipped and inconclusive are false, and say why") {
  const Function function = sine_function();
  const auto expect = [](const Assessment& assessment, Outcome outcome, const std::string& words) {
    INFO(assessment.message);
    CHECK(assessment.outcome == outcome);
    CHECK(!assessment);
    CHECK(has(assessment.message, words));
  };
  expect(matches_eager<WrongSpec>(function), Outcome::skipped, "a Function is not one");
  expect(no_slower_than<Base, Base, AbsentTimer>(function), Outcome::skipped, "no such clock");
  expect(matches_eager<ForwardOnlySpec>(function), Outcome::skipped, "it has no backward");
  expect(no_slower_than<Base, ForwardOnlySpec, ClaimedTimer>(function), Outcome::skipped,
         "it has no backward");
  FXBENCH_CHECK(matches_eager<ForwardOnlySpec>(function, {.backward = false}));
  expect(no_slower_than<Takes<80, 100, 50>, Base, ClaimedTimer>(function, 0.05,
                                                                {.measure = {.max_samples = 6}}),
         Outcome::inconclusive, "too close to call");
}

TEST_CASE("the macros fail where they should" * doctest::expected_failures(4)) {
  const Assessment failed{Outcome::failed, "failed on purpose"};
  const Assessment skipped{Outcome::skipped, "skipped on purpose"};
  FXBENCH_CHECK(skipped);
  FXBENCH_CHECK_OR_WARN(skipped);
  FXBENCH_CHECK_OR_WARN(failed);
  CHECK(failed.outcome == Outcome::passed);
  FXBENCH_CHECK(failed);
}

}  // namespace checks_cases
