// The process that imports PyTorch once and forks every worker: its loop, and the handle on it.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <boost/core/noncopyable.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <fxbench/core/detail/child.hpp>
#include <fxbench/core/detail/socket.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/core/units.hpp>
#include <fxbench/trial/detail/protocol.hpp>

namespace fxbench::detail {

/// Set in the fork server to the key of the catalog that it is to serve.
inline constexpr const char* worker_variable = "FXBENCH_WORKER";
/// Set in a fork server that is to warm up.
inline constexpr const char* warm_variable = "FXBENCH_WORKER_WARM";
/// The fork server's socket, and then each worker's.
inline constexpr int worker_socket = 3;
/// An empty file that all workers have, and lock to take turns.
inline constexpr int turns_file = 4;
/// Each worker's own socket to the fork server, through which it starts the sides of a target.
inline constexpr int sides_socket = 5;

/// A request is one of these and a worker's process number. Each has one number as its answer.
enum class ForkVerb : std::uint8_t {
  start,       ///< With a socket and an output. Gives the process number, or minus errno.
  has_exited,  ///< Leaves it unreaped, so that its process group's number cannot go to another.
  kill,        ///< Kills its process group, and does not wait.
  end          ///< Kills its process group. Gives its wait status.
};

/// Kills a child's process group, and gives the child's wait status.
inline int end_group(pid_t leader) {
  int status = 0;
  ::kill(-leader, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(leader, &status, 0));
  return status;
}

/// The fork server's loop, which runs none of the user's code. Each worker leads its own process
/// group, so that ending it ends the compilers that it started. Its sides end with it too.
class ForkLoop {
 public:
  /// `warm_up`, if there is one, runs at once if nobody waits, or else when the first workers have
  /// been at work for a while.
  ForkLoop(std::function<pid_t()> fork, std::function<void()> warm_up)
      : fork_(std::move(fork)), warm_up_(std::move(warm_up)) {
    static_cast<void>(std::signal(SIGCHLD, SIG_DFL));  // If it is ignored, no status is kept.
    clients_[0].socket = Descriptor(::fcntl(worker_socket, F_DUPFD_CLOEXEC, sides_socket + 1));
  }

  /// Returns only in a new worker.
  void serve() {
    pollfd waiting{clients_[0].socket.get(), POLLIN, 0};
    if (warm_up_ && ::poll(&waiting, 1, 0) == 0) std::exchange(warm_up_, nullptr)();
    while (true) {
      const pid_t asker = next_asker();
      Packet request;
      if (!request.receive(clients_[asker].socket)) {
        if (asker == 0) ::_exit(0);
        clients_[asker].socket = Descriptor();
        continue;
      }
      const auto verb = static_cast<ForkVerb>(request.numbers[0]);
      const int answer =
          verb == ForkVerb::start ? start(request, asker) : answer_about(verb, request.numbers[1]);
      if (verb == ForkVerb::start && answer == 0) return;
      Packet{{answer}}.send(clients_[asker].socket);
      if (warm_up_ && verb == ForkVerb::has_exited && now() > last_start_ + Seconds(0.3))
        std::exchange(warm_up_, nullptr)();
    }
  }

 private:
  struct Client {
    Descriptor socket{};
    pid_t owner = 0;
  };

  [[nodiscard]] pid_t next_asker() const {
    std::vector<pollfd> sockets;
    sockets.reserve(clients_.size());
    for (const auto& entry : clients_) sockets.push_back({entry.second.socket.get(), POLLIN, 0});
    while (::poll(sockets.data(), sockets.size(), -1) <= 0) {
    }
    auto client = clients_.begin();
    for (std::size_t i = 0; sockets[i].revents == 0; ++i) ++client;
    return client->first;
  }

  int start(const Packet& request, pid_t owner) {
    const Descriptor socket(request.descriptors[0]);
    const Descriptor output(request.descriptors[1]);
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return -errno;
    Descriptor ours(ends[0]);
    const Descriptor theirs(ends[1]);
    static_cast<void>(std::fflush(nullptr));
    last_start_ = now();
    const pid_t child = fork_();
    if (child < 0) return -errno;
    ::setpgid(child, child);  // On both sides, since either may run first.
    if (child == 0) {
      ::dup2(socket.get(), worker_socket);
      ::dup2(theirs.get(), sides_socket);
      ::dup2(output.get(), STDOUT_FILENO);
      ::dup2(output.get(), STDERR_FILENO);
    } else {
      clients_[child] = {std::move(ours), owner};
    }
    return child;
  }

  int answer_about(ForkVerb verb, pid_t worker) {
    if (worker == 0 || !clients_.contains(worker)) return verb == ForkVerb::has_exited ? 1 : 0;
    if (verb == ForkVerb::has_exited) {
      siginfo_t info{};
      const int failed =
          ::waitid(P_PID, static_cast<id_t>(worker), &info, WEXITED | WNOHANG | WNOWAIT);
      return failed != 0 || info.si_pid != 0 ? 1 : 0;
    }
    std::vector<pid_t> sides;
    for (const auto& [pid, client] : clients_) {
      if (client.owner == worker) sides.push_back(pid);
    }
    for (const pid_t side : sides) answer_about(verb, side);
    ::kill(-worker, SIGKILL);
    if (verb == ForkVerb::kill) return 0;
    clients_.erase(worker);
    return end_group(worker);
  }

  std::function<pid_t()> fork_;
  std::function<void()> warm_up_;
  std::map<pid_t, Client> clients_;  ///< The command is 0.
  Seconds last_start_{};
};

/// Takes a process's output. It has no name, so not even a killed run leaves it behind.
class OutputLog {
 public:
  OutputLog() : file_(::memfd_create("fxbench-output", MFD_CLOEXEC)) {
    if (file_.get() < 0) throw file_error("create", "a worker's log");
    ::fcntl(file_.get(), F_SETFL, O_APPEND);
  }

  [[nodiscard]] int descriptor() const { return file_.get(); }

  void clear() const { std::ignore = ::ftruncate(file_.get(), 0); }

  /// The last line with a colon before it, or nothing.
  [[nodiscard]] std::string last_words() const {
    std::string text(1U << 16U, '\0');
    const off_t start = std::max<off_t>(::lseek(file_.get(), 0, SEEK_END) - std::ssize(text), 0);
    const ssize_t count = ::pread(file_.get(), text.data(), text.size(), start);
    text.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    text.erase(text.find_last_not_of(" \n") + 1);
    text.erase(0, text.rfind('\n') + 1);
    return text.empty() ? "" : ": " + valid_utf8(text.substr(0, 400));
  }

 private:
  Descriptor file_;
};

/// What starts this program again, where its executable alone does not, as for a Python module.
inline std::vector<std::string>& own_command() {
  static std::vector<std::string> command;
  return command;
}

/// It may be used from several threads. The server leads a process group, so Ctrl-C reaches only
/// us.
class ForkServer : boost::noncopyable {
 public:
  /// `command` is a program with its arguments. Empty means this program.
  ForkServer(std::vector<std::string> command, const std::string& key, bool warm) {
    auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
    socket_ = std::move(ours);
    Spawn spawn;
    spawn.give(log_.descriptor(), STDOUT_FILENO);
    spawn.give(log_.descriptor(), STDERR_FILENO);
    spawn.give(theirs.get(), worker_socket);
    const Descriptor file(::memfd_create("fxbench-turns", MFD_CLOEXEC));
    const Descriptor turns(::fcntl(file.get(), F_DUPFD_CLOEXEC, sides_socket + 1));
    spawn.give(turns.get(), turns_file);
    spawn.give_nothing(sides_socket);  // So that no import takes the number.
    spawn.give_nothing(STDIN_FILENO);
    spawn.lead_group();
    spawn.set_variable(worker_variable, key);
    if (warm) spawn.set_variable(warm_variable, "1");
    if (command.empty()) command = own_command();
    const std::string program = command.empty() ? "/proc/self/exe" : command[0];
    if (command.empty()) command = {"fxbench-worker"};
    pid_ = spawn.start(program, command, "the worker command " + program);
  }

  /// For a worker: the server that it was forked from.
  explicit ForkServer(Descriptor socket) : socket_(std::move(socket)) {}

  ~ForkServer() {
    if (pid_ > 0) end_group(pid_);
  }

  /// The first call waits for the imports. Throws WorkerLost if the server has gone.
  pid_t start(int socket, int output, const std::atomic<bool>* stop) {
    const std::optional<int> worker =
        ask({{static_cast<int>(ForkVerb::start)}, {socket, output}}, stop);
    if (stop != nullptr && stop->load()) throw Interrupted{};
    if (!worker) throw WorkerLost(describe_exit(status_) + log_.last_words());
    if (*worker < 0)
      throw Error(std::string("cannot start a worker process: ") + std::strerror(-*worker));
    return *worker;
  }

  /// Empty if the server has gone. Its workers then still run, but nobody can have their status.
  std::optional<int> ask(ForkVerb verb, pid_t worker) {
    return ask({{static_cast<int>(verb), worker}}, nullptr);
  }

  [[nodiscard]] bool has_gone() {
    const std::scoped_lock lock(mutex_);
    pollfd hangup{socket_.get(), POLLRDHUP, 0};
    return socket_.get() < 0 || ::poll(&hangup, 1, 0) > 0;
  }

 private:
  std::optional<int> ask(Packet packet, const std::atomic<bool>* stop) {
    const std::scoped_lock lock(mutex_);
    if (socket_.get() < 0) return std::nullopt;
    const auto wanted = [&] { return stop == nullptr || !stop->load(); };
    if (packet.send(socket_) && wait_to_read(socket_, wanted) && packet.receive(socket_))
      return packet.numbers[0];
    socket_ = Descriptor();
    if (pid_ > 0) status_ = end_group(std::exchange(pid_, 0));
    return std::nullopt;
  }

  std::mutex mutex_;
  OutputLog log_;
  Descriptor socket_;
  pid_t pid_ = 0;
  int status_ = 0;
};

}  // namespace fxbench::detail
