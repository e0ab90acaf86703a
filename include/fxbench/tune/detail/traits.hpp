// What capture and the timers say of a program, which chooses the switches to try.
#pragma once

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/explanation.hpp>
#include <fxbench/run/detail/gather.hpp>
#include <fxbench/torch/detail/known_switches.hpp>

namespace fxbench::detail {

using Traits = std::set<Trait>;

FXBENCH_LAZY void add_traits(Traits& traits, const Node& node, const Ambient& ambient) {
  if (!is_call(node) || node.outputs.empty()) return;
  const std::string name = operator_name(node);
  const Shape& output = node.outputs[0];
  const bool convolves = name.starts_with("conv") && !name.starts_with("convert");
  const bool attends = name.find("attention") != std::string::npos;
  if (!convolves && !attends &&
      !is_among(name, {"linear", "matmul", "mm", "bmm", "addmm", "baddbmm", "einsum",
                       "_transformer_encoder_layer_fwd"}))
    return;
  traits.insert(Trait::products);
  if (convolves && output.size.size() == 4) traits.insert(Trait::convolutions);
  if (attends && is_among(output.dtype, {"float16", "bfloat16"}))
    traits.insert(Trait::half_attention);
  if (output.dtype == "float32" && ambient.autocast.empty()) traits.insert(Trait::float32);
}

/// All but those that are measured. `events` are Dynamo's under plain torch.compile.
FXBENCH_LAZY Traits traits_of(const Gathered& all, const std::vector<DynamoEvent>& events) {
  const PlannedRun& run = all.runs.at(0);
  const bool as_written = all.targets.at(0).as_written;
  Traits traits{as_written ? Trait::as_written : Trait::wrapped};
  const auto add = [&](Trait trait, bool holds) {
    if (holds) traits.insert(trait);
  };
  add(Trait::gpu, run.device != "cpu");
  add(Trait::inductor, !as_written);
  add(Trait::nn_module, run.facts.is_module);
  add(Trait::blocks, run.facts.blocks.has_value());
  for (const Graph& graph : all.graphs) {
    add(Trait::inductor, graph.ambient.backend.empty());
    add(Trait::varying_sizes, graph.sizes || !describe_dynamic_sizes(graph).empty());
    for (const Input& input : graph.inputs)
      add(Trait::weights, input.tensor && input.tensor->role != TensorInput::Role::argument);
    for_each_node(graph, [&](const Node& node) { add_traits(traits, node, graph.ambient); });
  }
  add(Trait::no_grad, std::none_of(all.graphs.begin(), all.graphs.end(),
                                   [](const Graph& graph) { return graph.ambient.grad; }));
  traits.merge(traits_of(events));
  return traits;
}

/// What the host spends on guards, wrappers and launches in all calls, for where no timer can tell.
/// It errs on the high side, which costs a trial and loses no gain.
FXBENCH_LAZY Seconds guessed_host_time(const Gathered& all) {
  constexpr Seconds each_graph{50e-6};
  constexpr Seconds each_operator{5e-6};
  Seconds total{};
  for (const Graph& graph : all.graphs) {
    total += static_cast<double>(graph.calls) *
             (each_graph + static_cast<double>(count_operators(graph)) * each_operator);
  }
  return total;
}

/// Under a tenth, even all of the host's time would be a small gain. Over four fifths, no kernel
/// matters until that has been cut.
inline Traits with_limits(Traits traits, double host_share, bool is_measured) {
  if (host_share > 0.1) traits.insert(Trait::host_bound);
  // The guess is too high to rule kernels out unless it is far beyond the time itself.
  if (host_share < (is_measured ? 0.8 : 2)) traits.insert(Trait::kernel_bound);
  return traits;
}

}  // namespace fxbench::detail
