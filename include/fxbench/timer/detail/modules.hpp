// The Python modules of timer/.
#pragma once

#include <fxbench/python/detail/module_set.hpp>

namespace fxbench::detail {

inline const ModuleSet& timer_modules() {
  // clang-format off
  static const ModuleSet& all = *new ModuleSet("timer", {}, {
    {"common",
#include <fxbench/timer/detail/common.py>
    }, {"event",
#include <fxbench/timer/detail/event.py>
    }, {"kernel_time",
#include <fxbench/timer/detail/kernel_time.py>
    }, {"wall",
#include <fxbench/timer/detail/wall.py>
    }, {"with_memory",
#include <fxbench/timer/detail/with_memory.py>
  }});
  // clang-format on
  return all;
}

}  // namespace fxbench::detail
