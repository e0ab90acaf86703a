// The Python modules of subject/.
#pragma once

#include <fxbench/capture/detail/modules.hpp>

namespace fxbench::detail {

inline const ModuleSet& subject_modules() {
  // clang-format off
  static const ModuleSet& all = *new ModuleSet("subject", {&capture_modules()}, {
    {"ambient",
#include <fxbench/subject/detail/ambient.py>
    }, {"arguments",
#include <fxbench/subject/detail/arguments.py>
    }, {"draw",
#include <fxbench/subject/detail/draw.py>
    }, {"eager",
#include <fxbench/subject/detail/eager.py>
    }, {"gradients",
#include <fxbench/subject/detail/gradients.py>
    }, {"harness",
#include <fxbench/subject/detail/harness.py>
    }, {"in_float64",
#include <fxbench/subject/detail/in_float64.py>
    }, {"observe",
#include <fxbench/subject/detail/observe.py>
    }, {"real_compile",
#include <fxbench/subject/detail/real_compile.py>
    }, {"rebuild",
#include <fxbench/subject/detail/rebuild.py>
    }, {"replay",
#include <fxbench/subject/detail/replay.py>
    }, {"rival_weights",
#include <fxbench/subject/detail/rival_weights.py>
    }, {"side",
#include <fxbench/subject/detail/side.py>
    }, {"thunder_levels",
#include <fxbench/subject/detail/thunder_levels.py>
    }, {"thunder_split",
#include <fxbench/subject/detail/thunder_split.py>
    }, {"values",
#include <fxbench/subject/detail/values.py>
  }});
  // clang-format on
  return all;
}

}  // namespace fxbench::detail
