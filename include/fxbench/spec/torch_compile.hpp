// TorchCompileSpec: torch.compile, with Dynamo's guards in each call.
#pragma once

#include <string>
#include <string_view>

#include <fxbench/core/source.hpp>
#include <fxbench/spec/detail/eager_random.hpp>
#include <fxbench/spec/detail/modules.hpp>
#include <fxbench/subject/options.hpp>
#include <fxbench/subject/program.hpp>

namespace fxbench {

/// The arguments are torch.compile's. `Dynamic` is "none", "true" or "false".
template <Text Mode = "default", Text Backend = "inductor", Text Dynamic = "none">
struct BasicTorchCompileSpec : PythonSpec<BasicTorchCompileSpec<Mode, Backend, Dynamic>> {
  static constexpr detail::SpecName spelled{
      "compile", detail::unless(Mode.view(), "default"), detail::unless(Backend.view(), "inductor"),
      Dynamic.view() == "none" ? "" : (Dynamic.view() == "true" ? "dynamic" : "static")};
  static constexpr std::string_view name = spelled.view();
  static constexpr bool caches_on_disk = true;

  static Source to_source(const SpecOptions& given = {}) {
    return detail::spec_modules().source(
        "torch_compile", "compile_with_dynamo(graph_module, inputs, " + arguments_for(given) + ')');
  }

  static Source to_callable_source(const SpecOptions& given = {}) {
    return {.call = "torch.compile(function, " + arguments_for(given) + ')'};
  }

  static Source to_eager_random_source() { return detail::inductor_drawing_as_eager(); }

  static Source to_short_source(const SpecOptions& given) {
    return {.call = "torch.compile(f, " + arguments_for(given) + ')'};
  }

 private:
  static std::string arguments_for(const SpecOptions& given) {
    SpecOptions options = detail::known_options(
        name, {{"mode", Mode.str()}, {"backend", Backend.str()}, {"dynamic", Dynamic.str()}},
        given);
    const std::string dynamic = detail::python_literal(options["dynamic"]);
    if (dynamic != "None" && dynamic != "True" && dynamic != "False") {
      throw InputError("dynamic must be true, false or none");
    }
    // What is not named stays as the program had it.
    std::string arguments = "backend=" + detail::python_string(options["backend"]);
    if (given.contains("mode") || Mode.view() != "default") {
      arguments += ", mode=" + detail::python_string(options["mode"]);
    }
    if (given.contains("dynamic") || dynamic != "None") arguments += ", dynamic=" + dynamic;
    return arguments;
  }
};

using TorchCompileSpec = BasicTorchCompileSpec<>;

}  // namespace fxbench
