// A command's handle on one worker. It needs no LibTorch.
#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/slice.hpp>
#include <fxbench/graph/summary.hpp>
#include <fxbench/worker/detail/protocol.hpp>

namespace fxbench::detail {

struct WorkerOptions {
  /// Starts a worker. With `quiet`, its output is kept for the message if it dies.
  std::function<Connection(bool quiet)> connect{};
  Setup setup{};
  Seconds timeout{};  ///< For each announced step. Zero is none.
  bool quiet = true;
};

/// It starts on first use. After WorkerLost, or a reply that leaves `running()` false, all that it
/// held is gone, and the next request goes to a fresh process.
class Worker {
 public:
  explicit Worker(WorkerOptions options) : options_(std::move(options)) {}

  /// Starts it now, if it is not running. Throws Error, and never WorkerLost, if it cannot.
  FXBENCH_LAZY void start() {
    if (running()) return;
    try {
      connection_ = options_.connect(options_.quiet);
      call(Verb::setup, {encode(options_.setup)}, Seconds{});
    } catch (const WorkerLost& lost) {
      throw Error(std::string("a worker could not start: ") + lost.what());
    } catch (...) {
      retire();
      throw;
    }
  }

  FXBENCH_LAZY const Machine& machine() {
    if (!machine_) machine_ = decoded<Machine>(ask(Verb::machine, {}));
    return *machine_;
  }

  /// With `account`, it also compares the traced calls with the real ones.
  FXBENCH_LAZY Captured capture(const Target& target, const std::string& values_folder,
                                bool account) {
    return decoded<Captured>(ask(Verb::capture, {encode(target), values_folder, account}));
  }

  FXBENCH_LAZY std::vector<Graph> cut(const Graph& graph, Level level) {
    return decoded<std::vector<Graph>>(ask(Verb::cut, {encode(graph), encode(level)}));
  }

  FXBENCH_LAZY Observation observe(const Graph& graph) {
    return decoded<Observation>(ask(Verb::observe, {encode(graph)}));
  }

  /// Opens a session that goes by the graph's name.
  FXBENCH_LAZY Loaded load(const Graph& graph, LoadOptions options) {
    options.share =
        !machine().fits_copies(device_of(graph), storage_bytes(graph), options_.setup.specs.size());
    options.tolerance = options_.setup.check_tolerance;
    return decoded<Loaded>(ask(Verb::load, {encode(graph), encode(options)}));
  }

  /// Opens a session that goes by the target's name.
  FXBENCH_LAZY Loaded load(const Target& target, LoadOptions options) {
    options.tolerance = options_.setup.check_tolerance;
    return decoded<Loaded>(ask(Verb::load_target, {encode(target), encode(options)}));
  }

  /// The loss of the worker is a failure of the pass that was running. A `variant` goes by the name
  /// `spec` in this session.
  FXBENCH_LAZY Prepared prepare(const std::string& session, const std::string& spec, bool backward,
                                const std::optional<Variant>& variant = {}) {
    Prepared prepared;
    try {
      prepared = decoded<Prepared>(ask(Verb::prepare, {session, spec, backward, encode(variant)}));
      if (prepared.spoilt) retire();
    } catch (const WorkerLost& lost) {
      BuildStatus& build = prepared.build;
      build.has_backward = stage_ == to_string(Phase::backward);
      (build.has_backward ? build.backward_problem : build.forward_problem) = lost.problem();
    }
    return prepared;
  }

  FXBENCH_LAZY Timed time(const std::string& session, const std::string& timer, Phase phase,
                          const std::vector<std::string>& specs) {
    return decoded<Timed>(ask(Verb::time, {session, timer, encode(phase), encode(specs)}));
  }

  /// The second part of the check, on top of what `prepare` gave.
  FXBENCH_LAZY Prepared recheck(const std::string& session, const std::string& spec,
                                Prepared prepared) {
    try {
      const auto found = decoded<Prepared>(ask(Verb::recheck, {session, spec}));
      const BuildStatus before = std::exchange(prepared.build, found.build);
      // After a crash elsewhere, the worker knows only of the later compilation.
      if (!prepared.build.backward_problem)
        prepared.build.backward_problem = before.backward_problem;
      if (found.spoilt) retire();
    } catch (const WorkerLost& lost) {
      BuildStatus& build = prepared.build;
      // Eager meets the other values first, before any pass is announced.
      if (stage_.empty()) build.set_not_rechecked(lost.what());
      if (stage_ == to_string(Phase::forward)) build.forward_problem = lost.problem();
      if (stage_ == to_string(Phase::backward)) build.backward_problem = lost.problem();
    }
    prepared.recheck_due = false;
    return prepared;
  }

  FXBENCH_LAZY Profiled profile(const std::string& session, const std::string& spec, Phase phase) {
    return decoded<Profiled>(ask(Verb::profile, {session, spec, encode(phase)}));
  }

  /// The value of `source.call` as text. With a graph, it sees what a spec's source would.
  FXBENCH_LAZY std::string evaluate(const Source& source, const std::optional<Graph>& graph = {}) {
    return decoded<std::string>(ask(Verb::evaluate, {encode(source), encode(graph)}));
  }

  /// Frees eager's results in every session. Gives the bytes of GPUs that it still holds.
  FXBENCH_LAZY double rest() { return decoded<double>(ask(Verb::rest, {})); }

  FXBENCH_LAZY void release(const std::string& session) {
    if (running()) ask(Verb::release, {session});
  }

  /// What the last request announced last: a pass, or while timing a spec's name.
  [[nodiscard]] const std::string& stage() const { return stage_; }

  /// Whether the last request was refused memory.
  [[nodiscard]] bool ran_out() const { return ran_out_; }

  /// As in the last reply.
  [[nodiscard]] const std::string& missed_file() const { return missed_file_; }

  [[nodiscard]] bool running() const { return connection_ != nullptr; }

  /// Drops all that it holds. In a process of its own, that includes any attached profiler.
  void retire() { connection_ = nullptr; }

 private:
  using Arguments = std::initializer_list<Json>;

  FXBENCH_LAZY Json ask(Verb verb, Arguments arguments) {
    start();
    return call(verb, arguments, options_.timeout);
  }

  FXBENCH_LAZY Json call(Verb verb, Arguments arguments, Seconds timeout) {
    Json request = Json::array({encode(verb)});
    for (const Json& argument : arguments) request.push_back(argument);
    stage_.clear();
    ran_out_ = false;
    missed_file_.clear();
    Json reply;
    try {
      reply = connection_(request, timeout, [&](const std::string& stage) { stage_ = stage; });
    } catch (...) {
      retire();
      throw;
    }
    const auto [problem, bad_input, damaged, ran_out, missed_file] = decoded<ReplyStatus>(reply);
    missed_file_ = missed_file;
    ran_out_ = ran_out;
    if (damaged) retire();
    if (!problem) return std::move(reply["value"]);
    if (bad_input) throw InputError(problem->reason);
    if (problem->status == Status::skipped) throw Skipped(problem->reason);
    if (damaged) throw WorkerLost(problem->reason);
    throw Error(problem->reason);
  }

  WorkerOptions options_;
  Connection connection_;
  std::optional<Machine> machine_;
  std::string stage_;
  std::string missed_file_;
  bool ran_out_ = false;
};

}  // namespace fxbench::detail
