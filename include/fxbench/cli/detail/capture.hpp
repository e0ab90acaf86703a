// fxbench capture
#pragma once

#include <algorithm>
#include <filesystem>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/capture/capture.hpp>
#include <fxbench/cli/detail/common.hpp>
#include <fxbench/core/detail/folder_lock.hpp>
#include <fxbench/graph/file.hpp>
#include <fxbench/report/render/detail/tables.hpp>
#include <fxbench/run/detail/gather.hpp>
#include <fxbench/run/detail/make_pool.hpp>

namespace fxbench::detail {

struct CaptureArguments {
  std::string target{};
  std::filesystem::path output{};
  CaptureOptions capture{};
  bool save_inputs = false;
  Overwrite overwrite = Overwrite::no;
};

/// The folder that `capture` writes to. An earlier capture there stays until the first new graph.
class CaptureFolder {
 public:
  CaptureFolder(const std::filesystem::path& path, Overwrite overwrite)
      : path_(std::filesystem::absolute(path)), lock_(path_), earlier_(rank_folders(path_)) {
    earlier_.emplace_back();
    for (const std::string& folder : earlier_) {
      if (overwrite == Overwrite::no && std::filesystem::exists(file(folder, "graph0"))) {
        throw InputError(file(folder, "graph0").string() +
                         " exists already; choose another folder, or ask to --overwrite");
      }
    }
    overwrite_ = overwrite;
  }

  void keep(const PlacedGraph& placed) {
    const std::filesystem::path path = file(placed.folder, placed.graph.name);
    const bool again = !written_.insert(path).second;
    save_graph(placed.graph, path, again ? Overwrite::yes : overwrite_);
    if (overwrite_ == Overwrite::yes) remove_earlier();
  }

  void list(const PlacedGraph& placed) const {
    GraphSummary summary = summary_of(placed.graph);
    summary.breaks.clear();                            // They are among the events.
    if (summary.sizes) summary.dynamic_sizes.clear();  // The report chooses among them.
    print(printable(file(placed.folder, placed.graph.name).string()) + ": " + headline(summary) +
          '\n');
    for (const std::string& line : graph_facts(summary)) print("  " + printable(line) + '\n');
    if (!placed.graph.unsupported.empty())
      print("  cannot be replayed: " + printable(placed.graph.unsupported) + '\n');
  }

 private:
  [[nodiscard]] std::filesystem::path file(const std::string& folder,
                                           const std::string& name) const {
    return path_ / folder / (name + ".json");
  }

  /// They would be reported on as part of this capture.
  void remove_earlier() {
    for (const std::string& folder : std::exchange(earlier_, {})) {
      for (int i = 0;; ++i) {
        const std::filesystem::path path = file(folder, "graph" + std::to_string(i));
        if (written_.contains(path)) continue;
        if (!std::filesystem::exists(std::filesystem::symlink_status(path))) break;
        with_its_values(path, [&] { std::filesystem::remove(path); });
      }
    }
  }

  std::filesystem::path path_;
  FolderLock lock_;
  std::vector<std::string> earlier_;
  std::set<std::filesystem::path> written_;
  Overwrite overwrite_ = Overwrite::no;
};

/// In a worker, which can be ended if it takes too long.
inline ScriptOutcome capture_in_worker(const CaptureArguments& arguments,
                                       const CommandContext& context) {
  const CaptureOptions& options = arguments.capture;
  if (!options.module.empty() || options.calls != 0 || options.duration > Seconds{})
    throw InputError("--module, --calls and --for are for a script, which comes after --");
  const Target target{arguments.target, options.device, options.grad, options.wrap};
  target_source(target);  // A missing file is refused before any work.
  print_progress("capturing " + target.name);
  const Pool pool =
      make_pool(context.catalog, {context.default_specs.at(0)}, {context.default_timers.at(0)},
                {.timeout = options.timeout, .stop = options.stop});
  Captured found = capture_apart(pool, target, {options.save_inputs}, true).value();
  ScriptOutcome outcome{{}, found.summary.events, found.summary.reason};
  for (Graph& graph : found.graphs) outcome.graphs.push_back({"", std::move(graph)});
  return outcome;
}

inline void run_capture_command(CaptureArguments arguments, const CommandContext& context) {
  const std::vector<std::string>& script = context.after_dashes;
  if (arguments.target.empty() == script.empty()) {
    throw InputError(
        "give either a TARGET such as model.py:build, or -- and a script with its arguments");
  }
  CaptureFolder folder(arguments.output, arguments.overwrite);
  if (arguments.save_inputs)
    arguments.capture.save_inputs = std::filesystem::absolute(arguments.output);
  arguments.capture.stop = stop_on_interrupt();
  const auto keep = [&](const PlacedGraph& placed) { folder.keep(placed); };
  ScriptOutcome outcome;
  if (script.empty()) {
    outcome = capture_in_worker(arguments, context);
    std::for_each(outcome.graphs.begin(), outcome.graphs.end(), keep);
  } else {
    ScriptRun run(script, arguments.capture, keep);
    print_progress("capturing " + plan_launch(script).name);
    outcome = run.run();
  }
  for (const PlacedGraph& placed : outcome.graphs) folder.list(placed);
  for (const std::string& line : event_lines(outcome.events)) print(printable(line) + '\n');
  if (!outcome.failure.empty()) throw InputError(outcome.failure);
  if (outcome.graphs.empty()) print("Dynamo made no graph, so nothing was saved.\n");
}

inline void add_device_and_grad(CLI::App& command, std::string& device, Grad& grad) {
  command.add_option("--device", device,
                     "Move the model and its inputs there, such as cpu or cuda:0");
  CLI::Option* on = command.add_flag_callback(
      "--grad", [&grad] { grad = Grad::on; },
      "Call the model with gradients on, even from a KernelBench file");
  command
      .add_flag_callback(
          "--no-grad", [&grad] { grad = Grad::off; }, "Call the model under torch.no_grad()")
      ->excludes(on);
}

inline void add_target_options(CLI::App& command, std::string& device, Grad& grad, bool& wrap) {
  add_device_and_grad(command, device, grad);
  command.add_flag("--wrap", wrap,
                   "Compile the whole callable, even if the program compiles parts of it itself");
}

inline void add_capture_options(CLI::App& command, CaptureOptions& options, bool& save_inputs) {
  add_target_options(command, options.device, options.grad, options.wrap);
  command.add_flag("--save-inputs", save_inputs, "Store the real input values, weights included");
}

inline void add_capture_command(CLI::App& app, CommandContext& context) {
  const auto arguments = std::make_shared<CaptureArguments>();
  CLI::App& command = *app.add_subcommand("capture", "Save a model's FX graphs as JSON");
  command.footer(
      "To record what a script passes to torch.compile: fxbench capture -o DIR -- train.py ARGS\n"
      "After -- may also come python, -m package.train, torchrun or a shell script.");
  command.add_option(
      "TARGET", arguments->target,
      "file.py:function, package.module:function, a KernelBench file or a .pt2 file");
  command
      .add_option("-o,--output", arguments->output, "The folder for graph0.json, graph1.json, ...")
      ->required();
  add_capture_options(command, arguments->capture, arguments->save_inputs);
  CaptureOptions& options = arguments->capture;
  command
      .add_option("--module", options.module,
                  "Capture this module class, in a script that does not call torch.compile")
      ->type_name("CLASS");
  command.add_option("--calls", options.calls, "End a script after so many compiled calls")
      ->check(CLI::PositiveNumber);
  add_duration(command, "--for", options.duration, "End a script after this time; 0 is never");
  add_duration(command, "--timeout", options.timeout, "Fail after this time; 0 is never");
  add_overwrite(command, arguments->overwrite);
  command.callback([arguments, &context] { run_capture_command(*arguments, context); });
}

}  // namespace fxbench::detail
