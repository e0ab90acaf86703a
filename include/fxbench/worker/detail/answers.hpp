// What a session is asked to load, and its answers.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <fxbench/core/detail/build_status.hpp>
#include <fxbench/core/detail/problem.hpp>
#include <fxbench/core/interleave.hpp>
#include <fxbench/core/source.hpp>
#include <fxbench/timer/detail/sites.hpp>

namespace fxbench::detail {

struct LoadOptions {
  bool check = true;  ///< Run eager now, and compare each spec with it.
  bool share =
      false;  ///< All specs work on one set of tensors, since a copy for each does not fit.
  bool together =
      false;  ///< For a Target: forward stands for both passes, and there is no backward.
  CheckTolerance tolerance{};
  bool serial = false;  ///< In a worker, Inductor starts no processes to compile its kernels.
  /// For a Target: a file that it must really write, so no values are made up before timing.
  std::string needed_file{};
};

struct Loaded {
  std::optional<Problem> problem{};  ///< Why there is no eager reference, if one was asked for.
  bool has_backward = false;

  /// Then no spec can run the subject here.
  [[nodiscard]] bool is_skipped() const { return problem && problem->status == Status::skipped; }
};

struct Prepared {
  BuildStatus build{};
  std::optional<std::int64_t> forward_bytes{};
  std::optional<std::int64_t> backward_bytes{};
  std::optional<Source> source{};  ///< Set if the spec's source depends on the graph.
  bool spoilt = false;  ///< It overwrote inputs that others share, so the worker must start anew.
  bool recheck_due = false;  ///< The check has a second part, which follows the timing.
};

/// A spec that the worker was not set up with.
struct Variant {
  /// What compiles: for a graph as `to_source` gives it, for a Target as `to_callable_source` does.
  std::optional<Source> source{};
  std::string base{};  ///< Without a source, the spec that compiles.
  /// Its `call` gives a context manager, which is in force while the variant is compiled or
  /// checked.
  std::optional<Source> context{};
};

/// A place in labelled code.
struct Site {
  std::vector<std::string> nodes{};  ///< Such as "#3" or "body.#0": a place among the calls.
  std::vector<double> weights{};
  std::string kernel{};  ///< What it calls, if that is not its node's own operator.
  std::string code{};
  std::optional<double> bytes{};  ///< That a generated kernel reads and writes.
};

struct Profiled {
  std::vector<Site> sites{};
  SiteCall call{};
};

struct Timed {
  Interleaved times{};
  std::optional<Seconds> host_low{};
  std::optional<Seconds> host_high{};
};

}  // namespace fxbench::detail
