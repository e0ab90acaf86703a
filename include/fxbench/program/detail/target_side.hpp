// A target's live instances, and one side's handle on its own.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/detail/file_guard.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/target.hpp>
#include <fxbench/core/workload.hpp>
#include <fxbench/program/detail/tensors.hpp>
#include <fxbench/program/detail/whole_source.hpp>
#include <fxbench/python/detail/replay.hpp>

namespace fxbench::detail {

/// What the sides of one target have in common: side.py's WholeRun.
class LiveTarget {
 public:
  /// Imports the user's file. With `share`, only one instance is alive at a time.
  FXBENCH_LAZY LiveTarget(const Source& whole, bool share) : share_(share) {
    scope_->define(Source(whole).include(embedded_source(
#include <fxbench/program/detail/in_float64.py>
        )));
    scope_->exec("ambient = changes_undone");
    undo_.emplace(scope_.get());
    scope_->exec("whole = WholeRun(" + whole.call + ", " + python_bool(share) + ')');
  }

  LiveTarget(const LiveTarget&) = delete;
  LiveTarget& operator=(const LiveTarget&) = delete;
  ~LiveTarget() { python::lock_at_exit(); }

  [[nodiscard]] const python::Namespace& scope() const { return *scope_; }
  [[nodiscard]] bool shares() const { return share_; }

 private:
  std::shared_ptr<const python::Namespace> scope_ = python::owned({});
  std::optional<python::AmbientScope> undo_;  ///< Of what the user's code does to global settings.
  bool share_;
};

/// A new instance of the target, uncompiled, under a spec, or as a rival: side.py's Side.
/// Everything but the constructor needs `enter()` to be held.
class TargetSide {
 public:
  FXBENCH_LAZY explicit TargetSide(std::shared_ptr<const LiveTarget> target,
                                   const Source& compiler = {.call = "function"},
                                   const std::string& rival = {})
      : target_(std::move(target)), scope_(python::owned(target_->scope().branch())) {
    python::define_or_skip(*scope_, compiler);
    run(compile_callable_source(compiler) + "\nside = Side(whole, compile_callable, " +
        python_string(rival) + ")\nambient = side.ambient");
  }

  [[nodiscard]] python::AmbientScope enter() const { return python::AmbientScope(scope_.get()); }

  /// Holds the side's tensors and operators in float64, each value off by up to `jitter`.
  FXBENCH_LAZY [[nodiscard]] python::AmbientScope enter_float64(double jitter) const {
    scope_->exec("ambient = lambda: in_float64(side.inputs, " +
                 python_value(Argument::real(jitter)) + ')');
    return enter();
  }

  [[nodiscard]] std::size_t calls() const { return std::stoul(text("len(side.calls)")); }

  // Each takes a Python expression, in which `side` and `whole` are defined.
  [[nodiscard]] python::Object eval(const std::string& code) const { return scope_->eval(code); }
  [[nodiscard]] std::string text(const std::string& code) const { return eval(code).str(); }
  [[nodiscard]] bool holds(const std::string& code) const {
    return text("bool(" + code + ')') == "True";
  }
  [[nodiscard]] Tensors tensors(const std::string& code) const { return tensors_of(eval(code)); }
  [[nodiscard]] std::vector<std::string> texts(const std::string& code) const {
    std::vector<std::string> all = split(text("''.join(t + '\\0' for t in " + code + ')'), '\0');
    all.pop_back();
    return all;
  }
  void run(const std::string& statement) const {
    const FileGuard::Running running(FileGuard::Running::Code::program);
    scope_->exec(statement);
  }

  /// Known once a call has run.
  [[nodiscard]] Device device() const {
    if (text("side.device.type") != "cuda") return {Device::Kind::cpu};
    return {Device::Kind::cuda, std::stoi(text("side.device.index"))};
  }

  /// All of the calls: `step` is one of Side's methods, and `prepare` another or empty.
  [[nodiscard]] Workload workload(const std::string& step, const std::string& prepare) const {
    std::function<void()> before;
    if (!prepare.empty()) before = eval("side." + prepare);
    return Workload(eval("side." + step), before, device());
  }

 private:
  std::shared_ptr<const LiveTarget> target_;
  std::shared_ptr<const python::Namespace> scope_;
};

}  // namespace fxbench::detail
