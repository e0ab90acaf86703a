// Where a catalog's workers run: how a program becomes one, and how a command reaches them.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/cuda/detail/driver.hpp>
#include <fxbench/torch/detail/preload.hpp>
#include <fxbench/worker/detail/process.hpp>
#include <fxbench/worker/detail/server.hpp>

namespace fxbench::detail {

/// The catalogs that this program can serve, because its `main` calls `serve_worker`.
inline std::set<std::string>& served_catalogs() {
  static std::set<std::string> keys;
  return keys;
}

/// Set in a worker that was started anew and not forked.
inline constexpr const char* unforked_variable = "FXBENCH_WORKER_UNFORKED";

/// Replaces a fork that cannot use CUDA by a new run of the fork server's own command.
inline void start_anew(const std::string& key) {
  std::vector<std::string> words = split(read_file("/proc/self/cmdline"), '\0');
  words.pop_back();
  ::setenv(worker_variable, key.c_str(), 1);
  ::setenv(unforked_variable, "1", 1);
  ::execv("/proc/self/exe", argument_list(words).data());
  std::perror("cannot start the worker again");
  ::_exit(1);
}

/// Answers on the worker's socket until the parent goes.
FXBENCH_LAZY [[noreturn]] void answer_requests(const Catalog& catalog) {
  ::fcntl(worker_socket, F_SETFD, FD_CLOEXEC);
  ::fcntl(turns_file, F_SETFD, FD_CLOEXEC);
  // If the parent is killed outright, the worker and its compilers must not run on.
  std::thread([] {
    pollfd hangup{worker_socket, POLLRDHUP, 0};
    while (::poll(&hangup, 1, -1) <= 0) {
    }
    ::kill(-::getpid(), SIGKILL);
    ::_exit(0);
  }).detach();

  LineSocket parent{Descriptor(worker_socket)};
  Server server(catalog, Server::Place::own_process);
  const Announce announce = [&](const std::string& stage) {
    parent.send(dump_line({{"stage", stage}}));
  };
  while (const auto line = parent.receive([] { return true; })) {
    const Json reply = server.answer(Json::parse(*line), announce);
    static_cast<void>(std::fflush(nullptr));
    parent.send(dump_line(reply));
  }
  ::kill(-::getpid(), SIGKILL);
  ::_exit(0);
}

/// In a process that was started to serve this catalog, it never returns.
FXBENCH_LAZY void serve_if_worker(const Catalog& catalog) {
  served_catalogs().insert(catalog.key());
  const char* key = std::getenv(worker_variable);
  if (key == nullptr || key != catalog.key()) return;
  const bool unforked = std::getenv(unforked_variable) != nullptr;
  const bool warm = std::getenv(warm_variable) != nullptr;
  ::unsetenv(warm_variable);
  ::unsetenv(worker_variable);
  ::unsetenv(unforked_variable);
  if (!unforked) {
    ::fcntl(worker_socket, F_SETFD, FD_CLOEXEC);
    attempt(preload_for_forks);  // A worker meets the same fault, and reports it.
    const auto has_used_cuda = [] {
      int gpus = 0;
      return cuda::call_driver("cuDeviceGetCount", &gpus);
    };
    bool used_cuda = has_used_cuda();
    const std::function<void()> warm_up = [&] {
      attempt(warm_up_for_forks);
      used_cuda = has_used_cuda();
    };
    serve_forks(fork_with_python, warm ? warm_up : nullptr);
    if (used_cuda) start_anew(catalog.key());
  }
  answer_requests(catalog);
}

/// Connects to servers in this process, where only exceptions can be survived.
FXBENCH_LAZY std::function<Connection(bool)> connect_in_process(const Catalog& catalog,
                                                                const std::atomic<bool>* stop) {
  return [&catalog, stop](bool /*quiet*/) -> Connection {
    return [stop, server = std::make_shared<Server>(catalog, Server::Place::callers_process)](
               const Json& request, Seconds /*timeout*/, const Announce& announce) {
      if (stop != nullptr && stop->load()) throw Interrupted{};
      return server->answer(request, announce);
    };
  };
}

}  // namespace fxbench::detail
