// One run of a script, which waits at the end of each step until it is told to go on.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>
#include <boost/core/noncopyable.hpp>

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
#include <fxbench/core/detail/any_policy.hpp>
#include <fxbench/core/detail/file_guard.hpp>
#include <fxbench/core/detail/private_layer.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/graph/print.hpp>
#include <fxbench/subject/detail/whole_source.hpp>
#include <fxbench/trial/detail/protocol.hpp>

namespace fxbench::detail {

/// What one rank says when it waits.
struct StepRecord {
  std::int64_t rank = 0;
  std::int64_t ranks = 1;
  bool is_end = true;  ///< Otherwise it is about to make its first update, and says no more.
  double seconds = 0;
  std::optional<double> waited{};  ///< For a DataLoader, if it asked one.
  std::optional<std::int64_t> peak{};
  bool compiled = false;       ///< Dynamo was at work in this step.
  bool profiled = false;       ///< Finding the peak has slowed it.
  double compile_seconds = 0;  ///< So far.
  std::optional<double> loss{};
  std::string batch{};           ///< A digest of what loaders gave.
  std::vector<double> inputs{};  ///< A few elements of those of its first call at a site.
  std::string stream{};          ///< A digest of the state of its generators.
  bool draws = false;            ///< What is compiled on the other side draws random numbers.
  double roundoff = 0;
  std::string uncompared{};
  std::string device{};
  std::vector<std::string> notes{};
};

}  // namespace fxbench::detail

FXBENCH_DETAIL_FIELDS(fxbench::detail::StepRecord, rank, ranks, is_end, seconds, waited, peak,
                      compiled, profiled, compile_seconds, loss, batch, inputs, stream, draws,
                      roundoff, uncompared, device, notes);

namespace fxbench::detail {

/// How a script is to be run.
struct ScriptPlan {
  std::vector<std::string> words{};  ///< As they follow `--`.
  CaptureOptions capture{};          ///< Its `timeout` is for each step.
  std::int64_t steps = 20;
  std::string step{};   ///< The function whose return ends a step. If empty, optimizers do.
  AnySpec spec{};       ///< What applies where it calls torch.compile.
  bool layered = true;  ///< Try to give each run a private layer.
};

/// A run has failed, or has ended before its step.
struct SideEnded : Error {
  SideEnded(std::string of, const std::string& why) : Error(why), role(std::move(of)) {}
  std::string role;  ///< Or "checking", for the worker. Empty if all runs have failed alike.
};

/// The roles are "own", which is the script under the spec; "again", which is the same once more;
/// "eager"; "twin", which is compiled to draw eager's random numbers; and "shaken", which is eager
/// with other rounding errors.
class ScriptSide : boost::noncopyable {
 public:
  /// Starts it.
  FXBENCH_LAZY ScriptSide(const ScriptPlan& plan, std::string role, bool is_silent,
                          double jitter = 0)
      : role_(std::move(role)),
        timeout_(plan.capture.timeout),
        stop_(plan.capture.stop),
        run_(plan.words, options_for(plan), {},
             {role_, recorder_for(plan, jitter), is_silent,
              [plan](const auto& folder) { confine(plan, folder); }}),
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

  [[nodiscard]] const std::string& role() const { return role_; }
  [[nodiscard]] const std::filesystem::path& folder() const { return run_.folder(); }

  /// Those that it has finished.
  [[nodiscard]] std::int64_t steps() const { return steps_; }

  /// Of each rank, from when they last waited.
  [[nodiscard]] const std::vector<StepRecord>& records() const { return records_; }

  /// Lets it run until all of its ranks wait again. False if it has ended well instead. Throws
  /// SideEnded if it has failed, and Interrupted.
  FXBENCH_LAZY bool advance() {
    if (stop_ != nullptr && stop_->load()) throw Interrupted{};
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
        if (role_ == "own") ask(rank, "side.wind_up()");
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
    if (role_ != "own") options.save_inputs.clear();
    return options;
  }

  [[nodiscard]] Source recorder_for(const ScriptPlan& plan, double jitter) const {
    const Source context = role_ == "twin" ? plan.spec.eager_random.value()
                                           : Source{.call = "contextlib.nullcontext()"};
    const Source& compiler = plan.spec.callable_source.value();
    Source source = subject_modules().source("script_side").include(compiler).include(context);
    source.helpers.push_back("side_settings.update(step=" + python_string(plan.step) +
                             ", jitter=" + python_value(Argument::real(jitter)) +
                             ", compiler=lambda function: " + compiler.call +
                             ", context=lambda: " + context.call + ')');
    return source;
  }

  /// In the keeper. What the layer does not cover gets stand-ins.
  FXBENCH_LAZY static void confine(const ScriptPlan& plan, const std::filesystem::path& folder) {
    std::error_code ignored;
    Paths places{".", path_variable("HOME"), "/tmp", std::filesystem::temp_directory_path(),
                 "/dev/shm"};
    for (const std::string& word : plan.words) places.emplace_back(word.substr(word.find('=') + 1));
    for (const auto& entry : std::filesystem::directory_iterator(".", ignored)) {
      if (entry.is_symlink(ignored)) places.push_back(entry);
    }
    std::erase(places, std::filesystem::path());
    Paths real{folder, cache_home(), cache_folder()};
    if (!plan.capture.save_inputs.empty())
      real.push_back(std::filesystem::absolute(plan.capture.save_inputs));
    for (const std::filesystem::path& one : real) std::filesystem::create_directories(one, ignored);
    const Paths covered =
        plan.layered ? PrivateLayer::enter(places, real, folder / "layer") : Paths{};
    FileGuard& guard = FileGuard::of_this_process();
    guard.start(/*in_worker=*/true);
    for (const Paths& free : {covered, real}) {
      for (const std::filesystem::path& one : free) guard.leave_alone(one);
    }
    try {
      guard.divert();
    } catch (const Skipped&) {
      const std::filesystem::path here = std::filesystem::current_path();
      if (std::none_of(covered.begin(), covered.end(),
                       [&](auto& top) { return is_inside(here, top); })) {
        throw Error(
            "this system can keep the runs of a script out of your files neither with "
            "a mount namespace nor with seccomp; report on a step function instead");
      }
    }
  }

  bool keep_waiting() { return run_.goes_on() && (timeout_ == Seconds{} || now() < deadline_); }

  /// For when a rank has gone, or is late. Always false.
  FXBENCH_LAZY bool has_ended() {
    links_.clear();
    while (keep_waiting()) continue;
    const bool late = run_.goes_on();
    run_.end();
    if (stop_ != nullptr && stop_->load()) throw Interrupted{};
    if (late)
      throw SideEnded(role_, "it made no step within the --timeout of " + format_time(timeout_));
    if (const std::string failure = run_.failure(); !failure.empty())
      throw SideEnded(role_, failure);
    return false;
  }

  std::string role_;
  Seconds timeout_;
  const std::atomic<bool>* stop_;
  ScriptRun run_;
  Descriptor listener_;
  std::map<std::int64_t, LineSocket> links_;
  std::vector<StepRecord> records_;
  std::int64_t steps_ = 0;
  Seconds deadline_{};
};

}  // namespace fxbench::detail
