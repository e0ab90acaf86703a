// All that capturing a target found out.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <fxbench/core/target.hpp>
#include <fxbench/graph/format.hpp>
#include <fxbench/report/file.hpp>

namespace fxbench::detail {

/// How far a capture got.
enum class Reached : std::uint8_t {
  nothing,  ///< The target cannot be loaded or built.
  built,    ///< Its calls raise in eager mode.
  eager,    ///< They run there, and raise under Dynamo.
  end
};

constexpr auto enum_names(Reached /*unused*/) {
  return std::to_array<std::string_view>({"nothing", "built", "eager", "end"});
}

/// What the scheduler must know of a target's real callable.
struct TargetFacts {
  Reached reached = Reached::end;
  std::vector<std::string> rivals{};
  double held_bytes = 0;     ///< Of one instance.
  double working_bytes = 0;  ///< A generous guess at one instance in both passes.
  std::string unwatched{};   ///< Why Dynamo's events are not known, if so.
};

struct Captured {
  std::vector<Graph> graphs{};
  TargetSummary summary{};  ///< It has no name.
  TargetFacts facts{};
  std::vector<std::size_t> outgrown{};  ///< The graphs that only the first calls run.
};

}  // namespace fxbench::detail

FXBENCH_DETAIL_FIELDS(fxbench::Target, name, device, grad);
FXBENCH_DETAIL_FIELDS(fxbench::detail::TargetFacts, reached, rivals, held_bytes, working_bytes,
                      unwatched);
FXBENCH_DETAIL_FIELDS(fxbench::detail::Captured, graphs, summary, facts, outgrown);
