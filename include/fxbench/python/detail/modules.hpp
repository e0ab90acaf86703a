// The Python modules of python/.
#pragma once

#include <fxbench/python/detail/module_set.hpp>

namespace fxbench::detail {

inline const ModuleSet& python_modules() {
  // clang-format off
  static const ModuleSet& all = *new ModuleSet("python", {}, {
    {"environment",
#include <fxbench/python/detail/environment.py>
    }, {"errors",
#include <fxbench/python/detail/errors.py>
    }, {"interpreter",
#include <fxbench/python/detail/interpreter.py>
    }, {"places",
#include <fxbench/python/detail/places.py>
    }, {"private_text",
#include <fxbench/python/detail/private_text.py>
    }, {"remarks",
#include <fxbench/python/detail/remarks.py>
  }});
  // clang-format on
  return all;
}

}  // namespace fxbench::detail
