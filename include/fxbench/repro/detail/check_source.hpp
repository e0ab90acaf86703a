// The part of a script that shows a mismatch, judging as the check did.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/accuracy.hpp>
#include <fxbench/core/detail/mismatch.hpp>
#include <fxbench/core/enum.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/graph/detail/rewrite.hpp>
#include <fxbench/graph/print.hpp>
#include <fxbench/repro/detail/modules.hpp>

namespace fxbench::detail {

inline std::string python_real(double value) { return python_value(Argument::real(value)); }

/// Defines `Observed`, and all that `require_match_call` needs for this mismatch.
inline Source judge_source(const Mismatch& mismatch) {
  return repro_modules().source(mismatch.flaw == Flaw::distribution ? "check_law" : "check");
}

/// The statement that judges. `actual` and `expected` are Python expressions for functions that
/// take a seed, make the call, and give an `Observed`.
FXBENCH_LAZY std::string require_match_call(const Mismatch& mismatch, const std::string& actual,
                                            const std::string& expected) {
  std::vector<std::string> arguments{
      actual, expected, python_string(to_string(mismatch.group)), std::to_string(mismatch.index),
      python_string(mismatch.tensor.empty() ? std::string(to_string(mismatch.group)) + ' ' +
                                                  std::to_string(mismatch.index)
                                            : printable(mismatch.tensor))};
  const auto add = [&](const char* name, double value, double usual) {
    if (value == usual) return;
    // A limit is a multiple of a result's size. Rounded down, it still shows the mismatch.
    const double rounded = three_digits(value);
    arguments.push_back(
        name + ('=' + python_real(rounded > value ? three_digits(0.995 * value) : rounded)));
  };
  const Distance& limit = mismatch.limit;
  std::string function = "require_match";
  if (mismatch.flaw == Flaw::aliasing) {
    function = "require_same_aliasing";
  } else if (mismatch.flaw == Flaw::presence) {
    function = "require_same_presence";
  } else if (mismatch.flaw == Flaw::distribution) {
    function = "require_same_law";
    add("margin", limit.rms, -1);
    add("zeros_margin", limit.mean, -1);
  } else if (limit != Distance{} || mismatch.part != Part{}) {
    add("low", mismatch.part.low, 0);
    add("high", mismatch.part.high, unlimited);
    if (mismatch.unwritten) arguments.emplace_back("unwritten=True");
    add("rms", limit.rms, unlimited);
    add("max", limit.max, unlimited);
    add("mean", limit.mean, unlimited);
    arguments.push_back("specials=" + std::to_string(limit.specials));
    if (limit.differing != any_number) {
      add("atol", mismatch.part.atol, 0);
      add("rtol", mismatch.part.rtol, 0);
      arguments.push_back("differing=" + std::to_string(limit.differing));
    }
  } else if (mismatch.group == Group::input) {
    arguments.emplace_back("max=0, specials=0");  // Eager leaves it alone.
  }
  return function + '(' + join(arguments, ", ") + ')';
}

/// All that `graph_check_main` needs.
inline Source graph_check_source(const Mismatch& mismatch) {
  Source source = judge_source(mismatch).include(repro_modules().source("check_graph"));
  if (mismatch.occasion >= Occasion::later) source.include(repro_modules().source("check_later"));
  if (mismatch.flaw == Flaw::derivative) source.include(repro_modules().source("check_slope"));
  return source;
}

/// The inputs that the call at fault got anew, if any. The script makes them in `other_inputs`.
FXBENCH_LAZY std::optional<Arguments> other_arguments(const Graph& graph,
                                                      const Mismatch& mismatch) {
  if (mismatch.occasion == Occasion::other_addresses) return arguments_of(graph);
  return mismatch.occasion == Occasion::other_sizes ? graph.other_sizes : std::nullopt;
}

/// The body of `main` for a graph, where `eager` and `compile_graph` are defined.
FXBENCH_LAZY std::string graph_check_main(const Mismatch& mismatch) {
  const std::string rotates = "rotates=" + python_bool(mismatch.rotates);
  std::vector<std::string> each;
  if (mismatch.occasion != Occasion::first) each.emplace_back("side.run_each_pass()");
  if (mismatch.occasion >= Occasion::later) each.emplace_back("warm_up(side)");
  if (mismatch.flaw == Flaw::overwritten) {
    each.push_back("require_lasting_outputs(side, " + std::to_string(mismatch.index) + ", " +
                   rotates + ')');
  } else if (mismatch.occasion == Occasion::other_values) {
    each.push_back("use_other_values(side, " + rotates + ')');
  } else if (mismatch.occasion == Occasion::other_addresses) {
    each.push_back("use_other_tensors(side, other_inputs(side.harness.inputs), " + rotates + ')');
  } else if (mismatch.occasion == Occasion::other_sizes) {
    each.emplace_back("side.harness = Harness(other_inputs(side.harness.inputs))");
  }
  std::string last = require_match_call(mismatch, "sides[1].observe", "sides[0].observe");
  if (mismatch.flaw == Flaw::exception)
    last = "sides[1].observe(0)\n        if missing_values:\n            say_it_matches()";
  if (mismatch.flaw == Flaw::overwritten) last = "say_it_matches()";
  if (mismatch.flaw == Flaw::derivative) {
    last = "require_own_slope(graph_slope_gap, sides[1], step=" + python_real(mismatch.step) +
           ", limit=" + python_real(mismatch.limit.rms) + ')';
  }
  std::string out =
      "    harnesses, sides = [Harness(make_inputs()), Harness(make_inputs())], []\n"
      "    with ambient():\n"
      "        for compiler, harness in zip((eager, compile_graph), harnesses):\n"
      "            compiled = in_call_state(compiler)(build_graph(Graph), harness.inputs)\n"
      "            side = GraphSide(harness, in_call_state(compiled), backward=" +
      python_bool(mismatch.group == Group::gradient) + ")\n            sides.append(side)\n";
  for (const std::string& line : each) out += "            " + line + '\n';
  return out + "        " + last;
}

}  // namespace fxbench::detail
