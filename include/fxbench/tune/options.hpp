// What a search for the fastest settings is asked.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <fxbench/core/accuracy.hpp>
#include <fxbench/core/measurement.hpp>
#include <fxbench/core/verdict.hpp>
#include <fxbench/graph/file.hpp>
#include <fxbench/torch/switch.hpp>

namespace fxbench {

struct TuneOptions {
  /// The folder for report.json and the page. If empty, nothing is written.
  std::filesystem::path output{};
  Overwrite overwrite = Overwrite::no;
  Seconds budget{600};             ///< For all of it. What is running then is ended.
  bool lossy = false;              ///< Try the switches that change the numbers too.
  std::vector<Switch> switches{};  ///< Your own, which are tried before the built-in ones.
  /// The names of the built-in switches to try, whatever is measured. If empty, that chooses.
  std::vector<std::string> only{};
  bool exhaustive = false;  ///< Try every combination of the switches that fit the program.
  /// What counts as a gain. Two processes that run the same code can be a few percent apart.
  Tolerance tolerance{.rtol = 0.03};
  MeasureOptions measure{.budget = Seconds{1}};  ///< Twice a report's, for the finer tolerance.
  CheckTolerance check_tolerance{};
  Seconds timeout{900};  ///< This and the rest are as in ReportOptions.
  int jobs = 0;
  std::function<void(const std::string&)> progress{};
  const std::atomic<bool>* stop = nullptr;
  std::vector<std::string> worker_command{};
};

}  // namespace fxbench
