// ThunderSpec: Lightning Thunder, behind the splitter that thunderfx uses.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <fxbench/capture/capture.hpp>
#include <fxbench/core/error.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/spec/detail/modules.hpp>
#include <fxbench/spec/inductor.hpp>
#include <fxbench/subject/detail/thunder_split.hpp>
#include <fxbench/subject/options.hpp>
#include <fxbench/subject/program.hpp>

namespace fxbench {
namespace detail {

/// The dotted name of a transform's class.
inline std::string thunder_transform(const std::string& name) {
  if (name == "cudagraph") return "thunder.transforms.cudagraph.CUDAGraphTransform";
  if (name == "constant_folding") return "thunder.transforms.constant_folding.ConstantFolding";
  if (name == "nvtx") return "thunder.dev_utils.nvtx_profile_transform.NvtxProfileTransform";
  if (name.find('.') != std::string::npos) return name;
  throw InputError("thunder has no transform " + name +
                   "; it has cudagraph, constant_folding, nvtx, and any class as module.Class");
}

}  // namespace detail

/// Both arguments are names joined by `+`. With no `Executors`, Thunder uses its default ones.
template <Text Executors = "", Text Transforms = "">
struct BasicThunderSpec : PythonSpec<BasicThunderSpec<Executors, Transforms>> {
  static constexpr detail::SpecName spelled{"thunder", Executors.view(), Transforms.view()};
  static constexpr std::string_view name = spelled.view();

  static void import_compiler() { detail::try_importing_thunder(); }

  static Source to_source(const SpecOptions& given = {}) {
    return source("compile_with_thunder(graph_module, inputs, " + arguments_for(given) + ')');
  }

  static Source to_callable_source(const SpecOptions& given = {}) {
    return source("torch.compile(function, backend=thunder_backend(" + arguments_for(given) + "))");
  }

 private:
  static Source source(std::string call) {
    return detail::spec_modules().source("thunder", std::move(call));
  }

  static std::string arguments_for(const SpecOptions& given) {
    SpecOptions options = detail::known_options(
        name, {{"executors", Executors.str()}, {"transforms", Transforms.str()}}, given);
    std::vector<std::string> classes = detail::thunder_names("transforms", options["transforms"]);
    for (std::string& transform : classes) transform = detail::thunder_transform(transform);
    return "executors=" +
           detail::python_list(detail::thunder_names("executors", options["executors"])) +
           ", transforms=" + detail::python_list(classes);
  }
};

using ThunderSpec = BasicThunderSpec<>;

}  // namespace fxbench
