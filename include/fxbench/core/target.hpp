// A user's program as a subject: the real callable, and not a graph of it.
#pragma once

#include <string>

#include <fxbench/core/result.hpp>

namespace fxbench {

struct Target {
  /// `file.py:function`, a file in KernelBench's form, or a `.pt2` file.
  std::string name{};
  /// Moves the model and its inputs there first. A KernelBench file goes to the GPU by default.
  std::string device{};
  Grad grad = Grad::automatic;
  /// Specs wrap the whole callable, even if the program compiles parts of it itself.
  bool wrap = false;

  bool operator==(const Target&) const = default;
};

}  // namespace fxbench
