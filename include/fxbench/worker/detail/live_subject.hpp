// What a session needs of a subject, whatever its kind.
#pragma once

#include <boost/core/noncopyable.hpp>
#include <functional>
#include <string>

#include <fxbench/core/workload.hpp>
#include <fxbench/subject/detail/compiled.hpp>
#include <fxbench/worker/detail/answers.hpp>
#include <fxbench/worker/detail/any_policy.hpp>

namespace fxbench::detail {

using UseWorkload = std::function<void(const Workload&)>;

/// One spec's attempt at a subject.
struct Compilation {
  Prepared prepared{};
  /// Offers a pass as a workload, in the state that the subject runs in. Empty if forward fails.
  std::function<void(Phase, const UseWorkload&)> with_workload{};
  bool private_memory = false;  ///< As in Executable.
  /// Checks again, and adds what it finds to `prepared`. Empty if there is nothing to add. The
  /// flag says whether the code has been timed, and so has left any warm-up behind.
  std::function<void(Prepared&, bool timed, const PassHook&)> recheck{};
  bool timed = false;
  std::function<std::string()> sites{};  ///< As JSON. Empty unless the subject is a graph.
};

/// A subject with live tensors, and eager's results on them.
class LiveSubject : boost::noncopyable {
 public:
  virtual ~LiveSubject() = default;

  /// Runs eager. Later compilations are checked against it, unless the answer has a problem.
  virtual Loaded take_reference() = 0;

  /// Frees eager's results. Later compilations are not checked.
  virtual void drop_reference() = 0;

  /// Compiles forward, and backward if asked, and checks them. Whatever goes wrong is a status.
  virtual Compilation compile(const AnySpec& spec, bool backward, const PassHook& entering) = 0;
};

}  // namespace fxbench::detail
