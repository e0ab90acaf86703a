// Runs a script, and follows every Python process that it starts.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/capture/detail/launch.hpp>
#include <fxbench/capture/detail/modules.hpp>
#include <fxbench/capture/detail/script_graphs.hpp>
#include <fxbench/capture/options.hpp>
#include <fxbench/core/detail/keeper.hpp>
#include <fxbench/core/detail/scratch.hpp>
#include <fxbench/core/detail/socket.hpp>
#include <fxbench/core/lazy.hpp>

namespace fxbench::detail {

/// While it lives, Ctrl-C sets `pressed` where it would have ended this program.
class CtrlCWatch : boost::noncopyable {
 public:
  CtrlCWatch() {
    pressed = false;
    ::sigaction(SIGINT, nullptr, &usual_);
    struct sigaction action{};
    action.sa_handler = [](int) { pressed = true; };
    if (usual_.sa_handler == SIG_DFL) ::sigaction(SIGINT, &action, nullptr);
  }
  ~CtrlCWatch() { ::sigaction(SIGINT, &usual_, nullptr); }

  static inline std::atomic<bool> pressed = false;

 private:
  struct sigaction usual_{};
};

/// What makes a run of a script one side of a report.
struct ScriptRole {
  std::string name{};
  Source recorder{};  ///< Its call is the name of a ScriptSide class.
  bool is_silent = false;
  /// As in KeptProgram. It is given the run's own folder.
  std::function<void(const std::filesystem::path&)> confine{};
  OtherVersion version{};
};

/// Fills a folder for the front of PYTHONPATH, from which each Python imports `sitecustomize`.
FXBENCH_LAZY void write_hook(const std::filesystem::path& folder, const CaptureOptions& options,
                             const ScriptRole& role) {
  Source hook = capture_modules().source("script_hook");
  const Checkout& checkout = role.version.checkout;
  if (checkout.is_set()) hook.include(checkout.source());
  const std::string values =
      options.save_inputs.empty() ? "" : std::filesystem::absolute(options.save_inputs).string();
  const std::string start = (checkout.is_set() ? checkout.source().call + '\n' : "") +
                            python_call("Hook", folder.string(), ::getpid(), options.module,
                                        options.calls, values, role.name) +
                            ".install()";
  // Under a name in angle brackets, its lines are not taken for the user's.
  write_file(folder / "sitecustomize.py",
             "exec(compile(" + python_string(source_text(hook) + start) +
                 ", '<fxbench/capture/hook>', 'exec'), {'__name__': 'fxbench_script'})\n");
  Source recorder = role.name.empty()
                        ? capture_modules().source("script_recorder", "ScriptRecorder")
                        : role.recorder;
  std::erase_if(recorder.helpers, [&](const std::string& module) {
    return std::count(hook.helpers.begin(), hook.helpers.end(), module) > 0;
  });
  write_file(folder / "recorder", "# fxbench/capture/joined:\n" + source_text(recorder) +
                                      "\nrecorder_class = " + recorder.call);
}

struct ScriptOutcome {
  std::vector<PlacedGraph> graphs{};  ///< By folder.
  std::vector<DynamoEvent> events{};
  std::string failure{};  ///< Also set if there is neither a graph nor an event.
};

class ScriptRun {
 public:
  /// Is given each graph when it appears, and again when its counts have changed.
  using Keep = std::function<void(const PlacedGraph&)>;

  ScriptRun(const std::vector<std::string>& words, CaptureOptions options, Keep keep,
            ScriptRole role = {})
      : options_(std::move(options)),
        keep_(std::move(keep)),
        role_(std::move(role)),
        launch_(in_version(plan_launch(words), role_.version)) {
    if (!options_.device.empty()) throw InputError("a script chooses its own device");
    if (options_.grad != Grad::automatic) throw InputError("a script chooses its own grad mode");
    if (options_.calls < 0) throw InputError("the number of calls is below zero");
  }

  FXBENCH_LAZY ScriptOutcome run() {
    const CtrlCWatch watch;
    start();
    while (goes_on()) continue;
    return outcome();
  }

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_.path(); }

  FXBENCH_LAZY void start() {
    write_hook(folder_.path(), options_, role_);
    const std::filesystem::path path = folder_.path() / "pipe";
    // We count as a writer too, so that it does not end between two of the script's messages.
    Descriptor end(::mkfifo(path.c_str(), 0600) == 0 ? ::open(path.c_str(), O_RDWR | O_CLOEXEC)
                                                     : -1);
    if (end.get() < 0) throw file_error("create", path);
    pipe_.emplace(std::move(end));
    Spawn spawn;
    const std::string others = python::variable("PYTHONPATH");
    spawn.set_variable("PYTHONPATH",
                       folder_.path().string() + (others.empty() ? "" : ':' + others));
    // The order of a set, such as a vocabulary, must be the same on each side.
    if (!role_.name.empty() && python::variable("PYTHONHASHSEED").empty())
      spawn.set_variable("PYTHONHASHSEED", "0");
    // A launcher may start whichever Python comes first.
    if (const std::filesystem::path python = role_.version.python; !python.empty())
      spawn.set_variable("PATH", python.parent_path().string() + ':' + python::variable("PATH"));
    if (role_.is_silent) {
      spawn.give_nothing(STDIN_FILENO);
      spawn.give_nothing(STDOUT_FILENO);
      spawn.give_nothing(STDERR_FILENO);
    }
    program_.emplace(spawn, launch_.command, [&] {
      if (role_.confine) role_.confine(folder_.path());
    });
    started_ = now();
  }

  /// Takes what its processes have sent, and says whether it has yet to end.
  FXBENCH_LAZY bool goes_on() {
    // A launcher may leave a script running behind it.
    ended_ = ended_ || (program_->status() && !has_running_recorders());
    if (ended_ && role_.name.empty()) program_->release();
    if (ended_ || is_due()) {
      program_->kill();
      ended_ = true;
    }
    while (const auto line = pipe_->receive([] { return false; })) {
      take(*line);
      if (!ended_ && is_due()) break;
    }
    return !ended_;
  }

  /// For when all of its processes wait.
  FXBENCH_LAZY void end() {
    if (!ended_) kill_at_ = now();
    program_->kill();
    while (goes_on()) continue;
  }

  /// Why it has ended badly. Empty if it has not.
  [[nodiscard]] std::string failure() { return failure(program_->status().value_or(0)); }

  /// Once it has ended.
  FXBENCH_LAZY ScriptOutcome outcome() {
    keep_changed(0);
    ScriptOutcome outcome{std::move(found_.graphs()), found_.events(), failure()};
    if (outcome.failure.empty() && outcome.graphs.empty() && outcome.events.empty())
      outcome.failure = why_nothing();
    std::stable_sort(outcome.graphs.begin(), outcome.graphs.end(),
                     [](const auto& a, const auto& b) { return natural_less(a.folder, b.folder); });
    return outcome;
  }

 private:
  static constexpr Seconds never{std::numeric_limits<double>::infinity()};
  /// For each process to finish its step, so that it is not killed while it writes a file.
  static constexpr Seconds patience{10};
  static constexpr Seconds rewrite_period{5};

  FXBENCH_LAZY void take(const std::string& line) {
    const Json json = Json::parse(line, nullptr, false);
    if (json.is_discarded()) return;  // Empty, or from a process that was ended in mid-line.
    auto news = decoded<ScriptNews>(json, Missing::default_value);
    if (news.loaded) loaded_ = std::min(loaded_, now());
    if (news.recording != 0) recorders_.insert(news.recording);
    if (news.parked != 0) {
      recorders_.erase(news.parked);
      kill_at_ = std::min(kill_at_, now() + patience);
    }
    named_ |= news.named;
    if (refusal_.empty()) refusal_ = news.refusal;
    if (raised_.empty() && !is_ending()) raised_ = news.raised;
    if (classes_.empty()) classes_ = news.classes;
    const std::size_t known = found_.graphs().size();
    found_.take(std::move(news));
    const bool due = now() > rewritten_ + rewrite_period;
    if (due) rewritten_ = now();
    keep_changed(due ? 0 : known);
  }

  void keep_changed(std::size_t first) {
    std::vector<PlacedGraph>& graphs = found_.graphs();
    for (std::size_t i = first; i < graphs.size(); ++i) {
      if (std::exchange(graphs[i].changed, false) && keep_) keep_(graphs[i]);
    }
  }

  [[nodiscard]] bool is_ending() const { return kill_at_ != never; }

  bool has_running_recorders() {
    std::erase_if(recorders_, [](pid_t process) { return !parent_of(process); });
    return !recorders_.empty();
  }

  /// Each process parks at its next compiled call.
  void ask_to_park() {
    if (std::exchange(asked_to_park_, true)) return;
    write_file(folder_.path() / "park", "");
    kill_at_ = std::min(kill_at_, now() + patience);
  }

  /// Whether it is time to kill the program.
  bool is_due() {
    const auto is_over = [](Seconds limit, Seconds since) {
      return limit > Seconds{} && now() > since + limit;
    };
    if (CtrlCWatch::pressed.exchange(false)) {
      if (asked_to_park_) return true;
      ask_to_park();
    }
    if (is_over(options_.duration, loaded_) || (options_.stop != nullptr && options_.stop->load()))
      ask_to_park();
    if (is_over(options_.timeout, started_) && !is_ending()) {
      refusal_ = launch_.name + " timed out after " + format_time(options_.timeout);
      ask_to_park();
    }
    return is_ending() && (now() >= kill_at_ || !has_running_recorders());
  }

  [[nodiscard]] std::string failure(int status) const {
    if (!refusal_.empty()) return refusal_;
    if (status == 0 || is_ending() || (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT))
      return "";
    if (!raised_.empty()) return launch_.name + " raised " + raised_;
    if (WIFSIGNALED(status)) return launch_.name + ": " + describe_exit(status);
    return launch_.name + " exited with " + std::to_string(WEXITSTATUS(status));
  }

  [[nodiscard]] std::string why_nothing() const {
    const std::string& name = launch_.name;
    const std::string nothing = name + " ran no tensor operation through ";
    if (is_ending() && role_.name.empty()) return nothing + "torch.compile before it was ended";
    if (loaded_ == never) {
      return nothing +
             "torch.compile: none of its processes was seen to import PyTorch. Python's -E, -I and "
             "-S, and a PYTHONPATH that is set anew, hide a process";
    }
    if (named_) return nothing + options_.module + ".forward";
    std::vector<std::string> some = classes_;
    some.resize(std::min<std::size_t>(some.size(), 8));
    const std::string offer = some.empty() ? "" : "; it has " + join(some, ", ");
    if (!options_.module.empty()) return name + " has no module class " + options_.module + offer;
    return nothing + "torch.compile. To " + (role_.name.empty() ? "capture" : "compile") +
           " a module all the same, name its class with " + "--module CLASS" + offer;
  }

  CaptureOptions options_;
  Keep keep_;
  ScriptRole role_;
  Launch launch_;
  ScratchFolder folder_;
  std::optional<LineSocket> pipe_;
  std::optional<KeptProgram> program_;
  bool ended_ = false;
  ScriptGraphs found_;
  Seconds started_{};
  Seconds loaded_ = never;
  Seconds kill_at_ = never;
  Seconds rewritten_{};
  std::set<pid_t> recorders_;  ///< Those that have not parked.
  bool asked_to_park_ = false;
  bool named_ = false;
  std::string raised_;
  std::string refusal_;
  std::vector<std::string> classes_;
};

}  // namespace fxbench::detail
