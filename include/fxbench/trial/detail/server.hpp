// A worker's side: it holds sessions, and answers requests about them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/capture/capture.hpp>
#include <fxbench/check/detail/step_judge.hpp>
#include <fxbench/core/detail/file_guard.hpp>
#include <fxbench/core/detail/memory.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/subject/levels.hpp>
#include <fxbench/subject/observe.hpp>
#include <fxbench/timer/detail/timeline.hpp>
#include <fxbench/torch/detail/machine.hpp>
#include <fxbench/torch/detail/preload.hpp>
#include <fxbench/trial/detail/catalog.hpp>
#include <fxbench/trial/detail/host_probe.hpp>
#include <fxbench/trial/detail/memory.hpp>
#include <fxbench/trial/detail/process.hpp>
#include <fxbench/trial/detail/protocol.hpp>
#include <fxbench/trial/detail/session.hpp>
#include <fxbench/trial/detail/side_server.hpp>
#include <fxbench/trial/detail/turns.hpp>

namespace fxbench::detail {

class Server {
 public:
  enum class Place : std::uint8_t { own_process, callers_process };

  Server(const Catalog& catalog, Place place) : catalog_(&catalog), place_(place) {}

  FXBENCH_LAZY Json answer(const Json& request, const Announce& announce) {
    ReplyStatus status;
    Json value;
    sides_ = {};
    try {
      value = in_turn(request, announce, status);
    } catch (const NeedsVariables& needed) {
      status.variables = needed.settings;
    } catch (const std::exception& error) {
      status.problem = problem_of(error);
      status.bad_input = dynamic_cast<const InputError*>(&error) != nullptr;
    }
    if (place_ == Place::own_process && decoded<Verb>(request.at(0)) != Verb::sample) go_idle();
    status.damaged = gpu_is_lost();
    status.ran_out = was_refused() || sides_.ran_out || tells_of_no_memory(dump_line(value)) ||
                     (status.problem && tells_of_no_memory(status.problem->reason));
    Json reply = encode(status);
    reply["value"] = std::move(value);
    return reply;
  }

 private:
  FXBENCH_LAZY Json in_turn(const Json& request, const Announce& announce, ReplyStatus& status) {
    const auto verb = decoded<Verb>(request.at(0));
    const python::Entered working(at_work());
    const auto stage = std::make_shared<std::string>();
    keep_alive_ = [announce, stage] { announce(*stage); };
    const Announce noting = [&](const std::string& next) { announce(*stage = next); };
    // While one worker times, the others are idle.
    const bool times = verb == Verb::time || verb == Verb::sample || verb == Verb::profile ||
                       verb == Verb::account || verb == Verb::account_side;
    if (place_ != Place::own_process || times) return dispatch(request, noting);
    const Turns turns(keep_alive_);
    Json value = dispatch(request, noting);
    status.waited = Turns::waited();
    return value;
  }

  /// Under these variables, idle threads may spin for good, beside whatever is timed next.
  FXBENCH_LAZY static void go_idle() {
    if (std::getenv("OMP_WAIT_POLICY") == nullptr && std::getenv("GOMP_SPINCOUNT") == nullptr)
      return;
    attempt([] {
      static const auto* scope = new python::Namespace(torch_modules().source("openmp"));
      scope->call("dismiss_threads");
    });
  }

  /// A graph's inputs are all made up, so code of the user's own in it must write to no file.
  FXBENCH_LAZY [[nodiscard]] Graph guarded(Graph graph) {
    if (place_ == Place::own_process && runs_own_code(graph)) {
      FileGuard& guard = FileGuard::of_this_process();
      guard.start(/*in_worker=*/true);
      guard.leave_alone(cache_home());  // A library may compile its operator in the first call.
      guards_graphs_ = !attempt([&] { guard.divert(); });
    }
    return graph;
  }

  /// No compiler is to blame for a failure that a stand-in may have caused.
  FXBENCH_LAZY void excuse(std::optional<Problem>& problem) const {
    const FileGuard& guard = FileGuard::of_this_process();
    if (!guards_graphs_ || !guard.has_diverted() || !problem || problem->status != Status::failed)
      return;
    problem = {Status::skipped, "a replay may not write to " + guard.written_files() +
                                    ", and without that: " + problem->reason};
  }

  FXBENCH_LAZY Json dispatch(const Json& request, const Announce& announce) {
    const auto text = [&](std::size_t i) { return decoded<std::string>(request.at(i)); };
    const auto graph = [&] { return guarded(decoded<Graph>(request.at(1))); };
    switch (decoded<Verb>(request.at(0))) {
      case Verb::setup:
        set_up(decoded<Setup>(request.at(1)));
        break;
      case Verb::machine:
        return encode(describe_machine());
      case Verb::capture: {
        const auto aims = decoded<CaptureAims>(request.at(2));
        if (setup_.checkout.is_set() && !aims.log.empty())
          FileGuard::of_this_process().leave_alone(aims.log);
        return encode(capture_target(decoded<Target>(request.at(1)), aims));
      }
      case Verb::cut:
        return encode(at_level(graph(), decoded<Level>(request.at(2))));
      case Verb::observe:
        return encode(observe(graph()));
      case Verb::load:
        return encode(load(graph(), decoded<LoadOptions>(request.at(2))));
      case Verb::load_target:
        if (place_ == Place::own_process) FileGuard::of_this_process().start(/*in_worker=*/true);
        return encode(load(decoded<Target>(request.at(1)), decoded<LoadOptions>(request.at(2))));
      case Verb::prepare:
        return encode(prepare(sessions_.at(text(1)), decoded<Entry>(request.at(2)), announce));
      case Verb::time:
        return encode(time(sessions_.at(text(1)), named(timers_, text(2), "timer"),
                           decoded<Phase>(request.at(3)),
                           decoded<std::vector<std::string>>(request.at(4)), announce));
      case Verb::recheck:
        return encode(sessions_.at(text(1)).recheck(text(2), naming_passes(announce)));
      case Verb::profile:
        return encode(profile(sessions_.at(text(1)), text(2), decoded<Phase>(request.at(3))));
      case Verb::account:
        return encode(sessions_.at(text(1)).side(text(2)).host_account());
      case Verb::evaluate:
        return evaluate(decoded<Source>(request.at(1)),
                        decoded<std::optional<Graph>>(request.at(2)));
      case Verb::rest: {
        double bytes = 0;
        for (auto& [name, session] : sessions_) bytes += session.rest();
        return bytes + free_memory();
      }
      case Verb::release:
        release(text(1));
        break;
      case Verb::store_step:
        if (!steps_) steps_.emplace(setup_.check_tolerance);
        return steps_->scope().eval(text(1)).str();
      case Verb::judge_step:
        return encode(steps_.value().judge(decoded<StepQuestion>(request.at(1))));
      default:
        if (!side_) side_.emplace();
        return side_->answer(request, specs_, timers_);
    }
    return true;
  }

  FXBENCH_LAZY void set_up(Setup setup) {
    specs_ = catalog_->choose_specs(setup.specs);
    timers_ = catalog_->choose_timers(setup.timers);
    const std::vector<std::string> types = types_of(specs_, timers_);
    for (std::size_t i = 0; i < setup.types.size(); ++i) {
      if (setup.types[i] == types.at(i)) continue;
      throw InputError("the workers serve another policy that is also named " +
                       (i < specs_.size() ? specs_[i].name : timers_[i - specs_.size()].name) +
                       "; they need a program that calls serve_worker with the very same types");
    }
    if (place_ == Place::own_process && setup.variables.empty())
      python::Namespace(torch_modules().source("variables")).call("allow_restart");
    if (setup.checkout.is_set()) {
      const Source install = setup.checkout.source();
      static const auto* scope = new python::Namespace(install);  // The finder outlives us.
      scope->exec(install.call);
      // Links to the work tree's data lead out of a revision, and so do whole paths.
      FileGuard& guard = FileGuard::of_this_process();
      guard.start(/*in_worker=*/true);
      guard.keep_out_of([own = setup.checkout](auto& path) { return own.is_away(path); });
    }
    setup_ = std::move(setup);
  }

  static PassHook naming_passes(const Announce& announce) {
    return [&announce](Phase phase) { announce(std::string(to_string(phase))); };
  }

  /// Empty if this is the caller's process.
  FXBENCH_LAZY StartHost side_starter(bool serial) {
    if (place_ != Place::own_process) return {};
    if (!forks_) forks_ = std::make_shared<ForkServer>(Descriptor(sides_socket));
    return [this, serial](const AnySpec& spec) -> std::unique_ptr<SideHost> {
      // The command's timeout covers what it does too.
      WorkerOptions options{
          .connect = [forks =
                          forks_](bool quiet) { return connect_through(forks, quiet, nullptr); },
          .setup = setup_,
          .on_announcement = [this] { keep_alive_(); }};
      options.setup.python = spec.python;
      if (spec.version.is_foreign) {
        options.setup.checkout = setup_.checkout.reversed();
        options.setup.variables = spec.version.variables;
      }
      return std::make_unique<RemoteHost<>>(std::move(options), spec, sides_, serial);
    };
  }

  FXBENCH_LAZY static Machine describe_machine() {
    Machine machine{current_environment(), usable_host_bytes()};
    machine.gpus =
        decoded<std::vector<GpuFacts>>(parse_json(machine_scope().call("gpu_facts").str()));
    return machine;
  }

  template <class Subject>
  Loaded load(const Subject& subject, const LoadOptions& options) {
    release(subject.name);
    if (std::exchange(serial_, options.serial) != options.serial)
      machine_scope().call("compile_serially", serial_);
    return sessions_.try_emplace(subject.name, subject, options, side_starter(serial_))
        .first->second.loaded();
  }

  FXBENCH_LAZY [[nodiscard]] AnySpec spec_for(const Entry& entry) const {
    const Variant variant = entry.variant.value_or(Variant{.base = entry.name});
    const auto known = std::find_if(specs_.begin(), specs_.end(),
                                    [&](auto& spec) { return spec.name == variant.base; });
    AnySpec spec = known != specs_.end() ? *known : rival_spec(entry.name);
    if (variant.source)
      spec = with_source({.callable_source = variant.source, .eager_random = spec.eager_random},
                         *variant.source);
    spec.name = entry.name;
    spec.served_as = variant.base;
    spec.context = variant.context;
    spec.python = variant.python;
    spec.version = variant.version;
    return spec;
  }

  FXBENCH_LAZY Prepared prepare(Session& session, const Entry& entry, const Announce& announce) {
    const AnySpec spec = spec_for(entry);
    // Importing a compiler is no part of any graph's compile time. Compiling says why it fails.
    attempt([&] {
      if (!spec.is_eager) import_compilers();
      if (spec.import_compiler) spec.import_compiler();
    });
    const PassHook entering = naming_passes(announce);
    static const auto* costs = new python::Namespace(torch_modules().source("compile_costs"));
    costs->exec("costs = CompileCosts()");
    const python::Entered counting(
        costs->eval(spec.is_eager ? "contextlib.nullcontext()" : "costs.counting()"));
    Prepared prepared = session.prepare(spec, entry.backward, entry.checked, entering);
    if (!prepared.compiling)
      prepared.compiling.emplace().start_up =
          Seconds(std::stod(costs->eval("costs.start_up").str()));
    if (auto& took = prepared.build.compile_time)
      took = std::max(*took - (sides_.any ? sides_.waited : Turns::waited()), Seconds{});
    excuse(prepared.build.forward_problem);
    excuse(prepared.build.backward_problem);
    prepared.forward_bytes = session.peak(entry.name, Phase::forward);
    if (entry.backward && prepared.build.has_backward) {
      entering(Phase::backward);
      prepared.backward_bytes = session.peak(entry.name, Phase::backward);
    }
    return prepared;
  }

  FXBENCH_LAZY Timed time(Session& session, const AnyTimer& timer, Phase phase,
                          const std::vector<std::string>& specs, const Announce& announce) const {
    HostProbe host;
    const auto after = [&](const Measurement& result) {
      // What runs after a device-side assert fails through no fault of its own.
      if (!result.ok() && cuda::context_is_broken()) throw Error(result.reason);
      if (!timer.attaches_profiler) host.sample();
    };
    Timed timed =
        session.time(specs, phase, timer, setup_.measure, setup_.tolerance, {announce, after});
    session.rest();
    empty_gpu_cache();
    timed.host_low = host.quantile(0.25);
    timed.host_high = host.quantile(0.75);
    return timed;
  }

  FXBENCH_LAZY [[nodiscard]] static Profiled profile(const Session& session,
                                                     const std::string& spec, Phase phase) {
    Profiled found{
        decoded<std::vector<Site>>(parse_json(session.side(spec).sites()), Missing::default_value)};
    session.side(spec).with_workload(phase, [&](const Workload& workload) {
      found.call = profile_sites(workload, !found.sites.empty());
    });
    return found;
  }

  FXBENCH_LAZY [[nodiscard]] std::string evaluate(const Source& source,
                                                  const std::optional<Graph>& graph) {
    if (graph) {
      const Program program(guarded(*graph));
      const auto ambient = enter_ambient(program);
      return program.evaluate_text(source);
    }
    return python::owned(python::Namespace(source))->eval(source.call).str();
  }

  /// Frees the session's tensors and compiled code.
  FXBENCH_LAZY void release(const std::string& session) {
    if (sessions_.erase(session) > 0) free_memory();
  }

  /// Whether PyTorch has refused memory on a GPU since this was last asked.
  FXBENCH_LAZY bool was_refused() {
    const double before = refusals_;
    attempt([&] { refusals_ = gpu_memory_figure("num_ooms"); });
    return refusals_ != before;
  }

  const Catalog* catalog_;
  Place place_;
  Setup setup_;
  double refusals_ = 0;
  bool guards_graphs_ = false;
  bool serial_ = false;  ///< As in the last LoadOptions.
  std::vector<AnySpec> specs_;
  std::vector<AnyTimer> timers_;
  std::function<void()> keep_alive_;
  SideRequests sides_;
  std::shared_ptr<ForkServer> forks_;
  std::map<std::string, Session> sessions_;
  std::optional<StepJudge<>> steps_;  ///< Of a script.
  std::optional<SideServer<>> side_;  ///< Set if this process is that of a target's side.
};

}  // namespace fxbench::detail
