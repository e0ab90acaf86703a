// What the Python of a target's side says of itself and of its calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/detail/json.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/report/file.hpp>
#include <fxbench/subject/detail/layout.hpp>

namespace fxbench::detail {

struct LayoutRecord {
  std::string type = "Tensor";
  std::string device = "cpu";
  std::int64_t address = 0;
  std::int64_t element_bytes = 1;
  std::vector<std::int64_t> sizes{};
  std::vector<std::int64_t> strides{};
};

FXBENCH_LAZY std::vector<Layout> layouts_from(const std::vector<LayoutRecord>& records) {
  std::vector<Layout> layouts;
  layouts.reserve(records.size());
  for (const auto& [type, device, address, bytes, sizes, strides] : records)
    layouts.push_back(
        {type, at::Device(device), static_cast<std::uintptr_t>(address), bytes, sizes, strides});
  return layouts;
}

/// From `Observer.after_forward`. The lists of text are names.
struct ForwardRecord {
  std::string form{};
  std::string texts{};
  std::vector<std::string> left{};
  std::vector<std::string> uncompared{};  ///< Types in the result.
  std::vector<std::string> outputs{};
  std::vector<std::string> inputs{};
  std::vector<std::string> gradients{};
  std::vector<std::size_t> weights{};  ///< This and the next four are as in Outcome.
  std::vector<std::size_t> parameters{};
  std::size_t state = 0;
  std::size_t inner_gradients = 0;
  std::vector<std::string> lacking{};
  std::vector<LayoutRecord> output_layouts{};
  std::vector<LayoutRecord> input_layouts{};
  bool differentiable = false;
};

/// From `Observer.finish`.
struct EndRecord {
  std::vector<LayoutRecord> gradient_layouts{};
  bool random = false;
  std::vector<std::int64_t> strays{};
  bool spoilt_gradient = false;
  std::vector<std::string> unpaired{};
  std::vector<std::string> constants{};
  bool trains_unnamed = false;
  double roundoff = 0;
};

/// From `Side.traits`.
struct TargetTraits {
  std::vector<std::string> notes{};
  double seconds = 0;  ///< That the calls took which may have compiled.
  bool private_memory = false;
  bool same_random = false;
  std::string no_backward{};
  std::int64_t calls = 0;
  std::optional<std::int64_t> graphs{};
  std::vector<DynamoEvent> events{};
  std::vector<std::optional<double>> losses{};
  CompileFacts compiling{};
  LoadedCode loaded{};
};

template <class Record>
Record record_from(const std::string& text) {
  return decoded<Record>(parse_json(text), Missing::default_value);
}

}  // namespace fxbench::detail

FXBENCH_DETAIL_FIELDS(fxbench::detail::LayoutRecord, type, device, address, element_bytes, sizes,
                      strides);
FXBENCH_DETAIL_FIELDS(fxbench::detail::ForwardRecord, form, texts, left, uncompared, outputs,
                      inputs, gradients, weights, parameters, state, inner_gradients, lacking,
                      output_layouts, input_layouts, differentiable);
FXBENCH_DETAIL_FIELDS(fxbench::detail::EndRecord, gradient_layouts, random, strays, spoilt_gradient,
                      unpaired, constants, trains_unnamed, roundoff);
FXBENCH_DETAIL_FIELDS(fxbench::detail::TargetTraits, notes, seconds, private_memory, same_random,
                      no_backward, calls, graphs, events, losses, compiling, loaded);
