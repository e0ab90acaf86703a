// Asks the interpreter for the versions and hardware that a time belongs to.
#pragma once

#include <vector>

#include <fxbench/core/environment.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/python/interpreter.hpp>
#include <fxbench/torch/detail/modules.hpp>

namespace fxbench::detail {

/// Has the functions of machine.py.
inline const python::Namespace& machine_scope() {
  static const auto* scope = new python::Namespace(torch_modules().source("machine"));
  return *scope;
}

/// Describes this machine, with the name of the GPU numbered `gpu`.
inline Environment current_environment(int gpu = 0) {
  const std::vector<std::string> lines = machine_scope().call("environment", gpu).strings();
  return {.fxbench = std::string(version),
          .python = lines.at(0),
          .torch = lines.at(1),
          .cuda = lines.at(2),
          .triton = lines.at(3),
          .thunder = lines.at(4),
          .gpu = lines.at(5),
          .cpu = lines.at(6),
          .threads = std::stoi(lines.at(7))};
}

}  // namespace fxbench::detail
