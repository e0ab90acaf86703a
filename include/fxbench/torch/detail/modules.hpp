// The Python modules of torch/.
#pragma once

#include <fxbench/python/detail/modules.hpp>

namespace fxbench::detail {

inline const ModuleSet& torch_modules() {
  static const auto* all = new ModuleSet("torch", {&python_modules()},
#include <fxbench/torch/detail/cache_keys.py>
#include <fxbench/torch/detail/caches.py>
#include <fxbench/torch/detail/compile_costs.py>
#include <fxbench/torch/detail/compile_sites.py>
#include <fxbench/torch/detail/configs.py>
#include <fxbench/torch/detail/custom_ops.py>
#include <fxbench/torch/detail/dynamo.py>
#include <fxbench/torch/detail/events.py>
#include <fxbench/torch/detail/fake_inputs.py>
#include <fxbench/torch/detail/host_marks.py>
#include <fxbench/torch/detail/inductor_marks.py>
#include <fxbench/torch/detail/internals.py>
#include <fxbench/torch/detail/logs.py>
#include <fxbench/torch/detail/machine.py>
#include <fxbench/torch/detail/marks.py>
#include <fxbench/torch/detail/one_rank.py>
#include <fxbench/torch/detail/openmp.py>
#include <fxbench/torch/detail/origins.py>
#include <fxbench/torch/detail/ports.py>
#include <fxbench/torch/detail/preload.py>
#include <fxbench/torch/detail/script_watch.py>
#include <fxbench/torch/detail/seeds.py>
#include <fxbench/torch/detail/steps.py>
#include <fxbench/torch/detail/subclasses.py>
#include <fxbench/torch/detail/switches.py>
#include <fxbench/torch/detail/takeover.py>
#include <fxbench/torch/detail/tampering.py>
#include <fxbench/torch/detail/turns.py>
#include <fxbench/torch/detail/uncompiled.py>
#include <fxbench/torch/detail/variables.py>
#include <fxbench/torch/detail/vector_probes.py>
#include <fxbench/torch/detail/without_data.py>
  );
  return *all;
}

}  // namespace fxbench::detail
