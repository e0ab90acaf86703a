// What the minimiser is asked, and what it answers.
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <fxbench/core/accuracy.hpp>
#include <fxbench/core/measurement.hpp>
#include <fxbench/core/verdict.hpp>
#include <fxbench/graph/file.hpp>
#include <fxbench/report/explanation.hpp>

namespace fxbench {

struct MinimizeOptions {
  /// The folder for the smallest graph so far and its script. If empty, nothing is written.
  std::filesystem::path output{};
  Overwrite overwrite = Overwrite::no;
  Seconds budget{1800};  ///< No trial starts after it.
  /// A smaller graph must lose this share of the time that the whole one loses. A quarter finds one
  /// of several equally slow operators, and is still far above the cost of a call.
  double keep = 0.25;
  Tolerance tolerance{.rtol = 0.05};
  MeasureOptions measure{};
  Seconds timeout{900};  ///< For one compilation, with worker processes.
  std::function<void(const std::string&)> progress{};
  const std::atomic<bool>* stop = nullptr;
  /// The program, with its arguments, that serves as the workers. It must call `serve_worker` with
  /// the same lists. If empty, that is this program.
  std::vector<std::string> worker_command{};
  CheckTolerance check_tolerance{};
  bool keep_sizes = false;  ///< Do not make the tensors smaller.
  /// For `explain`: trials that compile at once. Zero is as in ReportOptions.
  int jobs = 0;
};

struct Minimized {
  Graph graph{};
  std::string description{};  ///< The fault, as this graph shows it.
  std::int64_t operators_before = 0;
  std::int64_t operators = 0;
  std::int64_t compilations = 0;
  /// Why the search ended early. If empty, no single operator can be left out.
  std::string stopped{};
  std::filesystem::path file{};
  std::filesystem::path script{};
  /// What the specs said of this graph, such as that another compiler ran it.
  std::vector<std::string> notes{};
  std::filesystem::path short_script{};  ///< In plain PyTorch. It was run, and showed the fault.
  std::string no_short_script{};         ///< Why there is none.

  bool operator==(const Minimized&) const = default;
};

}  // namespace fxbench
