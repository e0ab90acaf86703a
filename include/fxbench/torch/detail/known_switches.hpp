// PyTorch's settings that can make a program faster.
#pragma once

#include <set>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/text.hpp>
#include <fxbench/torch/switch.hpp>

namespace fxbench::detail {

/// What Dynamo's events say of a program.
FXBENCH_LAZY std::set<Trait> traits_of(const std::vector<DynamoEvent>& events) {
  using Kind = DynamoEvent::Kind;
  std::set<Trait> traits;
  for (const DynamoEvent& event : events) {
    if (event.kind == Kind::graph_break || event.kind == Kind::skipped_frame)
      traits.insert(Trait::breaks);
    if (event.kind == Kind::recompile || event.kind == Kind::recompile_limit)
      traits.insert(Trait::recompiles);
  }
  return traits;
}

/// For a setting that Inductor's keys leave out. A warm cache would serve code made without it.
inline std::string with_cache_tag(const std::string& lines, const std::string& tag) {
  return lines + "\ntorch.compiler.config.cache_key_tag += " + python_string(tag);
}

/// The other backends are switched off, since PyTorch overwrites an order of preference.
FXBENCH_LAZY Switch attention_switch(const std::string& name, const std::vector<std::string>& off,
                                     const std::string& condition = {}) {
  std::vector<std::string> lines;
  for (const std::string& backend : off)
    lines.push_back("torch.backends.cuda.enable_" + backend + "_sdp(False)");
  return {name,
          {CompilerChange::Kind::lines, name, with_cache_tag(join(lines, "\n"), name)},
          {Trait::gpu, Trait::half_attention, Trait::kernel_bound},
          condition,
          "attention"};
}

/// Callers still get float32, as does the check.
FXBENCH_LAZY Switch autocast_switch(const std::string& dtype, double roundoff, bool gpu,
                                    std::vector<Trait> needs) {
  const std::string type = "torch." + dtype;
  const std::string lines =
      "def in_" + dtype + "(*args, _model=model, **kwargs):\n    with torch.autocast(" +
      python_string(gpu ? "cuda" : "cpu") + ", " + type +
      "):\n        result = _model(*args, **kwargs)\n"
      "    widen = lambda t: t.float() if t.dtype == " +
      type +
      " else t\n"
      "    return torch.utils._pytree.tree_map_only(torch.Tensor, widen, result)\n"
      "model = in_" +
      dtype;
  needs.insert(needs.end(), {Trait::wrapped, Trait::float32, Trait::kernel_bound});
  return {
      dtype,      {CompilerChange::Kind::wrapper, dtype, with_cache_tag(lines, dtype)},
      needs,      "`model` becomes a function. If it was a module, keep that under another name.",
      "autocast", false,
      roundoff};
}

/// Those that gain most come first. `blocks_path` names the module that holds the blocks.
///
/// No way to cheaper guards is among them. Guard filters and `skip_guard_eval_unsafe` drop checks,
/// and under `install_free_tensors` a second instance of a class gets the first one's weights.
FXBENCH_LAZY std::vector<Switch> known_switches(bool on_gpu, const std::string& blocks_path) {
  using Kind = CompilerChange::Kind;
  using Group = Setting::Group;
  using enum Trait;
  const auto on = [](const char* name, Group group = Group::inductor, const char* value = "True") {
    return CompilerChange{Kind::setting, name, value, group};
  };
  const auto lines = [](const char* text) { return CompilerChange{Kind::lines, "", text}; };
  CompilerChange freezing = on("freezing");
  freezing.is_global = true;
  const char* each_size =
      "Each new size is compiled anew, and past Dynamo's recompile limit it runs uncompiled.";
  const char* one_assembler =
      "If PyTorch has a bin/ptxas, set TRITON_PTXAS_PATH to it, as the trials did. Otherwise "
      "compiling can take many times as long.";
  return {
      {"scalar_outputs", on("capture_scalar_outputs", Group::dynamo), {breaks}},
      {"dynamic_outputs", on("capture_dynamic_output_shape_ops", Group::dynamo), {breaks}},
      {"module_integers", on("allow_unspec_int_on_nn_module", Group::dynamo), {recompiles}},
      {"cuda_graphs",
       on("triton.cudagraphs"),
       {gpu, inductor, host_bound},
       "A call overwrites the results of the one before, so clone those that you keep. Call "
       "torch.compiler.cudagraph_mark_step_begin() before each, as the trials did.",
       "launches"},
      {"freezing",
       freezing,
       {inductor, no_grad, weights},
       "The weights become constants, so they must not change after the first call. That holds for "
       "all that the process compiles without gradients."},
      {"static",
       on("dynamic", Group::compile, "False"),
       {wrapped, varying_sizes},
       each_size,
       "sizes"},
      {"static",
       on("automatic_dynamic_shapes", Group::dynamo, "False"),
       {as_written, varying_sizes},
       each_size,
       "sizes"},
      {"dynamic", on("dynamic", Group::compile), {wrapped, varying_sizes}, "", "sizes", true},
      {"dynamic",
       on("assume_static_by_default", Group::dynamo, "False"),
       {as_written, varying_sizes},
       "",
       "sizes",
       true},
      // Inductor switches CUDA graphs off under it.
      {"cpp_wrapper", on("cpp_wrapper"), {inductor, host_bound}, "", "launches", true},
      {"channels_last",
       lines("model.to(memory_format=torch.channels_last)"),
       {wrapped, nn_module, convolutions, kernel_bound},
       "Weights and results may get other strides, on which .view() can raise.",
       "layout"},
      {"keep_layout",
       on("layout_optimization", Group::inductor, "False"),
       {inductor, convolutions, kernel_bound},
       "",
       "layout"},
      {"cudnn_benchmark",
       lines("torch.backends.cudnn.benchmark = True"),
       {gpu, convolutions, kernel_bound},
       "cuDNN tries its algorithms at each new size, and may pick others in another run."},
      attention_switch("flash_attention", {"cudnn"}),
      attention_switch("efficient_attention", {"cudnn", "flash"}),
      attention_switch("cudnn_attention", {"flash", "mem_efficient", "math"},
                       "Any attention in the process that cuDNN cannot do will raise."),
      {"blocks", {Kind::blocks, blocks_path}, {wrapped, blocks}, "", "scope"},
      {"max_autotune",
       on("max_autotune"),
       {inductor, products, kernel_bound},
       on_gpu ? one_assembler : "",
       "",
       true},
      {"coordinate_descent",
       on("coordinate_descent_tuning"),
       {gpu, inductor, kernel_bound},
       "",
       "",
       true},
      {"tf32",
       lines("torch.set_float32_matmul_precision(\"high\")"),
       {gpu, float32, kernel_bound},
       "It holds for every float32 matrix product in the process.",
       "",
       false,
       0x1p-11},
      autocast_switch("bfloat16", 0x1p-8, on_gpu, {}),
      // Its gradients would need a scaler.
      autocast_switch("float16", 0x1p-11, on_gpu, {gpu, no_grad})};
}

}  // namespace fxbench::detail
