// The Python that loads and builds a target.
#pragma once

#include <filesystem>
#include <string>

#include <fxbench/core/source.hpp>
#include <fxbench/core/target.hpp>
#include <fxbench/graph/detail/source.hpp>
#include <fxbench/graph/validate.hpp>
#include <fxbench/python/detail/target_name.hpp>

namespace fxbench::detail {

inline Source target_helpers() {
  Source source = replay_source();
  for (const char* text : {
#include <fxbench/python/detail/private_text.py>
           ,
#include <fxbench/python/detail/errors.py>
           ,
#include <fxbench/python/detail/packages.py>
           ,
#include <fxbench/python/detail/reach.py>
           ,
#include <fxbench/python/detail/target_form.py>
           ,
#include <fxbench/python/detail/targets.py>
       }) {
    source.include(embedded_source(text));
  }
  return source;
}

/// `call` gives the TargetFile. Throws InputError for a file that is missing, or no device.
inline Source target_source(const Target& target, bool absolute = false) {
  if (!target.device.empty() && !is_device(target.device))
    throw InputError(python_string(target.device) + " is not a device such as cpu or cuda:0");
  const auto [file, function, module] = parse_target(target.name);
  Source source = target_helpers();
  const std::string path =
      absolute ? std::filesystem::absolute(file).lexically_normal().string() : file;
  source.call = "TargetFile(" + python_string(path) + ", " + python_string(function) + ", " +
                python_string(target.device) + ", " + python_string(to_string(target.grad)) + ", " +
                python_string(module) + ", " +
                python_string(std::filesystem::current_path().string()) + ')';
  return source;
}

}  // namespace fxbench::detail
