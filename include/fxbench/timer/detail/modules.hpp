// The Python modules of timer/.
#pragma once

#include <fxbench/python/detail/module_set.hpp>

namespace fxbench::detail {

inline const ModuleSet& timer_modules() {
  static const auto* all = new ModuleSet("timer", {},
#include <fxbench/timer/detail/common.py>
#include <fxbench/timer/detail/event.py>
#include <fxbench/timer/detail/kernel_time.py>
#include <fxbench/timer/detail/wall.py>
#include <fxbench/timer/detail/with_memory.py>
  );
  return *all;
}

}  // namespace fxbench::detail
