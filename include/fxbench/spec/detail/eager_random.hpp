// What the specs that may call Inductor give for DrawsAsEager.
#pragma once

#include <fxbench/core/source.hpp>
#include <fxbench/torch/detail/modules.hpp>

namespace fxbench::detail {

inline Source inductor_drawing_as_eager() {
  return torch_modules().source("internals", "Private.inductor_config.patch(fallback_random=True)");
}

}  // namespace fxbench::detail
