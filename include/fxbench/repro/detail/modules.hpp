// The Python modules of repro/.
#pragma once

#include <fxbench/subject/detail/modules.hpp>
#include <fxbench/timer/detail/modules.hpp>

namespace fxbench::detail {

inline const ModuleSet& repro_modules() {
  static const auto* all = new ModuleSet("repro", {&subject_modules(), &timer_modules()},
#include <fxbench/repro/detail/check.py>
#include <fxbench/repro/detail/check_graph.py>
#include <fxbench/repro/detail/check_later.py>
#include <fxbench/repro/detail/check_law.py>
#include <fxbench/repro/detail/check_slope.py>
#include <fxbench/repro/detail/pytest_file.py>
#include <fxbench/repro/detail/run.py>
#include <fxbench/repro/detail/short.py>
#include <fxbench/repro/detail/whole_check.py>
#include <fxbench/repro/detail/whole_run.py>
  );
  return *all;
}

}  // namespace fxbench::detail
