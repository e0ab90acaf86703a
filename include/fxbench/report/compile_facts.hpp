// What lies behind a side's compile time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/units.hpp>
#include <fxbench/graph/graph.hpp>

namespace fxbench {

/// A loop that Dynamo unrolled, or like modules that it traced one by one, in a large graph.
struct Repetition {
  SourceLine source{};  ///< Of the loop. It may be empty for blocks.
  std::string block{};  ///< Such as "DecoderLayer (layers.*)". Empty for a plain loop.
  std::int64_t times = 0;
  std::int64_t operators = 0;  ///< That it made, of the graph's `all_operators`.
  std::int64_t all_operators = 0;

  bool operator==(const Repetition&) const = default;
};

struct CompileFacts {
  /// The part of the compile time that a process or a new cache pays once, whatever it compiles.
  Seconds start_up{};
  double cached = 0;                       ///< The share of the graphs that Inductor's cache had.
  std::optional<Repetition> repetition{};  ///< In the largest graph that has one.
  std::vector<std::string> ungraphed{};    ///< Why CUDA graphs were skipped, where they were.
  /// What its CUDA graphs hold for good, in whole segments. A call of theirs shows no peak.
  std::optional<std::int64_t> set_aside_bytes{};

  bool operator==(const CompileFacts&) const = default;
};

}  // namespace fxbench
