// BackendSpec: a user's own compiler in a Python file, written as a Dynamo backend is.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include <fxbench/capture/capture.hpp>
#include <fxbench/core/detail/file.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/spec/detail/eager_random.hpp>
#include <fxbench/spec/detail/modules.hpp>
#include <fxbench/subject/labels.hpp>
#include <fxbench/subject/options.hpp>
#include <fxbench/subject/program.hpp>

namespace fxbench {
namespace detail {

/// `call` gives the function of "file.py:fn".
inline Source load_backend_source(const std::string& target) {
  const auto [file, function, module] = parse_target(target);
  if (function.empty())
    throw InputError("name the compiler's function, as in " + file + ":compile");
  // The file is not run here, since it may crash or hang. Its text is enough to catch a typo.
  const std::string text = read_file(file);
  const auto has = [&](std::string_view words) { return text.find(words) != std::string::npos; };
  if (!has(function) && !has("import *") && !has("__getattr__") && !has("globals()"))
    throw InputError(file + " has no function " + function);
  const std::string path = std::filesystem::absolute(file).lexically_normal();
  return spec_modules().source("backend", python_call("load_backend", path, function));
}

inline Source backend_callable_source(const std::string& target) {
  Source source = load_backend_source(target);
  source.call = "torch.compile(function, backend=noting_reuse(" + source.call + "))";
  return source;
}

inline Source backend_short_source(const std::string& target) {
  const auto [file, function, module] = parse_target(target);
  const std::filesystem::path path = std::filesystem::absolute(file).lexically_normal();
  return {.imports = {"import runpy", "import sys"},
          .helpers = {"sys.path.insert(0, " + python_string(path.parent_path().string()) +
                      ")\nbackend = runpy.run_path(" + python_string(path.string()) + ")[" +
                      python_string(function) + ']'},
          .call = "torch.compile(f, backend=backend)"};
}

/// The Source for "file.py:fn", where `fn(graph_module, inputs)` returns a callable.
/// Scripts import the file by its absolute path.
inline Source backend_source(const std::string& target) {
  Source source = load_backend_source(target);
  source.call = "call_backend(" + source.call + ", graph_module, inputs)";
  return source;
}

}  // namespace detail

/// `BackendSpec<"mine", "backends.py:fn">`
template <Text Name, Text Where>
struct BackendSpec : PythonSpec<BackendSpec<Name, Where>> {
  static constexpr std::string_view name = Name.view();
  static Source to_source() { return detail::backend_source(Where.str()); }
  static Source to_callable_source() { return detail::backend_callable_source(Where.str()); }
  static Source to_labelled_source(const SpecOptions& /*unused*/) {
    return label_inductor_kernels(to_source());
  }
  static Source to_short_source(const SpecOptions& /*unused*/) {
    return detail::backend_short_source(Where.str());
  }

  static Source to_eager_random_source() { return detail::inductor_drawing_as_eager(); }

  /// Not part of the stable interface.
  static std::string detail_file() { return detail::parse_target(Where.str()).file; }
};

}  // namespace fxbench
