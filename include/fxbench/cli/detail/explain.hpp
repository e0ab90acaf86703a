// fxbench explain
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <fxbench/cli/detail/capture.hpp>
#include <fxbench/cli/detail/minimize.hpp>
#include <fxbench/explain/detail/explain_target.hpp>
#include <fxbench/report/render/text.hpp>

namespace fxbench::detail {

inline void run_explain_command(MinimizeArguments arguments, const Target& target,
                                const Catalog& catalog) {
  MinimizeOptions& options = arguments.options;
  if (options.output.empty()) throw InputError("the output folder needs a name");
  if (is_saved_target(target.name) &&
      (!target.device.empty() || target.grad != Grad::automatic || target.wrap))
    throw InputError(
        "--device, --grad, --no-grad and --wrap apply when a model is captured, not to saved "
        "graphs");
  const std::filesystem::path file = options.output / "explanation.json";
  refuse_existing(file, options.overwrite);
  if (!arguments.quiet) options.progress = print_progress;
  options.stop = stop_on_interrupt();
  Pool pool = make_pool(catalog, {arguments.baseline, arguments.spec}, {arguments.timer},
                        worker_options_for(options));
  const Explanation found = explain_target(
      pool, target, {arguments.when, pool.specs[1], pool.specs[0], pool.timers[0], options});
  write_file(file, dump_document(encode(found)));
  print(to_text(found) + "Saved " + printable(file.string()) + '\n');
  if (options.stop->load()) throw Interrupted{};
}

inline void add_explain_command(CLI::App& app, CommandContext& context) {
  const auto arguments = std::make_shared<MinimizeArguments>();
  const auto target = std::make_shared<Target>();
  CLI::App& command =
      *app.add_subcommand("explain", "Find the compiler step behind a fault, and try a cure");
  command.add_option("TARGET", target->name, "A graph file, or any other target of report")
      ->required();
  command
      .add_option("-o,--output", arguments->options.output,
                  "The folder for the explanation, the smallest graph and its scripts")
      ->required();
  add_search_options(command, *arguments, context);
  add_target_options(command, target->device, target->grad, target->wrap);
  add_jobs(command, arguments->options.jobs);
  command.callback(
      [arguments, target, &context] { run_explain_command(*arguments, *target, context.catalog); });
}

}  // namespace fxbench::detail
