// The Python modules of repro/.
#pragma once

#include <fxbench/subject/detail/modules.hpp>
#include <fxbench/timer/detail/modules.hpp>

namespace fxbench::detail {

inline const ModuleSet& repro_modules() {
  // clang-format off
  static const ModuleSet& all = *new ModuleSet("repro", {&subject_modules(), &timer_modules()}, {
    {"check",
#include <fxbench/repro/detail/check.py>
    }, {"check_graph",
#include <fxbench/repro/detail/check_graph.py>
    }, {"check_later",
#include <fxbench/repro/detail/check_later.py>
    }, {"check_law",
#include <fxbench/repro/detail/check_law.py>
    }, {"check_slope",
#include <fxbench/repro/detail/check_slope.py>
    }, {"check_values",
#include <fxbench/repro/detail/check_values.py>
    }, {"literals",
#include <fxbench/repro/detail/literals.py>
    }, {"pytest_file",
#include <fxbench/repro/detail/pytest_file.py>
    }, {"run",
#include <fxbench/repro/detail/run.py>
    }, {"run_script",
#include <fxbench/repro/detail/run_script.py>
    }, {"whole_check",
#include <fxbench/repro/detail/whole_check.py>
    }, {"whole_run",
#include <fxbench/repro/detail/whole_run.py>
  }});
  // clang-format on
  return all;
}

}  // namespace fxbench::detail
