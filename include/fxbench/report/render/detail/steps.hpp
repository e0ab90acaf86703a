// What a report says of a target's training steps.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/report/detail/numbers.hpp>
#include <fxbench/report/detail/section.hpp>

namespace fxbench::detail {

/// One row for each side that has a finite loss. The baseline comes first.
FXBENCH_LAZY std::vector<const Row*> rows_with_losses(const WholeRun& run) {
  std::vector<const Row*> rows;
  for (const Row& row : run.results) {
    const auto is_its = [&](const Row* other) { return other->spec == row.spec; };
    const auto is_finite = [](const auto& loss) { return loss.has_value(); };
    if (std::any_of(row.losses.begin(), row.losses.end(), is_finite) &&
        std::none_of(rows.begin(), rows.end(), is_its)) {
      rows.push_back(&row);
    }
  }
  return rows;
}

/// For a script: where a step's time goes, and when it compiled.
FXBENCH_LAZY std::vector<std::string> script_lines(const WholeRun& run) {
  std::vector<std::string> lines;
  std::vector<std::string> waits;
  for (const Row& row : run.results) {
    if (row.data_share) waits.push_back(format_share(*row.data_share) + " for " + row.spec);
    std::vector<std::string> steps;
    for (const std::int64_t step : row.compiled_at) steps.push_back(std::to_string(step));
    if (!steps.empty())
      lines.push_back(row.spec + " compiled in step" + (steps.size() > 1 ? "s " : " ") +
                      join(steps, ", "));
  }
  if (!waits.empty())
    lines.push_back("the share of a step that waits for data is " + join(waits, " and "));
  return lines;
}

/// "after 20 steps the loss is 2.31 for inductor and 2.31 for eager; ..."
FXBENCH_LAZY std::vector<std::string> loss_lines(const WholeRun& run) {
  const std::vector<const Row*> rows = rows_with_losses(run);
  std::vector<std::string> lines;
  for (std::size_t k = 1; k < rows.size(); ++k) {
    const auto& base = rows[0]->losses;
    const auto& own = rows[k]->losses;
    const std::size_t steps = std::min(base.size(), own.size());
    double gap = 0;
    for (std::size_t i = 0; i < steps; ++i) {
      if (base[i] && own[i]) gap = std::max(gap, std::abs(*base[i] - *own[i]));
    }
    const auto last = [&](const Row* row) {
      const auto& loss = row->losses[steps - 1];
      return (loss ? figure(*loss) : "not finite") + " for " + row->spec;
    };
    lines.push_back("after " + counted(static_cast<std::int64_t>(steps), "step") + " the loss is " +
                    last(rows[k]) + " and " + last(rows[0]) +
                    (gap == 0 ? "" : "; on the way they are at most " + figure(gap) + " apart"));
  }
  return lines;
}

}  // namespace fxbench::detail
