// The options and the answer of a check in a test suite.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/core/accuracy.hpp>
#include <fxbench/core/measurement.hpp>

namespace fxbench {

struct CheckOptions {
  /// Sampling ends with the verdict, so this larger budget is spent only on a close call.
  MeasureOptions measure{.budget = Seconds(2)};
  bool backward = true;       ///< False leaves the backward pass out of the claim.
  bool check_results = true;  ///< Compare with eager, before timing and after.
  /// Each script goes into a new folder inside this one. Empty means the system's temporary folder.
  std::filesystem::path scripts{};
  CheckTolerance tolerance{};  ///< For the results, not for the times.
};

/// True only if the claim was shown to hold. It prints as its message.
struct [[nodiscard]] Assessment {
  /// From best to worst. The worst part decides.
  enum class Outcome : std::uint8_t { passed, skipped, inconclusive, failed };

  Outcome outcome = Outcome::failed;
  std::string message{};
  std::vector<std::filesystem::path> scripts{};  ///< After a failure; the spec's first.

  [[nodiscard]] bool failed() const { return outcome == Outcome::failed; }
  explicit operator bool() const { return outcome == Outcome::passed; }
  bool operator==(const Assessment&) const = default;

  friend std::ostream& operator<<(std::ostream& out, const Assessment& assessment) {
    return out << assessment.message;
  }
};

constexpr auto enum_names(Assessment::Outcome /*unused*/) {
  return std::to_array<std::string_view>({"passed", "skipped", "inconclusive", "failed"});
}

}  // namespace fxbench
