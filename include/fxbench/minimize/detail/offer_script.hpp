// Offers a short script only once it has been run, and has shown the fault.
#pragma once

#include <algorithm>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/detail/scratch.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/minimize/detail/symptom.hpp>
#include <fxbench/minimize/options.hpp>
#include <fxbench/repro/detail/modules.hpp>
#include <fxbench/repro/detail/short_script.hpp>
#include <fxbench/trial/detail/worker.hpp>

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
  const Source run = repro_modules().source("short", python_call("run_short_script", file));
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

/// All that a short script can spell out of the graph's values.
FXBENCH_LAZY Spelled all_small_values(Worker& worker, const Graph& graph) {
  Spelled all;
  const Json values =
      parse_json(worker.evaluate(repro_modules().source("short", "small_values(inputs)"), graph));
  for (const Input& input : graph.inputs) {
    if (!input.tensor || is_blank(*input.tensor)) continue;
    const Values& own = input.tensor->values;
    if (own.rule == Values::Rule::constant && own.parameters.size() == 1) {
      all.inputs[input.name] = {};
    } else if (values.contains(input.name)) {
      all.inputs[input.name] = decoded<std::vector<std::string>>(values[input.name]);
    }
  }
  all.constants = rough_graph(graph, {}) != rough_graph(graph, {.constants = true});
  return all;
}

/// Sets one of `result`'s two members about it. It spells out real values only if drawn ones do not
/// show the fault, and then leaves out each input's that the fault does not need.
FXBENCH_LAZY void offer_short_script(
    Minimized& result, Worker& worker, ShortScript script, const Symptom& symptom,
    const std::function<std::optional<Symptom>(const Graph&)>& judge,
    const std::filesystem::path& file) {
  std::string text;  // The last that showed the fault.
  const auto shows = [&](const Spelled& spelled) {
    std::string own = ShortScriptWriter(result.graph, script, spelled).text();
    if (script.mismatch) {
      // The check's limits follow the size of the results, so other values have other limits.
      const std::optional<Symptom> again = judge(rough_graph(result.graph, spelled));
      result.no_short_script = "it does not show the fault";
      if (!again || !again->mismatch || again->mismatch->occasion > Occasion::first ||
          again->mismatch->flaw > Flaw::aliasing)
        return false;
      script.mismatch = again->mismatch;
      script.phase = again->phase;
      own = ShortScriptWriter(result.graph, script, spelled).text();
    }
    ShortScript control = script;
    control.spec = {.call = R"(torch.compile(f, backend="eager"))"};
    result.no_short_script =
        try_short_script(worker, own, ShortScriptWriter(result.graph, control, spelled).text(),
                         script.when, symptom);
    if (result.no_short_script.empty()) text = own;
    return result.no_short_script.empty();
  };
  try {
    Spelled spelled;
    if (!shows(spelled)) {
      if (script.when == When::slower) return;
      spelled = all_small_values(worker, result.graph);
      if ((spelled.inputs.empty() && !spelled.constants) || !shows(spelled)) return;
      const auto try_without = [&](const auto& drop) {
        Spelled fewer = spelled;
        drop(fewer);
        if ((fewer.constants || !fewer.inputs.empty()) && shows(fewer)) spelled = fewer;
      };
      if (spelled.constants) try_without([](Spelled& fewer) { fewer.constants = false; });
      for (const auto& entry : Literals(spelled.inputs))
        try_without([&](Spelled& fewer) { fewer.inputs.erase(entry.first); });
    }
    result.no_short_script.clear();
    write_file(file, text);
    result.short_script = file;
  } catch (const Skipped& why) {
    result.no_short_script = why.what();
  } catch (const WorkerLost& lost) {
    result.no_short_script = lost.what();
  }
}

}  // namespace fxbench::detail
