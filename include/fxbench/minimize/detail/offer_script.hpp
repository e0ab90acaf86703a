// Offers a short script only once it has been run, and has shown the fault.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include <fxbench/core/detail/scratch.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/minimize/detail/symptom.hpp>
#include <fxbench/minimize/options.hpp>
#include <fxbench/repro/detail/short_script.hpp>
#include <fxbench/worker/detail/worker.hpp>

namespace fxbench::detail {

/// Runs it in a fresh worker. Gives what it did instead, or nothing if it shows the fault.
FXBENCH_LAZY std::string try_short_script(Worker& worker, const std::string& text, When when,
                                          const Symptom& symptom) {
  const ScratchFolder folder;
  write_file(folder.path() / "short.py", text);
  Source run = replay_source().include(embedded_source(
#include <fxbench/minimize/detail/run_script.py>
      ));
  run.call = "run_short_script(" + python_string((folder.path() / "short.py").string()) + ')';
  worker.retire();
  std::string instead = "it does not show the fault";
  try {
    const auto times = decoded<std::vector<double>>(parse_json(worker.evaluate(run)));
    if (when == When::slower && times[1] - times[0] >= symptom.lost().count() / 2) instead.clear();
  } catch (const Error& error) {
    const std::string reason = error.what();
    const bool shown = when == When::fails
                           ? error_signature(reason) == error_signature(symptom.description)
                           : when == When::mismatch && reason.starts_with("AssertionError");
    instead = shown ? "" : "it fails otherwise, with " + reason.substr(0, reason.rfind(" (at "));
  }
  return instead;
}

/// Sets one of `result`'s two members about it. Drawn inputs come first, since they are shorter.
FXBENCH_LAZY void offer_short_script(Minimized& result, Worker& worker, const ShortScript& script,
                                     const Symptom& symptom, const std::filesystem::path& file) {
  try {
    Literals literals;
    const Json values = parse_json(worker.evaluate(literals_source(), result.graph));
    for (const auto& entry : values.items())
      literals[entry.key()] = decoded<std::vector<std::string>>(entry.value());
    std::set<std::string> tried;
    for (const bool exact : {false, true}) {
      const std::string text = ShortScriptWriter(result.graph, script, literals, exact).text();
      if (!tried.insert(text).second || (exact && script.when == When::slower)) return;
      result.no_short_script = try_short_script(worker, text, script.when, symptom);
      if (!result.no_short_script.empty()) continue;
      write_file(file, text);
      result.short_script = file;
      return;
    }
  } catch (const Skipped& why) {
    result.no_short_script = why.what();
  } catch (const WorkerLost& lost) {
    result.no_short_script = lost.what();
  }
}

}  // namespace fxbench::detail
