// The Python modules of torch/.
#pragma once

#include <fxbench/python/detail/modules.hpp>

namespace fxbench::detail {

inline const ModuleSet& torch_modules() {
  // clang-format off
  static const ModuleSet& all = *new ModuleSet("torch", {&python_modules()}, {
    {"cache_keys",
#include <fxbench/torch/detail/cache_keys.py>
    }, {"caches",
#include <fxbench/torch/detail/caches.py>
    }, {"configs",
#include <fxbench/torch/detail/configs.py>
    }, {"custom_ops",
#include <fxbench/torch/detail/custom_ops.py>
    }, {"dynamo",
#include <fxbench/torch/detail/dynamo.py>
    }, {"events",
#include <fxbench/torch/detail/events.py>
    }, {"fake_inputs",
#include <fxbench/torch/detail/fake_inputs.py>
    }, {"inductor_marks",
#include <fxbench/torch/detail/inductor_marks.py>
    }, {"internals",
#include <fxbench/torch/detail/internals.py>
    }, {"machine",
#include <fxbench/torch/detail/machine.py>
    }, {"marks",
#include <fxbench/torch/detail/marks.py>
    }, {"one_rank",
#include <fxbench/torch/detail/one_rank.py>
    }, {"preload",
#include <fxbench/torch/detail/preload.py>
    }, {"steps",
#include <fxbench/torch/detail/steps.py>
    }, {"subclasses",
#include <fxbench/torch/detail/subclasses.py>
    }, {"switches",
#include <fxbench/torch/detail/switches.py>
    }, {"takeover",
#include <fxbench/torch/detail/takeover.py>
    }, {"triton_kernels",
#include <fxbench/torch/detail/triton_kernels.py>
    }, {"turns",
#include <fxbench/torch/detail/turns.py>
    }, {"without_data",
#include <fxbench/torch/detail/without_data.py>
  }});
  // clang-format on
  return all;
}

}  // namespace fxbench::detail
