// Runs a user's program so that it can be ended whole, with nothing of it running afterwards.
#pragma once

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <csignal>
#include <cstddef>
#include <exception>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <fxbench/core/detail/child.hpp>
#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/detail/socket.hpp>
#include <fxbench/core/error.hpp>

namespace fxbench::detail {

/// Empty for a process that has ended.
inline std::optional<pid_t> parent_of(pid_t process) {
  try {
    // "7 (name) S PARENT ..."
    const std::string facts = read_file("/proc/" + std::to_string(process) + "/stat");
    const std::size_t end = facts.rfind(") ");
    if (end != std::string::npos && facts[end + 2] != 'Z') return std::stoi(facts.substr(end + 4));
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it has just ended.
  }
  return std::nullopt;
}

/// Parents come before their children.
inline std::vector<pid_t> descendants_of(pid_t root) {
  std::multimap<pid_t, pid_t> children;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc", ignored)) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    if (const auto parent = parent_of(std::stoi(name))) children.emplace(*parent, std::stoi(name));
  }
  std::vector<pid_t> tree{root};
  for (std::size_t i = 0; i < tree.size(); ++i) {
    const auto [first, last] = children.equal_range(tree[i]);
    std::for_each(first, last, [&](const auto& pair) { tree.push_back(pair.second); });
  }
  return {tree.begin() + 1, tree.end()};
}

/// All are stopped before one is killed, so that none sees another end and acts on that.
inline void kill_descendants() {
  std::vector<pid_t> stopped;
  for (std::vector<pid_t> found; (found = descendants_of(::getpid())) != stopped; stopped = found) {
    for (const pid_t process : found) ::kill(process, SIGSTOP);
  }
  std::reverse(stopped.begin(), stopped.end());
  std::erase_if(stopped, [](pid_t process) { return ::kill(process, SIGKILL) != 0; });
  while (std::any_of(stopped.begin(), stopped.end(), parent_of)) ::usleep(1000);
  while (::waitpid(-1, nullptr, WNOHANG) > 0) continue;
}

inline std::vector<int> open_descriptors() {
  std::vector<int> numbers;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", ignored))
    numbers.push_back(std::stoi(entry.path().filename()));
  std::erase_if(numbers,
                [](int number) { return ::fcntl(number, F_GETFD) < 0; });  // The listing's.
  return numbers;
}

/// A program under a keeper: a fork of this process that adopts the program's orphans, and kills
/// all of it when this object or this process ends. They have a session of their own, so a
/// terminal's Ctrl-C reaches only us.
class KeptProgram : boost::noncopyable {
 public:
  /// Throws Error if it cannot be started. The keeper first calls `confine`, which may throw that.
  KeptProgram(Spawn& spawn, const std::vector<std::string>& command,
              const std::function<void()>& confine = {})
      : KeptProgram(spawn, command, confine, socket_pair(SOCK_STREAM)) {
    const std::string error = link_->receive([] { return true; }).value_or("cannot fork");
    if (!error.empty()) throw Error(error);
  }
  ~KeptProgram() { kill(); }

  /// The wait status of its first process, once that has ended.
  std::optional<int> status() {
    if (!status_ && link_) {
      if (const auto line = link_->receive([] { return false; })) status_ = std::stoi(*line);
      if (!status_ && !parent_of(keeper_)) status_ = SIGKILL;
    }
    return status_;
  }

  /// Returns when all of it has gone.
  void kill() { dismiss_keeper("kill"); }

  /// What it has left running, such as an agent or a server, goes on without us.
  void release() { dismiss_keeper("release"); }

 private:
  KeptProgram(Spawn& spawn, const std::vector<std::string>& command,
              const std::function<void()>& confine, std::pair<Descriptor, Descriptor> ends)
      : keeper_(::fork()), link_(std::move(ends.first)) {
    if (keeper_ != 0) return;
    link_.reset();
    keep(spawn, command, confine, std::move(ends.second));
    ::_exit(0);
  }

  static void keep(Spawn& spawn, const std::vector<std::string>& command,
                   const std::function<void()>& confine, Descriptor end) noexcept {
    std::vector<int> inherited = open_descriptors();
    std::erase(inherited, end.get());
    LineSocket link(std::move(end));
    ::setsid();
    ::prctl(PR_SET_CHILD_SUBREAPER, 1);
    ::prctl(PR_SET_NAME, "script-keeper");  // It outlives `killall fxbench`.
    pid_t program = 0;
    try {
      if (confine) confine();
      program = spawn.start(command[0], command, command[0]);
    } catch (const std::exception& error) {
      link.send(error.what());
      return;
    }
    // The program may signal its whole process group, as `trap 'kill 0' EXIT` does.
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) static_cast<void>(::signal(number, SIG_IGN));
    for (const int number : inherited) ::close(number);
    link.send("");
    const auto reap = [&] {
      int status = 0;
      for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
        if (ended == program) link.send(std::to_string(status));
      }
      return true;
    };
    if (link.receive(reap) != "release") kill_descendants();
  }

  void dismiss_keeper(const char* order) {
    if (!link_) return;
    link_->send(order);
    link_.reset();
    if (keeper_ > 0) TEMP_FAILURE_RETRY(::waitpid(keeper_, nullptr, 0));
  }

  pid_t keeper_;
  std::optional<LineSocket> link_;
  std::optional<int> status_;
};

}  // namespace fxbench::detail
