// Has a worker that is about to tune a kernel wait until no other worker would disturb its trials.
#pragma once

#include <ATen/Context.h>
#include <ATen/record_function.h>
#include <fcntl.h>
#include <poll.h>
#include <boost/core/noncopyable.hpp>

#include <cerrno>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/units.hpp>
#include <fxbench/subject/detail/replay.hpp>
#include <fxbench/torch/detail/modules.hpp>
#include <fxbench/trial/detail/fork_server.hpp>

namespace fxbench::detail {

/// What a worker is doing. turns.py has the same numbers.
enum class Activity : std::uint8_t { idle, compiling, running, tuning_gpu, tuning_host };

/// Locks on two bytes of a file that all workers have: one for the host, and one for the GPU. A
/// worker shares what it uses, and holds it alone to tune. A dead worker's locks go with it.
class Turns : boost::noncopyable {
 public:
  /// For one request. `keep_alive` is called every so often while it waits for others.
  FXBENCH_LAZY explicit Turns(std::function<void()> keep_alive)
      : keep_alive_(std::move(keep_alive)),
        hooks_(std::make_unique<python::Entered>(hooks().eval("hooks.taking_turns()"))),
        callback_(at::addGlobalCallback(
            at::RecordFunctionCallback(&before_operator).scopes({at::RecordScope::FUNCTION}))) {
    current() = this;
    change_to(Activity::running);
    waited_ = {};
  }

  ~Turns() {
    hooks_.reset();
    at::removeCallback(callback_);
    current() = nullptr;
    unlock();
  }

  /// For other workers, since the present request began its work.
  static Seconds waited() { return current() == nullptr ? Seconds{} : current()->waited_; }

  /// It holds nothing while `wait` runs, in which a side's process takes turns of its own.
  FXBENCH_LAZY static void while_idle(const std::function<void()>& wait) {
    from_python(static_cast<int>(Activity::idle));
    const struct Afterwards {
      ~Afterwards() { from_python(static_cast<int>(Activity::running)); }
    } afterwards;
    wait();
  }

 private:
  static Turns*& current() {
    static Turns* turns = nullptr;
    return turns;
  }

  FXBENCH_LAZY static const python::Namespace& hooks() {
    static const auto* scope = [] {
      const auto* made = new python::Namespace(torch_modules().source("turns"));
      made->exec("hooks = " +
                 python_call("TurnHooks", reinterpret_cast<std::uintptr_t>(&from_python)));
      return made;
    }();
    return *scope;
  }

  static void from_python(int activity) {
    if (current() != nullptr) current()->change_to(static_cast<Activity>(activity));
  }

  /// cuDNN tries its algorithms inside a convolution's first call.
  static std::unique_ptr<at::ObserverContext> before_operator(const at::RecordFunction& function) {
    const std::string_view name = function.name();
    if (at::globalContext().benchmarkCuDNN() &&
        (name.starts_with("aten::cudnn_convolution") || name == "aten::convolution_backward")) {
      from_python(static_cast<int>(Activity::tuning_gpu));
    }
    return nullptr;
  }

  static bool lock(short kind, off_t start, off_t length) {
    struct flock wanted{};
    wanted.l_type = kind;
    wanted.l_start = start;
    wanted.l_len = length;
    return ::fcntl(turns_file, F_SETLK, &wanted) == 0 || (errno != EAGAIN && errno != EACCES);
  }

  static void unlock() { lock(F_UNLCK, 0, 2); }

  /// It holds nothing while it waits, so two workers never wait for each other.
  FXBENCH_LAZY void change_to(Activity next) {
    const std::scoped_lock guard(mutex_);
    if (std::exchange(activity_, next) == next) return;
    const auto take = [&] {
      if (next == Activity::idle) return lock(F_UNLCK, 0, 2);
      if (next == Activity::tuning_host) return lock(F_WRLCK, 0, 2);
      if (next == Activity::tuning_gpu) return lock(F_RDLCK, 0, 1) && lock(F_WRLCK, 1, 1);
      if (next == Activity::compiling) return lock(F_UNLCK, 1, 1) && lock(F_RDLCK, 0, 1);
      return lock(F_RDLCK, 0, 2);
    };
    const Seconds start = now();
    for (int tries = 0; !take(); ++tries) {
      unlock();
      if (tries % 50 == 0) keep_alive_();
      ::poll(nullptr, 0, 4);
    }
    waited_ += now() - start;
  }

  std::function<void()> keep_alive_;
  std::unique_ptr<python::Entered> hooks_;
  at::CallbackHandle callback_;
  std::mutex mutex_;
  Activity activity_ = Activity::idle;
  Seconds waited_{};
};

}  // namespace fxbench::detail
