// The files that load the copy of a live model.
#pragma once

#include <string>
#include <vector>

#include <fxbench/capture/detail/modules.hpp>
#include <fxbench/capture/detail/target_source.hpp>
#include <fxbench/core/source.hpp>

namespace fxbench::detail {

/// A file that stands beside what `save_live` wrote, under the same stem. `names` are
/// identifiers: of the target's function, or of each saved backend.
inline std::string live_file_text(const std::vector<std::string>& names, bool is_target) {
  const std::string stem = "os.path.splitext(os.path.abspath(__file__))[0]";
  Source source = capture_modules().source("live_load");
  source.helpers.push_back(
      is_target ? "def " + names.at(0) + "():\n    return LiveCopy(" + stem + ").adopted_target()"
                : '[' + join(names, ", ") + "] = LiveCopy(" + stem + ").value");
  return "# Loads a copy of what a Python session gave fxbench. It needs that Python, and not "
         "fxbench.\n" +
         source_text(source);
}

}  // namespace fxbench::detail
