// The Python modules of spec/.
#pragma once

#include <fxbench/subject/detail/modules.hpp>

namespace fxbench::detail {

inline const ModuleSet& spec_modules() {
  static const auto* all = new ModuleSet("spec", {&subject_modules()},
#include <fxbench/spec/detail/aot_inductor.py>
#include <fxbench/spec/detail/backend.py>
#include <fxbench/spec/detail/checkouts.py>
#include <fxbench/spec/detail/cuda_graph.py>
#include <fxbench/spec/detail/inductor.py>
#include <fxbench/spec/detail/nvfuser.py>
#include <fxbench/spec/detail/nvfuser_decompose.py>
#include <fxbench/spec/detail/nvfuser_definition.py>
#include <fxbench/spec/detail/nvfuser_memory.py>
#include <fxbench/spec/detail/nvfuser_operators.py>
#include <fxbench/spec/detail/thunder.py>
#include <fxbench/spec/detail/torch_compile.py>
  );
  return *all;
}

}  // namespace fxbench::detail
