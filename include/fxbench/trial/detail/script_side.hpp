// One run of a script, which waits at the end of each step until it is told to go on.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/capture/detail/script_run.hpp>
#include <fxbench/check/detail/step_question.hpp>
#include <fxbench/core/detail/any_policy.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/print.hpp>
#include <fxbench/subject/detail/whole_source.hpp>
#include <fxbench/trial/detail/confine.hpp>
#include <fxbench/trial/detail/protocol.hpp>

namespace fxbench::detail {

struct StepTime {
  double seconds = 0;
  std::optional<double> waited{};  ///< For a DataLoader, if it asked one.
  double starved = 0;              ///< How long it was ready to run with no core free.
  bool compiled = false;           ///< Dynamo was at work in this step.

  /// Of this and another rank's.
  void take_worse(const StepTime& other) {
    seconds = std::max(seconds, other.seconds);
    compiled = compiled || other.compiled;
  }
};

/// What one rank says when it waits.
struct StepRecord {
  std::int64_t rank = 0;
  std::int64_t ranks = 1;
  bool is_end = true;  ///< Otherwise it is about to make its first update, and says little.
  StepTime time{};
  std::vector<StepTime> turn{};  ///< A run that is only timed says this, and its generators.
  int threads = 1;
  std::optional<std::int64_t> peak{};
  bool slowed = false;  ///< By finding the peak, by keeping results for the check, or by a pause.
  double compile_seconds = 0;  ///< So far.
  CompileFacts compiling{};
  LoadedCode loaded{};  ///< In its first step.
  std::optional<double> loss{};
  std::string batch{};           ///< A digest of what loaders gave.
  std::vector<double> inputs{};  ///< A few elements of those of its first call at a site.
  std::string generators{};      ///< Their state.
  bool draws = false;            ///< What is compiled on the other side draws random numbers.
  bool began_apart = false;      ///< Its first step had other weights than its leader's.
  // Against another version, its first step has checksums of what it does not train.
  std::vector<Versioned> constants{};
  std::vector<std::string> frozen{};
  double roundoff = 0;
  std::string uncompared{};
  std::string device{};
  std::vector<std::string> notes{};
};

}  // namespace fxbench::detail

FXBENCH_DETAIL_FIELDS(fxbench::detail::StepTime, seconds, waited, starved, compiled);
FXBENCH_DETAIL_FIELDS(fxbench::detail::StepRecord, rank, ranks, is_end, time, turn, threads, peak,
                      slowed, compile_seconds, loss, batch, inputs, generators, draws, began_apart,
                      constants, frozen, roundoff, uncompared, device, notes, compiling, loaded);

namespace fxbench::detail {

/// How a script is to be run.
struct ScriptPlan {
  std::vector<std::string> words{};  ///< As they follow `--`.
  CaptureOptions capture{};          ///< Its `timeout` is for each step.
  std::int64_t steps = 20;
  std::string step{};   ///< The function whose return ends a step. If empty, optimizers do.
  AnySpec spec{};       ///< What applies where it calls torch.compile.
  bool layered = true;  ///< Try to give each run a private layer.
  std::optional<OtherVersion> other{};
  std::int64_t turn = 0;  ///< If set, a run is only timed, and waits after that many steps.

  /// What a run in that role has in place of this version's files and Python.
  [[nodiscard]] OtherVersion version_for(Role role) const {
    if (!other) return {};
    if (role == Role::eager || role == Role::shaken || role == Role::other) return *other;
    return {.checkout = other->checkout.reversed()};
  }
};

/// A run has failed, or has ended before its step.
struct SideEnded : Error {
  SideEnded(std::optional<Role> of, const std::string& why) : Error(why), role(of) {}
  std::optional<Role> role;  ///< Empty for the worker that checks.
};

class ScriptSide : boost::noncopyable {
 public:
  /// Starts it. It begins each step with the generators with which `leader` did, which must outlive
  /// it.
  FXBENCH_LAZY ScriptSide(const ScriptPlan& plan, Role role, const ScriptSide* leader,
                          bool is_silent, double jitter = 0)
      : role_(role),
        leader_(leader),
        timeout_(plan.capture.timeout),
        stop_(plan.capture.stop),
        run_(plan.words, options_for(plan), {},
             {name_of(role_), recorder_for(plan, jitter), is_silent,
              [plan, role](const auto& folder) {
                const Checkout checkout = plan.version_for(role).checkout;
                const std::filesystem::path home = checkout.moved(std::filesystem::current_path());
                std::vector<std::string> places = plan.words;
                places.insert(places.end(), {checkout.away, checkout.here});
                confine_script(places, plan.capture.save_inputs, plan.layered, folder);
                if (checkout.is_set()) std::filesystem::current_path(home);
              },
              plan.version_for(role)}),
        listener_(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    const Descriptor folder(::open(run_.folder().c_str(), O_PATH | O_CLOEXEC));
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    (path_through(folder) + "/steps").copy(address.sun_path, sizeof address.sun_path - 1);
    if (::bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0 ||
        ::listen(listener_.get(), SOMAXCONN) != 0) {
      throw file_error("create", run_.folder() / "steps");
    }
    run_.start();
    deadline_ = now() + timeout_;
  }

  ~ScriptSide() {
    // Only its owner can enter the kernel's folders in the layer, and only after this.
    std::error_code ignored;
    for (const auto& layer : std::filesystem::directory_iterator(folder() / "layer", ignored))
      std::filesystem::permissions(layer.path() / "work/work", std::filesystem::perms::owner_all,
                                   ignored);
  }

  [[nodiscard]] Role role() const { return role_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return run_.folder(); }

  /// Those that it has finished.
  [[nodiscard]] std::int64_t steps() const { return steps_; }

  /// Of each rank, from when they last waited.
  [[nodiscard]] const std::vector<StepRecord>& records() const { return records_; }

  /// Lets it run until all of its ranks wait again. False if it has ended well instead. Throws
  /// SideEnded if it has failed, and Interrupted.
  FXBENCH_LAZY bool advance() {
    if (stop_ != nullptr && stop_->load()) throw Interrupted{};
    for (const StepRecord& one : records_) {
      if (leader_ == nullptr || !one.is_end) break;
      const auto known = leader_->generators_.find({steps_, one.rank});
      if (known != leader_->generators_.end())
        ask(one.rank, python_call("side.take_generators", known->second));
    }
    for (auto& [rank, link] : links_) link.send("go");
    if (!links_.empty()) deadline_ = now() + timeout_;
    std::map<std::int64_t, StepRecord> found;
    const auto hear = [&](LineSocket& link) {
      const auto line = link.receive([&] { return keep_waiting(); });
      if (!line) return std::optional<StepRecord>();
      const auto record = decoded<StepRecord>(parse_json(*line), Missing::default_value);
      if (!found.emplace(record.rank, record).second)
        throw InputError("several of its processes take steps, and are not ranks of one group");
      return std::optional(record);
    };
    for (auto& [rank, link] : links_) {
      if (!hear(link)) return has_ended();
    }
    while (found.empty() || std::ssize(found) < found.begin()->second.ranks) {
      if (!wait_to_read(listener_, [&] { return keep_waiting(); })) return has_ended();
      LineSocket link(Descriptor(::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
      const std::optional<StepRecord> record = hear(link);
      if (!record) return has_ended();
      links_.emplace(record->rank, std::move(link));
    }
    records_.clear();
    for (auto& [rank, record] : found) records_.push_back(std::move(record));
    steps_ += records_[0].is_end ? 1 : 0;
    for (const StepRecord& one : records_) {
      if (leader_ == nullptr) generators_[{steps_, one.rank}] = one.generators;
    }
    return true;
  }

  /// The value of an expression over `side`, as text. Throws SideEnded.
  FXBENCH_LAZY std::string ask(std::int64_t rank, const std::string& code) {
    if (!links_.contains(rank)) throw SideEnded(role_, "it ended between two steps");
    LineSocket& link = links_.at(rank);
    deadline_ = now() + timeout_;
    link.send(dump_line(Json::array({"run", encode(Source{.call = code})})));
    const auto line = link.receive([&] { return keep_waiting(); });
    if (!line && !has_ended()) throw SideEnded(role_, "it ended between two steps");
    const Json reply = parse_json(line.value_or(""));
    if (reply.contains("problem"))
      throw SideEnded(role_, decoded<Problem>(reply["problem"], Missing::default_value).reason);
    return decoded<std::string>(reply["value"]);
  }

  /// Kills it, if it has not ended, and gives what it has recorded.
  FXBENCH_LAZY ScriptOutcome end() {
    try {
      for (auto& [rank, link] : links_) {
        if (role_ == Role::own || role_ == Role::other) ask(rank, "side.wind_up()");
      }
    } catch (const SideEnded&) {
      // It has sent its graphs after each step too.
    }
    run_.end();
    links_.clear();
    return run_.outcome();
  }

 private:
  [[nodiscard]] CaptureOptions options_for(const ScriptPlan& plan) const {
    CaptureOptions options = plan.capture;
    options.timeout = {};
    if (role_ != Role::own) options.save_inputs.clear();
    return options;
  }

  [[nodiscard]] Source recorder_for(const ScriptPlan& plan, double jitter) const {
    const Source context = role_ == Role::twin ? plan.spec.eager_random.value()
                                               : Source{.call = "contextlib.nullcontext()"};
    const Source& compiler = plan.spec.callable_source.value();
    Source source = plan.turn > 0 ? subject_modules().source("script_timing", "TimedSide")
                                  : subject_modules().source("script_side", "ScriptSide");
    source.include(compiler).include(context);
    source.helpers.push_back(
        "side_settings.update(step=" + python_string(plan.step) +
        ", steps=" + std::to_string(plan.steps) + ", turn=" + std::to_string(plan.turn) +
        ", jitter=" + python_value(Argument::real(jitter)) +
        ", compiler=lambda function: " + compiler.call + ", context=lambda: " + context.call + ')');
    return source;
  }

  bool keep_waiting() { return run_.goes_on() && (timeout_ == Seconds{} || now() < deadline_); }

  /// For when a rank has gone, or is late. Always false.
  FXBENCH_LAZY bool has_ended() {
    links_.clear();
    while (keep_waiting()) continue;
    is_late_ = is_late_ || run_.goes_on();
    run_.end();
    if (stop_ != nullptr && stop_->load()) throw Interrupted{};
    if (is_late_)
      throw SideEnded(role_, "it made no step within the --timeout of " + format_time(timeout_));
    if (const std::string failure = run_.failure(); !failure.empty())
      throw SideEnded(role_, failure);
    return false;
  }

  Role role_;
  const ScriptSide* leader_;
  Seconds timeout_;
  const std::atomic<bool>* stop_;
  ScriptRun run_;
  Descriptor listener_;
  std::map<std::int64_t, LineSocket> links_;
  std::vector<StepRecord> records_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::string> generators_;  ///< By step and rank.
  std::int64_t steps_ = 0;
  Seconds deadline_{};
  bool is_late_ = false;
};

}  // namespace fxbench::detail
