// The Python modules of capture/.
#pragma once

#include <fxbench/torch/detail/modules.hpp>

namespace fxbench::detail {

inline const ModuleSet& capture_modules() {
  // clang-format off
  static const ModuleSet& all = *new ModuleSet("capture", {&torch_modules()}, {
    {"account",
#include <fxbench/capture/detail/account.py>
    }, {"calls",
#include <fxbench/capture/detail/calls.py>
    }, {"capture",
#include <fxbench/capture/detail/capture.py>
    }, {"describe_basics",
#include <fxbench/capture/detail/describe_basics.py>
    }, {"describe_graph",
#include <fxbench/capture/detail/describe_graph.py>
    }, {"describe_inputs",
#include <fxbench/capture/detail/describe_inputs.py>
    }, {"describe_settings",
#include <fxbench/capture/detail/describe_settings.py>
    }, {"describe_tensors",
#include <fxbench/capture/detail/describe_tensors.py>
    }, {"find_module",
#include <fxbench/capture/detail/find_module.py>
    }, {"imports",
#include <fxbench/capture/detail/imports.py>
    }, {"instance",
#include <fxbench/capture/detail/instance.py>
    }, {"live_load",
#include <fxbench/capture/detail/live_load.py>
    }, {"live_outline",
#include <fxbench/capture/detail/live_outline.py>
    }, {"live_pickle",
#include <fxbench/capture/detail/live_pickle.py>
    }, {"live_save",
#include <fxbench/capture/detail/live_save.py>
    }, {"live_tensors",
#include <fxbench/capture/detail/live_tensors.py>
    }, {"live_trim",
#include <fxbench/capture/detail/live_trim.py>
    }, {"live_try",
#include <fxbench/capture/detail/live_try.py>
    }, {"names",
#include <fxbench/capture/detail/names.py>
    }, {"packages",
#include <fxbench/capture/detail/packages.py>
    }, {"pickle_classes",
#include <fxbench/capture/detail/pickle_classes.py>
    }, {"pickle_code",
#include <fxbench/capture/detail/pickle_code.py>
    }, {"pickle_constants",
#include <fxbench/capture/detail/pickle_constants.py>
    }, {"pickle_objects",
#include <fxbench/capture/detail/pickle_objects.py>
    }, {"private_memory",
#include <fxbench/capture/detail/private_memory.py>
    }, {"reach",
#include <fxbench/capture/detail/reach.py>
    }, {"record",
#include <fxbench/capture/detail/record.py>
    }, {"recorder",
#include <fxbench/capture/detail/recorder.py>
    }, {"replayable",
#include <fxbench/capture/detail/replayable.py>
    }, {"script_hook",
#include <fxbench/capture/detail/script_hook.py>
    }, {"script_recorder",
#include <fxbench/capture/detail/script_recorder.py>
    }, {"seen_sizes",
#include <fxbench/capture/detail/seen_sizes.py>
    }, {"target_form",
#include <fxbench/capture/detail/target_form.py>
    }, {"targets",
#include <fxbench/capture/detail/targets.py>
    }, {"unpickle",
#include <fxbench/capture/detail/unpickle.py>
  }});
  // clang-format on
  return all;
}

}  // namespace fxbench::detail
