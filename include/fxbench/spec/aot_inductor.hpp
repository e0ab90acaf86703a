// AotInductorSpec: compiled ahead of time and loaded through LibTorch, so no Python is timed.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include <fxbench/core/detail/file_guard.hpp>
#include <fxbench/core/detail/scratch.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/spec/detail/eager_random.hpp>
#include <fxbench/spec/detail/modules.hpp>
#include <fxbench/subject/program.hpp>

namespace fxbench {

struct AotInductorSpec {
  static constexpr std::string_view name = "aoti";

  static Executable compile(const Program& program) {
    const detail::ScratchFolder folder;
    Source package = to_source();
    package.call =
        "aoti_package(graph_module, inputs, " + detail::python_string(folder.path().string()) + ')';
    const Device device = program.device();
    using Loader = torch::inductor::AOTIModelPackageLoader;
    const auto unload = [](const Loader* loaded) {
      // It removes a folder of its own, which a guard that started later would take for the user's.
      const detail::FileGuard::Running own_files(detail::FileGuard::Running::Code::timer);
      delete loaded;
    };
    const std::shared_ptr<Loader> loader(
        new Loader(
            program.evaluate_text(package), "model", /*run_single_threaded=*/true,
            /*num_runners=*/1,
            static_cast<c10::DeviceIndex>(device.kind == Device::Kind::cuda ? device.index : -1)),
        unload);
    Tensors inputs;
    for (const at::Tensor& input : program.inputs()) inputs.push_back(input.detach());
    return {.forward = [loader, inputs] { return loader->run(inputs); },
            .no_backward = "AOTInductor compiles for inference only"};
  }

  static Source to_eager_random_source() { return detail::inductor_drawing_as_eager(); }

  static Source to_source() {
    return detail::spec_modules().source("aot_inductor", "compile_with_aoti(graph_module, inputs)");
  }
};

}  // namespace fxbench
