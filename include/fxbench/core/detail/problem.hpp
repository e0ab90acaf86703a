// Why a step has no result.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/core/measurement.hpp>

namespace fxbench::detail {

struct Problem {
  Status status = Status::failed;  ///< Never `ok`.
  std::string reason{};
  bool timed_out = false;
  bool killed = false;  ///< Something else ended its process, so another try may go well.

  /// What stands in the place of a time.
  [[nodiscard]] Measurement as_measurement(std::string_view timer) const {
    return {.status = status, .reason = reason, .timer = std::string(timer)};
  }

  bool operator==(const Problem&) const = default;
};

/// A process of ours crashed or hung. The message says how.
struct WorkerLost : Error {
  explicit WorkerLost(const std::string& how, bool late = false, bool by_signal = false)
      : Error(how), timed_out(late), killed(by_signal) {}

  [[nodiscard]] Problem problem() const { return {Status::failed, what(), timed_out, killed}; }

  bool timed_out;
  bool killed;
};

/// The program sets variables that PyTorch has read already, so its worker must start again with
/// them. It is not an `Error`, so that nothing takes it for a result.
struct NeedsVariables {
  std::vector<std::string> settings;  ///< Each is NAME=value.
};

/// As CUDA, its libraries, PyTorch on the host and Python put it.
inline bool tells_of_no_memory(const std::string& text) {
  constexpr std::array words{"out of memory", "ALLOC_FAILED", "t allocate memory", "MemoryError"};
  return std::any_of(words.begin(), words.end(),
                     [&](const char* some) { return text.find(some) != text.npos; });
}

}  // namespace fxbench::detail
