// Times a fixed piece of work between a report's rounds, to show how fast the host was just then.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include <fxbench/core/lazy.hpp>
#include <fxbench/core/statistics.hpp>
#include <fxbench/core/units.hpp>
#include <fxbench/python/interpreter.hpp>

namespace fxbench::detail {

/// A virtual machine's core can slow by half when a neighbour wakes, and no counter shows it. The
/// work is in Python, so its time does not depend on how this program was compiled. Reports store
/// that time, so the work must never change.
class HostProbe {
 public:
  FXBENCH_LAZY void sample() {
    Seconds least = Seconds::max();
    for (int i = 0; i < 3; ++i) {  // The first call refills the caches.
      const Seconds start = now();
      work_();
      least = std::min(least, now() - start);
    }
    times_.push_back(least);
  }

  [[nodiscard]] std::optional<Seconds> quantile(double share) const {
    if (times_.empty()) return std::nullopt;
    return detail::quantile(times_, share);
  }

 private:
  python::Object work_ = python::Namespace().eval("lambda: [str(i) for i in range(400)]");
  std::vector<Seconds> times_;
};

}  // namespace fxbench::detail
