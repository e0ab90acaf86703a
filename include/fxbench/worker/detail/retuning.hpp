// Has Inductor tune long kernels again once a worker has the GPU to itself.
//
// Processes take turns on a GPU. The tuner keeps each config's quickest call, and a short kernel
// always has one that fits in a turn. A long one may not, and then the worse config can win.
#pragma once

#include <optional>

#include <fxbench/core/source.hpp>
#include <fxbench/python/detail/replay.hpp>
#include <fxbench/python/interpreter.hpp>

namespace fxbench::detail {

class Retuning {
 public:
  /// For calls that are made while other workers use the GPU.
  [[nodiscard]] python::Entered beside_others() {
    if (!scope_) {
      const python::Namespace scope;
      scope.define(embedded_source(
#include <fxbench/worker/detail/retuning.py>
          ));
      scope_ = scope;
    }
    return python::Entered(scope_->eval("choosing_for_now(long_ms=0.25)"));
  }

  /// Runs `launch` if any choice is open. The kernels that it launches make theirs.
  template <class Launch>
  void alone(const Launch& launch) const {
    if (!scope_ || scope_->eval("len(open_choices)").str() == "0") return;
    const python::Entered choosing(scope_->eval("choosing_for_good()"));
    launch();
  }

 private:
  std::optional<python::Namespace> scope_;
};

}  // namespace fxbench::detail
