// A worker process, which answers requests of one line each.
#pragma once

#include <poll.h>
#include <unistd.h>
#include <boost/core/noncopyable.hpp>
#include <map>

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/detail/socket.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/units.hpp>
#include <fxbench/trial/detail/fork_server.hpp>
#include <fxbench/trial/detail/protocol.hpp>

namespace fxbench::detail {

class WorkerProcess : boost::noncopyable {
 public:
  /// With `quiet` its output is kept for the message if it dies. Otherwise it goes to our stderr.
  WorkerProcess(std::shared_ptr<ForkServer> server, bool quiet, const std::atomic<bool>* stop)
      : server_(std::move(server)), stop_(stop) {
    auto [ours, theirs] = socket_pair(SOCK_STREAM);
    socket_.emplace(std::move(ours));
    pid_ = server_->start(theirs.get(), quiet ? log_.descriptor() : STDERR_FILENO, stop);
  }

  ~WorkerProcess() { end(); }

  /// As a Connection.
  FXBENCH_LAZY Json exchange(const Json& request, Seconds timeout, const Announce& announce) {
    log_.clear();
    socket_->send(dump_line(request));
    while (true) {
      Json reply = Json::parse(receive(timeout));
      if (!reply.contains("stage")) return reply;
      announce(reply["stage"].get<std::string>());
    }
  }

 private:
  /// Throws WorkerLost if it dies or is silent for `timeout`, and Interrupted once `stop` is set.
  std::string receive(Seconds timeout) {
    const Seconds deadline = now() + timeout;
    const auto stopped = [&] { return stop_ != nullptr && stop_->load(); };
    const auto late = [&] { return timeout > Seconds{} && now() > deadline; };
    if (stopped()) throw Interrupted{};
    if (auto line = socket_->receive([&] { return !stopped() && !late() && !has_exited(); }))
      return *line;
    if (stopped()) throw Interrupted{};
    if (late() && !has_exited()) {
      end();
      throw WorkerLost("it timed out after " + format_time(timeout), true);
    }
    // Its socket closes a moment before its exit status is there.
    for (int i = 0; i < 500 && !has_exited() && !server_->has_gone(); ++i) ::poll(nullptr, 0, 10);
    const std::optional<int> status = end();
    const bool killed = !status || (WIFSIGNALED(*status) &&
                                    (WTERMSIG(*status) == SIGKILL || WTERMSIG(*status) == SIGTERM));
    throw WorkerLost((status ? describe_exit(*status) : "the process ended") + log_.last_words(),
                     /*late=*/false, killed);
  }

  [[nodiscard]] bool has_exited() const {
    return server_->ask(ForkVerb::has_exited, pid_).value_or(0) != 0;
  }

  /// Without a fork server, the worker ends itself when its socket closes.
  std::optional<int> end() {
    if (pid_ == 0) return std::nullopt;
    // Leaving a GPU takes a process a tenth of a second, in which the server can serve others.
    server_->ask(ForkVerb::kill, pid_);
    while (server_->ask(ForkVerb::has_exited, pid_) == 0) ::poll(nullptr, 0, 2);
    return server_->ask(ForkVerb::end, std::exchange(pid_, 0));
  }

  std::shared_ptr<ForkServer> server_;
  const std::atomic<bool>* stop_;
  OutputLog log_;
  std::optional<LineSocket> socket_;
  pid_t pid_ = 0;
};

FXBENCH_LAZY Connection connect_through(std::shared_ptr<ForkServer> server, bool quiet,
                                        const std::atomic<bool>* stop) {
  const auto process = std::make_shared<WorkerProcess>(std::move(server), quiet, stop);
  return [process](const Json& request, Seconds timeout, const Announce& announce) {
    return process->exchange(request, timeout, announce);
  };
}

/// A server for this program's own workers that was started ahead of its first pool, by its key.
inline std::map<std::string, std::shared_ptr<ForkServer>>& early_servers() {
  static std::map<std::string, std::shared_ptr<ForkServer>> servers;
  return servers;
}

/// Connects to new processes, all forked from one server that starts with the first of them. With
/// `warm`, it goes on to do Inductor's first-time work while those run.
FXBENCH_LAZY std::function<Connection(bool)> connect_to_processes(
    const std::vector<std::string>& command, const std::string& key, const std::atomic<bool>* stop,
    bool warm) {
  struct Shared {
    std::mutex mutex;
    std::shared_ptr<ForkServer> server;
  };
  const auto shared = std::make_shared<Shared>();
  if (command.empty() && early_servers().contains(key))
    shared->server = early_servers().extract(key).mapped();
  return [=](bool quiet) -> Connection {
    const std::scoped_lock lock(shared->mutex);
    if (!shared->server || shared->server->has_gone())
      shared->server = std::make_shared<ForkServer>(command, key, warm);
    return connect_through(shared->server, quiet, stop);
  };
}

}  // namespace fxbench::detail
