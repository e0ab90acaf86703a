// Takes tensors from another process.
#pragma once

#include <functional>
#include <string>

#include <fxbench/core/lazy.hpp>
#include <fxbench/python/interpreter.hpp>
#include <fxbench/subject/detail/attempt.hpp>
#include <fxbench/subject/detail/modules.hpp>

namespace fxbench::detail {

/// Copies of the list that `code` gives in a process that has the module parcel. `evaluate` runs an
/// expression there, and gives its value as text.
FXBENCH_LAZY python::Object fetch_parcel(
    const std::function<std::string(const std::string&)>& evaluate, const std::string& code) {
  static const auto* scope = new python::Namespace(subject_modules().source("parcel"));
  const auto packed = [&](bool lends) {
    return evaluate(python_call("pack_tensors", Code{code}, lends));
  };
  const std::string parcel = packed(true);
  python::Object found;
  // Some sandboxes keep one process out of another's memory on a GPU.
  if (attempt([&] { found = scope->call("unpack_tensors", parcel); }))
    found = scope->call("unpack_tensors", packed(false));
  evaluate("drop_parcel()");
  return found;
}

}  // namespace fxbench::detail
