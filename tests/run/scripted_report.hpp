// A report whose workers follow a script, and log what they are asked.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <fxbench/core/detail/scratch.hpp>
#include <fxbench/run/detail/batch.hpp>

namespace scripted {

using namespace fxbench;
using namespace fxbench::detail;

inline constexpr std::int64_t gigabyte = 1'000'000'000;

/// A sine of `bytes` on `device`.
inline Graph sine(const std::string& name, const std::string& device = "cpu",
                  std::int64_t bytes = 32) {
  using enum Node::Kind;
  return {.name = name,
          .storages = {{.bytes = bytes, .device = device}},
          .inputs = {{"x", TensorInput{.size = {8}, .stride = {1}, .requires_grad = true}}},
          .nodes = {{"x", placeholder, "x"},
                    {"y", call_function, "torch.sin", {Argument::node("x")}},
                    {"output", output, "output", {Argument::tuple({Argument::node("y")})}}}};
}

/// A target whose name begins with "whole", and whose one instance works on the small GPU.
inline PlannedRun whole(double gigabytes, const std::string& name = "whole") {
  return {.target = {.name = name},
          .word = name,
          .device = "cuda:0",
          .facts = {.working_bytes = gigabytes * gigabyte}};
}

/// What a worker does in place of its usual answer. It may throw, or change the answer.
using Fault = std::function<void(Json& reply, const Announce&)>;

inline Fault dies_in(const std::string& stage, bool late = false) {
  return [=](Json& /*reply*/, const Announce& announce) {
    announce(stage);
    throw WorkerLost("died in " + stage, late);
  };
}

inline Fault builds(const BuildStatus& build) {
  return
      [=](Json& reply, const Announce& /*announce*/) { reply["value"] = encode(Prepared{build}); };
}

struct ScriptedReport {
  std::vector<Graph> graphs{sine("a")};
  std::vector<PlannedRun> runs{};
  std::vector<std::string> specs{"eager", "mine"};
  std::vector<AnyTimer> timers{{.name = "wall", .source = Source{.call = "1"}}};
  std::size_t jobs = 1;
  bool caches_on_disk = false;
  bool dataless = false;
  double resting_gigabytes = 1;  ///< What a worker on a GPU says that it holds.
  std::map<std::string, std::string> target_of{};
  Machine machine{.host_bytes = 1e9, .gpus = {{"small", 100e9}, {"large", 1e15}}};
  Report earlier{};
  /// By the line that the request has in the log. Each is used once.
  std::multimap<std::string, Fault> faults{};
  std::vector<std::string> log{};
  ScratchFolder folder{};

  Report run() {
    Pool pool{.timers = timers,
              .options = {.connect = [this](bool) { return connect(); }, .setup = {specs}}};
    for (const std::string& name : specs) {
      pool.specs.push_back({.name = name,
                            .source = Source{.call = name},
                            .caches_on_disk = caches_on_disk && name != "eager",
                            .is_eager = name == "eager"});
      if (dataless) pool.specs.back().dataless_source = Source{.call = name};
    }
    pool.workers.assign(jobs, Worker(pool.options));
    Report outline{.settings = {.specs = specs, .timers = names_of(timers)}};
    Work pending{.target_of = target_of};
    for (const PlannedRun& run : runs) {
      outline.targets.push_back({.name = run.target.name});
      pending.runs.push_back(&run);
    }
    for (const Graph& graph : graphs) {
      outline.graphs.push_back({.name = graph.name});
      pending.graphs.push_back(&graph);
    }
    ResultStore store(outline, {});
    store.record(earlier);
    const RunContext context{pool.specs,        timers, {.output = folder.path()}, machine,
                             {.call = "eager"}, &store};
    try {
      measure_in_batches(context, pool, pending);
    } catch (const Interrupted&) {
      log.emplace_back("interrupted");
    }
    return store.assemble();
  }

  [[nodiscard]] std::ptrdiff_t count(const std::string& start) const {
    return std::count_if(log.begin(), log.end(),
                         [&](const std::string& line) { return line.starts_with(start); });
  }

  /// The log's lines that begin so.
  [[nodiscard]] std::string lines(const std::string& start) const {
    std::vector<std::string> found;
    std::copy_if(log.begin(), log.end(), std::back_inserter(found),
                 [&](const std::string& line) { return line.starts_with(start); });
    return join(found, "; ");
  }

 private:
  Connection connect() {
    return [this, held = std::make_shared<std::set<std::string>>()](const Json& request, Seconds,
                                                                    const Announce& announce) {
      std::unique_lock lock(mutex_);
      Json reply = encode(ReplyStatus{});
      std::string line = request[0].get<std::string>();
      reply["value"] = answer(request, *held, line);
      log.push_back(line);
      if (const auto found = faults.lower_bound(line);
          found != faults.end() && found->first == line) {
        const Fault fault = faults.extract(found).mapped();
        lock.unlock();
        fault(reply, announce);
      }
      return reply;
    };
  }

  /// As a real worker, it knows only what this connection has loaded and prepared.
  Json answer(const Json& request, std::set<std::string>& held, std::string& line) const {
    const auto verb = decoded<Verb>(request[0]);
    const auto text = [&](std::size_t i) { return request.at(i).get<std::string>(); };
    const auto require = [&](const std::string& key) {
      if (!held.contains(key)) throw std::logic_error("the worker does not hold " + key);
    };
    if (verb == Verb::machine) return encode(machine);
    if (verb == Verb::rest) return resting_gigabytes * gigabyte;
    if (verb == Verb::evaluate) {
      const auto graph = decoded<Graph>(request[2]);
      line += ' ' + graph.name + " on " + graph.storages[0].device;
      return "60";
    }
    if (verb == Verb::load || verb == Verb::load_target) {
      const auto options = decoded<LoadOptions>(request[2]);
      const auto name = request[1]["name"].get<std::string>();
      held.insert(name);
      line += ' ' + name + (options.check ? " checked" : "") + (options.share ? " shared" : "") +
              (options.serial ? " serial" : "");
      return encode(Loaded{.has_backward = options.check && !options.together});
    }
    if (verb == Verb::prepare) {
      require(text(1));
      const auto entry = decoded<Entry>(request[2]);
      held.insert(text(1) + ' ' + entry.name);
      line += ' ' + text(1) + ' ' + entry.name + (entry.backward ? "" : " forward");
      // Each compile time differs, which shows whose was kept.
      return encode(Prepared{{.has_backward = !text(1).starts_with("whole"),
                              .checked = {true, true},
                              .compile_time = Seconds(count("prepare"))}});
    }
    if (verb != Verb::time) return true;
    line += ' ' + text(1) + ' ' + text(2) + ' ' + text(3);
    Timed timed;
    for (const std::string& spec : decoded<std::vector<std::string>>(request[4])) {
      require(text(1) + ' ' + spec);
      timed.times.comparisons.push_back(
          timed.times.measurements.empty() ? std::nullopt : std::optional(Comparison{}));
      timed.times.measurements.push_back(
          {.timer = text(2), .samples = {Seconds(spec == "slow" ? 2 : 1)}});
    }
    return encode(timed);
  }

  std::mutex mutex_;
};

}  // namespace scripted
