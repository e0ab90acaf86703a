// What is asked about one step of a script. It needs no LibTorch.
#pragma once

#include <cstdint>
#include <string>

namespace fxbench::detail {

struct StepQuestion {
  std::int64_t rank = 0;
  /// The role of the side whose forward and backward passes are judged. The update is always that
  /// of the script's own side.
  std::string role = "own";
  bool shaken = false;  ///< That side has made the step too, and shows what rounding can do.
  double roundoff = 0;  ///< As in Outcome.
  bool random = false;  ///< Count the own side's values towards the test of their law.
};

}  // namespace fxbench::detail
