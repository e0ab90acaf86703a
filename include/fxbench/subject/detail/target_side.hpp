// A target's live instances, and one side's handle on its own.
#pragma once

#include <boost/core/noncopyable.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <fxbench/core/detail/file_guard.hpp>
#include <fxbench/core/lazy.hpp>
#include <fxbench/core/workload.hpp>
#include <fxbench/subject/detail/replay.hpp>
#include <fxbench/subject/detail/tensors.hpp>
#include <fxbench/subject/detail/whole_source.hpp>

namespace fxbench::detail {

/// What the sides of one target have in common: side.py's WholeRun.
class LiveTarget : boost::noncopyable {
 public:
  /// Imports the user's file. With `share`, only one instance is alive at a time.
  FXBENCH_LAZY LiveTarget(const Source& whole, bool share) : share_(share) {
    scope_->define(Source(whole).include(subject_modules().source("in_float64")));
    undo_.emplace(scope_->call("changes_undone"));
    scope_->exec("whole = " + python_call("WholeRun", Code{whole.call}, share));
  }

  ~LiveTarget() { python::lock_at_exit(); }

  [[nodiscard]] const python::Namespace& scope() const { return *scope_; }
  [[nodiscard]] bool shares() const { return share_; }

 private:
  std::shared_ptr<const python::Namespace> scope_ = python::owned({});
  std::optional<python::Entered> undo_;  ///< Of what the user's code does to global settings.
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
    scope_->define(compiler);
    run(compile_callable_source(compiler) +
        "\nside = " + python_call("Side", Code{"whole, compile_callable"}, rival));
  }

  [[nodiscard]] python::Entered enter() const { return python::Entered(eval("side.ambient()")); }

  /// Holds the side's tensors and operators in float64, each value off by up to `jitter`.
  FXBENCH_LAZY [[nodiscard]] python::Entered enter_float64(double jitter) const {
    return python::Entered(scope_->call("in_float64", Code{"side.inputs"},
                                        Code{python_value(Argument::real(jitter))}));
  }

  [[nodiscard]] std::size_t calls() const { return std::stoul(text("len(side.calls)")); }

  // Each takes a Python expression, in which `side` and `whole` are defined.
  [[nodiscard]] python::Object eval(const std::string& code) const { return scope_->eval(code); }
  [[nodiscard]] std::string text(const std::string& code) const { return eval(code).str(); }
  [[nodiscard]] bool holds(const std::string& code) const { return eval(code).truth(); }
  [[nodiscard]] Tensors tensors(const std::string& code) const { return tensors_of(eval(code)); }
  [[nodiscard]] std::vector<std::string> texts(const std::string& code) const {
    return eval(code).strings();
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
