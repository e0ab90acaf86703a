// Assembles a script that runs a target's real callable. It imports the user's file, and not
// fxbench.
#pragma once

#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/target.hpp>
#include <fxbench/repro/detail/modules.hpp>
#include <fxbench/repro/detail/script.hpp>
#include <fxbench/subject/detail/whole_source.hpp>

namespace fxbench::detail {

/// `script.spec` holds the spec's source for callables. `rival` says that its name is a rival's.
FXBENCH_LAZY std::string target_script_text(const Target& target, const Script& script,
                                            bool rival) {
  const std::string side = "compile_callable, " + python_string(rival ? script.spec.name : "");
  const std::string subject = target.name + (rival ? "'s rival " : " under ") + script.spec.name;
  Source all = whole_source(target);
  std::vector<std::string> own{compile_callable_source(script.spec.source)};
  std::string main =
      "def main():\n    watch_for_faults(timeout=" + python_real(script.timeout.count()) +
      ")\n    file = " + all.call + '\n';
  std::string purpose = "Runs " + subject + '.';
  all.include(script.spec.source).include(repro_modules().source("run"));
  if (const auto& mismatch = script.mismatch) {
    purpose = "Compares " + subject + " with eager.";
    all.include(judge_source(*mismatch)).include(repro_modules().source("whole_check"));
    if (!mismatch->written_file.empty())
      main += "    require_leave_to_write(" + python_string(mismatch->written_file) + ")\n";
    main += "    actual, expected = observe_both(WholeRun(file), " + side + ", " +
            std::to_string(mismatch->call) + ", " + python_string(to_string(mismatch->group)) +
            (mismatch->trial == Trial::other_values ? ", other_values=True" : "") + ")\n    " +
            require_match_call(*mismatch, "actual", "expected");
  } else {
    all.include(repro_modules().source("whole_run"));
    if (script.timer) {
      purpose = "Times " + subject + " with the " + script.timer->name + " timer.";
      all.include(script.timer->source);
      own.push_back(time_call_source(script));
    }
    main += "    side = settled_side(WholeRun(file, share=True), " + side +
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
  return script_header("It needs the target's file, and not fxbench.", purpose, script.environment,
                       script.remarks) +
         '\n' + merged_imports(all.imports) + "\n\n" + join(own, "\n\n\n") + '\n';
}

}  // namespace fxbench::detail
