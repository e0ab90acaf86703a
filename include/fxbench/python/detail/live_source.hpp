// The Python that copies a live model out of its session, and the files that load it again.
#pragma once

#include <string>
#include <vector>

#include <fxbench/core/source.hpp>
#include <fxbench/python/detail/record_source.hpp>
#include <fxbench/python/detail/target_source.hpp>

namespace fxbench::detail {

inline Source live_load_source() {
  return replay_source()
      .include(unpickle_source())
      .include(embedded_source(
#include <fxbench/python/detail/live_load.py>
          ));
}

/// Defines `save_live` for the session, and `try_live` for the process that tries its copy.
inline Source live_save_source() {
  Source source = record_source().include(target_helpers()).include(live_load_source());
  source.include({.imports = {"import torch._dynamo"}})
      .include(embedded_source(
#include <fxbench/python/detail/live_outline.py>
          ))
      .include(embedded_source(
#include <fxbench/python/detail/live_try.py>
          ))
      .include(embedded_source(
#include <fxbench/python/detail/live_trim.py>
          ))
      .include(embedded_source(
#include <fxbench/python/detail/live_pickle.py>
          ))
      .include(embedded_source(
#include <fxbench/python/detail/live_save.py>
          ));
  return source;
}

/// A file that stands beside what `save_live` wrote, under the same stem. `names` are
/// identifiers: of the target's function, or of each saved backend.
inline std::string live_file_text(const std::vector<std::string>& names, bool is_target) {
  const std::string stem = "os.path.splitext(os.path.abspath(__file__))[0]";
  Source source = live_load_source();
  source.helpers.push_back(
      is_target ? "def " + names.at(0) + "():\n    return LiveCopy(" + stem + ").adopted_target()"
                : '[' + join(names, ", ") + "] = LiveCopy(" + stem + ").value");
  return "# Loads a copy of what a Python session gave fxbench. It needs that Python, and not "
         "fxbench.\n" +
         source_text(source);
}

}  // namespace fxbench::detail
