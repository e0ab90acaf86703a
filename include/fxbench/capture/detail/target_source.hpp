// The Python that loads and builds a target.
#pragma once

#include <filesystem>
#include <string>

#include <fxbench/capture/detail/modules.hpp>
#include <fxbench/capture/detail/target_name.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/target.hpp>
#include <fxbench/graph/validate.hpp>

namespace fxbench::detail {

/// `call` gives the TargetFile. Throws InputError for a file that is missing, or no device.
inline Source target_source(const Target& target, bool absolute = false) {
  if (!target.device.empty() && !is_device(target.device))
    throw InputError(python_string(target.device) + " is not a device such as cpu or cuda:0");
  const auto [file, function, module] = parse_target(target.name);
  const std::string path =
      absolute ? std::filesystem::absolute(file).lexically_normal().string() : file;
  return capture_modules().source(
      "targets", python_call("TargetFile", path, function, target.device, to_string(target.grad),
                             module, std::filesystem::current_path().string()));
}

}  // namespace fxbench::detail
