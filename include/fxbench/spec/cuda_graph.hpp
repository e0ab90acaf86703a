// CudaGraphSpec: another spec's work, captured as CUDA graphs and replayed from C++.
#pragma once

#include <functional>
#include <string_view>

#include <fxbench/core/concepts.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/spec/detail/cuda_capture.hpp>
#include <fxbench/spec/detail/modules.hpp>
#include <fxbench/spec/eager.hpp>
#include <fxbench/subject/options.hpp>

namespace fxbench {

/// On the command line, `cudagraph:over=inductor` names the inner spec.
template <CompileSpec Inner = EagerSpec>
struct BasicCudaGraphSpec {
  static constexpr detail::SpecName spelled{"cudagraph", detail::unless(Inner::name, "eager")};
  static constexpr std::string_view name = spelled.view();

  static Executable compile(const Program& program)
    requires Compiles<Inner>
  {
    return compile_over(program, [](const Program& given) { return Inner::compile(given); });
  }

  static Source to_source()
    requires Scriptable<Inner>
  {
    return source_over(Inner::to_source());
  }

  /// A replay launches the kernels that the inner spec does.
  static Source to_labelled_source(const SpecOptions& options)
    requires LabelsKernels<Inner>
  {
    return Inner::to_labelled_source(options);
  }

  static Executable compile_over(const Program& program,
                                 const std::function<Executable(const Program&)>& inner) {
    if (program.device().kind != Device::Kind::cuda) {
      throw Skipped("CUDA graphs need a GPU, and this runs on the CPU");
    }
    const Executable plain = [&] {
      using detail::python::Entered;
      const auto& scope = program.detail_state().scope;
      const Entered inside =
          scope ? Entered(scope->call("user_settings.for_cuda_graph")) : Entered();
      return inner(program);
    }();
    return detail::capture_cuda_graph(program, plain);
  }

  static Source source_over(Source inner) {
    inner.call = "capture_cuda_graph(user_settings.for_cuda_graph()(lambda: " + inner.call +
                 ")(), inputs, DEVICE)";
    return inner.include(detail::spec_modules().source("cuda_graph"));
  }
};

using CudaGraphSpec = BasicCudaGraphSpec<>;

}  // namespace fxbench
