// From a policy type to its value.
#pragma once

#include <concepts>
#include <string>
#include <typeinfo>
#include <utility>

#include <fxbench/core/detail/any_policy.hpp>
#include <fxbench/core/measure.hpp>
#include <fxbench/core/target.hpp>
#include <fxbench/graph/summary.hpp>
#include <fxbench/repro/detail/script.hpp>
#include <fxbench/spec/eager.hpp>
#include <fxbench/subject/detail/whole_source.hpp>
#include <fxbench/torch/detail/machine.hpp>
#include <fxbench/trial/detail/machine.hpp>

namespace fxbench::detail {

/// A spec's source may depend on the graph, as nvFuser's does.
template <class Spec>
Source spec_source(const Graph& graph) {
  if constexpr (ScriptablePerGraph<Spec>) {
    return Spec::to_source_for(graph);
  } else {
    return Spec::to_source();
  }
}

/// A spec whose compiler is in a file of the user's.
template <class Spec>
concept HasBackendFile = requires { Spec::detail_file(); };

/// A spec in Python serves as the backend of a real torch.compile, unless it knows better.
template <class Spec>
std::optional<Source> callable_source(const SpecOptions& options = {}) {
  constexpr bool in_python = std::derived_from<Spec, PythonSpec<Spec>> && Scriptable<Spec>;
  if constexpr (CompilesCallablesWithOptions<Spec>) {
    return Spec::to_callable_source(options);
  } else if constexpr (CompilesCallables<Spec>) {
    if (options.empty()) return Spec::to_callable_source();
  } else if constexpr (in_python && TakesOptions<Spec>) {
    return as_dynamo_backend(Spec::to_source(options));
  } else if constexpr (in_python) {
    return as_dynamo_backend(Spec::to_source());
  }
  return std::nullopt;
}

/// All that a session on a `Subject` needs of the spec. Other sources, which may throw, are left
/// out.
template <class Spec, class Subject>
AnySpec runnable_spec() {
  AnySpec spec{.name = std::string(Spec::name),
               .compile = [](const Program& program) { return Spec::compile(program); }};
  if constexpr (std::same_as<Subject, Target>) spec.callable_source = callable_source<Spec>();
  if constexpr (DrawsAsEager<Spec>) spec.eager_random = Spec::to_eager_random_source();
  return spec;
}

template <class Policy>
AnyTimer runnable_timer() {
  return {.name = std::string(Policy::name),
          .time = time_with<Policy>,
          .attaches_profiler = AttachesProfiler<Policy>,
          .times_kernels = TimesKernels<Policy>};
}

/// `spec`, compiled by evaluating `source`.
inline AnySpec with_source(AnySpec spec, const Source& source) {
  spec.compile = [source](const Program& program) { return program.evaluate(source); };
  spec.source = source;
  spec.source_for = nullptr;
  return spec;
}

/// The sources that explaining a result needs.
template <class Spec>
void add_explaining_sources([[maybe_unused]] AnySpec& spec,
                            [[maybe_unused]] const SpecOptions& options) {
  if constexpr (LabelsKernels<Spec>) spec.labelled_source = Spec::to_labelled_source(options);
  if constexpr (HasShortForm<Spec>) spec.short_source = Spec::to_short_source(options);
}

/// Two programs may give one name to different types, or to types with different sources.
template <class Policy>
std::string type_of() {
  Hasher hash;
  hash.add(typeid(Policy).name());
  if constexpr (Scriptable<Policy>) {
    const Source source = Policy::to_source();
    hash.add(source_text(source) + source.call);
  }
  return hash.hex();
}

template <class Spec>
AnySpec erase_spec() {
  AnySpec spec = runnable_spec<Spec, Target>();
  spec.type = type_of<Spec>();
  spec.caches_on_disk = CachesOnDisk<Spec>;
  spec.is_eager = std::same_as<Spec, EagerSpec>;
  if constexpr (HasBackendFile<Spec>) spec.backend_file = Spec::detail_file();
  if constexpr (ImportsCompiler<Spec>) spec.import_compiler = [] { Spec::import_compiler(); };
  if constexpr (Scriptable<Spec>) spec.source = Spec::to_source();
  if constexpr (ScriptablePerGraph<Spec>) spec.source_for = spec_source<Spec>;
  if constexpr (CompilesWithoutData<Spec>) spec.dataless_source = spec.source;
  add_explaining_sources<Spec>(spec, {});
  if constexpr (TakesOptions<Spec>) {
    spec.with_options = [plain = spec](const SpecOptions& options) {
      AnySpec configured = with_source(plain, Spec::to_source(options));
      configured.callable_source = callable_source<Spec>(options);
      if constexpr (CompilesWithoutData<Spec>) configured.dataless_source = configured.source;
      add_explaining_sources<Spec>(configured, options);
      if constexpr (CompilesWithOptions<Spec>) {
        configured.compile = [options](const Program& program) {
          return Spec::compile(program, options);
        };
      }
      return configured;
    };
  }
  if constexpr (WrapsSpecs<Spec>) {
    spec.over = [type = spec.type](const AnySpec& inner) {
      AnySpec outer{
          .compile = [compile = inner.compile](
                         const Program& program) { return Spec::compile_over(program, compile); },
          .caches_on_disk = inner.caches_on_disk,
          .backend_file = inner.backend_file,
          .import_compiler = inner.import_compiler,
          .dataless_source = inner.dataless_source,
          .type = type + inner.type,
          .eager_random = inner.eager_random};
      if (inner.source) outer.source = Spec::source_over(*inner.source);
      if constexpr (LabelsKernels<Spec>) outer.labelled_source = inner.labelled_source;
      return outer;
    };
  }
  return spec;
}

template <class Policy>
AnyTimer erase_timer() {
  AnyTimer timer = runnable_timer<Policy>();
  timer.type = type_of<Policy>();
  if constexpr (Scriptable<Policy>) timer.source = Policy::to_source();
  return timer;
}

inline Script script_for(const Graph& graph, NamedSource spec) {
  return {.spec = std::move(spec),
          .eager = EagerSpec::to_source(),
          .environment = current_environment(gpu_index(device_of(graph)).value_or(0))};
}

}  // namespace fxbench::detail
