// The options of capture() and capture_script().
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <string>

#include <fxbench/core/target.hpp>
#include <fxbench/core/units.hpp>

namespace fxbench {

struct CaptureOptions {
  /// Moves the model and its inputs there first. A KernelBench file goes to the GPU by default.
  std::string device{};
  /// A folder to save the real input values in. Without it they are drawn to match.
  std::filesystem::path save_inputs{};
  Grad grad = Grad::automatic;

  // The rest are for scripts.

  /// A module class whose `forward` is captured, for a script that does not call torch.compile.
  std::string module{};
  /// Ends it once one compiled callable has been called so often. Zero is no limit.
  std::int64_t calls = 0;
  /// Ends it so long after it imported PyTorch. Zero is no limit.
  Seconds duration{};
  /// Ends it so long after its start, as a failure. Zero is no limit.
  Seconds timeout{};
  /// Ends it when set. If there is none, Ctrl-C does that, unless the program handles Ctrl-C.
  const std::atomic<bool>* stop = nullptr;

  bool wrap = false;  ///< As in Target. It does not apply to scripts.
};

}  // namespace fxbench
