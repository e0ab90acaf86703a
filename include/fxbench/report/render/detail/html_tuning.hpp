// The plot of each trial's time against its compile time.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/render/detail/html_sizes.hpp>
#include <fxbench/report/render/detail/tuning_words.hpp>

namespace fxbench::detail {

/// Empty if no trial was timed.
FXBENCH_LAZY std::string tuning_plot(const Tuning& tuning) {
  std::vector<const TuningTrial*> timed;
  Seconds shortest = Seconds::max();
  Seconds longest{};
  Seconds most{};
  for (const TuningTrial& trial : tuning.trials) {
    if (trial.status != Status::ok || !trial.time) continue;
    timed.push_back(&trial);
    shortest = std::min(shortest, *trial.time);
    longest = std::max(longest, *trial.time);
    most = std::max(most, trial.compile.value_or(Seconds{}));
  }
  if (timed.empty()) return "";
  std::string drawn;
  for (const TuningTrial* trial : timed) {
    const Seconds compile = trial->compile.value_or(Seconds{});
    const char* colour = trial->code == tuning.code ? "s4"
                         : trial->lossy             ? "s2"
                         : trial->switches.empty()  ? "s0"
                                                    : "s1";
    drawn += std::string("<circle r=\"4\" class=\"") + colour + R"(" fill="currentColor" cx=")" +
             place_between(compile.count(), 0, most.count(), 10, 390) + "\" cy=\"" +
             place_between(log_of(*trial->time), log_of(shortest), log_of(longest), 170, 20) +
             "\">" +
             element("title", switch_words(trial->switches) + ": " + format_time(*trial->time) +
                                  ", compiled in " + format_time(compile)) +
             "</circle>";
  }
  return R"(<p><b class="s0">plain</b> <b class="s4">winner</b> <b class="s1">others</b> )"
         R"(<b class="s2">lossy</b></p><svg class="sizes" viewBox="0 0 400 190" role="img">)"
         R"(<text y="12">)" +
         format_time(longest) + R"(</text><text y="186">)" + format_time(shortest) + "</text>" +
         drawn + "</svg>" +
         element("p",
                 "Each trial's time, on a logarithmic axis, against its compile time, from 0 "
                 "at the left to " +
                     format_time(most) + ". A trial that is repeated compiles from the cache.");
}

}  // namespace fxbench::detail
