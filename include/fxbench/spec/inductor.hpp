// InductorSpec: TorchInductor, without a second trip through Dynamo.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <fxbench/core/source.hpp>
#include <fxbench/spec/detail/eager_random.hpp>
#include <fxbench/spec/detail/modules.hpp>
#include <fxbench/subject/labels.hpp>
#include <fxbench/subject/options.hpp>
#include <fxbench/subject/program.hpp>

namespace fxbench {

/// `Mode` is one of torch.compile's. On the command line any other key sets torch._inductor.config.
/// Both go on top of the settings that the graph was captured with.
template <Text Mode = "default">
struct BasicInductorSpec : PythonSpec<BasicInductorSpec<Mode>> {
  static constexpr detail::SpecName spelled{"inductor", detail::unless(Mode.view(), "default")};
  static constexpr std::string_view name = spelled.view();
  static constexpr bool caches_on_disk = true;
  static constexpr bool compiles_without_data = true;

  static Source to_source(const SpecOptions& options = {}) {
    return detail::spec_modules().source(
        "inductor", "compile_with_inductor(graph_module, inputs, " + mode(options) + ", " +
                        config(options) + ')');
  }

  /// With no mode and no options, it is just what the program asks for.
  static Source to_callable_source(const SpecOptions& options = {}) {
    std::string arguments = mode(options) == "None" ? "" : ", mode=" + mode(options);
    if (config(options) != "{}") arguments += ", options=" + config(options);
    return {.call = "torch.compile(function" + arguments + ')'};
  }

  static Source to_eager_random_source() { return detail::inductor_drawing_as_eager(); }

  static Source to_labelled_source(const SpecOptions& options) {
    return label_inductor_kernels(to_source(options));
  }

  static Source to_short_source(const SpecOptions& options) {
    const bool has_mode = mode(options) != "None";
    std::string arguments = has_mode ? ", mode=" + mode(options) : "";
    // torch.compile takes a mode or options, and not both.
    if (config(options) != "{}") {
      arguments = ", options=" +
                  (has_mode ? "torch._inductor.list_mode_options(" + mode(options) + ") | " : "") +
                  config(options);
    }
    return {.call = "torch.compile(f" + arguments + ')'};
  }

 private:
  static std::string mode(const SpecOptions& options) {
    if (options.contains("mode")) return detail::python_string(options.at("mode"));
    return Mode.view() == "default" ? "None" : detail::python_string(Mode.view());
  }

  static std::string config(const SpecOptions& options) {
    std::vector<std::string> entries;
    for (const auto& [key, value] : options) {
      if (key != "mode")
        entries.push_back(detail::python_string(key) + ": " + detail::python_literal(value));
    }
    return '{' + detail::join(entries, ", ") + '}';
  }
};

using InductorSpec = BasicInductorSpec<>;

}  // namespace fxbench
