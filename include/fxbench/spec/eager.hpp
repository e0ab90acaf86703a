// EagerSpec: no compiler.
#pragma once

#include <string_view>

#include <fxbench/core/concepts.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/subject/detail/eager.hpp>
#include <fxbench/subject/labels.hpp>
#include <fxbench/subject/program.hpp>

namespace fxbench {

struct EagerSpec {
  static constexpr std::string_view name = "eager";

  static Executable compile(const Program& program) { return detail::compile_eager(program); }
  static Source to_source() { return detail::eager_source(); }
  static Source to_callable_source() { return {.call = "function"}; }
  static Source to_labelled_source(const SpecOptions& /*unused*/) {
    return label_each_node(to_source());
  }
  static Source to_short_source(const SpecOptions& /*unused*/) { return {.call = "f"}; }
};

}  // namespace fxbench
