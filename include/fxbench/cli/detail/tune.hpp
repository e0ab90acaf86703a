// fxbench tune
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include <fxbench/cli/detail/capture.hpp>
#include <fxbench/cli/detail/common.hpp>
#include <fxbench/report/render/text.hpp>
#include <fxbench/tune/detail/run_tune.hpp>

namespace fxbench::detail {

struct TuneArguments {
  Target target{};
  TuneOptions options{};
  std::string timer{};
  std::vector<std::string> own{};
  bool quiet = false;
};

/// "NAME:LINES"
inline Switch parse_switch(const std::string& text) {
  const std::size_t colon = text.find(':');
  const std::size_t start = text.find_first_not_of(' ', colon + 1);
  if (colon == std::string::npos || start == std::string::npos ||
      !is_identifier(text.substr(0, colon))) {
    throw InputError("--try takes a name, a colon and Python statements, and " +
                     python_string(text) + " is not that");
  }
  return {text.substr(0, colon), {CompilerChange::Kind::lines, "", text.substr(start)}};
}

inline void run_tune_command(TuneArguments arguments, const Catalog& catalog) {
  TuneOptions& options = arguments.options;
  if (options.output.empty()) throw InputError("the output folder needs a name");
  for (const std::string& text : arguments.own) options.switches.push_back(parse_switch(text));
  if (!arguments.quiet) options.progress = print_progress;
  options.stop = stop_on_interrupt();
  std::vector<std::string> timers{arguments.timer};
  const auto times_kernels = [](const AnyTimer& timer) { return timer.times_kernels; };
  const auto kernels = std::find_if(catalog.timers.begin(), catalog.timers.end(), times_kernels);
  if (kernels != catalog.timers.end() && !times_kernels(named(catalog.timers, timers[0], "timer")))
    timers.push_back(kernels->name);
  const Report report = run_tune(catalog, timers, arguments.target, options);
  print(to_text(report.tunings[0]));
  if (!report.runs.empty())
    print("\nSaved " + printable((options.output / "report.json").string()) +
          " and report.html.\n");
  if (report.tunings[0].stopped == interrupted_words) throw Interrupted{};
}

inline void add_tune_command(CLI::App& app, CommandContext& context) {
  const auto arguments =
      std::make_shared<TuneArguments>(TuneArguments{.timer = context.default_timers.at(0)});
  TuneOptions& options = arguments->options;
  Target& target = arguments->target;
  CLI::App& command =
      *app.add_subcommand("tune", "Find the fastest settings under which a model is still right");
  command.footer(
      "The built-in switches are:\n"
      "  for Dynamo    scalar_outputs, dynamic_outputs, module_integers, static, dynamic\n"
      "  for the host  cuda_graphs, cpp_wrapper\n"
      "  for kernels   channels_last, keep_layout, cudnn_benchmark, flash_attention,\n"
      "                efficient_attention, cudnn_attention, max_autotune, coordinate_descent\n"
      "  others        eager, freezing, blocks\n"
      "  lossy         tf32, bfloat16, float16");
  command.add_option("TARGET", target.name, "file.py:function, a KernelBench file or a .pt2 file")
      ->required();
  command.add_option("-o,--output", options.output, "The folder for the report")->required();
  add_duration(command, "--for", options.budget, "Time for the whole search");
  command.add_flag("--lossy", options.lossy,
                   "Also try TF32 and autocast, which change the numbers");
  command
      .add_option("--try", arguments->own, "A switch of your own, as Python. It may be repeated")
      ->type_name("NAME:LINES")
      ->allow_extra_args(false);
  add_list(command, "--only", options.only, "The built-in switches to try, whatever is measured");
  command.add_flag("--exhaustive", options.exhaustive, "Try every combination of the switches");
  command
      .add_option("--timer", arguments->timer,
                  "From " + join(names_of(context.catalog.timers), ", "))
      ->capture_default_str();
  add_tolerance(command, options.tolerance);
  add_check_tolerance(command, options.check_tolerance);
  add_duration(command, "--budget", options.measure.budget, "Sampling time for each side");
  add_duration(command, "--timeout", options.timeout,
               "For one capture, compilation or round of timing; 0 is none");
  add_device_and_grad(command, target.device, target.grad);
  add_jobs(command, options.jobs);
  add_overwrite(command, options.overwrite);
  command.add_flag("-q,--quiet", arguments->quiet, "Show no progress");
  command.callback([arguments, &context] { run_tune_command(*arguments, context.catalog); });
}

}  // namespace fxbench::detail
