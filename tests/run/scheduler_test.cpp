// The scheduler: what it asks of workers, in what order, and what it records when they fail.
#include <doctest/doctest.h>

#include <future>
#include <string>
#include <vector>

#include "scripted_report.hpp"

using namespace scripted;

namespace {

const Row& row(const Report& report, const char* spec, Phase phase, const char* graph = "a") {
  const Row* found = report.find(graph, spec, "wall", phase);
  REQUIRE(found != nullptr);
  return *found;
}

std::string statuses(const Report& report, const char* spec) {
  return std::string(to_string(row(report, spec, Phase::forward).measurement.status)) + ' ' +
         std::string(to_string(row(report, spec, Phase::backward).measurement.status));
}

bool has(const std::string& text, const std::string& part) { return text.find(part) != text.npos; }

}  // namespace

TEST_CASE("all is compiled once, before anything is timed, and profilers go last") {
  ScriptedReport script;
  script.graphs = {sine("a"), sine("b")};
  script.timers.insert(script.timers.begin(), {.name = "cupti", .attaches_profiler = true});
  const Report report = script.run();
  CHECK(script.lines("") ==
        "setup; machine; load a checked; prepare a eager; prepare a mine; "
        "load b checked; prepare b eager; prepare b mine; "
        "time a wall forward; time a wall backward; time b wall forward; time b wall backward; "
        "time a cupti forward; time a cupti backward; time b cupti forward; time b cupti backward; "
        "release; release");
  CHECK(report.complete);
  CHECK(report.results.size() == 16);
  CHECK(report.comparisons.size() == 8);
}

TEST_CASE(
    "a crash in forward fails that spec alone, and the others keep their first compile time") {
  ScriptedReport script;
  script.specs = {"eager", "mine", "last"};
  script.faults = {{"prepare a mine", dies_in("forward", true)}};
  const Report report = script.run();
  CHECK(statuses(report, "mine") == "failed failed");
  CHECK(statuses(report, "eager") == "ok ok");
  CHECK(statuses(report, "last") == "ok ok");
  CHECK(script.lines("prepare") ==
        "prepare a eager; prepare a mine; prepare a last; prepare a eager");
  CHECK(script.lines("load") == "load a checked; load a checked");
  // A compile time of zero is a time like any other.
  CHECK(row(report, "eager", Phase::forward).compile == Seconds{});
  CHECK_FALSE(row(report, "mine", Phase::forward).compile.has_value());
  const std::string path = row(report, "mine", Phase::forward).script.value();
  CHECK(path == row(report, "mine", Phase::backward).script);
  CHECK(has(read_file(script.folder.path() / path), "timeout=900.0"));
}

TEST_CASE("after a crash in backward, forward is checked in a new worker") {
  ScriptedReport script;
  script.faults = {{"prepare a mine", dies_in("backward")}};
  const Report report = script.run();
  CHECK(statuses(report, "mine") == "ok failed");
  CHECK(script.lines("load") == "load a checked; load a checked");
  CHECK(script.count("prepare a mine forward") == 1);
  CHECK(row(report, "mine", Phase::forward).checked == Checked::fully);
}

TEST_CASE("two faults of one spec have a script each") {
  ScriptedReport script;
  BuildStatus wrong{.has_backward = true, .compile_time = Seconds(1)};
  wrong.set_mismatch({"output 0 is wrong"});
  script.faults = {{"prepare a mine", dies_in("backward")},
                   {"prepare a mine forward", builds(wrong)}};
  const Report report = script.run();
  CHECK(statuses(report, "mine") == "mismatch failed");
  for (const Phase phase : {Phase::forward, Phase::backward}) {
    const Row& fault = row(report, "mine", phase);
    CHECK(has(read_file(script.folder.path() / fault.script.value()),
              "Recorded fault: " + fault.measurement.reason));
  }
}

TEST_CASE("a crash in timing is laid on the spec that ran, in each pass with its own script") {
  ScriptedReport script;
  script.faults = {{"time a wall forward", dies_in("mine")},
                   {"time a wall backward", [](Json&, const Announce& announce) {
                      announce("mine");
                      throw WorkerLost("another way");
                    }}};
  const Report report = script.run();
  CHECK(statuses(report, "mine") == "failed failed");
  CHECK(statuses(report, "eager") == "ok ok");
  CHECK(script.lines("load") == "load a checked; load a; load a");
  CHECK(row(report, "mine", Phase::forward).script != row(report, "mine", Phase::backward).script);
  CHECK(report.comparisons.empty());
}

TEST_CASE("a crash in eager leaves the specs unchecked, and says so") {
  ScriptedReport script;
  script.faults = {{"load a checked", dies_in("")}};
  const Report report = script.run();
  CHECK(script.lines("load") == "load a checked; load a");
  CHECK(row(report, "mine", Phase::forward).notes.at(0).starts_with("not checked, since eager"));
}

TEST_CASE("a spec that damages its process in silence is not timed") {
  ScriptedReport script;
  script.faults = {
      {"prepare a mine", [](Json& reply, const Announce&) { reply["damaged"] = true; }}};
  const Report report = script.run();
  CHECK(has(row(report, "mine", Phase::forward).measurement.reason, "unusable"));
  CHECK(statuses(report, "eager") == "ok ok");
}

TEST_CASE("an interrupted report is taken up where it stopped") {
  ScriptedReport first;
  first.specs = {"eager", "slow"};
  first.faults = {{"time a wall backward", [](Json&, const Announce&) { throw Interrupted{}; }}};
  ScriptedReport second;
  second.specs = first.specs;
  second.earlier = first.run();
  CHECK_FALSE(second.earlier.complete);
  const Report report = second.run();
  CHECK(report.complete);
  CHECK(second.lines("time") == "time a wall backward");
  CHECK(row(report, "slow", Phase::forward).script == "a/a_slow_wall.py");
}

TEST_CASE("a graph is budgeted and labelled by its own GPU") {
  ScriptedReport script;
  script.specs = {"eager", "slow"};
  script.graphs = {sine("a", "cuda:1", 20 * gigabyte), sine("b", "cuda:1", 20 * gigabyte),
                   sine("c", "cuda:0", 20 * gigabyte)};
  const Report report = script.run();
  CHECK(script.lines("load") == "load c checked shared; load a checked; load b checked");
  CHECK(has(script.lines(""), "prepare a slow; rest; load b"));
  CHECK(has(read_file(script.folder.path() / "a/a_slow_wall.py"), "GPU: large;"));
  CHECK(has(read_file(script.folder.path() / "c/c_slow_wall.py"), "GPU: small;"));
  CHECK(script.machine.environment_of({"cpu", "cuda:1"}).gpu == "large");
}

TEST_CASE("a worker that has profiled a GPU takes no later wall time") {
  ScriptedReport script;
  script.graphs = {sine("a", "cuda:0", 20 * gigabyte), sine("b", "cuda:0", 20 * gigabyte)};
  script.timers.push_back({.name = "cupti", .attaches_profiler = true});
  CHECK(script.run().complete);
  CHECK(has(script.lines(""), "time a cupti backward; release; setup; load b"));
}

TEST_CASE("several workers give every row, and none compiles while another times") {
  ScriptedReport script;
  script.graphs = {sine("a"), sine("b")};
  script.specs = {"eager", "first", "second"};
  script.caches_on_disk = true;
  script.jobs = 4;
  const Report report = script.run();
  CHECK(report.complete);
  CHECK(report.results.size() == 12);
  CHECK(script.count("prepare a first") == 1);
  const std::string log = script.lines("");
  CHECK(log.rfind("prepare") < log.find("time"));
}

TEST_CASE("a whole run comes first, in a process that no graph uses") {
  ScriptedReport script;
  script.runs = {whole(10)};
  const Report report = script.run();
  CHECK(report.complete);
  CHECK(report.runs.size() == 2);
  CHECK(script.count("setup") == 2);
  CHECK(script.lines("time").starts_with("time whole wall forward; time a wall forward"));
}

TEST_CASE("tasks too large to be checked together share a batch if they hold little afterwards") {
  ScriptedReport script;
  script.graphs = {};
  script.runs = {whole(20, "whole1"), whole(20, "whole2")};
  script.jobs = 2;
  SUBCASE("little") {
    CHECK(script.run().complete);
    const std::string log = script.lines("");
    CHECK(log.find("rest") < log.find("load_target whole2"));
    CHECK(log.find("prepare whole2 mine") < log.find("time whole1"));
  }
  SUBCASE("much") {
    script.resting_gigabytes = 40;
    CHECK(script.run().complete);
    const std::string log = script.lines("");
    CHECK(log.find("time whole1") < log.find("load_target whole2"));
  }
}

TEST_CASE("the longest compilation starts first, and the largest task before that") {
  ScriptedReport script;
  script.graphs = {sine("short", "cuda:0"), sine("long", "cuda:0"),
                   sine("large", "cuda:0", 8 * gigabyte)};
  std::vector<Node>& nodes = script.graphs[1].nodes;
  nodes.insert(nodes.begin() + 1,
               {"z", Node::Kind::call_function, "torch.cos", {Argument::node("x")}});
  CHECK(script.run().complete);
  CHECK(script.lines("load") == "load large checked; load long checked; load short checked");
}

TEST_CASE("small tasks on a GPU compile their kernels themselves, if others fill the cores") {
  ScriptedReport script;
  script.graphs = {sine("a", "cuda:0"), sine("b", "cuda:0"), sine("c")};
  SUBCASE("full") {
    script.jobs = 3;
    script.run();
    CHECK(script.count("load a checked serial") + script.count("load b checked serial") == 2);
    CHECK(script.lines("load c") == "load c checked");
  }
  SUBCASE("not full") {
    script.jobs = 4;
    script.run();
    CHECK_FALSE(has(script.lines("load"), "serial"));
  }
}

TEST_CASE("a graph that does not fit beside a whole run is compiled ahead, and its time is kept") {
  ScriptedReport script;
  script.runs = {whole(20)};
  script.graphs = {sine("a", "cuda:0", 6 * gigabyte)};
  script.resting_gigabytes = 60;
  script.caches_on_disk = true;
  script.jobs = 2;
  std::string ahead = "prepare a mine";
  SUBCASE("with its tensors") {}
  SUBCASE("without them") {
    script.dataless = true;
    script.graphs = {sine("a", "cuda:0", 40 * gigabyte)};
    ahead = "evaluate a on meta";
  }
  std::promise<void> begun;
  script.faults = {{ahead,
                    [&](Json& reply, const Announce& announce) {
                      if (!script.dataless) builds({.compile_time = Seconds(60)})(reply, announce);
                      begun.set_value();
                    }},
                   {"prepare whole mine",
                    [&](Json&, const Announce&) { begun.get_future().wait_for(Seconds(30)); }}};
  const Report report = script.run();
  const std::string log = script.lines("");
  CHECK(log.find(ahead) < log.find("time whole"));
  CHECK(log.find("time whole") < log.find("load a checked"));
  CHECK(row(report, "mine", Phase::forward).compile == Seconds(60));
}

TEST_CASE("a whole run's compile time counts what was done ahead for its graphs") {
  ScriptedReport script;
  script.runs = {whole(28, "whole1"), whole(28, "whole2")};
  script.graphs = {sine("a", "cuda:0", 20 * gigabyte)};
  script.target_of = {{"a", "whole2"}};
  script.graphs.push_back(sine("b", "cuda:0", 20 * gigabyte));
  script.target_of["b"] = "whole1";
  script.resting_gigabytes = 60;
  script.caches_on_disk = script.dataless = true;
  script.jobs = 2;
  std::promise<void> begun;
  script.faults = {{"evaluate a on meta", [&](Json&, const Announce&) { begun.set_value(); }},
                   {"prepare whole1 mine",
                    [&](Json&, const Announce&) { begun.get_future().wait_for(Seconds(30)); }}};
  const Report report = script.run();
  CHECK(report.find_run("whole2", "mine", "wall")->compile == Seconds(60));
  CHECK(script.count("evaluate b") == 0);
}

TEST_CASE("nothing takes tensors beside a whole run that may fill the GPU") {
  ScriptedReport script;
  script.runs = {whole(30)};
  script.graphs = {sine("a", "cuda:0")};
  script.resting_gigabytes = 90;
  script.caches_on_disk = true;
  script.jobs = 2;
  CHECK(script.run().complete);
  CHECK(script.count("prepare a mine") == 1);
}

TEST_CASE("what runs out of memory beside others is measured again alone") {
  ScriptedReport script;
  script.graphs = {sine("a"), sine("b")};
  const Fault runs_out = [](Json& reply, const Announce&) { reply["ran_out"] = true; };
  const Fault fails = [&](Json& reply, const Announce& announce) {
    builds({.forward_problem = Problem{Status::skipped, "no room"}})(reply, announce);
    runs_out(reply, announce);
  };
  std::string wanted = "ok ok";
  SUBCASE("in loading") { script.faults = {{"load a checked", runs_out}}; }
  SUBCASE("in compiling") { script.faults = {{"prepare a mine", fails}}; }
  SUBCASE("in timing") { script.faults = {{"time a wall backward", runs_out}}; }
  SUBCASE("and alone too") {
    script.faults = {{"prepare a mine", fails}, {"prepare a mine", fails}};
    wanted = "skipped skipped";
  }
  const Report report = script.run();
  CHECK(report.complete);
  CHECK(statuses(report, "mine") == wanted);
  CHECK(script.lines("load") == "load a checked; load b checked; load a checked");
  const std::string log = script.lines("");
  CHECK(log.find("time b wall backward") < log.rfind("load a"));
}
