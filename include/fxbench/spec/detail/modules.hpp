// The Python modules of spec/.
#pragma once

#include <fxbench/subject/detail/modules.hpp>

namespace fxbench::detail {

inline const ModuleSet& spec_modules() {
  // clang-format off
  static const ModuleSet& all = *new ModuleSet("spec", {&subject_modules()}, {
    {"aot_inductor",
#include <fxbench/spec/detail/aot_inductor.py>
    }, {"backend",
#include <fxbench/spec/detail/backend.py>
    }, {"checkouts",
#include <fxbench/spec/detail/checkouts.py>
    }, {"cuda_graph",
#include <fxbench/spec/detail/cuda_graph.py>
    }, {"inductor",
#include <fxbench/spec/detail/inductor.py>
    }, {"nvfuser",
#include <fxbench/spec/detail/nvfuser.py>
    }, {"nvfuser_decompose",
#include <fxbench/spec/detail/nvfuser_decompose.py>
    }, {"nvfuser_definition",
#include <fxbench/spec/detail/nvfuser_definition.py>
    }, {"nvfuser_memory",
#include <fxbench/spec/detail/nvfuser_memory.py>
    }, {"nvfuser_operators",
#include <fxbench/spec/detail/nvfuser_operators.py>
    }, {"thunder",
#include <fxbench/spec/detail/thunder.py>
    }, {"torch_compile",
#include <fxbench/spec/detail/torch_compile.py>
  }});
  // clang-format on
  return all;
}

}  // namespace fxbench::detail
