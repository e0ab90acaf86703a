// Assembles a standalone Python script from a graph and its policies' sources.
#pragma once

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/detail/mismatch.hpp>
#include <fxbench/core/environment.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/measurement.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/graph/detail/rewrite.hpp>
#include <fxbench/graph/file.hpp>
#include <fxbench/repro/detail/check_source.hpp>
#include <fxbench/repro/detail/modules.hpp>
#include <fxbench/subject/detail/graph_source.hpp>
#include <fxbench/subject/detail/modules.hpp>

namespace fxbench::detail {

struct NamedSource {
  std::string name{};
  Source source{};
};

struct Recorded {
  std::optional<Seconds> forward{};
  std::optional<Seconds> backward{};
};

/// With a timer the script benchmarks. With a mismatch it compares with eager. Otherwise it runs
/// once.
struct Script {
  NamedSource spec{};
  std::optional<NamedSource> timer{};
  std::optional<Mismatch> mismatch{};
  Source eager{};  ///< Needed with a mismatch.
  Cache cache = Cache::warm;
  std::optional<Seconds> forward{};  ///< The recorded times.
  std::optional<Seconds> backward{};
  std::optional<NamedSource> baseline{};  ///< A second spec to run first.
  Recorded baseline_times{};
  bool forward_only = false;
  Seconds timeout{};  ///< If not zero, the script ends itself after this long.
  std::vector<std::string> remarks{};
  Environment environment{};
  std::string suffix{};  ///< Ends the file name, where it would otherwise be another script's.
};

/// Python reads an encoding from the first two lines, so the user's text starts below them.
FXBENCH_LAZY std::string script_header(const std::string& needs, const std::string& purpose,
                                       const Environment& environment,
                                       std::vector<std::string> lines) {
  lines.insert(lines.begin(), {purpose, "Recorded with: " + describe_versions(environment),
                               "Recorded on: " + describe_hardware(environment)});
  std::string out = "#!/usr/bin/env python3\n# Written by fxbench. " + needs + '\n';
  for (const std::string& line : lines) out += "# " + printable(line) + '\n';
  return out;
}

FXBENCH_LAZY std::string script_header(const Graph& graph, const std::string& purpose,
                                       const Environment& environment,
                                       std::vector<std::string> lines) {
  if (!graph.parent.empty())
    lines.push_back("Cut from " + graph.parent + ": " + graph.split_reason);
  for (const auto& [reason, source] : graph.breaks) {
    lines.push_back("Graph break at " + describe(source) + ": " + reason);
  }
  for (const std::string& file : {graph.private_file, graph.values_file}) {
    if (!file.empty())
      lines.push_back("The program's own values are in " + file + ". Without it, they are drawn.");
  }
  const std::size_t before = lines.size();
  for (const Import& import : graph.imports) {
    const std::string package = split(import.module, '.')[0];
    const bool standard = package == "torch" || package == "operator" || package == "math";
    if (!import.file.empty()) {
      lines.push_back("Needs: " + import.file + ", and what that imports");
    } else if (!import.pickle.empty() && !import.sources.empty()) {
      lines.push_back("Needs: the modules that " + import.module + " uses; its code is below");
    } else if (import.pickle.empty() && !standard) {
      lines.push_back("Needs: the Python module " + import.module);
    }
  }
  return script_header(lines.size() == before
                           ? "It needs neither fxbench nor the model."
                           : "It does not need fxbench, but see \"Needs\" below.",
                       purpose, environment, std::move(lines));
}

inline std::string helpers_rule() {
  return "# " + std::string(30, '-') + " Helpers " + std::string(30, '-');
}

inline constexpr const char* main_guard = "if __name__ == \"__main__\":\n    main()";

inline std::string time_call_source(const Script& script) {
  return "def time_call(call, prepare, device, cold=" + python_bool(script.cache == Cache::cold) +
         "):\n    return " + script.timer->source.call;
}

/// The statements in their order, with those of the form `from module import a, b` joined at the
/// end.
FXBENCH_LAZY std::string merged_imports(const std::vector<std::string>& statements) {
  std::string out;
  std::map<std::string, std::set<std::string>> names;
  for (const std::string& line : statements) {
    const std::size_t cut = line.find(" import ");
    if (!line.starts_with("from ") || cut == line.npos || line.find_first_of("*(#;") != line.npos) {
      out += line + '\n';
      continue;
    }
    for (const std::string& name :
         split(line.substr(cut + std::string_view(" import").size()), ',')) {
      names[line.substr(0, cut)].insert(name);
    }
  }
  for (const auto& [from, all] : names)
    out += from + " import" + join({all.begin(), all.end()}, ",") + '\n';
  return out;
}

/// The graph and `own` first, since those are what a reader came for; then the helpers and `last`.
/// `graph` is a SharedGraph's.
FXBENCH_LAZY std::string script_body(const Graph& graph, const std::vector<std::string>& own,
                                     const Source& helpers, const std::string& last) {
  const std::string& values = graph.values_file;
  Source all = graph_source(graph, values.empty() ? ""
                                                  : "os.path.join(os.path.dirname(__file__), " +
                                                        python_string(values) + ')');
  if (!(values + graph.private_file).empty()) {
    all.call = "read_values(os.path.dirname(__file__), " + python_string(graph.private_file) +
               ", " + python_string(values) + ")\n" + all.call + "if missing_values:\n    " +
               require_fit_call;
  }
  all.helpers.insert(all.helpers.end(), own.begin(), own.end());
  all.helpers.push_back(helpers_rule());
  all.include(replay_source());
  all.include(subject_modules().source("harness"));
  all.include(helpers);
  if (!all.call.empty()) all.helpers.push_back(all.call.substr(0, all.call.size() - 1));
  all.helpers.push_back(last);
  return '\n' + merged_imports(all.imports) + "\n\n" + join(all.helpers, "\n\n\n") + '\n';
}

inline std::string run_main(const Script& script, const char* compiler, const Recorded& times) {
  std::vector<std::string> recorded;
  if (times.forward) recorded.push_back("\"forward\": " + python_real(times.forward->count()));
  if (times.backward) recorded.push_back("\"backward\": " + python_real(times.backward->count()));
  std::string out =
      "    harness = Harness(make_inputs())\n"
      "    with ambient():\n"
      "        compiled = in_call_state(" +
      std::string(compiler) +
      ")(build_graph(Graph), harness.inputs)\n"
      "        phases = harness.phases(in_call_state(compiled))\n";
  if (script.forward_only) out += "        phases.pop(\"backward\", None)\n";
  return out + "        run_passes(phases, DEVICE, " + (script.timer ? "time_call" : "None") +
         ", recorded={" + join(recorded, ", ") + "})";
}

FXBENCH_LAZY std::string script_main(const Script& script) {
  if (script.mismatch) return graph_check_main(*script.mismatch);
  std::string own = run_main(script, "compile_graph", {script.forward, script.backward});
  if (!script.baseline) return own;
  const auto title = [](const NamedSource& spec) {
    return "    print(" + python_string(printable(spec.name)) + ")\n";
  };
  return title(*script.baseline) + run_main(script, "baseline", script.baseline_times) +
         "\n    forget_remarks()\n" + title(script.spec) + own;
}

/// `given` is a SharedGraph's.
FXBENCH_LAZY std::string script_text(const Graph& given, const Script& script) {
  const bool twin = script.mismatch && script.mismatch->without_dropout;
  const Graph graph = twin ? without_dropout(given) : given;
  if (!graph.unsupported.empty()) throw Skipped(graph.unsupported);
  Source helpers = script.spec.source;
  helpers.include(repro_modules().source("run"));
  std::vector<std::string> own{compile_graph_source(script.spec.source)};
  std::string purpose = "Runs " + graph.name + " once under " + script.spec.name + '.';
  if (script.mismatch) {
    purpose = "Compares " + graph.name + " under " + script.spec.name + " with eager.";
    helpers.include(script.eager);
    helpers.include(graph_check_source(*script.mismatch));
    if (const auto other = other_arguments(graph, *script.mismatch))
      own.push_back(other_inputs_source(graph, *other));
    own.push_back("def eager(graph_module, inputs):\n    return " + script.eager.call);
  } else if (script.timer) {
    purpose = "Times " + graph.name + " under " + script.spec.name + " with the " +
              script.timer->name + " timer.";
    helpers.include(script.timer->source);
    own.push_back(time_call_source(script));
  }
  if (script.baseline) {
    helpers.include(script.baseline->source);
    own.push_back("def baseline(graph_module, inputs):\n    return " +
                  script.baseline->source.call);
  }
  own.push_back("def main():\n    watch_for_faults(timeout=" + python_real(script.timeout.count()) +
                ")\n    start_autograd(DEVICE)\n" + script_main(script));
  return script_header(graph, purpose, script.environment, script.remarks) +
         script_body(graph, own, helpers, main_guard);
}

/// A policy's name as part of a file name.
FXBENCH_LAZY std::string file_word(std::string name) {
  std::replace_if(
      name.begin(), name.end(),
      [](char c) { return c != '-' && c != '+' && !is_identifier(std::string{'_', c}); }, '_');
  return name;
}

/// "graph0_inductor_wall.py", or without a timer "graph0_inductor.py".
FXBENCH_LAZY std::string script_name(const std::string& subject, const Script& script) {
  return subject + '_' + file_word(script.spec.name) +
         (script.timer ? '_' + file_word(script.timer->name) : "") + script.suffix + ".py";
}

FXBENCH_LAZY std::filesystem::path write_script(const Graph& graph, const Script& script,
                                                const std::filesystem::path& folder,
                                                Overwrite overwrite) {
  const SharedGraph shared(graph);
  const std::string text = script_text(shared.graph(), script);
  std::filesystem::path path = folder / script_name(graph.name, script);
  refuse_existing(path, overwrite);
  shared.write(path, text);
  return path;
}

}  // namespace fxbench::detail
