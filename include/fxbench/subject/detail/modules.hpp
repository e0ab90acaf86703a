// The Python modules of subject/.
#pragma once

#include <fxbench/capture/detail/modules.hpp>

namespace fxbench::detail {

inline const ModuleSet& subject_modules() {
  static const auto* all = new ModuleSet("subject", {&capture_modules()},
#include <fxbench/subject/detail/ambient.py>
#include <fxbench/subject/detail/arguments.py>
#include <fxbench/subject/detail/as_backend.py>
#include <fxbench/subject/detail/checksum.py>
#include <fxbench/subject/detail/counterparts.py>
#include <fxbench/subject/detail/draw.py>
#include <fxbench/subject/detail/eager.py>
#include <fxbench/subject/detail/generators.py>
#include <fxbench/subject/detail/gpu_loan.py>
#include <fxbench/subject/detail/gradients.py>
#include <fxbench/subject/detail/harness.py>
#include <fxbench/subject/detail/in_float64.py>
#include <fxbench/subject/detail/narrow_draws.py>
#include <fxbench/subject/detail/native_backend.py>
#include <fxbench/subject/detail/no_dropout.py>
#include <fxbench/subject/detail/observe.py>
#include <fxbench/subject/detail/observer.py>
#include <fxbench/subject/detail/other_values.py>
#include <fxbench/subject/detail/parcel.py>
#include <fxbench/subject/detail/pasted.py>
#include <fxbench/subject/detail/plain_side.py>
#include <fxbench/subject/detail/rebuild.py>
#include <fxbench/subject/detail/replay.py>
#include <fxbench/subject/detail/results.py>
#include <fxbench/subject/detail/rival_weights.py>
#include <fxbench/subject/detail/script_link.py>
#include <fxbench/subject/detail/script_results.py>
#include <fxbench/subject/detail/script_side.py>
#include <fxbench/subject/detail/script_state.py>
#include <fxbench/subject/detail/script_timing.py>
#include <fxbench/subject/detail/script_updates.py>
#include <fxbench/subject/detail/side.py>
#include <fxbench/subject/detail/sketches.py>
#include <fxbench/subject/detail/slope.py>
#include <fxbench/subject/detail/step_meter.py>
#include <fxbench/subject/detail/step_state.py>
#include <fxbench/subject/detail/step_store.py>
#include <fxbench/subject/detail/stepper.py>
#include <fxbench/subject/detail/thunder_levels.py>
#include <fxbench/subject/detail/thunder_split.py>
#include <fxbench/subject/detail/values.py>
#include <fxbench/subject/detail/variation.py>
#include <fxbench/subject/detail/whole.py>
  );
  return *all;
}

}  // namespace fxbench::detail
