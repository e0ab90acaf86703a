// Notices when other programs take the CPU from this one, which inflates wall times.
#pragma once

#include <algorithm>
#include <boost/core/noncopyable.hpp>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <fxbench/core/measurement.hpp>
#include <fxbench/core/statistics.hpp>
#include <fxbench/core/units.hpp>

namespace fxbench::detail {

/// How long a thread has been ready to run with no core free. A process's own folder in /proc gives
/// that of its main thread. Zero if Linux does not say.
inline Seconds wait_of_thread(const std::filesystem::path& folder) {
  double running = 0;
  double waiting = 0;
  std::ifstream(folder / "schedstat") >> running >> waiting;
  return Seconds(waiting * 1e-9);
}

/// The sum over a process's threads, which can be more than the time that has passed.
inline Seconds time_without_a_core(const std::string& process = "self") {
  Seconds total{};
  std::error_code error;
  for (std::filesystem::directory_iterator task("/proc/" + process + "/task", error), end;
       !error && task != end; task.increment(error))
    total += wait_of_thread(task->path());
  return total;
}

inline constexpr const char* busy_warning =
    "other work kept the CPU busy, so this time may be much too long";

inline bool was_starved(const Measurement& measurement) {
  const std::vector<std::string>& warnings = measurement.warnings;
  return std::find(warnings.begin(), warnings.end(), busy_warning) != warnings.end();
}

/// Keeps only the quickest sample of a round whose calling thread spent `waiting`, a share of its
/// time, without a core. Waits come in whole time slices, which hide a small change in the other
/// samples. All are kept if they differ by more than the waits explain, since that is the program's
/// own doing.
inline void keep_least_disturbed(Measurement& round, double waiting) {
  if (!round.ok() || round.samples.empty() || !round.kernels.empty()) return;
  const Seconds quickest = std::ranges::min(round.samples);
  if (mean(round.samples) * (1 - waiting) <= 1.3 * quickest) round.samples = {quickest};
}

/// Stops these processes while it lives. After its turn a side's idle threads spin for a while, or
/// for good, and would take cores from the next side.
class Suspended : boost::noncopyable {
 public:
  explicit Suspended(std::vector<pid_t> processes) : processes_(std::move(processes)) {
    for (const pid_t process : processes_) ::kill(process, SIGSTOP);
  }
  ~Suspended() {
    for (const pid_t process : processes_) ::kill(process, SIGCONT);
  }

 private:
  std::vector<pid_t> processes_;
};

/// One stalled OpenMP thread turns a 50 µs operator into a steady 8 ms, which looks like a result.
class ContentionWatch {
 public:
  static constexpr double starving = 0.2;  ///< A share of the time.

  /// `waited` adds up the waits of the threads that are watched.
  explicit ContentionWatch(std::function<Seconds()> waited = [] { return time_without_a_core(); })
      : waited_(std::move(waited)) {}

  /// Their waits, as a share of the time so far.
  [[nodiscard]] double waiting() const { return (waited_() - before_) / (now() - start_); }

  [[nodiscard]] bool was_starved() const {
    return now() - start_ > Seconds{0.01} && waiting() > starving;
  }

  static void warn(Measurement& measurement) {
    if (measurement.ok() && measurement.kernels.empty()) {
      measurement.warn(busy_warning);
    }
  }

 private:
  std::function<Seconds()> waited_;
  Seconds before_ = waited_();
  Seconds start_ = now();
};

/// Whether that many threads, which do nothing but run, have to wait for cores.
inline bool are_cores_short(int threads) {
  constexpr Seconds length{0.2};  // Two periods of a container's CPU quota.
  const Seconds end = now() + length;
  const auto spin = [end] {
    while (now() < end) continue;
    return wait_of_thread("/proc/thread-self");
  };
  std::vector<std::future<Seconds>> spinners(static_cast<std::size_t>(threads));
  for (std::future<Seconds>& one : spinners) one = std::async(std::launch::async, spin);
  Seconds waits{};
  for (std::future<Seconds>& one : spinners) waits += one.get();
  return waits > ContentionWatch::starving * length;
}

/// Watches processes only during their turns, since their own idle threads cause the waits between.
class TurnWatch : boost::noncopyable {
 public:
  /// With `sifts`, a turn keeps only its least disturbed sample once the CPU is seen to be busy.
  explicit TurnWatch(bool sifts) : sifts_(sifts) {}

  /// `side.process()` is its name in /proc. A side that has no process gets one during its turn.
  template <class Side>
  Measurement take(const Side& side, const std::function<Measurement()>& sample) {
    const std::string process = side.process();
    std::optional<ContentionWatch> caller;
    if (sifts_ && is_busy())
      caller.emplace([&] { return wait_of_thread("/proc/" + side.process()); });
    const Seconds before = time_without_a_core(process);
    Measurement result = sample();
    // A thread that has ended takes its waits with it.
    waits_ += std::max(time_without_a_core(process) - before, Seconds{});
    if (caller) keep_least_disturbed(result, caller->waiting());
    return result;
  }

  /// Since the last restart.
  [[nodiscard]] bool is_busy() const { return watch_.was_starved(); }
  void restart() { watch_ = started(); }

 private:
  ContentionWatch started() {
    return ContentionWatch([this] { return waits_; });
  }

  bool sifts_;
  Seconds waits_{};
  ContentionWatch watch_ = started();
};

}  // namespace fxbench::detail
