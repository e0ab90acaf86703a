// Offers a short script only once it has been run, and has shown the fault.
#pragma once

#include <algorithm>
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

struct ShortRun {
  std::string error{};  ///< Empty if it came to its end.
  bool by_its_assertion = false;
  Seconds lost{};
};

FXBENCH_LAZY ShortRun run_short_script(Worker& worker, const std::string& text) {
  const ScratchFolder folder;
  const std::string file = (folder.path() / "short.py").string();
  write_file(file, text);
  Source run = replay_source().include(embedded_source(
#include <fxbench/minimize/detail/run_script.py>
      ));
  run.call = "run_short_script(" + python_string(file) + ')';
  try {
    const auto times = decoded<std::vector<double>>(parse_json(worker.evaluate(run)));
    return {.lost = Seconds{times.at(1) - times.at(0)}};
  } catch (const Error& error) {
    const std::string reason = error.what();
    return {
        reason.substr(0, reason.rfind(" (at ")),
        reason.starts_with("AssertionError") && reason.find(" (at " + file) != std::string::npos};
  }
}

/// Runs it in a fresh worker. Gives what it did instead, or nothing if it shows the fault.
/// `control` is the same script with a compiler that changes nothing, which must not show it.
FXBENCH_LAZY std::string try_short_script(Worker& worker, const std::string& text,
                                          const std::string& control, When when,
                                          const Symptom& symptom) {
  worker.retire();
  const ShortRun own = run_short_script(worker, text);
  if (own.error.empty() && when != When::slower) return "it does not show the fault";
  const bool shown = when == When::fails
                         ? error_signature(own.error) == error_signature(symptom.description)
                     : when == When::mismatch ? own.by_its_assertion
                                              : own.error.empty();
  if (!shown) return "it fails otherwise, with " + own.error;
  const ShortRun right = run_short_script(worker, control);
  if (!right.error.empty()) return "it fails under a right compiler too";
  if (when == When::slower && own.lost - std::max(right.lost, Seconds{}) < symptom.lost() / 2)
    return "it does not show the fault";
  return "";
}

/// Sets one of `result`'s two members about it. Drawn inputs come first, since they are shorter.
FXBENCH_LAZY void offer_short_script(Minimized& result, Worker& worker, const ShortScript& script,
                                     const Symptom& symptom, const std::filesystem::path& file) {
  try {
    Literals literals;
    const Json values = parse_json(worker.evaluate(literals_source(), result.graph));
    for (const auto& entry : values.items())
      literals[entry.key()] = decoded<std::vector<std::string>>(entry.value());
    ShortScript control = script;
    control.spec = {.call = R"(torch.compile(f, backend="eager"))"};
    std::set<std::string> tried;
    for (const bool exact : {false, true}) {
      const std::string text = ShortScriptWriter(result.graph, script, literals, exact).text();
      if (!tried.insert(text).second || (exact && script.when == When::slower)) return;
      result.no_short_script = try_short_script(
          worker, text, ShortScriptWriter(result.graph, control, literals, exact).text(),
          script.when, symptom);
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
