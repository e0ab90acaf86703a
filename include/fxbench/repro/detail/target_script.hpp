// Assembles a script that runs a target's real callable. It imports the user's file, and not
// fxbench.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/target.hpp>
#include <fxbench/repro/detail/modules.hpp>
#include <fxbench/repro/detail/script.hpp>
#include <fxbench/subject/detail/whole_source.hpp>

namespace fxbench::detail {

/// The statements that show a mismatch. `side` has the arguments that name the side.
FXBENCH_LAZY std::string whole_check_main(const Mismatch& mismatch, const std::string& side) {
  std::string main;
  if (!mismatch.written_file.empty())
    main = "    " + python_call("require_leave_to_write", mismatch.written_file) + '\n';
  main += "    other, eager = stage_both(" + side + ", call=" + std::to_string(mismatch.call) +
          ", backward=" + python_bool(mismatch.group != Group::output) +
          ", occasion=" + python_string(to_string(mismatch.occasion)) +
          ", rotates=" + python_bool(mismatch.rotates) +
          ", dropout=" + python_bool(!mismatch.without_dropout) + ")\n    ";
  if (mismatch.flaw == Flaw::exception) return main + "other.observe(0)";
  if (mismatch.flaw == Flaw::overwritten) {
    return main + python_call("require_nothing_overwritten", Code{"other"},
                              to_string(mismatch.group), mismatch.index);
  }
  if (mismatch.flaw == Flaw::derivative) {
    return main +
           "require_own_slope(WholeSide.derivative_gap, other, step=" + python_real(mismatch.step) +
           ", limit=" + python_real(mismatch.limit.rms) + ')';
  }
  return main + require_match_call(mismatch, "other.observe", "eager.observe");
}

/// `script.spec` holds the spec's source for callables. `rival` says that its name is a rival's.
/// `variables` are as in TargetFacts.
FXBENCH_LAZY std::string target_script_text(const Target& target, const Script& script, bool rival,
                                            const std::vector<std::string>& variables = {}) {
  const std::string subject = target.name + (rival ? "'s rival " : " under ") + script.spec.name;
  Source all = whole_source(target, /*crowded=*/!script.mismatch);
  const std::string side =
      "whole, compile_callable, " + python_string(rival ? script.spec.name : "");
  std::vector<std::string> own{compile_callable_source(script.spec.source)};
  std::string main =
      "def main():\n    watch_for_faults(timeout=" + python_real(script.timeout.count()) +
      ")\n    whole = " + all.call + '\n';
  std::string purpose = "Runs " + subject + '.';
  all.include(script.spec.source).include(repro_modules().source("run"));
  if (const auto& mismatch = script.mismatch) {
    purpose = "Compares " + subject + " with eager.";
    all.include(judge_source(*mismatch)).include(repro_modules().source("whole_check"));
    if (mismatch->flaw == Flaw::derivative) all.include(repro_modules().source("check_slope"));
    if (mismatch->twin) {
      all.include(*mismatch->twin);
      main +=
          "    drawing_as_eager = " + mismatch->twin->call + "\n    drawing_as_eager.__enter__()\n";
    }
    main += whole_check_main(*mismatch, side);
  } else {
    all.include(repro_modules().source("whole_run"));
    if (script.timer) {
      purpose = "Times " + subject + " with the " + script.timer->name + " timer.";
      all.include(script.timer->source);
      own.push_back(time_call_source(script));
    }
    main += "    side = settled_side(" + side +
            ")\n"
            "    with side.ambient():\n"
            "        phases = {\"both passes\": (side.run_both, side.restore if side.backups else "
            "None)}\n"
            "        run_passes(phases, side.device, " +
            (script.timer ? "time_call" : "None") + ", recorded={" +
            (script.forward ? "\"both passes\": " + python_real(script.forward->count()) : "") +
            "})";
  }
  own.insert(own.end(), {main, helpers_rule()});
  own.insert(own.end(), all.helpers.begin(), all.helpers.end());
  own.emplace_back(main_guard);
  std::string early;
  for (const std::string& setting : variables) {
    const std::size_t equals = setting.find('=');
    early += "os.environ[" + python_string(setting.substr(0, equals)) +
             "] = " + python_string(setting.substr(equals + 1)) + '\n';
  }
  if (!early.empty())
    early = "import os\n\n# The program sets these before PyTorch reads them.\n" + early + '\n';
  return script_header("It needs the target's file, and not fxbench.", purpose, script.environment,
                       script.remarks) +
         '\n' + early + merged_imports(all.imports) + "\n\n" + join(own, "\n\n\n") + '\n';
}

/// As for a graph. The script times both passes together.
FXBENCH_LAZY std::filesystem::path write_script(const Target& target, Script script,
                                                const std::filesystem::path& folder,
                                                Overwrite overwrite) {
  if (script.forward) *script.forward += script.backward.value_or(Seconds{});
  const std::string text = target_script_text(target, script, /*rival=*/false);
  const auto [file, function, module] = parse_target(target.name);
  const std::filesystem::path path =
      folder /
      script_name(
          target_word(function.empty() ? std::filesystem::path(file).stem().string() : function),
          script);
  refuse_existing(path, overwrite);
  write_file(path, text);
  return path;
}

}  // namespace fxbench::detail
