// Importing Thunder and splitting a graph for it, which its spec and the levels both need.
#pragma once

#include <string>
#include <vector>

#include <fxbench/core/error.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/graph/argument.hpp>
#include <fxbench/python/interpreter.hpp>
#include <fxbench/subject/detail/modules.hpp>

namespace fxbench::detail {

/// Whether Thunder could be imported. The spec says why not.
inline bool try_importing_thunder() {
  try {
    python::Namespace(subject_modules().source("thunder_split")).call("import_thunder");
    return true;
  } catch (const Skipped&) {
    return false;
  }
}

/// The names in "a+b", each an identifier or a dotted path.
inline std::vector<std::string> thunder_names(const std::string& option, const std::string& text) {
  if (text.empty()) return {};
  std::vector<std::string> names = split(text, '+');
  for (const std::string& name : names) {
    for (const std::string& part : split(name, '.')) {
      if (is_identifier(part)) continue;
      throw InputError("thunder's " + option + " should be names joined by +, not " +
                       python_string(text));
    }
  }
  return names;
}

}  // namespace fxbench::detail
